//! A managed policy. Its document is that of its default version.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Text;
use steady_core::net::{create_once, retry};
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, State, StateOf, Timing,
};
use steady_core::value::Properties;

use super::api::Document;
use super::history::Tie;
use super::lag::{GRACE, conflict_is_lag, held};
use crate::Aws;
use crate::client::{Client, READ_LAG, missing_is_lag};
use crate::endpoints::Product;
use crate::errors::{lag, says};
use crate::formats::{Arn, IamName, IamPath, PolicyDocument};
use crate::known::Known;
use crate::named::{self, Marks};
use crate::optional::Optional;
use crate::tags::{self, Tag, Tagged, retag};
use crate::types::Settings;
use crate::types::aws_iam::{PolicyInputs as Inputs, PolicyOutputs as Outputs};

const MOST_VERSIONS: usize = 5;

const TAKE_IT_FIRST: &str = "Nothing was touched. Take the policy from them first.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PolicyData {
    policy_name: IamName,
    policy_id: String,
    arn: Arn,
    path: IamPath,
    default_version_id: String,
    #[serde(default)]
    attachment_count: i64,
    #[serde(default)]
    permissions_boundary_usage_count: i64,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<Tag>,
}

#[derive(Deserialize)]
struct PolicyReply {
    policy: PolicyData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct VersionReply {
    policy_version: Document,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    version_id: String,
    is_default_version: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lists {
    versions: Vec<Version>,
    policy_roles: Vec<Entity>,
    policy_users: Vec<Entity>,
    policy_groups: Vec<Entity>,
}

#[derive(Deserialize)]
struct Entity {
    #[serde(alias = "roleName", alias = "userName", alias = "groupName")]
    name: String,
}

pub struct Policy;

impl Resource for Policy {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = Arn;

    const TIMING: Timing = super::TIMING;

    fn parse_id(text: &str, _: &Settings) -> Result<Arn> {
        super::parse(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let arn = op.api.caller(op.cx).await?.arn_of(Product::Iam, "", &format!("policy{}{name}", want.path));
        let (iam, (mark, tagged)) = (op.api.iam(op.cx, &arn), Tagged::fresh(op, &want.tags)?);
        let params = json!({
            "PolicyName": name,
            "Path": want.path,
            "PolicyDocument": want.policy.to_wire(),
            "Description": want.description,
            "Tags": tags::to_wire(&tagged.with_mark(mark.as_deref())),
        });
        let send = || async { Ok(iam.attempt::<PolicyReply>("CreatePolicy", &params).await?.policy) };
        let look = |iam| async move { describe(&iam).await };
        let marks: Marks<PolicyData> = (mark.as_deref(), |policy| tags::mark(&policy.tags));
        let mut holder_unseen = false;
        let import_id = |holder: Option<&PolicyData>| {
            holder_unseen = holder.is_none();
            arn.clone()
        };
        let created = named::create(op, &iam, marks, send, look, import_id).await;
        let policy = created
            .map_err(|error| if holder_unseen { taken_elsewhere(&name, &want.path) } else { error })?;
        let mut created = state(policy, want.policy.clone(), tagged);
        (created.facts.owner, created.outputs.description) = (mark, want.description.clone());
        op.exists(&created)?;
        iam.visible(|| describe(&iam)).await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let params = json!({"Scope": "Local", "PathPrefix": want.path});
        let all = named::listed(op.api.iam(op.cx, "a new policy"), "ListPolicies", params);
        let (leads, caller) = (
            named::locate(op, &want.name, want.name_prefix.as_ref(), all).await?,
            op.api.caller(op.cx).await?,
        );
        Ok(named::identified(leads, |name| {
            caller.arn_of(Product::Iam, "", &format!("policy{}{name}", want.path))
        }))
    }

    async fn read(op: &Op<'_, Self>, arn: &Arn, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let Some((policy, document)) = with_document(&op.api.iam(op.cx, arn)).await? else {
            return Ok(Reading::Absent);
        };
        let tagged = Tagged::stored(prior, op.settings()).observe(&policy.tags, op.settings());
        Ok(Reading::Live(state(policy, Known::stored(prior).spelling(Outputs::POLICY, document), tagged)))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (iam, want) = (op.api.iam(op.cx, &live.id), &change.want.policy);
        // A needless version would push an old one out, so a read that agrees is asked again.
        if change.touches(Inputs::POLICY)
            && !(live.outputs.policy.same(want) && has(&iam, want).await?.is_some())
        {
            add_version(&iam, want).await?;
        }
        live.outputs.policy = want.clone();
        iam.retag_iam("Policy", "PolicyArn", retag!(op, live, change)).await?;
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, arn: &Arn, _: &Prior) -> Result<Option<Found>> {
        let policy = describe(&op.api.iam(op.cx, arn)).await?;
        Ok(policy.map(|it| Found::live(Tagged::default().facts(tags::mark(&it.tags), Some(&it.policy_id)))))
    }

    async fn delete(op: &Op<'_, Self>, arn: &Arn, _: &Prior) -> Result<Deletion> {
        let iam = op.api.iam(op.cx, arn);
        let params = json!({"PolicyArn": arn});
        let attempt = || async {
            if ensure_unheld(&iam).await.optional(false)?.is_none() {
                ensure_uncounted(&iam).await?;
            }
            let versions = old_versions(&iam).await.optional(false)?;
            for version in versions.iter().flatten() {
                delete_version(&iam, version).await?;
            }
            let deleted = iam.attempt::<IgnoredAny>("DeletePolicy", &params).await;
            deleted.map_err(|error| conflict_is_lag(error, versions.is_some()))
        };
        Ok(retry(op.cx, attempt).await.or_gone()?.map_or(Deletion::Absent, |_| Deletion::Done))
    }
}

async fn describe(iam: &Client<'_>) -> Result<Option<PolicyData>> {
    let reply = iam.call::<PolicyReply>("GetPolicy", json!({"PolicyArn": iam.subject})).await;
    Ok(reply.or_gone()?.map(|reply| reply.policy))
}

async fn with_document(iam: &Client<'_>) -> Result<Option<(PolicyData, PolicyDocument)>> {
    // A version that is missing says nothing about the policy, which is then read again.
    let attempt = || async {
        let Some(policy) = describe(iam).await? else { return Ok(None) };
        let params = json!({"PolicyArn": iam.subject, "VersionId": policy.default_version_id});
        let reply: VersionReply = iam.attempt("GetPolicyVersion", &params).await.map_err(missing_is_lag)?;
        Ok(Some((policy, reply.policy_version.document)))
    };
    retry(&iam.cx, attempt).await
}

async fn has(iam: &Client<'_>, document: &PolicyDocument) -> Result<Option<IgnoredAny>> {
    Ok(with_document(iam).await?.filter(|(_, live)| live.same(document)).map(|_| IgnoredAny))
}

async fn add_version(iam: &Client<'_>, document: &PolicyDocument) -> Result<()> {
    let params =
        json!({"PolicyArn": iam.subject, "PolicyDocument": document.to_wire(), "SetAsDefault": true});
    // Room is made only once IAM asks for it, so a document that it refuses costs no version.
    let send = || async {
        let refusal = match iam.attempt("CreatePolicyVersion", &params).await {
            Err(error) if error.has_code("LimitExceeded") && !says(&error, "PolicySize") => error,
            other => return other.map_err(missing_is_lag),
        };
        let old = old_versions(iam).await?;
        match old.first().filter(|_| old.len() + 1 >= MOST_VERSIONS) {
            Some(oldest) => delete_version(iam, oldest).await?,
            None => return Err(lag(refusal, GRACE)),
        }
        let again = iam.attempt("CreatePolicyVersion", &params).await;
        again.map_err(|error| if error.has_code("LimitExceeded") { lag(error, GRACE) } else { error })
    };
    let find = |cx| async move { has(&iam.within(cx), document).await };
    create_once(&iam.cx, format!("a new version of {}", iam.subject), READ_LAG, send, find).await.map(drop)
}

/// Every version but the default, oldest first.
async fn old_versions(iam: &Client<'_>) -> Result<Vec<String>> {
    let versions =
        iam.list("ListPolicyVersions", json!({"PolicyArn": iam.subject}), |page: Lists| page.versions);
    let old = versions.await?.into_iter().filter(|version| !version.is_default_version);
    let mut old: Vec<_> = old.map(|version| version.version_id).collect();
    old.sort_by_key(|id| (id.len(), id.clone()));
    Ok(old)
}

async fn delete_version(iam: &Client<'_>, version: &str) -> Result<()> {
    iam.remove("DeletePolicyVersion", json!({"PolicyArn": iam.subject, "VersionId": version})).await
}

async fn ensure_unheld(iam: &Client<'_>) -> Result<()> {
    let entities = |page: Lists| {
        let kinds = [("role", page.policy_roles), ("user", page.policy_users), ("group", page.policy_groups)];
        kinds.into_iter().flat_map(|(kind, all)| all.into_iter().map(move |one| (kind, one.name))).collect()
    };
    let mut holders = Vec::new();
    for (usage, tie, how) in [
        ("PermissionsPolicy", Tie::Policy, "attached"),
        ("PermissionsBoundary", Tie::Boundary, "as its permissions boundary"),
    ] {
        let params = json!({"PolicyArn": iam.subject, "PolicyUsageFilter": usage});
        let mut listed: Vec<(_, String)> = iam.list("ListEntitiesForPolicy", params, entities).await?;
        listed.retain(|(kind, name)| {
            *kind != "role" || !iam.aws.iam_history().was_cut(name, tie, &iam.subject)
        });
        holders.extend(listed.iter().map(|(kind, name)| format!("the {kind} `{name}` ({how})")));
    }
    match holders.is_empty() {
        true => Ok(()),
        false => Err(held(&iam.subject, &holders, TAKE_IT_FIRST)),
    }
}

/// For a caller who may not list the holders.
async fn ensure_uncounted(iam: &Client<'_>) -> Result<()> {
    let count =
        |policy: PolicyData| policy.attachment_count.saturating_add(policy.permissions_boundary_usage_count);
    match describe(iam).await?.map_or(0, count) {
        0 => Ok(()),
        count => Err(held(&iam.subject, &[format!("{count} of the account's identities")], TAKE_IT_FIRST)),
    }
}

fn state(policy: PolicyData, document: PolicyDocument, tagged: Tagged) -> StateOf<Policy> {
    let facts = tagged.facts(tags::mark(&policy.tags), Some(&policy.policy_id));
    let outputs = Outputs {
        name: policy.policy_name,
        path: policy.path,
        policy: document,
        description: policy.description,
        tags: tagged.declared,
        tags_all: tagged.all,
        arn: policy.arn.to_string(),
        policy_id: policy.policy_id,
        attachment_count: policy.attachment_count,
    };
    State { id: policy.arn, outputs, facts }
}

/// A policy's name is unique across paths, and its ARN is not known without the path.
fn taken_elsewhere(name: &IamName, path: &IamPath) -> Error {
    Error::permanent(format!("the account has a policy named {name}, but none was found under the path {path}")).advise(
        "If you renamed or moved this resource, give it the `aliases` option. Otherwise give this one another \
         name, or import the policy by its own ARN if no stack holds it.",
    )
}
