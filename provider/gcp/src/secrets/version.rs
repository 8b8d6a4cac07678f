//! One value of a secret. It cannot change, so only an import reads it.

use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Base64;
use steady_core::net::{confirm, create_once};
use steady_core::resource::{
    Action, Bond, Change, Deletion, Dependent, Facts, Found, HOW_TO_RESTORE, Lead, Normalized, Op, Parent,
    Past, Prior, Problems, Reading, Resource, Restorable, Review, Roles, Seen, State, StateOf, Survey,
};
use steady_core::value::{Field, Properties, Value, from_typed};

use super::adding::{self, Turns};
use super::consent;
use super::wire::{self, Version};
use crate::errors::FAILED_PRECONDITION;
use crate::formats::SecretRef;
use crate::formats::names::{ObjectName, VERSION};
use crate::rest::Secrets;
use crate::types::Settings;
use crate::types::gcp_secretmanager::{
    SecretInputs, SecretVersionInputs as Inputs, SecretVersionOutputs as Outputs, VersionDeletionPolicy,
};
use crate::{deletion_policy, project};

const LARGEST_VALUE: usize = 64 << 10;
/// How many of the newest versions `recover` looks through.
const RECENT: u64 = 5;

pub struct SecretVersion;

impl Resource for SecretVersion {
    type Inputs = Inputs;
    type Api = Secrets;
    type Id = ObjectName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().restorable();

