//! Makes each recorded call to the simulator, and compares the replies.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steady_sim::Simulator;

use super::cloud::Entry;
use super::exchange::members;
use super::readers::Readers;
use super::shape::{self, Gap, PAGING};
use super::stage::{POLLING_HEADERS, Stage};
use super::{Part, Report, Verdict};
use crate::replay::recording::Exchange;

const LAG: &str = "the cloud's reply was a passing one, as its next one shows";

pub async fn check(entries: &[Entry], readers: &Readers<'_>, report: &mut Report) {
    // Times in requests, such as that of the next rotation, must still lie ahead.
    let start = entries.iter().find_map(|entry| entry.exchange.date());
    let mut stage = Stage::new(start.map_or_else(Simulator::new, Simulator::starting_at));
    stage.ahead = entries.iter().map(|entry| entry.exchange.clone()).collect();
    for (position, entry) in entries.iter().enumerate() {
        let verdict = match reproduce(&mut stage, entry, is_passing(entry, &entries[position + 1..])) {
            Ok(reply) => compare(entry, &reply, readers).await,
            Err(why) => Verdict::Unchecked(why),
        };
        report.note(Part::Simulator, entry.index, verdict);
        stage.ahead.pop_front();
    }
}

/// Whether the same call came out otherwise before anything else was written.
fn is_passing(entry: &Entry, later: &[Entry]) -> bool {
    let real = &entry.exchange;
    if (real.action.is_some() && real.request.is_null()) || has_written(entry) {
        return false;
    }
    let call = |it: &Exchange| (it.method.clone(), it.url.clone(), it.action.clone(), it.request.clone());
    let mut until_a_write = later.split_inclusive(has_written).next().unwrap_or_default().iter();
    until_a_write.any(|next| call(&next.exchange) == call(real) && progress(&next.exchange) != progress(real))
}

fn has_written(entry: &Entry) -> bool {
    entry.exchange.succeeded() && !entry.cloud.is_read(&entry.exchange)
}

/// What changes in a reply when one only waits.
fn progress(reply: &Exchange) -> (u16, Vec<&Json>) {
    let states = members(&reply.response).into_iter().filter(|(name, _)| {
        ["status", "state", "provisioningState", "State", "KeyState", "ModificationState"].contains(name)
    });
    let mut states: Vec<_> = states.map(|(_, state)| state).collect();
    states.sort_by_key(|state| state.to_string());
    (reply.status, states)
}

/// Why a refusal may not follow from the state of the objects.
fn circumstance(entry: &Entry) -> Option<&'static str> {
    let (status, code) = (entry.exchange.status, entry.cloud.refusal(&entry.exchange).code);
    let says = |words: &[&str]| words.iter().any(|word| code.contains(word));
    if matches!(status, 401 | 403) || says(&["AccessDenied", "ExpiredToken"]) {
        return Some("the refusal depends on the caller's permissions");
    }
    // vCenter gives 500 also for a state, and then names it.
    let is_fault = status >= 500 && !says(&["RESOURCE_BUSY"]);
    (is_fault || matches!(status, 408 | 429) || says(&["Throttl"]))
        .then_some("the cloud was busy or at fault")
}

fn reproduce(stage: &mut Stage, entry: &Entry, passing: bool) -> Result<Exchange, String> {
    let Entry { cloud, exchange: real, .. } = entry;
    let (is_read, excuse) = (cloud.is_read(real), circumstance(entry).or(passing.then_some(LAG)));
    if let Some(excuse) = excuse.filter(|_| !is_read) {
        return Err(excuse.into());
    }
    let has_token = |name: &&str| !real.request[*name].is_null();
    if ["skiptoken=", "pageToken="].iter().any(|it| real.query().contains(it)) || PAGING.iter().any(has_token)
    {
        return Err("it asks for a later page of a list".into());
    }
    if real.status == 400 && real.request.is_null() && real.url.is_some() && !is_read {
        return Err("the request that was refused was not kept".into());
    }

    stage.cloud = Some(*cloud);
    let call = cloud.prepare(stage, real).map_err(|why| excuse.map_or(why, String::from));
    let mut aside = stage.aside.take();
    let (call, stage) = (call?, aside.as_deref_mut().unwrap_or(stage));
    let mut reply = stage.send(&call);
    // The simulator's clock moves only when the recording shows that time has passed.
    if progress(&reply) != progress(real) && (is_read || !reply.succeeded()) && excuse.is_none() {
        stage.pause();
        reply = stage.send(&call);
    }
    if cloud.is_not_simulated(&reply) && reply.status != real.status {
        return Err("the simulator does not have the call, which steady never makes".into());
    }
    if reply.succeeded() && real.succeeded() {
        stage.follow(real, &reply);
    }
    excuse.filter(|_| progress(&reply) != progress(real)).map_or(Ok(reply), |excuse| Err(excuse.into()))
}

async fn compare(entry: &Entry, reply: &Exchange, readers: &Readers<'_>) -> Verdict {
    let Entry { cloud, exchange: real, .. } = entry;
    let outcome = |it: &Exchange| match it.succeeded() {
        true => it.status.to_string(),
        false => format!("{} {}", it.status, cloud.refusal(it).code),
    };
    let call = real.action.clone().unwrap_or_else(|| real.method.clone());
    if outcome(real) != outcome(reply) {
        let (theirs, ours, why) = (outcome(real), outcome(reply), cloud.refusal(reply).message);
        return Verdict::Differs(format!("{call} gets {theirs}, and from the simulator {ours} {why}"));
    }

    let (mut differences, mut lacking, mut extra) = (BTreeSet::new(), Vec::new(), Vec::new());
    for name in POLLING_HEADERS.into_iter().filter(|_| !real.headers.is_empty()) {
        match (real.headers.contains_key(name), reply.headers.contains_key(name)) {
            (true, false) => differences.extend([format!("lacks the header {name}")]),
            (false, true) => differences.extend([format!("adds the header {name}")]),
            _ => {}
        }
    }
    for gap in shape::gaps(&real.response, &reply.response) {
        match gap {
            Gap::OtherType(at) => differences.extend([format!("has another type for {}", shape::shown(&at))]),
            Gap::OnlyReal(at) => lacking.push(at),
            Gap::OnlySimulated(at) if cloud.predates(real, at.rsplit('/').next().unwrap_or_default()) => {}
            Gap::OnlySimulated(at) => extra.push(at),
        }
    }
    if !cloud.has_own_simulator() {
        extra = readers.read_parts(entry, &reply.response, extra).await.unwrap_or_default();
    }
    differences.extend(extra.iter().map(|at| format!("adds {}", shape::shown(at))));
    let read = readers.read_parts(entry, &real.response, lacking.clone()).await;
    differences
        .extend(read.iter().flatten().map(|at| format!("lacks {}, which steady reads", shape::shown(at))));

    let listed = |texts: BTreeSet<String>| texts.into_iter().collect::<Vec<_>>().join(", ");
    match (differences.is_empty(), read) {
        (false, _) => Verdict::Differs(format!("the simulator's reply to {call} {}", listed(differences))),
        (true, Some(_)) => Verdict::Agrees,
        (true, None) => {
            let lacking = listed(lacking.iter().map(|at| shape::shown(at)).collect());
            Verdict::Unchecked(format!(
                "it lacks {lacking}, and no import can tell whether steady reads that"
            ))
        }
    }
}
