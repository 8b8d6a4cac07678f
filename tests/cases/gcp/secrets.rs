//! Secrets and their versions.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::kms::{KEY, outside};
use super::{live, pick, short_ids};
use crate::kit::conformance::{Case, Footprint, Incumbent, Objects, Parent};
use crate::kit::values::with;

pub const FIRST: &str = "projects/steady-sim/secrets/first";
pub const SECOND: &str = "projects/steady-sim/secrets/second";

pub fn cases() -> Vec<Case> {
    vec![secret(), version()]
}

pub fn make_secret(sim: &Simulator, name: &str) {
    let (collection, id) = name.rsplit_once('/').expect("a name");
    outside(sim, "POST", &format!("{collection}?secretId={id}"), json!({"replication": {"automatic": {}}}));
}

pub fn add_version(sim: &Simulator, secret: &str) {
    outside(sim, "POST", &format!("{secret}:addVersion"), json!({"payload": {"data": "dGhlaXJz"}}));
}

pub fn prepare(sim: &Simulator) {
    for name in [FIRST, SECOND, "projects/elsewhere/secrets/first", "projects/steady-sim/secrets/theirs"] {
        make_secret(sim, name);
    }
    add_version(sim, "projects/steady-sim/secrets/theirs");
}

fn secrets(sim: &Simulator) -> Objects {
    live(sim, "secrets", |it| {
        let rest = pick(it, "_replication _annotations topics _rotation versionDestroyTtl secretType");
        with(
            &rest,
            &json!({"effectiveLabels": with(&it["labels"], &json!({"steady-owner": null})), "_expires": it["expireTime"].is_string()}),
        )
    })
}

fn secret() -> Case {
    let rotation = json!({"nextRotationTime": "2090-01-01T00:00:00Z", "rotationPeriod": "86400s"});
    let inputs = json!({"secretId": "login", "replication": {"auto": {}}});
    let named = |changes: Json| with(&json!({"secretId": "other"}), &changes);
    Case {
        prepare,
        updates: vec![
            json!({"labels": {"team": "blue"}, "annotations": {"Why": "a test"}, "versionDestroyTtl": "86400s"}),
            json!({"replication": {"auto": {"customerManagedEncryption": {"kmsKeyName": KEY}}}}),
            json!({"topics": [{"name": "projects/steady-sim/topics/rotate"}], "rotation": rotation}),
            // What is null here is undeclared, and follows from the rest.
            json!({"ttl": "315360000s", "expireTime": null}),
            json!({"expireTime": "2091-01-01T00:00:00Z", "ttl": null}),
        ],
        replacements: vec![
            named(json!({})),
            named(json!({"replication": {"userManaged": {"replicas": [{"location": "us-east1"}]}}})),
            named(json!({"tags": {"env": "prod"}, "secretType": "OTHER"})),
            json!({"project": "elsewhere"}),
        ],
        name_input: "secretId",
        refusals: vec![json!({"replication": {"userManaged": {"replicas": [{"location": "us-east1"}]}}})],
        drifts: vec![|sim, id| {
            drop(outside(sim, "PATCH", &format!("{id}?updateMask=versionDestroyTtl"), json!({})))
        }],
        removals: vec![|sim, id| drop(outside(sim, "DELETE", id, Json::Null))],
        import_ids: short_ids,
        incumbent: Some(Incumbent {
            outputs: |_| json!({"replication": {"automatic": true, "userManaged": null}, "deletionPolicy": "DELETE"}),
            ..Incumbent::with_blanks(
                json!({"expireTime": "", "topics": [], "versionAliases": {}, "versionDestroyTtl": "", "rotation": null}),
            )
        }),
        ..Case::new("gcp/Secret", "steady:gcp/secretmanager:Secret", inputs, secrets)
    }
}

fn version() -> Case {
    let versions = |sim: &Simulator| {
        let all = live(
            sim,
            "versions",
            |it| json!({"name": it["name"], "enabled": it["state"] == "ENABLED", "_data": it["_hidden"]["data"]}),
        );
        all.into_values()
            .map(|it| (it["name"].as_str().expect("a name").into(), with(&it, &json!({"name": null}))))
            .collect()
    };
    Case {
        prepare,
        updates: vec![json!({"enabled": false})],
        replacements: vec![
            json!({"secretData": "two"}),
            json!({"secretData": "/w==", "isSecretDataBase64": true}),
            json!({"secretData": null, "secretDataWo": "three", "secretDataWoVersion": "1"}),
            json!({"secret": SECOND}),
            json!({"secret": "first", "project": "elsewhere"}),
        ],
        drifts: vec![|sim, id| drop(outside(sim, "POST", &format!("{id}:enable"), json!({})))],
        removals: vec![|sim, id| drop(outside(sim, "POST", &format!("{id}:destroy"), json!({})))],
        remove_parent: Some(|sim, _| drop(outside(sim, "DELETE", FIRST, Json::Null))),
        footprint: Footprint::Permanent,
        // The value of a disabled version cannot be read.
        unprovable_after: Some([":addVersion", ":disable"]),
        parent: Parent::of("gcp/Secret", json!({"secret": "${parent.id}"})),
        incumbent: Some(Incumbent::with_blanks(
            json!({"deletionPolicy": "DELETE", "secretDataWoVersion": 0}),
        )),
        ..Case::new(
            "gcp/SecretVersion",
            "steady:gcp/secretmanager:SecretVersion",
            json!({"secret": FIRST, "secretData": "one"}),
            versions,
        )
    }
}
