//! A secret. One that is scheduled for deletion counts as deleted, and holds its name.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{confirm, retry};
use steady_core::ownership::nonce;
use steady_core::resource::{
    Action, Change, Deletion, Facts, Found, Granting, HasDependents, Lead, Op, Prior, Problems, Reading,
    Resource, Resumable, Review, Roles, Seen, Standing, State, StateOf, Timing,
};
use steady_core::value::{Field, Properties, Value};

use super::api::{self, Described, SHORTEST_WINDOW_DAYS};
use super::policy;
use super::{replicas, revival};
use crate::client::{Client, READ_LAG};
use crate::errors::{lag, says};
use crate::formats::{ArnParts, AwsRegion, OptionalPolicy, SecretArn};
use crate::known::Known;
use crate::named::{self, Marks};
use crate::optional::{Optional, needs};
use crate::tags::{self, Tagged, retag};
use crate::types::Settings;
use crate::types::aws_secretsmanager::{SecretInputs as Inputs, SecretOutputs as Outputs, SecretReplica};
use crate::{Aws, regional};

/// A note in the state of an unfinished operation: the replicas that it was to add, as JSON.
const BEING_ADDED: &str = "replicasBeingAdded";

pub struct Secret;

impl Resource for Secret {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = SecretArn;

    const TIMING: Timing = regional::TIMING;
    const ROLES: Roles<Self> =
        Roles::NONE.granting().has_dependents().soft_deleted().restorable().resumable();

    fn parse_id(text: &str, _: &Settings) -> Result<SecretArn> {
        parse_arn(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
        if inputs
            .get(Inputs::RECOVERY_WINDOW_IN_DAYS)
            .is_some_and(|days| days != 0 && !(SHORTEST_WINDOW_DAYS..=30).contains(&days))
        {
            problems.with(
                Inputs::RECOVERY_WINDOW_IN_DAYS,
                "must be from 7 to 30, or 0 to erase the secret at once",
            );
        }
        let replicas = inputs.get(Inputs::REPLICAS).unwrap_or_default();
        if replicas.iter().any(|one| replicas.iter().filter(|other| other.region == one.region).count() > 1) {
            problems.with(Inputs::REPLICAS, "must name each region once");
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
        let (had, want) = (&review.prior.outputs, review.inputs);
        let text =
            |side: &Properties, name| side.get::<String>(Field::new(name)).filter(|text| !text.is_empty());
        if want.get(Inputs::POLICY) == Some(OptionalPolicy(None)) && text(had, Inputs::POLICY.name).is_none()
        {
            review.treat_as(Inputs::POLICY, Action::Ignore);
        }
        let has_default_key = |side: &Properties| {
            let key = side.values.get(Inputs::KMS_KEY_ID.name);
            key.is_none_or(Value::is_known) && api::own_key(key.and_then(Value::as_str)).is_none()
        };
        if has_default_key(had) && has_default_key(want) {
            review.treat_as(Inputs::KMS_KEY_ID, Action::Ignore);
        }
        // The established provider's state lists every replica, also where its program ignored them.
        if review.prior.is_inherited()
            && review.prior.inputs.is_unset(Inputs::REPLICAS)
            && want.is_unset(Inputs::REPLICAS)
        {
            review.treat_as(Inputs::REPLICAS, Action::Ignore);
        }
        let id = &review.prior.id;
        review.replacement().warn(format!(
            "replacing this secret deletes {id} with all its versions. The new one starts empty"
        ));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(rename = "aRN")]
            arn: SecretArn,
        }
        let name = &named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let (client, region) = op.api.secrets(op.cx, name.as_str(), want.region.as_ref()).await?;
        let (client, (mark, tagged)) = (&client, Tagged::fresh(op, &want.tags)?);
        let all_tags = tags::to_wire(&tagged.with_mark(mark.as_deref()));
        let params = json!({
            "Name": name,
            "ClientRequestToken": nonce()? + &nonce()?,
            "Description": want.description,
            "KmsKeyId": want.kms_key_id,
            "Type": want.r#type,
            "Tags": (!all_tags.is_empty()).then_some(all_tags),
        });
        let send = || async {
            match client.attempt::<Reply>("CreateSecret", &params).await {
                Err(error) if says(&error, "already scheduled for deletion") => {
                    Err(match api::describe(client).await? {
                        Some(held) if held.is_scheduled() => {
                            op.name_held_by(&held.arn, revival::remains(op, held.clone()))
                        }
                        // It is being erased.
                        _ => lag(error, revival::PURGE_PATIENCE),
                    })
                }
                other => other.map(|reply| (reply.arn, mark.clone())),
            }
        };
        let look = |client| async move {
            let live = api::describe(&client).await?.filter(|found| !found.is_scheduled());
            Ok(live.map(|live| (live.arn.clone(), live.mark().map(String::from))))
        };
        let marks: Marks<(SecretArn, Option<String>)> = (mark.as_deref(), |(_, mark)| mark.as_deref());
        let id_of =
            |holder: Option<&(SecretArn, _)>| holder.map_or(name.to_string(), |(arn, _)| arn.to_string());
        let (arn, _) = named::create(op, client, marks, send, look, id_of).await?;

        let outputs = Outputs {
            region,
            arn: arn.to_string(),
            name: name.clone(),
            description: want.description.clone(),
            kms_key_id: want.kms_key_id.clone(),
            r#type: want.r#type.clone().unwrap_or_default(),
            policy: None,
            replicas: Vec::new(),
            tags: tagged.declared.clone(),
            tags_all: tagged.all.clone(),
        };
        let mut created = State { facts: tagged.facts(mark.as_deref(), None), id: arn, outputs };
        op.exists(&created)?;
        let client = &client.about(&created.id);
        client.visible(|| api::describe(client)).await?;
        apply(op, client, &mut created, want, &|input| {
            input == Inputs::POLICY.name || input == Inputs::REPLICAS.name
        })
        .await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let client = op.api.secrets(op.cx, "a new secret", want.region.as_ref()).await?.0;
        let filters = json!({"Filters": [{"Key": "name", "Values": [want.name_prefix]}]});
        let (all, mut leads) = (named::listed(client.clone(), "ListSecrets", filters), Vec::new());
        for lead in named::locate(op, &want.name, want.name_prefix.as_ref(), all).await? {
            leads.extend(
                api::describe(&client.about(&lead.id))
                    .await?
                    .map(|it| Lead { id: it.arn.to_string(), ..lead }),
            );
        }
        Ok(leads)
    }

