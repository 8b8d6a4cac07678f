use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Session;

use super::*;

const LOOK_UP: &str = "steady:vsphere:getDatacenter";

async fn look_up_twenty_times(stack: &Stack) -> Vec<Result<Json, Rejection>> {
    let (session, args) = (Session::start(&stack.setup).await.unwrap(), json!({}));
    let mut results = futures_util::future::join_all((0..19).map(|_| session.invoke(LOOK_UP, &args))).await;
    results.push(session.invoke(LOOK_UP, &args).await);
    results
}

#[tokio::test(start_paused = true)]
async fn calls_share_one_login_and_one_renewal() {
    let (sim, stack) = world();
    sim.configure(|settings| settings.latency = std::time::Duration::from_millis(50));
    sim.inject(Selector::path("datacenter"), Fault::ExpiredToken);
    assert!(look_up_twenty_times(&stack).await.iter().all(Result::is_ok));
    assert_eq!(count(&sim, "POST", "/api/session"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_password_is_tried_once() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"vspherePassword": "wrong"});
    for result in look_up_twenty_times(&stack).await {
        result.unwrap_err().assert_says("Check `steady:vsphereUser` and `steady:vspherePassword`");
    }
    assert_eq!(sim.request_count(), 1);
}

#[tokio::test(start_paused = true)]
async fn rest_is_spoken_where_api_is_missing_or_on_request() {
    for (serves_api, config, on_api) in [(false, json!({}), 1), (true, json!({"vsphereDialect": "rest"}), 0)]
    {
        let (sim, mut stack) = world();
        sim.configure(|settings| settings.vsphere.serves_api = serves_api);
        stack.setup.config = config;
        stack.up(&item(json!({}))).await.unwrap();
        assert_eq!(sim.requests().iter().filter(|request| request.path.starts_with("/api/")).count(), on_api);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_setting_is_named() {
    let (_, mut stack) = world();
    stack.setup.environment.remove("VSPHERE_SERVER");
    fails_cleanly(&mut stack, &item(json!({}))).await.assert_says("`steady:vsphereServer` is not set");
}

#[tokio::test(start_paused = true)]
async fn neither_a_bare_404_nor_another_vcenter_can_say_that_an_item_is_gone() {
    let (sim, mut stack) = world();
    stack.up(&item(json!({}))).await.unwrap();
    let page = Fault::Reply { status: 404, body: "404 page not found\n".into() };
    sim.inject(Selector::matching("GET", "library/item").forever(), page);
    stack.refresh().await.unwrap_err().assert_says("HTTP 404");

    stack.setup.sim = Simulator::new();
    stack.setup.config = json!({"vsphereServer": "other.example"});
    stack.refresh().await.unwrap_err().assert_says("was made in vCenter vcenter.example");
    stack.destroy().await.unwrap_err().assert_says("was made in vCenter vcenter.example");
}
