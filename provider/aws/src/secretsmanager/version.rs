//! One value of a secret. It is written once and cannot change, so only an import reads it.

use std::fmt::{self, Display};

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{confirm, create_once};
use steady_core::ownership::short_hash;
use steady_core::resource::{
    Action, Bond, Change, Deletion, Dependent, Facts, Found, Lead, Normalized, Op, Parent, Past, Prior,
    Problems, Reading, Resource, Restorable, Review, Roles, Seen, State, StateOf, Survey, Timing,
};
use steady_core::value::{Field, Object, Properties};

use super::api::{self, Described, SecretValue};
use super::labels::{self, CURRENT};
use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::formats::{ArnParts, AwsRegion};
use crate::known::{Known, in_order_of};
use crate::regional::{self, RegionalId, import_id};
use crate::types::Settings;
use crate::types::aws_secretsmanager::{
    SecretInputs, SecretVersionInputs as Inputs, SecretVersionOutputs as Outputs,
};

const LONGEST_VALUE: usize = 64 << 10;
/// The established provider's older state has the secret's ARN only here.
const ARN: Field<String> = Outputs::ARN;

/// The secret is as the program typed it.
#[derive(Clone)]
pub struct VersionId {
    secret: String,
    version: RegionalId,
}

impl Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}|{}", self.secret, self.version)
    }
}

impl VersionId {
    /// By the ARN if the state has it, because a later secret may have the name.
    async fn client<'a>(
        &self,
        op: &'a Op<'_, SecretVersion>,
        prior: Option<&Prior>,
    ) -> Result<(Client<'a>, AwsRegion)> {
        let secret = Known::stored(prior).get(ARN).unwrap_or_else(|| self.secret.clone());
        let region = match ArnParts::of(&secret) {
            Some(_) => None,
            None => Some(self.version.region(&op.api, op.cx, prior).await?),
        };
        op.api.secrets(op.cx, &secret, region.as_ref()).await
    }
}

pub struct SecretVersion;

impl Resource for SecretVersion {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = VersionId;

    const TIMING: Timing = regional::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().restorable();

    fn parse_id(text: &str, _: &Settings) -> Result<VersionId> {
        let parts = text.rsplit_once('|').filter(|(secret, _)| !secret.is_empty());
        let (secret, version) =
            parts.ok_or_else(|| Error::permanent(format!("the ID `{text}` must be `secretId|versionId`")))?;
        Ok(VersionId {
            secret: secret.into(),
            version: RegionalId::parse(version, "a version's ID", |id| !id.is_empty())?,
        })
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        api::check_region(inputs.get(Inputs::SECRET_ID).as_deref(), inputs, Inputs::REGION, problems);
        let values = [Inputs::SECRET_STRING.name, Inputs::SECRET_BINARY.name, Inputs::SECRET_STRING_WO.name];
        if values.iter().filter(|name| !inputs.is_unset(Field::<()>::new(name))).count() != 1 {
            problems.with(
                Inputs::SECRET_STRING,
                "or `secretBinary` or `secretStringWo` must be set, and only one of them",
            );
        }
        if inputs.is_unset(Inputs::SECRET_STRING_WO) != inputs.is_unset(Inputs::SECRET_STRING_WO_VERSION) {
            problems.with(
                Inputs::SECRET_STRING_WO_VERSION,
                "must be 1 or more with `secretStringWo`, and unset without it",
            );
        }
        let texts = [Inputs::SECRET_STRING, Inputs::SECRET_STRING_WO]
            .map(|field| (field.name, inputs.get(field).map(|it| it.len())));
        let binary = (Inputs::SECRET_BINARY.name, inputs.get(Inputs::SECRET_BINARY).map(|it| it.0.len()));
        for (name, _) in texts.into_iter().chain([binary]).filter(|(_, size)| *size > Some(LONGEST_VALUE)) {
            problems.with(Field::<()>::new(name), "must be at most 64 KiB");
        }
    }

