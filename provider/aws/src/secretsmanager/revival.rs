//! Restores a secret that is scheduled for deletion, for a create or for `restore`.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{confirm, create_once};
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{
    Facts, Op, Past, Prior, Recoverable, Recovery, Remains, Restorable, Revivable, Seen, SoftDeleted,
    StateOf, Survey,
};
use steady_core::sync::lock;

use super::api::{self, Described};
use super::policy;
use super::replicas;
use super::secret::{self, Secret};
use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::errors::lag;
use crate::formats::{OptionalPolicy, SecretArn};
use crate::known::Known;
use crate::optional::Optional;
use crate::tags::{Edit, Tagged};
use crate::types::Settings;
use crate::types::aws::RecoveryPolicy;
use crate::types::aws_secretsmanager::SecretInputs as Inputs;

/// How long a secret that is being erased may hold its name.
pub const PURGE_PATIENCE: Duration = Duration::from_mins(10);

/// The ARNs of the secrets that this run has restored.
#[derive(Default)]
struct Revived(Mutex<HashSet<String>>);

impl Aws {
    pub(super) fn has_revived(&self, arn: &SecretArn) -> bool {
        lock(&self.extensions.get::<Revived>().0).contains(arn.as_str())
    }
}

pub fn remains(op: &Op<'_, Secret>, held: Described) -> Remains {
    Remains { seen: Seen::new(held.clone()), ..held.remains(op.run.now(), None) }
}

impl Revivable for Secret {
    async fn revive(
        op: &Op<'_, Self>,
        arn: &SecretArn,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        let (held, (client, region)) =
            (remains.seen.get::<Described>()?, op.api.secrets(op.cx, arn.as_str(), None).await?);
        if want.r#type.as_ref().is_some_and(|wanted| held.r#type.as_ref() != Some(wanted)) {
            return Err(Error::permanent(&remains.fate).advise(
                "It has another `type`, which cannot change. Declare the same, or choose another name.",
            ));
        }
        let mark = Tagged::fresh(op, &want.tags)?.0;
        let hold = |secret: &Described| {
            let tagged = Tagged::default().observe(&secret.tags, op.settings());
            let mut state = secret::state(secret, region.clone(), tagged, &Known::stored(None), Some(&[]));
            state.facts = Facts::reviving(secret.mark(), mark.as_deref());
            op.exists(&state).map(|()| state)
        };
        restore(&client)
            .await
            .map_err(|error| if error.kind == Kind::Gone { lag(error, PURGE_PATIENCE) } else { error })?;
        hold(held)?;
        let live = await_return(&client).await?;
        // That a scheduled secret shows its tags is not documented.
        let is_anothers = held.mark().is_none() && live.mark().is_some_and(|mark| !op.is_own_mark(mark));
        if is_anothers && Self::recovery(op.settings()).of != Recoverable::All {
            op.forget();
            return Err(op
                .name_taken(arn, live.mark())
                .during("the secret has been restored, and only now shows another resource's mark"));
        }
        op.cx
            .report
            .info(format!("{arn} was scheduled for deletion, and has been restored with its versions"));
        make_as_declared(op, &client, hold(&live)?, want).await
    }
}

/// Also finishes a revival that was interrupted.
pub async fn make_as_declared(
    op: &Op<'_, Secret>,
    client: &Client<'_>,
    mut live: StateOf<Secret>,
    want: &Inputs,
) -> Result<StateOf<Secret>> {
    lock(&op.api.extensions.get::<Revived>().0).insert(live.id.to_string());
    let (found, tagged) = (await_return(client).await?, Tagged::fresh(op, &want.tags)?.1);
    api::retag(client, tagged.in_place_of(&found.tags, live.facts.owner.as_deref(), op.settings())).await?;
    (live.outputs.tags, live.outputs.tags_all) = (tagged.declared, tagged.all);
    op.exists(&live)?;

    let old_key = api::own_key(found.kms_key_id.as_deref());
    let has_new_key = old_key != api::own_key(want.kms_key_id.as_ref().map(|key| key.as_str()));
    secret::apply(op, client, &mut live, want, &|input| input != Inputs::KMS_KEY_ID.name || has_new_key)
        .await?;
    if let Some(old) = old_key.filter(|_| has_new_key) {
        op.cx.report.warn(format!(
            "the earlier values of {} may be readable only for as long as the key {old} is",
            live.id
        ));
    }
    if want.policy.is_none()
        && let Some(kept) = policy::read(client).await.optional(false)?.flatten()
    {
        op.cx.report.warn(format!("{} came back with its resource policy, which is in force again", live.id));
        live.outputs.policy = Some(OptionalPolicy(Some(kept)));
    }
    live.facts = Facts { owner: live.facts.owner, ..Facts::default() };
    Ok(live)
}

