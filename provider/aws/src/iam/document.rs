//! `getPolicyDocument`: writes a policy as JSON, without a call.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::ownership::short_hash;
use steady_core::resource::Function;

use crate::Aws;
use crate::formats::PolicyDocument;
use crate::types::Settings;
use crate::types::aws_iam::{
    GetPolicyDocumentArgs as Args, GetPolicyDocumentResult, GetPolicyDocumentStatement as Statement,
};

const VERSIONS: [&str; 2] = ["2012-10-17", "2008-10-17"];

pub struct GetPolicyDocument;

impl Function for GetPolicyDocument {
    type Args = Args;
    type Api = Aws;

    async fn call(_: &Context, _: &Aws, _: &Settings, args: Args) -> Result<GetPolicyDocumentResult> {
        let document = compose(&args)?;
        let minified_json = document.to_string();
        Ok(GetPolicyDocumentResult {
            id: short_hash(minified_json.as_bytes()),
            json: format!("{document:#}"),
            minified_json,
            version: args.version,
            policy_id: args.policy_id,
            source_policy_documents: args.source_policy_documents,
            statements: args.statements,
            override_policy_documents: args.override_policy_documents,
        })
    }
}

fn compose(args: &Args) -> Result<Json> {
    if !VERSIONS.contains(&args.version.as_str()) {
        return Err(Error::permanent(format!("`version` must be {}", VERSIONS.join(" or "))));
    }
    let own: Vec<_> = args.statements.iter().map(statement).collect();
    if args.version != VERSIONS[0] && json!(own).to_string().contains("${") {
        return Err(Error::permanent(format!("policy variables need the `version` {}", VERSIONS[0])));
    }
    let (sources, overrides) = (&args.source_policy_documents, &args.override_policy_documents);
    let mut merged: Vec<_> = sources.iter().flat_map(PolicyDocument::statements).cloned().collect();
    ensure_distinct(&merged, "sourcePolicyDocuments")?;
    ensure_distinct(&own, "statements")?;
    for later in own.iter().chain(overrides.iter().flat_map(PolicyDocument::statements)) {
        match merged.iter_mut().find(|earlier| sid(later).is_some() && sid(earlier) == sid(later)) {
            Some(earlier) => earlier.clone_from(later),
            None => merged.push(later.clone()),
        }
    }

    // The last ID wins, and the newest version.
    let member = |documents: &[PolicyDocument], name: &str| -> Vec<String> {
        documents.iter().filter_map(|document| Some(document.members.get(name)?.as_str()?.into())).collect()
    };
    let id = [member(sources, "Id"), args.policy_id.iter().cloned().collect(), member(overrides, "Id")]
        .concat()
        .pop();
    let versions = [member(sources, "Version"), vec![args.version.clone()], member(overrides, "Version")];
    Ok(object([
        ("Version", versions.concat().into_iter().max().into()),
        ("Id", id.into()),
        ("Statement", (!merged.is_empty()).then_some(merged).into()),
    ]))
}

fn sid(statement: &Json) -> Option<&str> {
    statement["Sid"].as_str().filter(|sid| !sid.is_empty())
}

fn ensure_distinct(statements: &[Json], place: &str) -> Result<()> {
    let mut seen = HashSet::new();
    match statements.iter().filter_map(sid).find(|sid| !seen.insert(*sid)) {
        Some(sid) => Err(Error::permanent(format!("`{place}` has two statements with the Sid `{sid}`"))),
        None => Ok(()),
    }
}

fn statement(given: &Statement) -> Json {
    let mut conditions: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
    for condition in &given.conditions {
        let values = conditions.entry(&condition.test).or_default().entry(&condition.variable).or_default();
        values.extend(condition.values.iter().cloned());
    }
    let tests = |keys: BTreeMap<&str, Vec<String>>| {
        Json::from_iter(keys.into_iter().map(|(key, values)| (key, values_of(&values).unwrap_or(json!([])))))
    };
    let conditions: Map<_, _> =
        conditions.into_iter().map(|(test, keys)| (test.into(), tests(keys))).collect();
    object([
        ("Sid", given.sid.clone().into()),
        ("Effect", given.effect.to_string().into()),
        ("Action", values_of(&given.actions).into()),
        ("NotAction", values_of(&given.not_actions).into()),
        ("Resource", values_of(&given.resources).into()),
        ("NotResource", values_of(&given.not_resources).into()),
        ("Principal", principals(given.principals.iter().map(|it| (&it.r#type, &it.identifiers)))),
        ("NotPrincipal", principals(given.not_principals.iter().map(|it| (&it.r#type, &it.identifiers)))),
        ("Condition", (!conditions.is_empty()).then_some(conditions).into()),
    ])
}

fn principals<'a>(given: impl Iterator<Item = (&'a String, &'a Vec<String>)>) -> Json {
    let mut by_type: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    given.for_each(|(kind, names)| by_type.entry(kind).or_default().extend(names.iter().cloned()));
    match by_type.get("*") {
        _ if by_type.is_empty() => Json::Null,
        Some(names) if by_type.len() == 1 && *names == ["*"] => "*".into(),
        _ => by_type.iter().map(|(kind, names)| (*kind, values_of(names).unwrap_or(json!([])))).collect(),
    }
}

/// One value stands alone.
fn values_of(values: &[String]) -> Option<Json> {
    let mut values: Vec<Json> = values.iter().map(|value| value.replace("&{", "${").into()).collect();
    if values.len() > 1 { Some(values.into()) } else { values.pop() }
}

fn object<const N: usize>(members: [(&str, Json); N]) -> Json {
    members.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
