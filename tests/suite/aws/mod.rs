//! What is particular to AWS. What every resource must do is in `conformance`.

mod client;
mod credentials;
mod deletes;
mod images;
mod inherited_instances;
mod instance_options;
mod instances;
mod interfaces;
mod lag;
mod links;
mod lookups;
mod missing_calls;
mod new_references;
mod ownership;
mod permissions;
mod policies;
mod recorded;
mod replacements;
mod secrets;
mod spot;
mod tags;
mod takeover;
mod templates;
mod updates;
mod volumes;

use std::process::Command;
use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_sim::aws::{IMAGE, Settings};
use steady_sim::{Fault, Selector, Simulator};
use steady_tests::cases::aws::*;
use steady_tests::kit::engine::{Declaration, Stack, Step};
use steady_tests::kit::values::with;
use tokio::time::Instant;

use crate::support::{assert_has, writes};

fn declare(kind: &str, name: &str, inputs: Json) -> Declaration {
    Declaration::new(&format!("steady:aws/{kind}"), name, inputs)
}

fn role(inputs: Json) -> Declaration {
    declare("iam:Role", "role", with(&json!({"name": "app", "assumeRolePolicy": ec2_trust()}), &inputs))
}

fn instance(inputs: Json) -> Declaration {
    declare("ec2:Instance", "vm", with(&json!({"ami": IMAGE, "instanceType": "t3.micro"}), &inputs))
}

fn ec2(sim: &Simulator, action: &str, params: Json) -> Json {
    outside(sim, "ec2", action, params)
}

fn template(inputs: Json) -> Declaration {
    declare("ec2:LaunchTemplate", "lt", inputs)
}

fn from_template(inputs: Json) -> Declaration {
    instance(with(&json!({"launchTemplate": {"id": "${lt.id}"}}), &inputs))
}

/// Checks that nothing is left to do, before a refresh or after it.
async fn assert_settled(stack: &mut Stack, program: &[Declaration]) {
    let same = vec![Step::Same; program.len()];
    assert_eq!(stack.up(program).await.unwrap(), same);
    assert_eq!(stack.refresh().await.unwrap(), same);
    assert_eq!(stack.up(program).await.unwrap(), same);
}

/// Imports an object, and gives the declaration that Pulumi would write for it.
async fn import(stack: &mut Stack, kind: &str, name: &str, id: &Json) -> Declaration {
    assert!(stack.import(&format!("steady:aws/{kind}"), name, id.as_str().unwrap()).await.unwrap());
    declare(kind, name, with(&stack.get(name).inputs, &json!({"__imported": null})))
}

/// The only instance, as EC2 describes it.
fn described(sim: &Simulator) -> Json {
    ec2(sim, "DescribeInstances", json!({}))["Reservations"][0]["Instances"][0].clone()
}

/// The parameters of the last call of an action.
fn sent(sim: &Simulator, action: &str) -> String {
    sim.requests().into_iter().rfind(|it| it.action.as_deref() == Some(action)).unwrap().body.to_string()
}

fn launch_configuration(profile: &str) -> Declaration {
    let inputs =
        json!({"name": "lc", "imageId": IMAGE, "instanceType": "t3.micro", "iamInstanceProfile": profile});
    declare("ec2:LaunchConfiguration", "lc", inputs)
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
    sim.configure(|settings| change(&mut settings.aws));
}

/// aws-config reads some variables from the process itself. So this runs the test again in a process that
/// has them, and is true only there, for the same `case`.
fn in_own_process(case: &str, variables: &[(&str, &str)]) -> bool {
    const CASE: &str = "STEADY_TEST_CASE";
    if let Ok(running) = std::env::var(CASE) {
        return running == case;
    }
    let tools = std::env::var_os("STEADY_TOOLS").map(|folder| ("STEADY_TOOLS", folder));
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", std::thread::current().name().unwrap()]);
    let run = test.env_clear().envs(variables.iter().copied()).envs(tools).env(CASE, case).output().unwrap();
    assert_has(&String::from_utf8_lossy(&run.stdout), "ok. 1 passed");
    false
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// The actions so far that are among `of`, in order.
fn order(sim: &Simulator, of: &[&str]) -> Vec<String> {
    let actions = sim.requests().into_iter().filter_map(|request| request.action);
    actions.filter(|action| of.contains(&action.as_str())).collect()
}

fn refusal(status: u16, code: &str, message: &str) -> Fault {
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    Fault::Reply { status, body: format!("<ErrorResponse>{error}</ErrorResponse>") }
}

fn calls(sim: &Simulator, action: &str) -> usize {
    sim.requests().iter().filter(|request| request.action.as_deref() == Some(action)).count()
}

/// The only live object of its kind.
#[track_caller]
fn the(sim: &Simulator, kind: &str) -> Json {
    let all = objects(sim, kind);
    assert_eq!(all.len(), 1, "{all:?}");
    all.into_values().next().unwrap()
}