    /// A replacement writes the value again, so it is only for one that is new.
    fn review(review: &mut Review<'_>, _: &Settings) {
        let (had, want) = (&review.prior.outputs, review.inputs);
        let names_it = |(given, arn): (String, String)| given == arn || Some(&*given) == api::name_in(&arn);
        if want.get(Inputs::SECRET_ID).zip(had.get(ARN)).is_some_and(names_it) {
            review.treat_as(Inputs::SECRET_ID, Action::Ignore);
        }
        if want
            .get(Inputs::SECRET_STRING_WO)
            .is_some_and(|value| Some(value) == had.get(Outputs::SECRET_STRING))
        {
            review.treat_as(Inputs::SECRET_STRING, Action::Update);
            review.treat_as(Inputs::SECRET_STRING_WO_VERSION, Action::Update);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let region = api::unless_in_arn(&want.secret_id, want.region.as_ref());
        let (client, region) = op.api.secrets(op.cx, &want.secret_id, region).await?;
        let arn = api::expect(&client, Inputs::SECRET_ID.name).await?.arn;
        let (client, version) = (&client.about(&arn), &token(&op.nonce()?));
        let params = json!({
            "SecretId": arn,
            "ClientRequestToken": version,
            "SecretString": want.secret_string.as_ref().or(want.secret_string_wo.as_ref()),
            "SecretBinary": want.secret_binary,
            "VersionStages": Some(&want.version_stages).filter(|labels| !labels.is_empty()),
        });
        let send = || async {
            client
                .attempt::<IgnoredAny>("PutSecretValue", &params)
                .await
                .map(drop)
                .map_err(|error| api::absence_is_lag(error, api::GRACE))
        };
        let find = |cx| async move { is_listed(&client.within(cx), version).await };
        create_once(op.cx, format!("The version {version} of {arn}"), READ_LAG, send, find).await?;

        let outputs = Outputs {
            region,
            secret_id: want.secret_id.clone(),
            secret_string: want.secret_string.clone(),
            secret_binary: want.secret_binary.clone(),
            has_secret_string_wo: want.secret_string_wo.is_some(),
            version_stages: want.version_stages.clone(),
            version_id: version.clone(),
            secret_arn: arn.to_string(),
            arn: arn.to_string(),
        };
        let id = VersionId { secret: want.secret_id.clone(), version: RegionalId::new(version) };
        let mut created = State { id, outputs, facts: Facts::default() };
        op.exists(&created)?;
        client.visible(|| is_listed(client, version)).await?;
        show_labels(
            &mut created,
            &labelled(client, version, |labels| labels.is_empty()).await?,
            &want.version_stages,
        );
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let client = &op.api.secrets(op.cx, &want.secret_id, want.region.as_ref()).await?.0;
        let Some(version) = op.known_nonce().map(token) else { return Ok(Vec::new()) };
        let id = format!("{}|{}", want.secret_id, import_id(&version, want.region.as_ref()));
        Ok(Vec::from_iter(
            is_listed(client, &version).await?.map(|()| Lead { is_proven: true, ..Lead::at(id) }),
        ))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &VersionId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let ((client, region), version, known) =
            (id.client(op, prior).await?, &id.version.name, Known::stored(prior));
        let Some(secret) = api::describe_surely(&client).await? else { return Ok(Reading::Absent) };
        if secret.is_scheduled() {
            return Ok(Reading::Ended(secret.remains(op.run.now(), None).fate.into()));
        }
        let (secret_string, secret_binary) = match prior {
            Some(_) => (known.get(Outputs::SECRET_STRING), known.get(Outputs::SECRET_BINARY)),
            None => {
                let read = client.call::<SecretValue>(
                    "GetSecretValue",
                    json!({"SecretId": secret.arn, "VersionId": version}),
                );
                let Some(value) = read.await.or_gone()? else { return Ok(Reading::Absent) };
                (value.secret_string, value.secret_binary)
            }
        };
        let outputs = Outputs {
            region,
            secret_id: id.secret.clone(),
            has_secret_string_wo: secret_string.is_none() && secret_binary.is_none(),
            secret_string,
            secret_binary,
            version_stages: known.get(Outputs::VERSION_STAGES).unwrap_or_default(),
            version_id: version.clone(),
            secret_arn: secret.arn.to_string(),
            arn: secret.arn.to_string(),
        };
        let mut live = State { id: id.clone(), outputs, facts: Facts::default() };
        let declared = prior
            .map(|prior| [labels::of(&prior.inputs), labels::passed_on(prior)].concat())
            .unwrap_or_default();
        // A label that seems to have passed on is never taken back, so a stale read must not say so.
        let noted = prior.and_then(|prior| labels::note(&labels::passed_on(prior), &[]));
        let is_news = |now: &[String]| labels::note(&declared, now).is_some_and(|note| Some(note) != noted);
        let secret = if is_news(&secret.labels_of(version)) {
            labelled(&client, version, is_news).await?
        } else {
            secret
        };
        show_labels(&mut live, &secret, &declared);
        if is_news(&live.outputs.version_stages) {
            op.cx
                .report
                .warn(format!("a newer value has superseded {id}, and keeps the labels that it has taken"));
        }
        Ok(Reading::Live(live))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (client, version) =
            (&live.id.client(op, Some(change.prior)).await?.0, &live.id.version.name.clone());
        let wanted = labels::of(change.declared);
        if change.want.secret_string_wo.is_some() {
            (live.outputs.secret_string, live.outputs.has_secret_string_wo) = (None, true);
        }
        if !change.touches(Inputs::VERSION_STAGES) {
            return Ok(live);
        }
        let (had, mut now) =
            (labels::as_compared(change.prior, &wanted), live.outputs.version_stages.clone());
        let is_new =
            |label: &&String| !had.contains(label) && !labels::passed_on(change.prior).contains(label);
        // It goes last, because its move changes other labels.
        let mut added: Vec<_> = wanted.iter().filter(is_new).collect();
        added.sort_by_key(|label| *label == CURRENT);
        for label in added {
            labels::set(client, version, label, true).await.map_err(|error| {
                match error.has_code("ResourceNotFoundException") {
                    true => {
                        error.advise("AWS has collected this version. Take the label out of `versionStages`.")
                    }
                    false => error,
                }
            })?;
            now.extend((!now.contains(label)).then(|| label.clone()));
        }
        for label in had.iter().filter(|label| !wanted.contains(label)) {
            labels::set(client, version, label, false).await?;
            now.retain(|it| it != label);
        }
        live.facts.notes = labels::note(&wanted, &now).into_iter().collect();
        live.outputs.version_stages = in_order_of(&wanted, now, String::eq);
        Ok(live)
    }

    async fn delete(op: &Op<'_, Self>, id: &VersionId, prior: &Prior) -> Result<Deletion> {
        let (client, version) = (&id.client(op, Some(prior)).await?.0, &id.version.name);
        let Some(secret) = api::describe(client).await?.filter(|it| !it.is_scheduled()) else {
            return Ok(Deletion::Absent);
        };
        for label in labels::of(&prior.inputs).iter().filter(|label| *label != CURRENT) {
            labels::set(client, version, label, false).await.or_gone()?;
        }
        let standing = match secret.labels_of(version).iter().any(|label| label == CURRENT) {
            true => "stays the current value until another is written",
            false => "stays readable by its ID until AWS collects it",
        };
        op.cx.report.info(format!("a version cannot be deleted, so {id} {standing}"));
        Ok(Deletion::Done)
    }
}

impl Normalized for SecretVersion {
    /// A program that declared AWS's own labels would seem to fight the next rotation.
    fn normalize_import(inputs: &mut Object) {
        inputs.remove(Inputs::VERSION_STAGES.name);
    }

