//! What is particular to vSphere. `tests/e2e/vsphere/test_libraries.py` has the real CLI, a real proxy and vcsim.

mod absence;
mod captures;
mod downloads;
mod failures;
mod libraries;
mod logins;
mod lookups;
mod overwrites;
mod sources;
mod spellings;
mod subscriptions;
mod takeover;
mod trust;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_sim::{LogEntry, Simulator};
use steady_tests::cases::vsphere::{IMAGES, ITEM, SHELF, prepare};
use steady_tests::kit::engine::{Declaration, Rejection, Stack};
use steady_tests::kit::values::with;

use crate::support::assert_has;

fn world() -> (Simulator, Stack) {
    let sim = Simulator::new();
    prepare(&sim);
    (sim.clone(), Stack::new(&sim))
}

/// The item `app`, from `app.ova` unless `inputs` say otherwise.
fn item(inputs: Json) -> [Declaration; 1] {
    let base = json!({"name": "app", "libraryId": SHELF, "fileUrl": format!("{IMAGES}/app.ova")});
    [Declaration::new(ITEM, "app", with(&base, &inputs))]
}

fn from_image(name: &str) -> [Declaration; 1] {
    item(json!({"fileUrl": format!("{IMAGES}/{name}")}))
}

/// The files of the stack's item, as vCenter has them.
fn files(stack: &Stack) -> BTreeMap<String, Vec<u8>> {
    let files = &stack.setup.sim.snapshot().vsphere.items[&stack.get("app").id].files;
    files.iter().map(|(name, content)| (name.clone(), content.to_vec())).collect()
}

fn downloads(sim: &Simulator) -> Vec<LogEntry> {
    sim.requests().into_iter().filter(|request| request.service == "images").collect()
}

fn count(sim: &Simulator, method: &str, path: &str) -> usize {
    sim.requests().iter().filter(|request| request.method == method && request.path.contains(path)).count()
}

/// An up that must fail, and leave nothing in vCenter or in the state.
async fn fails_cleanly(stack: &mut Stack, program: &[Declaration]) -> Rejection {
    let before = stack.setup.sim.snapshot();
    let rejection = stack.up(program).await.unwrap_err();
    assert_eq!((stack.setup.sim.snapshot(), &stack.entries), (before, &Vec::new()), "{rejection}");
    rejection
}

#[track_caller]
fn assert_said(stack: &Stack, severity: Severity, text: &str) {
    assert_has(&stack.said(severity), text);
}
