//! The grants on projects, service accounts and secrets.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::iam::{APP, condition, described, each_binding, id_of, rewrite};
use super::identity::make_account;
use super::kms::outside;
use super::{PROJECT, secrets};
use crate::kit::conformance::{Case, Incumbent, Objects, Parent};

const ROLE: &str = "roles/logging.viewer";
const ACCOUNT: &str = "projects/steady-sim/serviceAccounts/account1@steady-sim.iam.gserviceaccount.com";

pub fn cases() -> Vec<Case> {
    let erase: Option<fn(&Simulator, &str)> =
        Some(|sim, id| drop(outside(sim, "DELETE", &holder_of(id), Json::Null)));
    let on_account = member(
        "gcp/AccountMember",
        "steady:gcp/serviceaccount:IAMMember",
        "serviceAccountId",
        [ACCOUNT, &ACCOUNT.replace('1', "2")],
    );
    let mut on_secret = member(
        "gcp/SecretMember",
        "steady:gcp/secretmanager:SecretIamMember",
        "secretId",
        [secrets::FIRST, secrets::SECOND],
    );
    on_secret.replacements.push(json!({"secretId": "first", "project": "elsewhere"}));
    vec![
        member("gcp/ProjectMember", "steady:gcp/projects:IAMMember", "project", ["steady-sim", "elsewhere"]),
        Case {
            remove_parent: erase,
            parent: Parent::of("gcp/Account", json!({"serviceAccountId": "${parent.name}"})),
            ..on_account
        },
        Case {
            remove_parent: erase,
            parent: Parent::of("gcp/Secret", json!({"secretId": "${parent.id}"})),
            ..on_secret
        },
    ]
}

fn member(name: &'static str, token: &'static str, input: &str, [holder, other]: [&str; 2]) -> Case {
    Case {
        prepare,
        replacements: vec![
            json!({"role": "organizations/1/roles/own"}),
            json!({"condition": condition("new")}),
            json!({"member": "user:ana@example.com"}),
            json!({input: other}),
        ],
        removals: vec![|sim, id| {
            rewrite(sim, &holder_of(id), |bindings| {
                for binding in bindings.iter_mut() {
                    let before = binding.clone();
                    binding.members.retain(|member| !id.ends_with(&id_of("", &before, Some(member))));
                }
                bindings.retain(|binding| !binding.members.is_empty());
            });
        }],
        import_ids: |id| vec![format!("{} {ROLE} {APP}", holder_of(id))],
        // A write whose outcome is unknown is kept in the state, whether or not it landed.
        is_begun: |_, _| true,
        incumbent: Some(Incumbent::with_blanks(json!({"condition": null}))),
        ..Case::new(name, token, json!({input: holder, "role": ROLE, "member": APP}), members)
    }
}

fn prepare(sim: &Simulator) {
    secrets::prepare(sim);
    ["account1", "account2"].into_iter().for_each(|id| drop(make_account(sim, id)));
    let theirs = json!([{"role": ROLE, "members": ["group:strangers@example.com"]}, {"role": ROLE, "members": [APP], "condition": condition("theirs")}]);
    for holder in [PROJECT, ACCOUNT, secrets::FIRST] {
        outside(
            sim,
            "POST",
            &format!("{holder}:setIamPolicy"),
            json!({"policy": {"version": 3, "bindings": theirs}}),
        );
    }
}

fn holder_of(id: &str) -> String {
    let parts: Vec<_> = id.split('/').collect();
    if parts[0] == "projects" { parts[..4].join("/") } else { format!("projects/{}", parts[0]) }
}

fn members(sim: &Simulator) -> Objects {
    let mut objects = Objects::new();
    for (holder, binding) in each_binding(sim) {
        let holder = holder.strip_prefix("projects/").filter(|rest| !rest.contains('/')).unwrap_or(&holder);
        for member in &binding.members {
            objects.insert(
                id_of(holder, &binding, Some(member)),
                described(&binding, json!({"member": member})),
            );
        }
    }
    objects
}