    fn normalize_state(prior: &mut Prior, inputs: &Properties) {
        labels::normalize(prior, inputs);
    }
}

impl Dependent for SecretVersion {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<SecretInputs>(outputs.get(ARN)?, Bond::Content))
    }
}

/// Its entry has to come back with its secret, or the next `up` would write the value over a newer one.
impl Restorable for SecretVersion {
    async fn survey(op: &Op<'_, Self>, id: &VersionId, past: &Past) -> Result<Option<Survey>> {
        let secret = api::describe_surely(&id.client(op, Some(&past.entry)).await?.0).await?;
        let survey = |secret: Described| {
            let stripped = labels::stripped(past, &secret);
            let due = (!stripped.is_empty()).then(|| format!("the labels {}", stripped.join(", ")));
            let found =
                Found { facts: Facts::default(), ended: secret.is_scheduled(), seen: Seen::new(stripped) };
            Survey { due, ..Survey::of(found) }
        };
        Ok(secret.map(survey))
    }

    async fn restore(
        op: &Op<'_, Self>,
        id: &VersionId,
        past: &Past,
        survey: &Survey,
        _: &Inputs,
    ) -> Result<()> {
        let client = &id.client(op, Some(&past.entry)).await?.0;
        for label in survey.found.seen.get::<Vec<String>>()? {
            labels::set(client, &id.version.name, label, true).await?;
        }
        Ok(())
    }
}

/// It becomes the version's ID, and makes a repeat harmless.
fn token(nonce: &str) -> String {
    format!("{nonce}{}", short_hash(nonce.as_bytes()))
}

async fn is_listed(client: &Client<'_>, version: &str) -> Result<Option<()>> {
    Ok(labels::versions(client).await?.iter().any(|it| it.version_id == version).then_some(()))
}

/// The secret, once the version's labels are beyond doubt.
async fn labelled(
    client: &Client<'_>,
    version: &str,
    doubtful: impl Fn(&[String]) -> bool,
) -> Result<Described> {
    confirm(
        &client.cx,
        READ_LAG,
        |it: &Described| doubtful(&it.labels_of(version)),
        || client.visible(|| api::describe(client)),
    )
    .await
}

fn show_labels(state: &mut StateOf<SecretVersion>, secret: &Described, declared: &[String]) {
    let live = secret.labels_of(&state.outputs.version_id);
    state.facts.notes = labels::note(declared, &live).into_iter().collect();
    state.outputs.version_stages = in_order_of(&state.outputs.version_stages, live, String::eq);
}
