//! Records a case under the present build.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use steady_sim::LogEntry;

use super::generated::{looks_generated, places, words};
use super::{START, trial_at_start};
use crate::cases::vsphere::ova;
use crate::kit::conformance::{Case, Footprint};
use crate::kit::engine::Stored;
use crate::kit::values::with;

/// A create, an update if the case has one, and a destroy.
pub async fn record(case: &Case) -> Json {
    let mut trial = trial_at_start(case);
    // The log keeps an upload as text.
    trial.sim.vsphere().host_image("app.ova", ova(b"a released disk"));
    let update = (!case.updates.is_empty()).then(|| case.fully_updated());
    let (mut stages, mut logs) = (Vec::new(), Vec::new());
    for program in [case.inputs.clone()].into_iter().chain(update.clone()).map(Some).chain([None]) {
        let mut stage = match program {
            Some(program) => {
                trial.up(&program).await.expect("the up succeeds");
                let Stored { id, inputs, outputs } = trial.stored();
                json!({"program": program, "id": id, "inputs": inputs, "outputs": outputs})
            }
            None => trial.stack.destroy().await.map(|_| json!({})).expect("the destroy succeeds"),
        };
        stage["end"] = since_start(trial.sim.now());
        stages.push(stage);
        logs.push(trial.sim.requests());
        trial.sim.clear_requests();
    }

    let matters = |request: &LogEntry| {
        case.footprint != Footprint::None
            && !request.token_call
            && request.service != "images"
            && request.status.is_some_and(|status| status < 300)
    };
    logs.iter_mut().for_each(|log| log.retain(matters));
    let writes = logs.iter().flatten().filter(|request| request.write).map(sent);
    let used = json!([stages, writes.collect::<Json>()]).to_string();
    let mut unexplained = words(&used).filter(|word| looks_generated(word)).collect();
    for (stage, log) in stages.iter_mut().zip(&logs) {
        stage["requests"] = log.iter().filter_map(|request| kept(request, &mut unexplained)).collect();
    }
    let change = update.or_else(|| case.replacements.first().map(|change| case.changed(change)));
    json!({"case": case.name, "token": case.token, "change": change, "stages": stages})
}

fn since_start(time: Timestamp) -> Json {
    json!(time.duration_since(START).as_millis())
}

fn sent(request: &LogEntry) -> Json {
    let signs = request.action.is_some();
    let parts = json!({
        "at": since_start(request.time),
        "call": format!("{} https://{}{}", request.method, request.host, request.path),
        "query": (!request.query.is_empty()).then_some(&request.query),
        "aws": signs.then_some(request.service),
        "target": request.header("x-amz-target"),
        "body": request.body,
    });
    with(&json!({}), &parts)
}

/// Every write is kept, and a read only if its reply is the first to show a generated ID.
fn kept(request: &LogEntry, unexplained: &mut BTreeSet<&str>) -> Option<Json> {
    let mut kept = sent(request);
    for word in words(&kept.to_string()) {
        unexplained.remove(word);
    }
    let reply = String::from_utf8_lossy(&request.reply);
    for (place, word) in places(&reply).into_iter().filter(|(_, word)| unexplained.remove(*word)) {
        kept["generates"][place] = word.into();
    }
    (request.write || kept.get("generates").is_some()).then_some(kept)
}
