//! `make replay`, on recordings of the simulator and on small ones with a planted difference.

mod command;
mod planted;
mod states;

use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use steady_core::net::Request;
use steady_sim::Simulator;
use steady_tests::cases;
use steady_tests::kit::conformance::{Case, Trial, on_paused_clock};
use steady_tests::replay::{Part, Report, Verdict, replay};

async fn replayed(name: &str, content: &Json) -> Report {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content.to_string()).unwrap();
    replay(folder.path()).await.unwrap()
}

fn differences(report: &Report, part: Part) -> Vec<&str> {
    let findings = report.findings.iter().filter(|finding| finding.part == part);
    let differences = findings.filter_map(|finding| match &finding.verdict {
        Verdict::Differs(what) => Some(what.as_str()),
        _ => None,
    });
    differences.collect()
}

#[track_caller]
fn assert_finds(report: &Report, part: Part, text: &str) {
    assert!(
        differences(report, part).iter().any(|what| what.contains(text)),
        "`{text}` is not in:\n{report}"
    );
    assert!(!report.passed());
}

fn exchange(sim: &Simulator, request: &Request, response: &steady_core::net::Response) -> Json {
    let (status, aws) = (response.status().as_u16(), sim.aws());
    if let Some((action, params)) = aws.parse_request(request) {
        let reply = aws.parse_reply(&action, status, response.body()).unwrap();
        return json!({
            "method": "POST", "action": action, "request": params.unwrap(), "status": status,
            "response": reply,
        });
    }
    let body = |bytes: &[u8]| serde_json::from_slice::<Json>(bytes).unwrap_or_default();
    let headers = response.headers().iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
    json!({
        "method": request.method().as_str(), "url": request.uri().to_string(), "request": body(request.body()),
        "status": status, "headers": headers.collect::<Json>(), "response": body(response.body()),
    })
}

/// The traffic of an up, an update and a destroy.
async fn record(case: &Case) -> Json {
    let (mut trial, kept) = (Trial::new(case), Arc::new(Mutex::new(Vec::new())));
    let (sim, recording) = (trial.sim.clone(), kept.clone());
    trial.stack.setup.intercept = Some(Arc::new(move |request| {
        let response = sim.call_with(request.clone());
        recording.lock().unwrap().push(exchange(&sim, request, &response));
        Some(response)
    }));
    trial.up(&case.inputs).await.unwrap();
    trial.up(&case.fully_updated()).await.unwrap();
    trial.stack.refresh().await.unwrap();
    trial.stack.destroy().await.unwrap();
    kept.lock().unwrap().clone().into()
}

#[test]
fn the_simulators_own_traffic_replays_without_a_difference() {
    // The replay knows only the services of which there are recordings.
    let unrecorded = [
        "aws/secretsmanager",
        "gcp/secretmanager",
        "gcp/iam",
        "gcp/projects",
        "gcp/serviceaccount",
        "azure/authorization",
        "azure/armmsi",
        ":Certificate",
        "ScaleSetExtension",
    ];
    let is_recorded = |case: &Case| unrecorded.iter().all(|module| !case.token.contains(module));
    let failures = cases::all().into_iter().filter(is_recorded).filter_map(|case| {
        let report = on_paused_clock(0, async { replayed("life.json", &record(&case).await).await });
        let [agree, _, unchecked] = report.counts(Some(Part::Simulator));
        (!report.passed() || unchecked * 4 > agree).then(|| format!("{}\n{report}\n", case.name))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}