    fn parse_id(text: &str, settings: &Settings) -> Result<ObjectName> {
        let name = ObjectName::parse(text, VERSION, settings)?;
        name.id()
            .parse::<u64>()
            .map(|_| name)
            .map_err(|_| Error::permanent("the ID must end in the number of a version"))
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        problems.if_both(inputs, Inputs::SECRET_DATA, Inputs::SECRET_DATA_WO);
        if !inputs.is_unset(Inputs::SECRET_DATA_WO) && inputs.is_unset(Inputs::SECRET_DATA_WO_VERSION) {
            problems.with(Inputs::SECRET_DATA_WO_VERSION, "is required with `secretDataWo`");
        }
        let input =
            if inputs.is_unset(Inputs::SECRET_DATA) { Inputs::SECRET_DATA_WO } else { Inputs::SECRET_DATA };
        match value(inputs) {
            Some(Err(problem)) => problems.with(input, problem),
            Some(Ok(bytes)) if bytes.len() > LARGEST_VALUE => problems.with(input, "must be at most 64 KiB"),
            _ => {}
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        let (had, want) = (&review.prior.outputs, review.inputs);
        project::review(review);
        project::ignore_if_named(review, want.get(Inputs::SECRET));
        if let Some((wanted, _)) = want
            .get(Inputs::SECRET)
            .zip(had.get(Inputs::SECRET))
            .filter(|(new, old)| new.0.has_ids_of(&old.0))
        {
            project::review_input(review, Inputs::SECRET, wanted.0.project);
        }
        // The import of a disabled version cannot read its value.
        let is_unread = had.is_unset(Inputs::SECRET_DATA) && had.is_unset(Inputs::SECRET_DATA_WO_VERSION);
        let is_same = !had.is_unset(Inputs::SECRET_DATA)
            && value(want).is_some_and(|wanted| Some(wanted) == value(had));
        for input in [
            Inputs::SECRET_DATA.name,
            Inputs::SECRET_DATA_WO_VERSION.name,
            Inputs::IS_SECRET_DATA_BASE64.name,
        ] {
            if is_same || (is_unread && had.get(Inputs::ENABLED) == Some(false)) {
                review.treat_as(Field::<()>::new(input), Action::Update);
            }
        }
        consent::review(review);
        if consent::is_given(&review.prior.facts) {
            let id = &review.prior.id;
            review
                .replacement()
                .warn(format!("replacing this resource destroys {id}, as its `deletionPolicy` says"));
        }
        if !is_to_be_disabled(review.prior) {
            deletion_policy::review_protection(review, settings, consent::POLICY);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (secret, value) =
            (&want.secret.0.resolve(want.project.as_ref(), op.settings())?, &wanted_value(want)?);
        let added = op.run.service::<Turns>()?.add(op.cx, &op.api, secret, value).await?;
        let id = Self::parse_id(&added.name, op.settings())?;
        let mut created = state(&id, secret, added, None);
        show_declared(&mut created.outputs, want);
        consent::record(&mut created.facts, want.deletion_policy == Some(VersionDeletionPolicy::Delete));
        op.exists(&created)?;
        if !want.enabled {
            switch(op, &id, false).await?;
            created.outputs.enabled = false;
        }
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let secret = &want.secret.0.resolve(want.project.as_ref(), op.settings())?;
        let above = wire::highest(op.cx, &op.api, secret).await?.saturating_sub(RECENT);
        // A disabled version is never offered: its value cannot be read, so it may be any other.
        let found = adding::holding(op.cx, &op.api, secret, above, &wanted_value(want)?).await?;
        Ok(found.iter().rev().map(|it| Lead::at(secret.version(it.number()))).collect())
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ObjectName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = op.api.get::<Version>(op.cx, id).await? else { return Ok(Reading::Absent) };
        if live.has_ended() {
            return Ok(Reading::Ended(fate(&live).into()));
        }
        let known = prior.and_then(|prior| {
            prior
                .outputs
                .get(Inputs::SECRET)?
                .0
                .resolve(Some(&project::shown(id, Some(prior))), op.settings())
                .ok()
        });
        let (is_enabled, replied) = (live.is_enabled(), Self::parse_id(&live.name, op.settings())?);
        let mut read = state(&replied, &known.unwrap_or_else(|| id.parent()), live, prior);
        if prior.is_none() && is_enabled {
            let value = wire::access(op.cx, &op.api, id).await?;
            let text = String::from_utf8(value.clone()).ok();
            read.outputs.is_secret_data_base64 = text.is_none();
            read.outputs.secret_data = text.or_else(|| Some(Base64(value).to_string()));
        }
        Ok(Reading::Live(read))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let want = &change.want;
        let secret =
            want.secret.0.resolve(want.project.as_ref().or(Some(&live.outputs.project)), op.settings())?;
        if change.touches(Inputs::SECRET) || change.touches(Inputs::PROJECT) {
            project::confirm(op.cx, &op.api, &live.id, &live.outputs.name, &secret.project).await?;
            (live.outputs.secret, live.outputs.project) = (SecretRef(secret.to_reference()), secret.project);
        }
        if change.touches(Inputs::ENABLED) {
            switch(op, &live.id, want.enabled).await?;
            live.outputs.enabled = want.enabled;
        }
        show_declared(&mut live.outputs, want);
        consent::record_declared(&mut live.facts, change.declared);
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, id: &ObjectName, _: &Prior) -> Result<Option<Found>> {
        Ok(op.api.get(op.cx, id).await?.map(found))
    }

    async fn delete(op: &Op<'_, Self>, id: &ObjectName, prior: &Prior) -> Result<Deletion> {
        // Disabling a version that is scheduled for destruction would cancel that.
        if prior.found.ended
            || !(is_to_be_disabled(prior) || deletion_policy::allows_delete(op, prior, consent::POLICY)?)
        {
            return Ok(Deletion::Done);
        }
        let destroys = consent::is_given(&prior.facts);
        let call = &op.api.verb(id, if destroys { "destroy" } else { "disable" }, json!({}));
        // A disabled version reads as live, so only this can tell that an interrupted delete has come through.
        let is_done = &|it: &Version| it.has_ended() || !(destroys || it.is_enabled());
        let find = |cx| async move { Ok(op.api.get(&cx, id).await?.filter(is_done)) };
        let retired = create_once(
            op.cx,
            format!("The request to retire {id}"),
            Self::TIMING.read_lag,
            || op.api.attempt(op.cx, call),
            find,
        );
        let after = match retired.await.or_gone() {
            Err(refusal) if refusal.has_code(FAILED_PRECONDITION) => {
                let is_live = |it: &Option<Version>| it.as_ref().is_some_and(|it| !it.has_ended());
                Some(confirm(op.cx, Self::TIMING.read_lag, is_live, || op.api.get(op.cx, id)).await?)
                    .filter(|it| !is_live(it))
                    .ok_or(refusal)?
            }
            other => other?,
        };
        match &after {
            None => return Ok(Deletion::Absent),
            Some(version) if version.scheduled_destroy_time.is_some() => op.cx.report.warn(fate(version)),
            Some(version) => op.cx.report.info(fate(version)),
        }
        Ok(Deletion::Done)
    }
}

impl Normalized for SecretVersion {
    /// The established provider's state has a zero where there is no write-only value.
    fn normalize_state(prior: &mut Prior, inputs: &Properties) {
        let (name, outputs) = (Inputs::SECRET_DATA_WO_VERSION.name, &mut prior.outputs.values);
        if let Some(number) = outputs.get(name).and_then(Value::as_integer) {
            outputs.insert(name.into(), Value::String(number.to_string()));
        }
        if inputs.is_unset(Inputs::SECRET_DATA_WO_VERSION)
            && outputs.get(name).and_then(Value::as_str) == Some("0")
        {
            outputs.remove(name);
        }
    }
}

impl Dependent for SecretVersion {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<SecretInputs>(outputs.get(Inputs::SECRET)?, Bond::Content))
    }
}

