//! What many resources cost, under the published rate limits.

use super::*;

/// Creates the secrets all at once.
async fn create(session: &Session, vaults: &[String], count: usize) -> Vec<Stored> {
    let create = |number: usize| async move {
        let inputs =
            json!({"keyVaultId": vaults[number % vaults.len()], "name": format!("s{number}"), "value": "v"});
        session.check_and_create(&Session::urn(SECRET, &format!("s{number}")), &inputs).await.unwrap()
    };
    join_all((0..count).map(create)).await
}

async fn start(vaults: usize) -> (Simulator, Session, Vec<String>) {
    let sim = Simulator::new();
    let vaults = sim.azure().seed_vaults("app", "vault", vaults).unwrap();
    sim.advance(seconds(1));
    sim.configure(|settings| settings.latency = Duration::from_millis(30));
    (sim.clone(), Session::start(&Setup::new(&sim)).await.unwrap(), vaults)
}

fn refused(sim: &Simulator) -> usize {
    count(sim, |request| request.status == Some(429))
}

#[tokio::test(start_paused = true)]
async fn a_refresh_costs_one_request_for_each_secret_however_many_vaults_there_are() {
    let (sim, session, vaults) = start(2500).await;
    let secrets = create(&session, &vaults[..80], 1200).await;
    assert_eq!(count(&sim, |request| request.service == "arm"), 80);

    sim.clear_requests();
    let (session, urn) = (Session::start(&Setup::new(&sim)).await.unwrap(), Session::urn(SECRET, "s"));
    let read = join_all(secrets.iter().map(|secret| session.read(&urn, secret))).await;
    assert!(read.into_iter().all(|read| read.unwrap().is_some()));
    assert_eq!(
        (count(&sim, |request| !request.token_call), sim.request_count(), refused(&sim)),
        (1200, 1201, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_thousand_secrets_in_one_vault_go_at_the_speed_of_its_limit() {
    let ((sim, session, vaults), began) = (start(1).await, Instant::now());
    create(&session, &vaults, 1000).await;
    // At 300 writes in 10 s, the last hundred cannot go before 30 s.
    assert!((seconds(30)..seconds(36)).contains(&began.elapsed()), "{:?}", began.elapsed());
    assert_eq!(refused(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_others_use_half_of_is_found_without_a_storm() {
    let (sim, session, vaults) = start(1).await;
    tune(&sim, |azure| azure.limit_share = 0.5);
    create(&session, &vaults, 600).await;
    assert!((1..200).contains(&refused(&sim)), "{}", refused(&sim));
}

#[tokio::test(start_paused = true)]
async fn one_refusal_slows_its_own_vault_and_no_other() {
    let (sim, session, vaults) = start(2).await;
    let secrets = create(&session, &vaults, 4).await;
    sim.inject(Selector::path("/secrets/s0"), Fault::RetryAfter { seconds: 20 });
    let (session, began) = (&session, Instant::now());
    let read = |(number, secret)| async move {
        tokio::time::sleep(seconds(u64::from(number > 0))).await;
        session.read(&Session::urn(SECRET, "s"), secret).await.unwrap();
        began.elapsed() >= seconds(20)
    };
    assert_eq!(join_all(secrets.iter().enumerate().map(read)).await, [true, false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn one_refusal_slows_its_own_subscription_and_no_other() {
    let (sim, session, _) = start(1).await;
    let groups = [GROUP.into(), GROUP.replace("app", "near"), GROUP.replace("2222-", "3333-")];
    groups.iter().for_each(|id| drop(outside(&sim, "PUT", id, json!({"location": "westeurope"}))));
    sim.inject(Selector::path("resourceGroups"), Fault::RetryAfter { seconds: 20 });
    let (session, began) = (&session, Instant::now());
    let read = async |(number, id): (usize, &String)| {
        tokio::time::sleep(seconds(u64::from(number > 0))).await;
        session.import(&Session::urn("steady:azure/core:ResourceGroup", "g"), id).await.unwrap().unwrap();
        began.elapsed() >= seconds(20)
    };
    assert_eq!(join_all(groups.iter().enumerate().map(read)).await, [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn keys_keep_to_their_own_limit_whatever_they_are_called() {
    let (sim, session, vaults) = start(1).await;
    let create = async |number: usize| {
        let inputs = key(json!({"keyVaultId": vaults[0], "name": format!("k{number}-secrets")})).inputs;
        let urn = Session::urn("steady:azure/keyvault:Key", &number.to_string());
        session.check_and_create(&urn, &inputs).await.unwrap()
    };
    join_all((0..30).map(create)).await;
    assert_eq!(refused(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn the_quota_headers_slow_reads_before_any_is_refused() {
    let (sim, session, vaults) = start(400).await;
    tune(&sim, |azure| azure.limit_share = 0.3);
    let urn = Session::urn("steady:azure/keyvault:KeyVault", "vault");
    let read = join_all(vaults.iter().map(|id| session.import(&urn, id))).await;
    assert!(read.into_iter().all(|read| read.unwrap().is_some()));
    assert_eq!(refused(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_costs_one_request_for_each_identity_role_certificate_and_extension() {
    let (sim, mut stack) = world_with_vault();
    sim.azure().seed_vaults("others", "vault", 2500).unwrap();
    make_scale_set(&sim, "web");
    let by_name = assignment(json!({"roleDefinitionId": null, "roleDefinitionName": "Reader"}));
    let program = [
        identity(json!({})),
        credential("deploy", json!({})),
        role(json!({})),
        by_name,
        certificate(json!({})),
        extension("one", json!({})),
    ];
    stack.up(&program).await.unwrap();
    sim.clear_requests();
    sim.inject(Selector::path("/extensions/"), Fault::RetryAfter { seconds: 20 });
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 6]);
    assert_eq!((count(&sim, |request| !request.token_call), refused(&sim)), (7, 1));
}
