//! Google Cloud.

pub mod iam;
pub mod identity;
pub mod kms;
pub mod members;
pub mod secrets;

use serde_json::Value as Json;
use steady_sim::Simulator;

use crate::kit::conformance::{Case, Objects};

pub const PROJECT: &str = "projects/steady-sim";

pub fn cases() -> Vec<Case> {
    [kms::cases(), iam::cases(), identity::cases(), secrets::cases(), members::cases()].concat()
}

/// What is not deleted in the collection, by the name under its project's ID, as `show` describes it.
fn live(sim: &Simulator, collection: &str, show: fn(&Json) -> Json) -> Objects {
    let is_live =
        |(name, it): &(String, Json)| name.rsplit('/').nth(1) == Some(collection) && it["_deleted"] == false;
    sim.snapshot().google.objects.into_iter().filter(is_live).map(|(name, it)| (name, show(&it))).collect()
}

/// The members with these names. One with `_` in front is read without it, and a blank one is null.
fn pick(object: &Json, names: &str) -> Json {
    let is_blank = |it: &Json| {
        *it == ""
            || it.as_object().is_some_and(|all| all.is_empty())
            || it.as_array().is_some_and(Vec::is_empty)
    };
    let member = |name: &str| {
        Some(object[name.trim_start_matches('_')].clone()).filter(|it| !is_blank(it)).map(without_nulls)
    };
    names.split(' ').map(|name| (name, member(name))).collect()
}

fn without_nulls(value: Json) -> Json {
    match value {
        Json::Object(all) => all
            .into_iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(name, it)| (name, without_nulls(it)))
            .collect(),
        other => other,
    }
}

/// `{project}/{ids}` and `{ids}`.
fn short_ids(id: &str) -> Vec<String> {
    let ids: Vec<_> = id.split('/').skip(1).step_by(2).filter(|it| *it != "global").collect();
    vec![ids.join("/"), ids[1..].join("/")]
}
