use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::google::Account;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;
use steady_tests::kit::engine::{Entry, Session, Stored};

use super::*;

pub const MEMBER: &str = "steady:gcp/kms:CryptoKeyIAMMember";
pub const BINDING: &str = "steady:gcp/kms:CryptoKeyIAMBinding";
pub const ROLE: &str = "roles/cloudkms.viewer";
pub const WRITE: &str = ":setIamPolicy";
const READ: &str = ":getIamPolicy";
pub const ANA: &str = "user:ana@example.com";
pub const BO: &str = "user:bo@example.com";
pub const CY: &str = "user:cy@example.com";
pub const APP: &str = "serviceAccount:app@example.com";

pub fn member(name: &str, who: impl Into<Json>) -> Declaration {
    Declaration::new(MEMBER, name, json!({"cryptoKeyId": KEY, "role": ROLE, "member": who.into()}))
}

pub fn binding(name: &str, who: Json) -> Declaration {
    Declaration::new(BINDING, name, json!({"cryptoKeyId": KEY, "role": ROLE, "members": who}))
}

pub fn changed(declaration: Declaration, changes: Json) -> Declaration {
    Declaration { inputs: with(&declaration.inputs, &changes), ..declaration }
}

/// A key of some other stack's, and an empty stack.
pub async fn key_and_stack() -> (Simulator, Stack) {
    let (sim, _) = deployed(&program(json!({}))).await;
    let stack = Stack::new(&sim);
    (sim, stack)
}

pub fn policy(sim: &Simulator) -> Json {
    outside(sim, "GET", &format!("{KEY}{READ}?options.requestedPolicyVersion=3"), Json::Null)
}

pub fn set_bindings(sim: &Simulator, bindings: Json) {
    outside(sim, "POST", &format!("{KEY}{WRITE}"), json!({"policy": {"version": 3, "bindings": bindings}}));
}

/// Who has [`ROLE`] without a condition.
pub fn holders(sim: &Simulator) -> Vec<String> {
    let bindings = policy(sim)["bindings"].as_array().cloned().unwrap_or_default();
    let found = bindings.iter().find(|binding| binding["role"] == ROLE && binding["condition"].is_null());
    found.map_or(Vec::new(), |binding| serde_json::from_value(binding["members"].clone()).unwrap())
}

pub fn set_account(sim: &Simulator, member: &str, account: Account) {
    let email = member.trim_start_matches("serviceAccount:").to_lowercase();
    sim.configure(|settings| settings.google.service_accounts.extend([(email, account)]));
}

fn condition() -> Json {
    json!({"title": "until  2030/01", "description": "a/b c", "expression": "resource.name.startsWith('a/b')"})
}