impl Restorable for SecretVersion {
    async fn survey(op: &Op<'_, Self>, id: &ObjectName, past: &Past) -> Result<Option<Survey>> {
        let was_enabled = past.entry.outputs.get(Inputs::ENABLED) != Some(false);
        let is_due = |it: &Version| {
            past.holder.is_none()
                && it.state != "DESTROYED"
                && (it.has_ended() || (was_enabled && !it.is_enabled()))
        };
        let may_be_stale =
            |it: &Option<Version>| past.holder.is_none() && it.as_ref().is_some_and(|it| !is_due(it));
        Ok(confirm(op.cx, Self::TIMING.read_lag, may_be_stale, || op.api.get(op.cx, id)).await?.map(|live| {
            Survey {
                due: is_due(&live).then(|| "the version".into()),
                deadline: live.scheduled_destroy_time.as_ref().and_then(|time| time.parse().ok()),
                ..Survey::of(found(live))
            }
        }))
    }

    async fn restore(op: &Op<'_, Self>, id: &ObjectName, _: &Past, _: &Survey, had: &Inputs) -> Result<()> {
        switch(op, id, had.enabled).await
    }
}

/// `None` while it is unset or not known.
fn value(properties: &Properties) -> Option<Result<Vec<u8>, String>> {
    let text = properties
        .get(Inputs::SECRET_DATA)
        .filter(|it| !it.is_empty())
        .or(properties.get(Inputs::SECRET_DATA_WO))?;
    let is_base64 = !properties.is_unset(Inputs::IS_SECRET_DATA_BASE64)
        && properties.get(Inputs::IS_SECRET_DATA_BASE64)?;
    Some(if is_base64 { text.parse().map(|Base64(bytes)| bytes) } else { Ok(text.into_bytes()) })
}

/// Check lets it be missing, as it is after the import of a disabled version.
fn wanted_value(want: &Inputs) -> Result<Vec<u8>> {
    value(&from_typed(want)?.into())
        .and_then(Result::ok)
        .ok_or_else(|| Error::permanent("`secretData` or `secretDataWo` must be set, and not empty"))
}

fn is_to_be_disabled(prior: &Prior) -> bool {
    prior.outputs.get(Inputs::DELETION_POLICY) == Some(VersionDeletionPolicy::Disable)
}

async fn switch(op: &Op<'_, SecretVersion>, id: &ObjectName, on: bool) -> Result<()> {
    op.api
        .call::<Version>(op.cx, &op.api.verb(id, if on { "enable" } else { "disable" }, json!({})))
        .await
        .map(drop)
}

fn fate(version: &Version) -> String {
    let name = &version.name;
    match &version.scheduled_destroy_time {
        Some(time) => {
            format!("{name} is scheduled for destruction, and can be restored until {time}. {HOW_TO_RESTORE}")
        }
        None if version.has_ended() => format!("{name} is destroyed"),
        None => format!("{name} is disabled, and keeps its value for as long as its secret exists"),
    }
}

fn facts(live: &Version) -> Facts {
    Facts { identity: Some(live.create_time.clone()), ..Facts::default() }
}

fn found(live: Version) -> Found {
    Found { facts: facts(&live), ended: live.has_ended(), seen: Seen::default() }
}

fn show_declared(outputs: &mut Outputs, want: &Inputs) {
    (outputs.secret_data, outputs.is_secret_data_base64) =
        (want.secret_data.clone(), want.is_secret_data_base64);
}

fn state(
    id: &ObjectName,
    secret: &ObjectName,
    live: Version,
    prior: Option<&Prior>,
) -> StateOf<SecretVersion> {
    let (mut facts, known) = (facts(&live), prior.map(|prior| &prior.outputs));
    consent::keep(&mut facts, prior);
    let outputs = Outputs {
        secret: SecretRef(secret.to_reference()),
        project: project::shown(secret, prior),
        secret_data: known.and_then(|known| known.get(Inputs::SECRET_DATA)).filter(|it| !it.is_empty()),
        is_secret_data_base64: known
            .and_then(|known| known.get(Inputs::IS_SECRET_DATA_BASE64))
            .unwrap_or(false),
        enabled: live.is_enabled(),
        version: live.number().to_string(),
        name: live.name,
        create_time: live.create_time,
        destroy_time: live.destroy_time,
    };
    State { id: id.clone(), outputs, facts }
}