    async fn read(
        op: &Op<'_, Self>,
        arn: &SecretArn,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let (client, region) = op.api.secrets(op.cx, arn.as_str(), None).await?;
        let Some(live) = api::describe_surely(&client).await? else { return Ok(Reading::Absent) };
        if live.is_scheduled() {
            return Ok(Reading::Ended(live.remains(op.run.now(), prior.and_then(window))));
        }
        let known = Known::stored(prior);
        let read =
            || async { policy::read(&client).await.map_err(|error| api::absence_is_lag(error, READ_LAG)) };
        let policy = match retry(op.cx, read).await.optional(needs(prior, Inputs::POLICY))? {
            Some(None) => known.get(Outputs::POLICY).filter(|known| known.0.is_none()),
            Some(live) => Some(known.spelling(Outputs::POLICY, OptionalPolicy(live))),
            None => known.get(Outputs::POLICY),
        };
        let tagged = Tagged::stored(prior, op.settings()).observe(&live.tags, op.settings());
        let mut state = state(&live, region, tagged, &known, prior.map(managed).as_deref());
        state.outputs.policy = policy;
        state.facts.drift = replicas::failure(&state.outputs.replicas);
        state.facts.notes.extend(prior.and_then(|prior| prior.unfinished_note(BEING_ADDED)));
        Ok(Reading::Live(state))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (client, want) = (&op.api.secrets(op.cx, live.id.as_str(), None).await?.0, &change.want);
        if live.facts.is_reviving() {
            return revival::make_as_declared(op, client, live, want).await;
        }
        let mends_replicas = live.facts.drift.take().is_some() || change.prior.unfinished;
        let is_due = |input: &str| {
            change.touched.contains(input) || (input == Inputs::REPLICAS.name && mends_replicas)
        };
        apply(op, client, &mut live, want, &is_due).await?;
        api::retag(client, retag!(op, live, change)).await?;
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, arn: &SecretArn, _: &Prior) -> Result<Option<Found>> {
        Ok(api::describe_surely(&op.api.secrets(op.cx, arn.as_str(), None).await?.0).await?.map(found))
    }

