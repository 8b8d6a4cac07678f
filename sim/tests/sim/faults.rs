use std::time::Duration;

use serde_json::json;
use steady_sim::google::VersionState::{DestroyScheduled, Enabled};
use steady_sim::google::{ACCESS_TOKEN, ACCESS_TOKEN_PRINCIPAL};
use steady_sim::{Delivery, Fault, Selector};
use tokio::time::{Instant, timeout};

use crate::support::*;

fn destroy_first() -> String {
    format!("{}:destroy", version(1))
}

#[tokio::test(start_paused = true)]
async fn each_fault_applies_the_write_or_not_and_delivers_what_it_says() {
    for (fault, is_applied, expected) in [
        (Fault::Throttled, false, "429 json"),
        (Fault::RetryAfter { seconds: 7 }, false, "429 json after 7"),
        (Fault::Unavailable, false, "503 html"),
        (Fault::Forbidden, false, "403 json"),
        (Fault::Reply { status: 404, body: "<p>proxy</p>".to_owned() }, false, "404 html"),
        (Fault::ExpiredToken, false, "401 json"),
        (Fault::Dropped, false, "dropped"),
        (Fault::NoAnswer, false, "silence"),
        (Fault::AppliedThenError, true, "500 json"),
        (Fault::AppliedThenDropped, true, "dropped"),
        (Fault::AppliedThenTruncated, true, "truncated"),
        (Fault::AppliedThenNoAnswer, true, "silence"),
        (Fault::Delayed { by: DAY / 2 }, true, "200 json"),
        (Fault::Delayed { by: DAY * 2 }, true, "silence"),
    ] {
        let sim = with_key();
        sim.inject(Selector::index(0), fault.clone());
        let seen = match timeout(DAY, sim.handle(request("POST", &destroy_first()))).await {
            Err(_) => "silence".to_owned(),
            Ok(Delivery::Dropped) => "dropped".to_owned(),
            Ok(Delivery::Unreachable) => "unreachable".to_owned(),
            Ok(Delivery::Truncated(response)) => {
                assert!(response.body().starts_with(b"{") && !response.body().ends_with(b"}"));
                "truncated".to_owned()
            }
            Ok(Delivery::Response(response)) => {
                let header = |name| response.headers().get(name).map(|value| value.to_str().unwrap());
                let kind = if header("content-type").unwrap().contains("json") { "json" } else { "html" };
                let wait =
                    header("retry-after").map(|seconds| format!(" after {seconds}")).unwrap_or_default();
                format!("{} {kind}{wait}", response.status().as_u16())
            }
        };
        assert_eq!((seen.as_str(), sim.states() == [DestroyScheduled]), (expected, is_applied), "{fault:?}");
        assert_eq!(sim.requests()[0].fault, Some(fault));
    }
}

#[tokio::test]
async fn a_selector_skips_and_counts_only_its_matches() {
    let sim = with_key();
    sim.inject(Selector::matching("get", "/cryptoKeys/").skip(1).times(2), Fault::Unavailable);
    sim.inject(Selector::index(5), Fault::Forbidden);
    for name in [KEY, RING, KEY, RING, KEY, KEY, KEY] {
        sim.send("GET", name).await;
    }
    let statuses: Vec<_> = sim.requests().iter().map(|entry| entry.status.unwrap()).collect();
    assert_eq!(statuses, [200, 200, 503, 200, 503, 403, 200]);
}

#[tokio::test]
async fn clearing_ends_lasting_faults_and_revives_the_token() {
    let sim = with_key();
    sim.inject(Selector::any(), Fault::ExpiredToken);
    sim.inject(Selector::path("/cryptoKeys/").forever(), Fault::Throttled);
    for (name, status) in [(RING, 401), (RING, 401), (KEY, 429), (KEY, 429)] {
        assert_eq!(sim.send("GET", name).await.status, status);
    }
    sim.get(KEY).ok();
    sim.clear_faults();
    sim.send("GET", KEY).await.ok();
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_goes_back_one_successful_write_and_changes_nothing() {
    let sim = with_key();
    sim.inject(Selector::any().times(3), Fault::StaleRead);
    sim.send("GET", KEY).await.missing("CryptoKey");
    sim.send("POST", &destroy_first()).await.ok();
    sim.send("POST", &destroy_first()).await.premature("DESTROY_SCHEDULED");
    let before = sim.snapshot();
    assert_eq!(sim.send("GET", KEY).await.ok()["primary"]["state"], "ENABLED");
    assert_eq!(sim.snapshot(), before);

    sim.add_version(json!({})).ok();
    let list = format!("{KEY}/cryptoKeyVersions");
    let stale = sim.send("GET", &list).await.ok();
    assert_eq!(
        (&stale["totalSize"], &stale["cryptoKeyVersions"][0]["state"]),
        (&json!(1), &json!("DESTROY_SCHEDULED"))
    );
    assert_eq!(sim.send("GET", &list).await.ok()["totalSize"], 2);
}

#[tokio::test]
async fn hooks_run_around_the_request_and_may_call_the_simulator() {
    let sim = with_key();
    sim.before(Selector::path(":destroy"), |sim, request| {
        assert_eq!((sim.states(), request.status), (vec![Enabled], None));
        sim.add_version(json!({})).ok();
    });
    sim.after(Selector::index(0), |sim, request| {
        assert_eq!((sim.states(), request.status), (vec![DestroyScheduled, Enabled], Some(200)));
        sim.add_version(json!({})).ok();
    });
    sim.send("POST", &destroy_first()).await.ok();
    sim.send("POST", &destroy_first()).await.premature("");
    assert_eq!((sim.states().len(), sim.request_count()), (3, 2));
}

#[tokio::test(start_paused = true)]
async fn latency_shows_concurrency_and_abandoned_requests_leave_it() {
    let sim = with_key();
    sim.configure(|settings| settings.latency = Duration::from_secs(1));
    let start = Instant::now();
    tokio::join!(sim.send("GET", KEY), sim.send("GET", KEY), sim.send("GET", KEY));
    assert_eq!((sim.peak_in_flight(), start.elapsed()), (3, Duration::from_secs(1)));

    sim.inject(Selector::any(), Fault::NoAnswer);
    assert!(timeout(DAY, sim.send("GET", KEY)).await.is_err());
    sim.clear_requests();
    sim.send("GET", KEY).await.ok();
    assert_eq!((sim.peak_in_flight(), sim.requests()[0].index), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn the_log_tells_who_asked_what_but_keeps_no_token() {
    let sim = with_key();
    let body = json!({ "labels": { "a": "b" } });
    let mut patch = request_with(ACCESS_TOKEN, "PATCH", &format!("{KEY}?updateMask=labels"), &body);
    patch.headers_mut().insert("x-goog-request-reason", "audit".parse().unwrap());
    let reply = Reply::from(sim.handle(patch).await).ok();
    let expected = json!([{
        "index": 0, "time": START, "service": "cloudkms", "method": "PATCH", "host": "cloudkms.googleapis.com",
        "path": format!("/v1/{KEY}"), "query": [["updateMask", "labels"]],
        "headers": { "authorization": "Bearer", "x-goog-request-reason": "audit" }, "body": body,
        "write": true, "tokenCall": false, "principal": ACCESS_TOKEN_PRINCIPAL,
        "fault": null, "status": 200, "reply": reply,
    }]);
    assert_eq!(json!(sim.requests()), expected);
}