#[tokio::test(start_paused = true)]
async fn the_rest_of_the_policy_is_written_back_untouched() {
    let (sim, mut stack) = key_and_stack().await;
    let others = json!([
        {"role": "roles/cloudkms.admin", "members": [BO]},
        {"role": ROLE, "members": [APP]},
        {"role": ROLE, "members": [ANA], "condition": with(&condition(), &json!({"location": "main.py"}))},
    ]);
    let audit = json!([{"service": "allServices", "auditLogConfigs": [{"logType": "DATA_READ"}]}]);
    let body = json!({"policy": {"version": 3, "bindings": others, "auditConfigs": audit}, "updateMask": "bindings,auditConfigs"});
    outside(&sim, "POST", &format!("{KEY}{WRITE}"), body);
    sim.google().delete_service_account("app@example.com");
    let before = with(&policy(&sim), &json!({"etag": null}));

    for grant in [member("grant", ANA), binding("grant", json!([ANA]))] {
        stack.up(std::slice::from_ref(&grant)).await.unwrap();
        assert_eq!((&holders(&sim)[0][..8], &holders(&sim)[1..]), ("deleted:", &[ANA.to_owned()][..]));
        assert_eq!(stack.refresh().await.unwrap(), [Same]);
        stack.destroy().await.unwrap();
        assert_eq!(with(&policy(&sim), &json!({"etag": null})), before);
    }
    for request in sim.requests().iter().filter(|request| request.write) {
        assert!(request.body["policy"]["version"] == 3 && request.body["policy"]["etag"].is_string());
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_exists_in_any_spelling_costs_no_write() {
    let (sim, mut stack) = key_and_stack().await;
    sim.configure(|settings| settings.google.variations.keep_email_case = true);
    set_bindings(&sim, json!([{"role": ROLE, "members": ["user:ANA@example.com"]}]));
    stack.up(&[member("a", "user:Ana@Example.com"), binding("b", json!([ANA]))]).await.unwrap();
    assert_eq!(stack.get("a").id, format!("{KEY}/{ROLE}/{ANA}"));
    assert_eq!(
        stack.up(&[member("a", ANA), binding("b", json!([" USER:ana@example.com", ANA]))]).await.unwrap(),
        [Same, Same]
    );
    assert_eq!((stack.refresh().await.unwrap(), writes(&sim)), (vec![Same, Same], 0));
    stack.destroy().await.unwrap();
    assert_eq!(holders(&sim), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_change_between_the_read_and_the_write_is_kept() {
    for as_412 in [false, true] {
        let (sim, mut stack) = key_and_stack().await;
        sim.configure(|settings| settings.google.variations.etag_conflict_is_412 = as_412);
        sim.before(Selector::path(WRITE).times(3), |sim, _| {
            set_bindings(sim, json!([{"role": ROLE, "members": [BO]}]))
        });
        stack.up(&[member("a", ANA)]).await.unwrap();
        assert_eq!((holders(&sim), writes(&sim)), (vec![ANA.into(), BO.into()], 4));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_neither_fakes_a_grant_nor_a_revocation() {
    let (sim, mut stack) = key_and_stack().await;
    set_bindings(&sim, json!([{"role": ROLE, "members": [ANA]}]));
    set_bindings(&sim, json!([]));
    sim.inject(Selector::path(READ), Fault::StaleRead);
    stack.up(&[member("a", ANA)]).await.unwrap();
    assert_eq!(holders(&sim), [ANA]);

    sim.inject(Selector::path(READ), Fault::StaleRead);
    assert_eq!(stack.refresh().await.unwrap(), [Same]);
    sim.inject(Selector::path(READ), Fault::StaleRead);
    stack.destroy().await.unwrap();
    assert_eq!(holders(&sim), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_write_in_doubt_at_the_deadline_stays_in_the_state_and_is_finished() {
    for fault in [Fault::NoAnswer, Fault::AppliedThenNoAnswer] {
        let (sim, mut stack) = key_and_stack().await;
        stack.timeout = Some(Duration::from_secs(10));
        sim.inject(Selector::path(WRITE), fault);
        stack.up(&[member("a", ANA)]).await.unwrap_err().assert_says("is in the stack");
        stack.refresh().await.unwrap();
        assert_eq!(stack.up(&[member("a", ANA)]).await.unwrap(), [Update]);
        assert_eq!(holders(&sim), [ANA]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_is_no_policy_is_never_taken_for_an_empty_one() {
    let (sim, mut stack) = key_and_stack().await;
    stack.up(&[member("a", ANA)]).await.unwrap();
    sim.inject(Selector::path(READ).forever(), Fault::Reply { status: 200, body: "{}".into() });
    stack.refresh().await.unwrap_err().assert_says("not what the API sends");
    stack.up(&[member("a", ANA), member("b", BO)]).await.unwrap_err().assert_says("not what the API sends");
    assert_eq!((holders(&sim), writes(&sim)), (vec![ANA.into()], 1));
}

#[tokio::test(start_paused = true)]
async fn a_new_service_account_is_waited_for() {
    let (sim, mut stack) = key_and_stack().await;
    set_account(&sim, APP, Account::VisibleAt(sim.now() + Duration::from_secs(90)));
    stack.up(&[member("a", APP)]).await.unwrap();
    assert_eq!(holders(&sim), [APP]);
    assert_has(&stack.said(Severity::Status), "app@example.com does not exist");
}

#[tokio::test(start_paused = true)]
async fn a_service_account_that_never_appears_is_named_with_the_likely_causes() {
    for timeout in [None, Some(Duration::from_secs(20))] {
        let (sim, mut stack) = key_and_stack().await;
        set_bindings(&sim, json!([{"role": ROLE, "members": [BO]}]));
        set_account(&sim, APP, Account::Unknown);
        stack.timeout = timeout;
        let started = sim.now();
        let failure = stack.up(&[binding("a", json!([ANA, APP]))]).await.unwrap_err();
        failure.assert_says(&format!("cannot see {APP}")).assert_says("typo").assert_says("service agent");
        assert!(sim.now() < started + Duration::from_secs(200) && writes(&sim) < 20);
        assert_eq!((holders(&sim), stack.entries.len()), (vec![BO.into()], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_binding_owns_its_role_and_says_whom_it_removed() {
    let (sim, mut stack) = key_and_stack().await;
    set_bindings(&sim, json!([{"role": ROLE, "members": [CY]}]));
    let program = [binding("b", json!([BO, ANA]))];
    stack.up(&program).await.unwrap();
    assert_has(&stack.said(Severity::Warning), CY);

    set_bindings(&sim, json!([{"role": ROLE, "members": [ANA, CY]}]));
    assert_eq!(stack.refresh().await.unwrap(), [Update]);
    assert_eq!(stack.up(&program).await.unwrap(), [Update]);
    assert_eq!(holders(&sim), [ANA, BO]);

    assert_eq!(stack.up(&[binding("b", json!([]))]).await.unwrap(), [Update]);
    assert_eq!((stack.refresh().await.unwrap(), holders(&sim)), (vec![Same], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_grant_survives_every_move_within_one_run() {
    let (sim, mut stack) = key_and_stack().await;
    let short = |grant| changed(grant, json!({"cryptoKeyId": "global/ring/key"}));
    stack.up(&[member("first", ANA)]).await.unwrap();
    sim.clear_requests();
    for (program, expected) in [
        (vec![member("renamed", ANA)], vec![ANA]),
        (vec![member("renamed", ANA), short(member("twin", "user:ANA@example.com"))], vec![ANA]),
        (vec![short(member("twin", ANA))], vec![ANA]),
        (vec![binding("all", json!([ANA, BO, CY]))], vec![ANA, BO, CY]),
        (vec![binding("renamed", json!([ANA, BO, CY]))], vec![ANA, BO, CY]),
        (vec![member("bo", BO), binding("renamed", json!([ANA, CY]))], vec![ANA, BO, CY]),
        (vec![member("bo", BO), member("ana", ANA)], vec![ANA, BO]),
    ] {
        stack.up(&program).await.unwrap();
        assert_eq!(holders(&sim), expected);
    }
    assert_eq!(writes(&sim), 2, "one to add two members, and one to drop one");
    stack.destroy().await.unwrap();
    assert_eq!(holders(&sim), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_gone_with_its_key_and_cannot_be_made_without_one() {
    let (sim, mut stack) = key_and_stack().await;
    stack.up(&[member("a", ANA), binding("b", json!([ANA]))]).await.unwrap();
    let entries = stack.entries.clone();
    sim.google().erase(KEY).unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Delete, Delete]);
    stack.entries = entries;
    stack.destroy().await.unwrap();
    stack.up(&[member("a", ANA)]).await.unwrap_err().assert_says("not found").assert_says("`cryptoKeyId`");
}

#[tokio::test(start_paused = true)]
async fn every_form_of_id_imports_the_same_grant() {
    let (sim, mut stack) = key_and_stack().await;
    let (who, role) =
        ("principal://iam.googleapis.com/pools/P/subject/roles/x", "projects/steady-sim/roles/own");
    steady_tests::cases::gcp::identity::make_role(&sim, "own");
    let terms = json!({"role": role, "condition": condition()});
    let program = [changed(member("m", who), terms.clone()), changed(binding("b", json!([who])), terms)];
    stack.up(&program).await.unwrap();
    let suffix = "until  2030/01/a/b c/resource.name.startsWith('a/b')";
    assert_eq!(stack.get("m").id, format!("{KEY}/{role}/{who}/{suffix}"));
    assert_eq!(stack.get("b").id, format!("{KEY}/{role}/{suffix}"));

    for key in [KEY, "steady-sim/global/ring/key", "global/ring/key"] {
        for ids in [
            [format!(" {key}  {role} {who} until 2030/01"), format!("{key} {role} until  2030/01")],
            [format!("{key}/{role}/{who}/{suffix}"), format!("{key}/{role}/{suffix}")],
        ] {
            let mut other = Stack::new(&sim);
            assert!(
                other.import(MEMBER, "m", &ids[0]).await.unwrap()
                    && other.import(BINDING, "b", &ids[1]).await.unwrap()
            );
            assert_eq!((&other.get("m").id, &other.get("b").id), (&stack.get("m").id, &stack.get("b").id));
            assert_eq!(other.up(&program).await.unwrap(), [Same, Same]);
        }
    }
    assert!(!stack.import(MEMBER, "x", &format!("{KEY} {role} {who}")).await.unwrap());
    stack.import(MEMBER, "x", KEY).await.unwrap_err().assert_says("`{cryptoKeyId} {role} {member}`");
}

#[tokio::test(start_paused = true)]
async fn a_title_that_two_conditions_share_is_not_guessed_at() {
    let (sim, mut stack) = key_and_stack().await;
    let under = |expression| json!({"role": ROLE, "members": [ANA], "condition": {"title": "t", "expression": expression}});
    set_bindings(&sim, json!([under("a"), under("b")]));
    let failure = stack.import(BINDING, "b", &format!("{KEY} {ROLE} t")).await.unwrap_err();
    let id = format!("{KEY}/{ROLE}/t//b");
    failure.assert_says(&id);
    assert!(stack.import(BINDING, "b", &id).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn state_of_the_established_provider_is_read_with_its_short_names() {
    let (sim, mut stack) = key_and_stack().await;
    let stored = json!({"title": "t", "expression": "a/b", "description": ""});
    set_bindings(
        &sim,
        json!([{"role": ROLE, "members": [ANA], "condition": stored}, {"role": ROLE, "members": [BO]}]),
    );
    let key = "steady-sim/global/ring/key";
    let program = [
        changed(
            member("m", "user:Ana@example.com"),
            json!({"cryptoKeyId": key, "condition": {"title": "t", "expression": "a/b"}}),
        ),
        changed(binding("b", json!([BO])), json!({"cryptoKeyId": key})),
    ];
    let states = [(format!("{key}/{ROLE}/{ANA}/t//a/b"), stored), (format!("{key}/{ROLE}"), Json::Null)];
    for (declared, (id, condition)) in program.iter().zip(states) {
        let mut outputs = with(&declared.inputs, &json!({"id": id, "etag": "old"}));
        outputs["condition"] = condition;
        let urn = Session::urn(&declared.token, &declared.name);
        stack.entries.push(Entry::new(
            &declared.name,
            urn,
            Stored { id, inputs: declared.inputs.clone(), outputs },
        ));
    }
    let inherited = stack.entries.clone();
    assert_eq!(stack.up(&program).await.unwrap(), [Same, Same]);
    assert_eq!((stack.refresh().await.unwrap(), writes(&sim)), (vec![Same, Same], 0));
    stack.entries = inherited;
    stack.destroy().await.unwrap();
    assert!(policy(&sim)["bindings"].is_null());
}

#[tokio::test(start_paused = true)]
async fn bad_inputs_are_refused_before_any_request() {
    let (sim, mut stack) = key_and_stack().await;
    for (changes, problem) in [
        (json!({"member": "ana@example.com"}), "`member` must be a kind and an address"),
        (json!({"member": "deleted:user:ana@example.com?uid=1"}), "deleted account"),
        (json!({"role": "cloudkms.viewer"}), "`role` must be `roles/{name}`"),
        (json!({"condition": {"title": " ", "expression": "true"}}), "`condition.title` must not be empty"),
    ] {
        stack.up(&[changed(member("a", ANA), changes)]).await.unwrap_err().assert_says(problem);
    }
    assert_eq!(sim.request_count(), 0);
}
