//! AWS: what its cases and its own tests share.

pub mod ec2;
pub mod iam;
pub mod kms;
pub mod options;
pub mod secrets;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use crate::kit::conformance::{Case, Incumbent, Objects, Parent};

pub const READ_ONLY: &str = "arn:aws:iam::aws:policy/ReadOnlyAccess";

pub fn cases() -> Vec<Case> {
    [iam::cases(), ec2::cases(), options::cases(), kms::cases(), secrets::cases()].concat()
}

/// A call behind Pulumi's back.
#[track_caller]
pub fn outside(sim: &Simulator, service: &str, action: &str, params: Json) -> Json {
    sim.aws().call(service, action, params).unwrap_or_else(|refusal| panic!("{action}: {refusal}"))
}

/// The live objects of one kind, by ID.
pub fn objects(sim: &Simulator, kind: &str) -> Objects {
    let own =
        |(name, object): (String, Json)| Some((name.strip_prefix(kind)?.strip_prefix('/')?.into(), object));
    let snapshot = sim.snapshot().aws;
    assert_eq!(snapshot.get("broken"), None);
    snapshot.into_iter().filter_map(own).collect()
}

pub fn document(statement: Json) -> String {
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

pub fn trusting(principal: Json) -> String {
    document(json!({"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"}))
}

pub fn ec2_trust() -> String {
    trusting(json!({"Service": "ec2.amazonaws.com"}))
}

pub fn allowing(action: &str) -> String {
    document(json!({"Effect": "Allow", "Action": action, "Resource": "*"}))
}

pub fn make_role(sim: &Simulator, name: &str) {
    outside(sim, "iam", "CreateRole", json!({"RoleName": name, "AssumeRolePolicyDocument": ec2_trust()}));
}

/// A profile that holds a new role, `NAME-role`.
pub fn make_profile(sim: &Simulator, name: &str) {
    let role = format!("{name}-role");
    make_role(sim, &role);
    outside(sim, "iam", "CreateInstanceProfile", json!({"InstanceProfileName": name}));
    outside(sim, "iam", "AddRoleToInstanceProfile", json!({"InstanceProfileName": name, "RoleName": role}));
}

fn with_region(id: &str) -> Vec<String> {
    vec![format!("{id}@{}", steady_sim::aws::REGION)]
}

/// Changes of the name, and of one input after another.
fn renamed_or(name: &str, prefix: &str, changes: Json) -> Vec<Json> {
    [vec![json!({"name": name}), json!({"namePrefix": prefix})], each(changes)].concat()
}

/// One change for each member.
fn each(changes: Json) -> Vec<Json> {
    changes.as_object().into_iter().flatten().map(|(name, value)| json!({name: value})).collect()
}
