//! The routes under `/_sim/`, which steer the simulator from other processes.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{aws, azure, google, vsphere};
use crate::message::{Request, Response, json_response};
use crate::{Rule, Simulator};

pub(crate) const PREFIX: &str = "/_sim/";

/// Daily rotation over much more than this would fill the memory with versions.
const LONGEST_ADVANCE: Duration = Duration::from_hours(100 * 366 * 24);

pub(super) enum Problem {
    NoSuchRoute,
    Invalid(String),
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Invalid(error.to_string())
    }
}

pub(crate) fn answer(sim: &Simulator, route: &str, request: &Request) -> Response {
    sim.world().control_calls += 1;
    match dispatch(sim, route, request) {
        Ok(body) => json_response(200, &body),
        Err(Problem::Invalid(message)) => json_response(400, &json!({ "error": message })),
        Err(Problem::NoSuchRoute) => {
            let message = format!("{} {} is not a control route", request.method, request.path);
            json_response(404, &json!({ "error": message }))
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    #[serde(rename = "advanceSeconds", with = "crate::seconds")]
    by: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OutsideCall {
    method: String,
    path: String,
    #[serde(default)]
    body: Value,
}

fn dispatch(sim: &Simulator, route: &str, request: &Request) -> Result<Value, Problem> {
    match (request.method.as_str(), route) {
        ("GET", "clock") => Ok(json!({ "now": sim.now() })),
        ("POST", "clock") => {
            let Advance { by } = read(request)?;
            if by > LONGEST_ADVANCE {
                return Err(Problem::Invalid("advanceSeconds: at most 100 years at a time".to_owned()));
            }
            sim.advance(by);
            Ok(json!({ "now": sim.now() }))
        }
        ("GET", "faults") => write(sim.faults()),
        ("POST", "faults") => {
            let Rule { when, fault } = read(request)?;
            sim.inject(when, fault);
            write(sim.faults())
        }
        ("DELETE", "faults") => {
            sim.clear_faults();
            Ok(json!([]))
        }
        ("GET", "requests") => write(sim.requests()),
        ("DELETE", "requests") => {
            sim.clear_requests();
            Ok(json!([]))
        }
        ("GET", "stats") => {
            Ok(json!({ "requests": sim.request_count(), "peakInFlight": sim.peak_in_flight() }))
        }
        ("GET", "controlCalls") => write(sim.world().control_calls),
        ("GET", "settings") => write(sim.settings()),
        ("PATCH", "settings") => {
            let mut merged = write(sim.settings())?;
            merge(&mut merged, read(request)?);
            let changed = serde_path_to_error::deserialize(merged)?;
            sim.configure(|settings| *settings = changed);
            write(sim.settings())
        }
        ("GET", "state") => write(sim.snapshot()),
        ("POST", "call") => {
            let call: OutsideCall = read(request)?;
            let (status, body) = sim.call(&call.method, &call.path, call.body);
            Ok(json!({ "status": status, "body": body }))
        }
        ("POST", _) => match route.split_once('/') {
            Some(("azure", action)) => azure::control(&sim.azure(), action, request),
            Some(("aws", route)) => aws::control(sim, route, request),
            Some(("google", action)) => google::control(&sim.google(), action, request),
            Some(("vsphere", action)) => vsphere::control(&sim.vsphere(), action, request),
            _ => Err(Problem::NoSuchRoute),
        },
        _ => Err(Problem::NoSuchRoute),
    }
}

pub(super) fn read<T: DeserializeOwned>(request: &Request) -> Result<T, Problem> {
    Ok(serde_path_to_error::deserialize(serde_json::from_slice::<Value>(&request.body)?)?)
}

fn write(value: impl Serialize) -> Result<Value, Problem> {
    Ok(serde_json::to_value(value)?)
}

/// A JSON merge patch (RFC 7396). Null removes a member, which puts a setting back to its default.
fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (name, value) in patch {
                if value.is_null() {
                    target.remove(&name);
                } else {
                    merge(target.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
