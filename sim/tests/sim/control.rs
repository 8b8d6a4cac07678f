use std::time::Duration;

use serde_json::{Value, json};
use steady_sim::google::VersionState::{Disabled, Enabled, ImportFailed};
use steady_sim::{Settings, Simulator};

use crate::support::*;

async fn control(sim: &Simulator, method: &str, route: &str, body: Value) -> Reply {
    let request = http::Request::builder().method(method).uri(format!("/_sim/{route}"));
    sim.handle(request.body(body.to_string().into()).unwrap()).await.into()
}

async fn read(sim: &Simulator, route: &str) -> Value {
    control(sim, "GET", route, Value::Null).await.ok()
}

#[tokio::test(start_paused = true)]
async fn the_clock_moves_and_the_state_follows() {
    let sim = with_key();
    let call = json!({ "method": "POST", "path": format!("/v1/{}:destroy", version(1)) });
    assert_eq!(control(&sim, "POST", "call", call).await.ok()["status"], 200);
    control(&sim, "POST", "clock", json!({ "advanceSeconds": 2_592_000 })).await.ok();
    assert_eq!(read(&sim, "clock").await["now"], "2030-01-31T00:00:00Z");
    assert_eq!(read(&sim, "state").await["google"]["keys"][KEY]["versions"]["1"]["state"], "DESTROYED");
    assert_eq!(read(&sim, "requests").await, json!([]));
}

#[tokio::test]
async fn faults_and_the_log_are_set_read_and_cleared() {
    let sim = with_key();
    let rule =
        json!({ "when": { "method": "GET", "times": null }, "fault": { "retryAfter": { "seconds": 2 } } });
    control(&sim, "POST", "faults", rule).await.ok();
    for _ in 0..2 {
        assert_eq!(sim.send("GET", KEY).await.status, 429);
    }
    assert_eq!(read(&sim, "stats").await, json!({ "requests": 2, "peakInFlight": 1 }));
    for route in ["faults", "requests"] {
        assert_ne!(read(&sim, route).await, json!([]));
        control(&sim, "DELETE", route, Value::Null).await.ok();
        assert_eq!(read(&sim, route).await, json!([]));
    }
}

#[tokio::test]
async fn settings_merge_and_null_restores_the_default() {
    let sim = Simulator::new();
    control(&sim, "PATCH", "settings", json!({ "google": { "generationSeconds": 2.5 } })).await.ok();
    control(&sim, "PATCH", "settings", json!({ "google": { "paging": { "maxPageSize": 7 } } })).await.ok();
    let google = sim.settings().google;
    assert_eq!((google.generation_time, google.paging.max_page_size), (Duration::from_millis(2500), 7));
    control(&sim, "PATCH", "settings", json!({ "google": null })).await.ok();
    assert_eq!(sim.settings(), Settings::default());
}

#[tokio::test]
async fn versions_are_seeded_and_forced() {
    let sim = with_key();
    control(&sim, "POST", "google/seedVersions", json!({ "key": KEY, "count": 2, "state": "DISABLED" }))
        .await
        .ok();
    control(&sim, "POST", "google/forceState", json!({ "version": version(3), "state": "IMPORT_FAILED" }))
        .await
        .ok();
    assert_eq!(sim.states(), [Enabled, Disabled, ImportFailed]);
}

#[tokio::test]
async fn bad_input_is_named_and_changes_nothing() {
    let sim = with_key();
    for (method, route, body, words) in [
        ("PATCH", "settings", json!({ "latencySeconds": 1, "google": { "typo": 1 } }), "typo"),
        ("POST", "clock", json!({ "advanceSeconds": -1 }), "advanceSeconds"),
        ("POST", "clock", json!({ "advanceSeconds": 1e12 }), "100 years"),
        ("POST", "faults", json!({ "fault": "meteor" }), "throttled"),
        ("POST", "faults", json!({ "fault": { "reply": { "status": 42, "body": "" } } }), "not a status"),
        ("POST", "google/erase", json!({ "name": format!("{KEY}x") }), "not found"),
        ("GET", "weather", Value::Null, "not a control route"),
    ] {
        let reply = control(&sim, method, route, body).await;
        assert!(reply.status >= 400 && reply.body["error"].as_str().unwrap().contains(words), "{reply:?}");
    }
    assert_eq!((sim.settings(), sim.faults()), (Settings::default(), vec![]));
}