impl SoftDeleted for Secret {
    fn recovery(settings: &Settings) -> Recovery {
        let of = match settings.aws_recover_soft_deleted {
            RecoveryPolicy::Always => Recoverable::All,
            RecoveryPolicy::Own => Recoverable::Own,
            _ => Recoverable::Nothing,
        };
        Recovery { setting: "awsRecoverSoftDeleted", of }
    }

    async fn set_mark(op: &Op<'_, Self>, arn: &SecretArn, _: &Prior, mark: &str) -> Result<()> {
        set_mark(&op.api.secrets(op.cx, arn.as_str(), None).await?.0, mark).await
    }
}

impl Restorable for Secret {
    async fn survey(op: &Op<'_, Self>, arn: &SecretArn, past: &Past) -> Result<Option<Survey>> {
        let client = op.api.secrets(op.cx, arn.as_str(), None).await?.0;
        let had =
            past.entry.inputs.get(Inputs::REPLICAS).filter(|_| past.holder.is_none()).unwrap_or_default();
        let lacks_a_replica =
            |live: &Described| had.iter().any(|it| replicas::find(live, &it.region).is_none());
        // A stale read of a secret that has just been deleted would leave it counting down.
        let is_live = |it: &Option<Described>| {
            past.holder.is_none() && it.as_ref().is_some_and(|it| !it.is_scheduled())
        };
        Ok(confirm(op.cx, READ_LAG, is_live, || api::describe(&client)).await?.map(|found| Survey {
            due: match found.is_scheduled() {
                true => Some("the secret with its versions".into()),
                false => lacks_a_replica(&found).then(|| "its replicas".into()),
            },
            deadline: found.deadline(op.run.now(), secret::window(&past.entry)),
            ..Survey::of(secret::found(found))
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        arn: &SecretArn,
        past: &Past,
        survey: &Survey,
        had: &Inputs,
    ) -> Result<()> {
        let client = &op.api.secrets(op.cx, arn.as_str(), None).await?.0;
        if survey.found.ended {
            restore(client).await?;
        }
        if let Some(mark) = await_return(client).await?.mark().and_then(|mark| past.mark_due(Some(mark))) {
            set_mark(client, mark).await?;
        }
        // A replica has no recovery window, so it is made again.
        replicas::converge(client, &[], &had.replicas, false).await.map(drop)
    }
}

async fn restore(client: &Client<'_>) -> Result<()> {
    let params = json!({"SecretId": client.subject});
    let send = || async { client.attempt::<IgnoredAny>("RestoreSecret", &params).await.map(drop) };
    let find = |cx| async move {
        Ok(api::describe(&client.within(cx)).await?.filter(|it| !it.is_scheduled()).map(drop))
    };
    create_once(&client.cx, &client.subject, READ_LAG, send, find).await
}

async fn await_return(client: &Client<'_>) -> Result<Described> {
    client.visible(|| async { Ok(api::describe(client).await?.filter(|it| !it.is_scheduled())) }).await
}

async fn set_mark(client: &Client<'_>, mark: &str) -> Result<()> {
    api::retag(client, Edit { remove: Vec::new(), set: [(OWNER_LABEL.into(), mark.into())].into() }).await
}
