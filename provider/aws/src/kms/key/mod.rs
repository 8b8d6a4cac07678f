//! A key. There is no deleting one at once, so one that is pending deletion counts as deleted.

mod api;
mod create;
mod restore;
mod search;
mod update;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::confirm;
use steady_core::resource::{
    Change, Deletion, Found, HOW_TO_RESTORE, Lead, Op, Prior, Problems, Reading, Remains, Resource, Review,
    Roles, Seen, State, StateOf, Timing,
};
use steady_core::value::{Properties, from_typed};

use self::api::Metadata;
use super::settling;
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::errors::says;
use crate::formats::{AwsRegion, KeyReference, PolicyDocument};
use crate::known::Known;
use crate::optional::{Optional, needs};
use crate::regional::{self, RegionalId};
use crate::tags::{self, Tagged};
use crate::types::Settings;
use crate::types::aws_kms::{KeyInputs as Inputs, KeyOutputs as Outputs};

pub struct Key;

impl Resource for Key {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RegionalId;

    const TIMING: Timing = regional::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.restorable();

    fn parse_id(text: &str, _: &Settings) -> Result<RegionalId> {
        RegionalId::parse(text, "a key's ID", |id| id.parse::<KeyReference>().is_ok())
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
        problems.unless_within(inputs, Inputs::DELETION_WINDOW_IN_DAYS, 7..=30);
        problems.unless_within(inputs, Inputs::ROTATION_PERIOD_IN_DAYS, 90..=2560);
        if !inputs.is_unset(Inputs::ROTATION_PERIOD_IN_DAYS)
            && inputs.get(Inputs::ENABLE_KEY_ROTATION) == Some(false)
        {
            problems.with(Inputs::ROTATION_PERIOD_IN_DAYS, "needs `enableKeyRotation`");
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
        if review.differs(Inputs::ENABLE_KEY_ROTATION) {
            review.mark_unknown(Outputs::ROTATION_PERIOD_IN_DAYS);
        }
        let id = &review.prior.id;
        review.replacement().warn(format!(
            "replacing this key schedules the deletion of {id}. The new key cannot decrypt or verify what it protects"
        ));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        create::create(op, want).await
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        create::locate(op, want).await
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RegionalId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let region = id.region(&op.api, op.cx, prior).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        let look =
            || async { Ok(observe(op, &kms, &region, prior).await.or_gone()?.unwrap_or(Reading::Absent)) };
        settling::read(op, prior, look).await
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        settling::noted(op, &from_typed(&live.outputs)?, update::update(op, live, change).await?)
    }

    async fn find(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Option<Found>> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        // No later key gets this ID, so a mark that cannot be read hides nothing.
        match api::tags(&kms).await.optional(false).map(Option::unwrap_or_default).or_gone() {
            Ok(all) => Ok(all.map(|all| Found::live(Tagged::default().facts(tags::mark(&all), None)))),
            Err(refusal) => {
                let seen = Seen::new(pending_deletion(&kms, refusal).await?);
                Ok(Some(Found { ended: true, seen, ..Found::default() }))
            }
        }
    }

    async fn delete(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Deletion> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        let deletion_date = match prior.found.ended {
            true => *prior.found.seen.get::<Option<f64>>()?,
            false => match schedule_deletion(&kms, prior).await {
                Ok(date) => date,
                Err(error) if error.kind == Kind::Gone => return Ok(Deletion::Absent),
                Err(refusal) => pending_deletion(&kms, refusal).await?,
            },
        };
        op.cx.report.warn(outlook(&kms.subject, deletion_date));
        Ok(Deletion::Done)
    }
}

/// What the program leaves alone, and the key's policy keeps from the caller, stays as in the state.
async fn observe(
    op: &Op<'_, Key>,
    kms: &Client<'_>,
    region: &AwsRegion,
    prior: Option<&Prior>,
) -> Result<Reading<StateOf<Key>>> {
    // Taking a key out of the state is too much to do on one read, which may be stale.
    let ending = |key: &Option<Metadata>| key.as_ref().is_some_and(Metadata::is_ending);
    let Some(key) = confirm(op.cx, Key::TIMING.read_lag, ending, || api::describe(kms)).await? else {
        return Ok(Reading::Absent);
    };
    if key.is_ending() {
        let fate = outlook(&kms.subject, key.deletion_date);
        return Ok(Reading::Ended(Remains { deadline: time(key.deletion_date), ..fate.into() }));
    }
    let (kms, known, stored) =
        (kms.about(&key.key_id), Known::stored(prior), Tagged::stored(prior, op.settings()));
    let live_tags =
        api::tags(&kms).await.optional(prior.is_none() || !stored.all.is_empty())?.unwrap_or_default();
    let policy = match api::policy(&kms).await.optional(needs(prior, Inputs::POLICY))? {
        Some(policy) => known.spelling(Outputs::POLICY, policy),
        None => known.get(Outputs::POLICY).unwrap_or_default(),
    };
    // The input has a default, so only a key that rotates shows a need.
    let rotates = known.get(Outputs::ENABLE_KEY_ROTATION).unwrap_or(known.is_import());
    let rotation =
        if key.can_rotate() { api::rotation(&kms).await.optional(rotates)?.flatten() } else { None };
    let mut live =
        state(key, region.clone(), policy, stored.observe(&live_tags, op.settings()), tags::mark(&live_tags));
    (live.outputs.enable_key_rotation, live.outputs.rotation_period_in_days) = (rotation.is_some(), rotation);
    Ok(Reading::Live(live))
}

/// Gives the date of the deletion.
async fn schedule_deletion(kms: &Client<'_>, prior: &Prior) -> Result<Option<f64>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Scheduled {
        deletion_date: Option<f64>,
    }
    let days = prior.outputs.get(Inputs::DELETION_WINDOW_IN_DAYS).filter(|days| *days > 0);
    let params = json!({"KeyId": kms.subject, "PendingWindowInDays": days});
    Ok(kms.call::<Scheduled>("ScheduleKeyDeletion", params).await?.deletion_date)
}