    async fn delete(op: &Op<'_, Self>, arn: &SecretArn, prior: &Prior) -> Result<Deletion> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            deletion_date: Option<f64>,
        }
        let (client, secret) =
            (&op.api.secrets(op.cx, arn.as_str(), None).await?.0, prior.found.seen.get::<Described>()?);
        if !prior.found.ended {
            remove_replicas(client, secret, prior).await?;
        }
        let days = window(prior).unwrap_or(30);
        if days == 0 {
            client
                .call::<IgnoredAny>(
                    "DeleteSecret",
                    json!({"SecretId": arn, "ForceDeleteWithoutRecovery": true}),
                )
                .await
                .or_gone()?;
            op.cx.report.info(format!("{arn} is being erased, as `recoveryWindowInDays` is 0"));
            return Ok(Deletion::Done);
        }
        let params = json!({"SecretId": arn, "RecoveryWindowInDays": days});
        let attempt = || async {
            let replica_may_lag =
                |error| if says(&error, "still has replica") { lag(error, api::GRACE) } else { error };
            client.attempt::<Reply>("DeleteSecret", &params).await.map_err(replica_may_lag)
        };
        let deadline = match prior.found.ended {
            true => secret.deadline(op.run.now(), Some(days)),
            false => match retry(op.cx, attempt).await {
                Ok(reply) => api::time(reply.deletion_date),
                Err(error) if error.kind == Kind::Gone => return Ok(Deletion::Absent),
                // Whether a second delete is refused is not documented.
                Err(error) if api::is_scheduled(&error) => {
                    api::describe(client).await?.and_then(|it| it.deadline(op.run.now(), Some(days)))
                }
                Err(error) => return Err(error),
            },
        };
        op.cx.report.warn(api::fate(arn, deadline));
        Ok(Deletion::Done)
    }
}

impl Granting for Secret {
    fn grants(inputs: &Properties, settings: &Settings) -> Vec<String> {
        let region = inputs.get(Inputs::REGION).or(settings.aws_region.clone());
        let name = inputs.get(Inputs::NAME).filter(|_| !inputs.is_unset(Inputs::POLICY));
        Vec::from_iter(name.map(|name| policy::grant_key(name.as_str(), region.as_ref())))
    }
}

impl HasDependents for Secret {
    fn standing(facts: &Facts, _: &Properties) -> Option<Standing> {
        Some(Standing::by_mark(facts))
    }
}

impl Resumable for Secret {
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        prior
            .facts
            .notes
            .extend(inputs.get(Inputs::REPLICAS).map(|all| (BEING_ADDED.into(), json!(all).to_string())));
    }
}

/// An ARN names its region, so an import needs no `@region`. A name may hold an `@` too.
pub fn parse_arn(text: &str) -> Result<SecretArn> {
    let bare = ArnParts::of(text).and_then(|arn| text.strip_suffix(arn.region)?.strip_suffix('@'));
    bare.unwrap_or(text).parse().map_err(|problem| Error::permanent(format!("the ID {problem}")))
}

pub fn found(secret: Described) -> Found {
    Found {
        facts: Tagged::default().facts(secret.mark(), None),
        ended: secret.is_scheduled(),
        seen: Seen::new(secret),
    }
}

pub fn window(prior: &Prior) -> Option<i64> {
    prior.outputs.get(Inputs::RECOVERY_WINDOW_IN_DAYS)
}

/// The replicas that follow the program.
fn managed(prior: &Prior) -> Vec<SecretReplica> {
    let noted = prior.facts.notes.get(BEING_ADDED).and_then(|note| serde_json::from_str(note).ok());
    let stored = Known::stored(Some(prior)).get(Outputs::REPLICAS).filter(|_| !prior.is_inherited());
    [stored, Known::declared(prior).get(Inputs::REPLICAS), noted].into_iter().flatten().flatten().collect()
}

