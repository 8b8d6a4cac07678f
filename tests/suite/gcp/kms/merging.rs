//! Grants that are made on one key at the same time.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;
use steady_sim::google::Account;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::{Rejection, Session, Stored};
use steady_tests::kit::values::secret;
use tokio::time::{Instant, sleep, timeout};

use super::grants::{MEMBER, WRITE, binding, holders, key_and_stack, member, set_account};
use super::*;

const GHOST: &str = "serviceAccount:Ghost@example.com";

async fn start() -> (Simulator, Session) {
    let (sim, stack) = key_and_stack().await;
    sim.configure(|settings| settings.latency = Duration::from_millis(50));
    (sim, Session::start(&stack.setup).await.unwrap())
}

fn user(number: usize) -> Declaration {
    member(&format!("user{number}"), format!("user:u{number}@example.com"))
}

async fn create(session: &Session, grant: Declaration) -> Result<Stored, Rejection> {
    session.check_and_create(&Session::urn(&grant.token, &grant.name), &grant.inputs).await
}

async fn create_users(session: &Session, count: usize) -> Vec<Stored> {
    join_all((0..count).map(|number| create(session, user(number))))
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

#[tokio::test(start_paused = true)]
async fn fifty_members_take_one_write_to_grant_and_one_to_revoke() {
    let (sim, session) = start().await;
    let stored = create_users(&session, 50).await;
    // The policy is read and written once, and the key is read once.
    assert_eq!((holders(&sim).len(), sim.request_count()), (50, 3));

    let session = Session::start(&Stack::new(&sim).setup).await.unwrap();
    let urn = Session::urn(MEMBER, "any");
    join_all(stored.iter().map(|stored| session.delete(&urn, stored)))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    assert_eq!((holders(&sim).len(), sim.request_count()), (0, 6));
}

#[tokio::test(start_paused = true)]
async fn fifty_members_that_trickle_in_eight_at_a_time_take_at_most_ten_writes() {
    for gap in [0, 100, 200, 500] {
        let (sim, session) = start().await;
        // The engine saves its state before each call, one at a time.
        let checkpoint = tokio::sync::Mutex::new(());
        let calls = stream::iter(0..50).map(async |number| {
            let saving = checkpoint.lock().await;
            sleep(Duration::from_millis(gap)).await;
            drop(saving);
            create(&session, user(number)).await.unwrap()
        });
        calls.buffer_unordered(8).count().await;
        assert!(holders(&sim).len() == 50 && writes(&sim) <= 10, "{} writes at {gap} ms", writes(&sim));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_member_fails_alone_and_holds_no_one_up() {
    let unnamed = changed_role(member("bad", "user:bad@example.com"));
    for (bad, problem, most_writes) in [
        (member("bad", GHOST), "cannot see serviceAccount:ghost@example.com", 3),
        (member("bad", "robot:bad@example.com"), "unknown type", 2),
        (unnamed, "not supported", 13),
    ] {
        let (sim, session) = start().await;
        set_account(&sim, GHOST, Account::Unknown);
        let started = Instant::now();
        let others = async {
            create_users(&session, 49).await;
            (started.elapsed(), writes(&sim))
        };
        let (failure, (took, writes)) = tokio::join!(create(&session, bad), others);
        assert!(failure.unwrap_err().assert_says(problem).partial.is_none());
        assert!(took < Duration::from_secs(2) && writes <= most_writes, "{writes} writes in {took:?}");
        assert_eq!(holders(&sim).len(), 49);
    }
}

/// A role that only the API refuses, in a message that names no member.
fn changed_role(grant: Declaration) -> Declaration {
    Declaration { inputs: with(&grant.inputs, &json!({"role": "roles/not-a-role"})), ..grant }
}

#[tokio::test(start_paused = true)]
async fn one_callers_deadline_or_dropped_call_fails_no_other() {
    let faults = [Fault::NoAnswer, Fault::AppliedThenNoAnswer, Fault::RetryAfter { seconds: 30 }];
    for (fault, dropped) in faults.into_iter().flat_map(|fault| [(fault.clone(), false), (fault, true)]) {
        let (sim, session) = start().await;
        sim.inject(Selector::path(WRITE), fault.clone());
        let (started, mut hasty) = (Instant::now(), session.clone());
        hasty.timeout = (!dropped).then_some(Duration::from_secs(2));
        let first = timeout(Duration::from_secs(10), create(&hasty, user(99)));
        let (first, _) = tokio::join!(biased; first, create_users(&session, 5));

        let in_doubt = !matches!(fault, Fault::RetryAfter { .. });
        assert_eq!(
            first.ok().map(|result| result.unwrap_err().partial.is_some()),
            (!dropped).then_some(in_doubt)
        );
        assert_eq!(holders(&sim).len(), 5 + usize::from(fault == Fault::AppliedThenNoAnswer));
        assert!(in_doubt || started.elapsed() >= Duration::from_secs(30));
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_gave_up_is_left_out_of_the_write_or_kept_in_the_state() {
    for (milliseconds, granted) in [(100, false), (220, true)] {
        let (sim, session) = start().await;
        let mut hasty = session.clone();
        hasty.timeout = Some(Duration::from_millis(milliseconds));
        let (_, late) = tokio::join!(biased; create_users(&session, 1), create(&hasty, user(99)));
        assert_eq!((late.is_ok(), holders(&sim).len()), (granted, 1 + usize::from(granted)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_of_the_whole_policy_is_asked_for_once() {
    let (sim, session) = start().await;
    sim.inject(Selector::path(WRITE).forever(), Fault::Forbidden);
    for result in join_all((0..20).map(|number| create(&session, user(number)))).await {
        assert!(result.unwrap_err().assert_says("PERMISSION_DENIED").partial.is_none());
    }
    assert_eq!(sim.request_count(), 2);
}

#[tokio::test(start_paused = true)]
async fn one_callers_secret_member_reaches_no_ones_messages() {
    let quoting = |http: u16, status: &str| {
        let error = json!({"status": status, "message": "About <ghost@example.com>"});
        Some(Fault::Reply { status: http, body: json!({ "error": error }).to_string() })
    };
    for fault in [
        None,
        quoting(429, "RESOURCE_EXHAUSTED"),
        quoting(403, "PERMISSION_DENIED"),
        quoting(400, "INVALID_ARGUMENT"),
    ] {
        let (sim, mut session) = start().await;
        session.timeout = Some(Duration::from_secs(30));
        set_account(&sim, GHOST, Account::Unknown);
        fault.into_iter().for_each(|fault| sim.inject(Selector::path(WRITE).forever(), fault));
        let grants = [user(1), binding("hidden", json!([secret(GHOST)])), user(2)];
        let results = join_all(grants.map(|grant| create(&session, grant))).await;
        let errors = results.into_iter().filter_map(Result::err).map(|failure| failure.message);
        let said =
            errors.chain(session.messages().into_iter().map(|message| message.text)).collect::<String>();
        assert!(said.contains("[secret]") && !said.to_lowercase().contains("ghost"), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_shares_reads_of_the_policy_that_are_newer_than_each_call() {
    let (sim, session) = start().await;
    let (stored, urn) = (create_users(&session, 96).await, Session::urn(MEMBER, "user"));
    sim.clear_requests();
    let reads = stream::iter(&stored).map(|it| session.read(&urn, it)).buffer_unordered(32);
    assert!(reads.all(async |read| read.unwrap().is_some()).await);
    assert_eq!(sim.requests().iter().filter(|it| it.path.ends_with(":getIamPolicy")).count(), 3);

    // The first read is under way when the second call comes, so that needs one of its own.
    sim.clear_requests();
    let late = async {
        sleep(Duration::from_millis(120)).await;
        session.read(&urn, &stored[1]).await
    };
    tokio::try_join!(session.read(&urn, &stored[0]), late).unwrap();
    assert_eq!(sim.requests().iter().filter(|it| it.path.ends_with(":getIamPolicy")).count(), 2);
}
