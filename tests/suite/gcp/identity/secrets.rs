//! No value is erased unless the program says so.

use steady_tests::cases::gcp::secrets::add_version;

use super::*;

const LOGIN: &str = "projects/steady-sim/secrets/login";
const LOOK_UP: &str = "steady:gcp/secretmanager:getSecretVersion";

fn states(sim: &Simulator) -> Vec<Json> {
    let all = sim.snapshot().google.objects.into_iter().filter(|(name, _)| name.contains("/versions/"));
    all.map(|(_, it)| it["state"].clone()).collect()
}

fn verbs(sim: &Simulator) -> Vec<String> {
    sim.requests()
        .iter()
        .filter(|it| it.write)
        .filter_map(|it| Some(it.path.rsplit_once(':')?.1.into()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_new_value_comes_first_and_the_old_one_is_destroyed_only_on_request() {
    for (policy, verb, state) in [(None, "disable", "DISABLED"), (Some("DELETE"), "destroy", "DESTROYED")] {
        let program =
            |text| [secret(json!({})), value(json!({"secretData": text, "deletionPolicy": policy}))];
        let (sim, mut stack) = deployed(&program("one")).await;
        stack.up(&program("two")).await.unwrap();
        assert_eq!(verbs(&sim), ["addVersion", verb]);
        assert_eq!(states(&sim), [state, "ENABLED"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_policy_that_the_established_provider_stores_is_no_request() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"ownerMark": false});
    stack.up(&[secret(json!({})), value(json!({}))]).await.unwrap();
    for stored in stack.entries.iter_mut().map(|entry| &mut entry.stored) {
        stored.outputs = with(&stored.outputs, &json!({"deletionPolicy": "DELETE", "__steady": null}));
        stored.inputs["deletionPolicy"] = "DELETE".into();
    }
    add_version(&sim, LOGIN);
    stack.refresh().await.unwrap();
    stack.destroy().await.unwrap_err().assert_says("enabled versions that this stack does not hold: 2");
    assert_eq!(states(&sim), ["DISABLED", "ENABLED"]);

    stack.up(&[secret(json!({"deletionPolicy": "DELETE"}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert_has(&stack.said(Severity::Info), "erased for good, with 2 versions");
}

#[tokio::test(start_paused = true)]
async fn a_protected_secret_keeps_its_value_enabled() {
    let (sim, mut stack) = deployed(&[secret(json!({"deletionProtection": true})), value(json!({}))]).await;
    stack.destroy().await.unwrap_err().assert_says("protected");
    assert_eq!(states(&sim), ["ENABLED"]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_adds_one_version_also_where_an_older_one_has_the_value() {
    for fault in [Fault::AppliedThenDropped, Fault::NoAnswer] {
        let (sim, mut stack) = deployed(&[secret(json!({}))]).await;
        add_version(&sim, LOGIN);
        sim.inject(Selector::path(":addVersion"), fault);
        stack.up(&[secret(json!({})), value(json!({"secretData": "theirs"}))]).await.unwrap();
        assert_eq!((states(&sim).len(), &stack.get("value").outputs["version"]), (2, &json!("2")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_is_destroyed_or_scheduled_counts_as_deleted_and_stays_so() {
    for ttl in [None, Some("86400s")] {
        let holder = secret(json!({"versionDestroyTtl": ttl}));
        let (sim, mut stack) = deployed(&[holder.clone(), value(json!({}))]).await;
        let (id, entries) = (stack.get("value").id.clone(), stack.entries.clone());
        let ended = outside(&sim, "POST", &format!("{id}:destroy"), json!({}));
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same, Step::Delete]);
        stack.entries = entries;
        stack.up(&[holder]).await.unwrap();
        assert_eq!(get(&sim, &id), ended);
    }
}

#[tokio::test(start_paused = true)]
async fn the_look_up_never_gives_an_older_value() {
    let (sim, stack) = deployed(&[secret(json!({})), value(json!({}))]).await;
    let session = stack.session();
    sim.inject(Selector::path(":access"), Fault::CorruptChecksum);
    let found =
        session.invoke(LOOK_UP, &json!({"secret": "login", "isSecretDataBase64": true})).await.unwrap();
    assert_has(&found["secretData"].to_string(), "b25l");
    add_version(&sim, LOGIN);
    outside(&sim, "POST", &format!("{LOGIN}/versions/2:disable"), json!({}));
    session
        .invoke(LOOK_UP, &json!({"secret": LOGIN}))
        .await
        .unwrap_err()
        .assert_says("version 2, which is DISABLED");
    assert_eq!(
        session.invoke(LOOK_UP, &json!({"secret": LOGIN, "fetchSecretData": false})).await.unwrap()["enabled"],
        false
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_waits_for_its_version() {
    let program = [secret(json!({"versionAliases": {"live": "1"}})), value(json!({}))];
    let (sim, mut stack) = deployed(&program).await;
    assert_has(&stack.said(Severity::Warning), "`live` is left for the next");
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update, Step::Same]);
    assert_eq!(get(&sim, &format!("{LOGIN}/versions/live"))["state"], "ENABLED");
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_has_moved_on_is_no_change() {
    for hides_period in [false, true] {
        let (sim, mut stack) = world();
        set(&sim, |it| it.variations.hide_rotation_period = hides_period);
        let first = (sim.now() + Duration::from_hours(1)).to_string();
        let program = |period| {
            [secret(
                json!({"topics": [{"name": "t"}], "rotation": {"nextRotationTime": first, "rotationPeriod": period}}),
            )]
        };
        stack.up(&program("3600s")).await.unwrap();
        sim.advance(Duration::from_hours(5));
        assert_settled(&mut stack, &program("3600s")).await;
        assert_eq!(stack.up(&program("7200s")).await.unwrap(), [Step::Update]);
        assert_settled(&mut stack, &program("7200s")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_name_moves_with_its_project() {
    let (sim, mut stack) = world();
    steady_tests::cases::gcp::secrets::prepare(&sim);
    for project in ["steady-sim", "elsewhere"] {
        stack.up(&[value(json!({"secret": "first", "project": project}))]).await.unwrap();
        assert_eq!(get(&sim, &format!("projects/{project}/secrets/first/versions/1"))["state"], "ENABLED");
    }
}
