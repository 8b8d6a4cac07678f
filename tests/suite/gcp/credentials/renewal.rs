//! The life of a token.

use std::time::Duration;

use futures_util::future::join_all;
use steady_sim::{Fault, Selector};
use tokio::time::{sleep, timeout};

use super::*;

async fn signed_in() -> (Simulator, Session) {
    let sim = Simulator::new();
    sim.configure(|settings| settings.latency = Duration::from_millis(100));
    let session = Session::start(&with_file(&sim, &user(&sim))).await.unwrap();
    (sim, session)
}

async fn fifty_rings(session: &Session) -> Vec<Result<Stored, Rejection>> {
    join_all((0..50).map(|number| async move { create_ring(session, &format!("ring{number}")).await })).await
}

#[tokio::test(start_paused = true)]
async fn one_fetch_serves_every_call_also_through_an_outage_and_after_a_refusal() {
    let (sim, session) = signed_in().await;
    sim.inject(Selector::path("/token").times(2), Fault::Unavailable);
    assert!(fifty_rings(&session).await.iter().all(Result::is_ok));
    assert_eq!(token_calls(&sim).len(), 3);

    for _ in 0..5 {
        sim.clear_requests();
        sim.inject(Selector::any(), Fault::ExpiredToken);
        assert!(fifty_rings(&session).await.iter().all(Result::is_ok));
        assert_eq!(token_calls(&sim).len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn over_hours_no_call_meets_an_expired_token() {
    for config in [json!({}), json!({"gcpImpersonateServiceAccount": ROBOT})] {
        let sim = Simulator::new();
        let session = Session::start(&setup(&sim, config, &[])).await.unwrap();
        for _ in 0..170 {
            create_ring(&session, "ring").await.unwrap();
            sleep(Duration::from_mins(1)).await;
        }
        assert!(sim.requests().iter().all(|request| request.status == Some(200)));
        assert_eq!(sim.requests().iter().filter(|request| request.service == "metadata").count(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_lived_token_is_not_fetched_for_every_call() {
    let (sim, session) = signed_in().await;
    sim.configure(|settings| settings.google.token_lifetime = Duration::from_secs(30));
    for _ in 0..5 {
        create_ring(&session, "ring").await.unwrap();
    }
    assert_eq!(token_calls(&sim).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_failed_early_renewal_leaves_the_old_token_in_use() {
    let (sim, session) = signed_in().await;
    create_ring(&session, "ring").await.unwrap();
    sleep(Duration::from_mins(58)).await;
    sim.inject(Selector::path("/token").forever(), Fault::Unavailable);
    assert!(fifty_rings(&session).await.iter().all(Result::is_ok));
    create_ring(&session, "ring").await.unwrap();
    assert_eq!(token_calls(&sim).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_shared_by_those_who_waited_and_then_forgotten() {
    let (sim, session) = signed_in().await;
    let body = json!({"error": "invalid_grant", "error_description": "Token revoked."}).to_string();
    sim.inject(Selector::any(), Fault::Reply { status: 400, body });
    for outcome in fifty_rings(&session).await {
        outcome.unwrap_err().assert_says("Token revoked.").assert_says("application-default login");
    }
    assert_eq!(sim.request_count(), 1);
    create_ring(&session, "ring").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn another_call_takes_over_when_the_fetching_one_times_out_or_is_dropped() {
    for dropped in [false, true] {
        let (sim, session) = signed_in().await;
        sim.inject(Selector::any(), Fault::NoAnswer);
        let (mut hasty, limit) = (session.clone(), Duration::from_secs(5));
        hasty.timeout = (!dropped).then_some(limit);
        let first = timeout(limit * 2, create_ring(&hasty, "a"));
        let second = async {
            sleep(Duration::from_secs(1)).await;
            create_ring(&session, "b").await
        };
        let (first, second) = tokio::join!(first, second);
        assert_eq!(first.map(|outcome| outcome.is_err()).ok(), (!dropped).then_some(true));
        second.unwrap();
        assert_eq!(token_calls(&sim).len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_credential_whose_tokens_are_all_refused_ends_in_an_error() {
    let (sim, session) = signed_in().await;
    sim.inject(Selector::path("keyRings").forever(), Fault::ExpiredToken);
    for outcome in fifty_rings(&session).await {
        outcome
            .unwrap_err()
            .assert_says("UNAUTHENTICATED")
            .assert_says("The token is from `steady:gcpCredentials`");
    }
    assert!(token_calls(&sim).len() < 10, "{}", token_calls(&sim).len());
}

#[tokio::test(start_paused = true)]
async fn a_refused_access_token_is_not_sent_again() {
    let sim = Simulator::new();
    let rejection =
        call(&setup(&sim, json!({}), &[("GOOGLE_OAUTH_ACCESS_TOKEN", "stale")])).await.unwrap_err();
    rejection.assert_says("put a new one in GOOGLE_OAUTH_ACCESS_TOKEN");
    assert_eq!(sim.request_count(), 1);
}