/// Writes the inputs that are due, other than the tags.
pub async fn apply(
    op: &Op<'_, Secret>,
    client: &Client<'_>,
    live: &mut StateOf<Secret>,
    want: &Inputs,
    is_due: &(dyn Fn(&str) -> bool + Sync),
) -> Result<()> {
    // An empty text is how either is removed.
    let description =
        is_due(Inputs::DESCRIPTION.name).then(|| want.description.as_deref().unwrap_or_default());
    let key =
        is_due(Inputs::KMS_KEY_ID.name).then(|| want.kms_key_id.as_ref().map_or("", |key| key.as_str()));
    if description.or(key).is_some() {
        let params =
            json!({"ClientRequestToken": nonce()? + &nonce()?, "Description": description, "KmsKeyId": key});
        api::write(client, "UpdateSecret", params).await.map_err(|error| match error.has_code("DecryptionFailure") {
            true => error.advise("Its values need their old key. If a destroy has taken that, `pulumi-resource-steady restore` brings it back."),
            false => error,
        })?;
        (live.outputs.description, live.outputs.kms_key_id) =
            (want.description.clone(), want.kms_key_id.clone());
        op.exists(live)?;
    }
    if let Some(wanted) = want.policy.as_ref().filter(|_| is_due(Inputs::POLICY.name)) {
        policy::set(client, wanted).await?;
        live.outputs.policy = Some(wanted.clone());
    }
    if is_due(Inputs::REPLICAS.name) && !(want.replicas.is_empty() && live.outputs.replicas.is_empty()) {
        live.facts.notes.insert(BEING_ADDED.into(), json!(want.replicas).to_string());
        op.exists(live)?;
        let settled = replicas::converge(
            client,
            &live.outputs.replicas,
            &want.replicas,
            want.force_overwrite_replica_secret,
        )
        .await?;
        live.outputs.replicas = replicas::shown(&settled, Some(&want.replicas));
        op.exists(live)?;
        if let Some(failure) = replicas::failure(&live.outputs.replicas) {
            return Err(
                Error::permanent(failure).advise("Mend the cause, or take the region out of `replicas`.")
            );
        }
    }
    live.facts.notes.remove(BEING_ADDED);
    Ok(())
}

async fn remove_replicas(client: &Client<'_>, found: &Described, prior: &Prior) -> Result<()> {
    let managed = managed(prior);
    let foreign = |live: &Described| {
        live.replication_status
            .iter()
            .find(|it| managed.iter().all(|own| own.region != it.region))
            .map(|it| it.region.clone())
    };
    let mut live = found.clone();
    if foreign(&live).is_some() || (live.replication_status.is_empty() && !managed.is_empty()) {
        let look = || client.visible(|| api::describe(client));
        live = confirm(&client.cx, READ_LAG, |it| foreign(it).is_some(), look).await?;
    }
    if let Some(region) = foreign(&live) {
        return Err(Error::permanent(format!("{} was not touched, because it has a replica in {region} that the program does not declare", live.arn))
            .advise("Remove that replica, or make it a secret of its own with `aws secretsmanager stop-replication-to-replica`."));
    }
    replicas::remove(client, &live.replication_status.iter().map(|it| &it.region).collect::<Vec<_>>()).await
}

/// Without the policy, which takes a call of its own.
pub fn state(
    live: &Described,
    region: AwsRegion,
    tagged: Tagged,
    known: &Known,
    managed: Option<&[SecretReplica]>,
) -> StateOf<Secret> {
    let facts = tagged.facts(live.mark(), None);
    let key = api::own_key(live.kms_key_id.as_deref()).and_then(|key| key.parse().ok());
    let declared_default =
        || known.get(Outputs::KMS_KEY_ID).filter(|key| api::own_key(Some(key.as_str())).is_none());
    let outputs = Outputs {
        region,
        arn: live.arn.to_string(),
        name: live.name.clone(),
        description: live.description.clone().filter(|text| !text.is_empty()),
        kms_key_id: key.map(|key| known.spelling(Outputs::KMS_KEY_ID, key)).or_else(declared_default),
        r#type: live.r#type.clone().unwrap_or_default(),
        policy: None,
        replicas: replicas::shown(live, managed),
        tags: tagged.declared,
        tags_all: tagged.all,
    };
    State { id: live.arn.clone(), outputs, facts }
}
