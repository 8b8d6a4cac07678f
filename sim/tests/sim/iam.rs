use serde_json::{Value, json};
use steady_sim::Simulator;
use steady_sim::google::Account;

use crate::support::*;

const ROLE: &str = "roles/cloudkms.viewer";
const ROBOT: &str = "robot@p.iam.gserviceaccount.com";

fn read(sim: &Simulator, version: u8) -> Value {
    sim.get(&format!("{KEY}:getIamPolicy?options.requestedPolicyVersion={version}")).ok()
}

fn write(sim: &Simulator, policy: Value) -> Reply {
    sim.verb(KEY, "setIamPolicy", json!({ "policy": policy }))
}

fn grant(sim: &Simulator, members: &[&str]) -> Reply {
    write(sim, json!({ "bindings": [{ "role": ROLE, "members": members }] }))
}

#[test]
fn an_etag_guards_against_concurrent_writes() {
    let sim = with_key();
    assert_eq!(read(&sim, 3), json!({ "etag": "ACAB" }));
    let policy =
        json!({ "etag": "ACAB", "version": 3, "bindings": [{ "role": ROLE, "members": ["allUsers"] }] });
    let written = write(&sim, policy.clone()).ok();
    assert_eq!((&written, &written["version"]), (&read(&sim, 3), &json!(1)));
    write(&sim, policy.clone()).fails(409, "ABORTED", "concurrent policy changes");
    sim.set(|google| google.variations.etag_conflict_is_412 = true);
    write(&sim, policy).fails(412, "ABORTED", "");
    write(&sim, written).ok();

    assert_eq!(sim.snapshot().google.policies[KEY].members(ROLE), ["allUsers"]);
    assert_eq!(sim.get(&format!("{RING}:getIamPolicy")).ok(), json!({ "etag": "ACAB" }));
    sim.set(|google| google.variations.ordinary_empty_etag = true);
    assert_ne!(sim.get(&format!("{RING}:getIamPolicy")).ok()["etag"], "ACAB");
    sim.get(&format!("{KEY}x:getIamPolicy")).missing("CryptoKey");
}

#[test]
fn conditions_need_version_3() {
    let sim = with_key();
    let condition = json!({ "title": "t", "expression": "true" });
    let bindings = json!([{ "role": ROLE, "members": ["allUsers"], "condition": condition }]);
    write(&sim, json!({ "bindings": bindings })).invalid("version 3");
    write(&sim, json!({ "version": 2 })).invalid("Invalid policy version");
    write(&sim, json!({ "version": 3, "bindings": bindings })).ok();
    assert_eq!(read(&sim, 3)["bindings"], bindings);

    let old_view = read(&sim, 1);
    assert!(old_view["bindings"][0]["role"].as_str().unwrap().starts_with(&format!("{ROLE}_withcond_")));
    assert_eq!(old_view["bindings"][0].get("condition"), None);
    write(&sim, json!({ "version": 1, "etag": old_view["etag"] })).invalid("version 3");
    write(&sim, json!({ "version": 1 })).ok();
    assert!(sim.snapshot().google.policies.is_empty());
}

#[test]
fn members_are_checked_and_one_bad_one_fails_the_write() {
    let sim = with_key();
    let before = grant(&sim, &["allUsers"]).ok();
    grant(&sim, &["user:a@example.com", "serviceaccount:a@example.com"]).invalid("is of an unknown type.");
    grant(&sim, &["user:nobody"]).invalid("not valid");
    grant(&sim, &[]).invalid("no members");
    write(&sim, json!({ "bindings": [{ "role": "viewer", "members": ["allUsers"] }] }))
        .invalid("Role viewer");
    for (kind, count) in [("user", 1501), ("group", 251)] {
        let members: Vec<_> = (0..count).map(|number| format!("{kind}:{number}@example.com")).collect();
        write(&sim, json!({ "bindings": [{ "role": ROLE, "members": members }] })).invalid("at most");
    }
    assert_eq!(read(&sim, 3), before);
}

#[test]
fn e_mail_addresses_compare_without_case() {
    let sim = with_key();
    let given = ["user:Ann@Example.com", "user:ann@example.com", "principal://Pool/Ann"];
    let members = || grant(&sim, &given).ok()["bindings"][0]["members"].clone();
    assert_eq!(members(), json!([given[2], given[1]]));
    sim.set(|google| {
        (google.variations.keep_email_case, google.variations.reverse_policy_order) = (true, true)
    });
    assert_eq!(members(), json!([given[0], given[2]]));
}

#[test]
fn a_service_account_can_be_late_or_deleted() {
    let sim = with_key();
    let member = format!("serviceAccount:{ROBOT}");
    let tomorrow = Account::VisibleAt(sim.now() + DAY);
    sim.set(|google| google.service_accounts = [(ROBOT.to_owned(), tomorrow)].into());
    grant(&sim, &[&member]).invalid(&format!("Service account {ROBOT} does not exist."));
    sim.advance(DAY);
    grant(&sim, &[&member]).ok();

    sim.google().delete_service_account(ROBOT);
    let policy = read(&sim, 3);
    assert!(
        policy["bindings"][0]["members"][0].as_str().unwrap().starts_with(&format!("deleted:{member}?uid="))
    );
    assert_eq!(write(&sim, policy.clone()).ok()["bindings"], policy["bindings"]);
    grant(&sim, &[&member]).invalid("does not exist");
}

#[test]
fn audit_configs_change_only_when_the_mask_names_them() {
    let sim = with_key();
    let audit = json!([{ "service": "allServices", "auditLogConfigs": [{ "logType": "DATA_READ" }] }]);
    assert_eq!(write(&sim, json!({ "auditConfigs": audit })).ok().get("auditConfigs"), None);
    sim.verb(
        KEY,
        "setIamPolicy",
        json!({ "policy": { "auditConfigs": audit }, "updateMask": "auditConfigs" }),
    )
    .ok();
    assert_eq!(grant(&sim, &["allUsers"]).ok()["auditConfigs"], audit);
}
