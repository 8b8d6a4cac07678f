//! Rebuilds in a fresh simulator what a release left there.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;
use steady_sim::{Simulator, aws};

use super::generated::{places, substituted};
use super::{advance_to, trial_at_start};
use crate::cases;
use crate::kit::conformance::{NAME, Trial};
use crate::kit::engine::{Entry, Session, Stored};
use crate::kit::values::with;

/// What [`super::record`] gave for one case.
pub struct Recording(pub Json);

/// The world after one of a recording's commands.
pub struct Stage {
    pub trial: Trial,
    /// The inputs of the last up.
    pub program: Json,
    /// The same with its generated name, so that a create meets what is left under that name.
    pub named_program: Json,
}

impl Recording {
    pub fn case(&self) -> &str {
        text(&self.0["case"])
    }

    /// Other inputs than the first, if the case had any.
    pub fn change(&self) -> Option<&Json> {
        Some(&self.0["change"]).filter(|inputs| !inputs.is_null())
    }

    /// How many ups came before the destroy.
    pub fn ups(&self) -> usize {
        list(&self.0["stages"]).len() - 1
    }

    pub fn after(&self, commands: usize) -> Stage {
        let case = cases::all().into_iter().find(|case| case.name == self.case());
        let mut trial = trial_at_start(&case.expect("a recorded case stays, as it makes the parents"));
        let (stages, mut ids) = (&list(&self.0["stages"])[..commands], BTreeMap::new());
        for stage in stages {
            list(&stage["requests"]).iter().for_each(|request| replay(&trial.sim, request, &mut ids));
            advance_to(&trial.sim, time(&stage["end"]));
        }
        trial.sim.advance(Duration::from_hours(1));

        let up = current(&stages[commands.min(self.ups()) - 1], &ids);
        let (program, inputs) = (up["program"].clone(), up["inputs"].clone());
        let named_program = with(&program, &serde_json::json!({"name": inputs["name"]}));
        if commands <= self.ups() {
            let stored = Stored { id: text(&up["id"]).into(), inputs, outputs: up["outputs"].clone() };
            trial.stack.entries.push(Entry::new(NAME, Session::urn(text(&self.0["token"]), NAME), stored));
        }
        Stage { trial, program, named_program }
    }
}

/// Sends a request at its recorded time, and learns this run's IDs from the reply.
fn replay(sim: &Simulator, recorded: &Json, ids: &mut BTreeMap<String, String>) {
    advance_to(sim, time(&recorded["at"]));
    let response = sim.call_with(request(&current(recorded, ids)).map(Into::into));
    let reply = String::from_utf8_lossy(response.body());
    assert!(response.status().is_success(), "{recorded} is refused: {reply}");
    let shown = BTreeMap::from_iter(places(&reply));
    for (place, id) in current(recorded, ids)["generates"].as_object().into_iter().flatten() {
        let now = shown.get(place).unwrap_or_else(|| panic!("there is no `{place}` in {reply}"));
        ids.insert(text(id).into(), now.to_string());
    }
}

fn request(recorded: &Json) -> http::Request<String> {
    let (method, url) = text(&recorded["call"]).split_once(' ').expect("a method and a URL");
    let query = form(list(&recorded["query"]).iter().map(|pair| (text(&pair[0]), text(&pair[1]))));
    let mut request = http::Request::builder().method(method).uri(format!("{url}?{query}"));
    let (service, target) = (recorded["aws"].as_str(), recorded["target"].as_str());
    if let Some(service) = service {
        let scope = format!("{}/0/{}/{service}/aws4_request", aws::ACCESS_KEY, aws::REGION);
        request = request.header("authorization", format!("AWS4-HMAC-SHA256 Credential={scope}"));
    }
    if let Some(target) = target {
        request = request.header("x-amz-target", target);
    }
    let (kind, body) = match &recorded["body"] {
        Json::Null => ("application/json", String::new()),
        Json::String(upload) => ("application/octet-stream", upload.clone()),
        Json::Object(fields) if service.is_some() && target.is_none() => {
            let fields = fields.iter().map(|(name, value)| (name.as_str(), text(value)));
            ("application/x-www-form-urlencoded", form(fields))
        }
        json => ("application/json", json.to_string()),
    };
    request.header("content-type", kind).body(body).expect("it was a request once")
}

fn form<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let escaped = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    fields.map(|(name, value)| format!("{}={}", escaped(name), escaped(value))).collect::<Vec<_>>().join("&")
}

fn current(recorded: &Json, ids: &BTreeMap<String, String>) -> Json {
    substituted(&recorded.to_string(), ids).parse().expect("an ID needs no escapes")
}

fn text(value: &Json) -> &str {
    value.as_str().expect("a string was recorded")
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn time(milliseconds: &Json) -> Duration {
    Duration::from_millis(milliseconds.as_u64().expect("a time was recorded"))
}
