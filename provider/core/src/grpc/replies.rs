//! The lifecycle layer's answers, as protobuf messages.

use std::collections::{BTreeSet, HashMap};

use prost::Message;
use steady_proto::pulumirpc::diff_response::DiffChanges;
use steady_proto::pulumirpc::property_diff::Kind;
use steady_proto::pulumirpc::{
    CheckFailure, CheckResponse, DiffResponse, ErrorResourceInitFailed, ListResponse, PropertyDiff,
    list_response,
};
use steady_proto::rpc;
use tonic::{Code, Status};

use super::wire::encode;
use crate::context::Reporter;
use crate::lifecycle::{Difference, Edit, Failure, Plan};
use crate::net::Page;
use crate::resource::{Listed, Problems};
use crate::value::{Properties, Value};

const LONGEST_SHOWN: usize = 100;
const PARTIAL_STATE: &str = "type.googleapis.com/pulumirpc.ErrorResourceInitFailed";

pub fn status(failure: Failure, report: &Reporter) -> Status {
    let message = report.present(failure.error);
    let Some(saved) = failure.partial else { return Status::unknown(message) };
    // With this detail the user sees its reasons, and not the status's message.
    let partial = ErrorResourceInitFailed {
        id: saved.id,
        properties: Some(encode(saved.outputs)),
        inputs: Some(encode(saved.inputs)),
        reasons: vec![message.clone()],
    };
    let detail = pbjson_types::Any { type_url: PARTIAL_STATE.into(), value: partial.encode_to_vec().into() };
    let envelope =
        rpc::Status { code: Code::Unknown.into(), message: message.clone(), details: vec![detail] };
    Status::with_details(Code::Unknown, message, envelope.encode_to_vec().into())
}

/// Older engines print the whole value of a failure's `property` in clear, so only the reason names a
/// property that is long or holds a secret.
pub fn failures(problems: &Problems, given: &Properties, report: &Reporter) -> Vec<CheckFailure> {
    let secrets = &given.secrets;
    let failure = |(path, problem): &(_, String)| {
        let path = secrets.visible(path);
        let holds_a_secret = secrets.iter().any(|secret| secret.steps().starts_with(path.steps()));
        let is_long = path
            .find(&given.values)
            .and_then(Value::to_json)
            .is_some_and(|it| it.to_string().len() > LONGEST_SHOWN);
        let property = if holds_a_secret || is_long { String::new() } else { path.to_string() };
        CheckFailure { property, reason: report.present(format!("`{path}` {problem}")) }
    };
    problems.iter().map(failure).collect()
}

pub fn checked((inputs, problems): (Properties, Problems), report: &Reporter) -> CheckResponse {
    CheckResponse { failures: failures(&problems, &inputs, report), inputs: Some(encode(inputs)) }
}

/// Any setting may hold a secret, because the engine unwraps them for CheckConfig.
pub fn checked_config(checked_settings: (Properties, Problems), report: &Reporter) -> CheckResponse {
    let mut response = checked(checked_settings, report);
    response.failures.iter_mut().for_each(|failure| failure.property.clear());
    response
}

pub fn changes(changed: bool) -> i32 {
    if changed { DiffChanges::DiffSome } else { DiffChanges::DiffNone }.into()
}

pub fn diff(plan: &Plan) -> DiffResponse {
    let tops = |keep: fn(&&Difference) -> bool| -> Vec<String> {
        let tops: BTreeSet<_> = plan.differences.iter().filter(keep).filter_map(|d| d.path.top()).collect();
        tops.into_iter().map(String::from).collect()
    };
    // Differences inside one secret share a path; a replacement among them must be the one kept.
    let mut ordered: Vec<_> = plan.differences.iter().collect();
    ordered.sort_by_key(|difference| difference.change.replaces());
    let detailed_diff: HashMap<_, _> = ordered
        .into_iter()
        .map(|difference| {
            (difference.path.to_string(), PropertyDiff { kind: kind(difference).into(), input_diff: false })
        })
        .collect();
    DiffResponse {
        changes: changes(plan.changed),
        diffs: tops(|_| true),
        replaces: tops(|difference| difference.change.replaces()),
        delete_before_replace: plan.delete_first,
        has_detailed_diff: true,
        detailed_diff,
        stables: Vec::new(),
    }
}

/// `None` stands for a list that cannot be known yet.
pub fn listed(page: Option<Page<Listed>>) -> Vec<ListResponse> {
    use list_response::{Computed, Continuation, Response, Result};
    let reply = |response| ListResponse { response: Some(response) };
    let Some(Page { items, next }) = page else { return vec![reply(Response::Computed(Computed {}))] };
    let results = items.into_iter().map(|Listed { id, name }| Response::Result(Result { id, name }));
    let next = next.map(|continuation_token| Response::Continuation(Continuation { continuation_token }));
    results.chain(next).map(reply).collect()
}

fn kind(difference: &Difference) -> Kind {
    match (difference.edit, difference.change.replaces()) {
        (Edit::Add, false) => Kind::Add,
        (Edit::Add, true) => Kind::AddReplace,
        (Edit::Update, false) => Kind::Update,
        (Edit::Update, true) => Kind::UpdateReplace,
        (Edit::Delete, false) => Kind::Delete,
        (Edit::Delete, true) => Kind::DeleteReplace,
    }
}