/// A refusal is no failure if the key is pending deletion anyway. Gives the date, if it is known.
async fn pending_deletion(kms: &Client<'_>, refusal: Error) -> Result<Option<f64>> {
    let live = |key: &Option<Metadata>| !key.as_ref().is_some_and(Metadata::is_ending);
    match confirm(&kms.cx, Key::TIMING.read_lag, live, || api::describe(kms)).await {
        Ok(Some(key)) if key.is_ending() => Ok(key.deletion_date),
        _ if says(&refusal, "is pending deletion") => Ok(None),
        _ => Err(refusal),
    }
}

fn time(seconds: Option<f64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds? as i64).ok()
}

fn outlook(key: &str, deletion_date: Option<f64>) -> String {
    let until = time(deletion_date).map_or("its waiting period is over".into(), |date| date.to_string());
    format!(
        "the key {key} is pending deletion, and counts as deleted. \
         It can be restored until {until}. {HOW_TO_RESTORE}"
    )
}

/// Without rotation, which takes a call of its own.
fn state(
    key: Metadata,
    region: AwsRegion,
    policy: PolicyDocument,
    tagged: Tagged,
    mark: Option<&str>,
) -> StateOf<Key> {
    let (id, facts) = (RegionalId::new(&key.key_id), tagged.facts(mark, None));
    let outputs = Outputs {
        region,
        description: key.description,
        policy,
        key_usage: key.key_usage,
        customer_master_key_spec: key.key_spec,
        multi_region: key.multi_region,
        is_enabled: key.enabled,
        enable_key_rotation: false,
        rotation_period_in_days: None,
        tags: tagged.declared,
        tags_all: tagged.all,
        arn: key.arn,
        key_id: key.key_id,
    };
    State { id, outputs, facts }
}
