//! Pools, roles, service accounts, secrets, and the grants that tie them together.

mod accounts;
mod grants;
mod projects;
mod secrets;
mod undeleting;

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_sim::google::{PROJECT_NUMBER, Settings};
use steady_sim::{Fault, Selector, Simulator};
use steady_tests::cases::gcp::PROJECT;
use steady_tests::cases::gcp::iam::each_binding;
use steady_tests::cases::gcp::identity::{POOLS, issuer};
use steady_tests::cases::gcp::kms::outside;
use steady_tests::kit::engine::{Declaration, Session, Stack, Step};
use steady_tests::kit::values::with;
use tokio::time::Instant;

use crate::support::{assert_has, writes};

fn declare(kind: &str, name: &str, usual: Json, inputs: Json) -> Declaration {
    Declaration::new(&format!("steady:gcp/{kind}"), name, with(&usual, &inputs))
}

fn pool(inputs: Json) -> Declaration {
    declare("iam:WorkloadIdentityPool", "pool", json!({"workloadIdentityPoolId": "jobs"}), inputs)
}

fn provider(inputs: Json) -> Declaration {
    let ids = json!({"workloadIdentityPoolId": "${pool.workloadIdentityPoolId}", "workloadIdentityPoolProviderId": "actions"});
    declare("iam:WorkloadIdentityPoolProvider", "provider", with(&issuer("https://ci.test"), &ids), inputs)
}

fn role(inputs: Json) -> Declaration {
    declare(
        "projects:IAMCustomRole",
        "role",
        json!({"roleId": "deployer", "title": "T", "permissions": ["run.jobs.run"]}),
        inputs,
    )
}

fn account(inputs: Json) -> Declaration {
    declare("serviceaccount:Account", "account", json!({"accountId": "deployer"}), inputs)
}

fn secret(inputs: Json) -> Declaration {
    declare(
        "secretmanager:Secret",
        "secret",
        json!({"secretId": "login", "replication": {"auto": {}}}),
        inputs,
    )
}

fn value(inputs: Json) -> Declaration {
    declare(
        "secretmanager:SecretVersion",
        "value",
        json!({"secret": "${secret.id}", "secretData": "one"}),
        inputs,
    )
}

fn grant(name: &str, inputs: Json) -> Declaration {
    declare(
        "projects:IAMMember",
        name,
        json!({"project": "steady-sim", "role": "roles/run.admin", "member": "${account.member}"}),
        inputs,
    )
}

fn world() -> (Simulator, Stack) {
    let sim = Simulator::new();
    let stack = Stack::new(&sim);
    (sim, stack)
}

/// A stack that has been brought up, with the request log cleared.
async fn deployed(program: &[Declaration]) -> (Simulator, Stack) {
    let (sim, mut stack) = world();
    stack.up(program).await.unwrap();
    sim.clear_requests();
    (sim, stack)
}

fn set(sim: &Simulator, change: impl FnOnce(&mut Settings)) {
    sim.configure(|settings| change(&mut settings.google));
}

fn get(sim: &Simulator, name: &str) -> Json {
    outside(sim, "GET", name, Json::Null)
}

fn members(sim: &Simulator) -> Vec<String> {
    each_binding(sim).flat_map(|(_, binding)| binding.members).collect()
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

async fn assert_settled(stack: &mut Stack, program: &[Declaration]) {
    let same = vec![Step::Same; program.len()];
    assert_eq!(stack.up(program).await.unwrap(), same);
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(program).await.unwrap(), same);
}
