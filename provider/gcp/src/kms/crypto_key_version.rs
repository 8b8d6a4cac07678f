//! One version of a key.

use std::sync::OnceLock;

use futures_util::TryStreamExt;
use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Text;
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Found, HOW_TO_RESTORE, Lead, Normalized, Op, Parent, Past,
    Prior, Reading, Resource, Restorable, Review, Roles, Seen, State, StateOf, Survey,
};
use steady_core::value::{Object, Properties, Value};

use super::Kms;
use super::census::to_the_minute;
use super::versions::ensure_alive;
use super::wire::{Fields, Version};
use crate::deletion_policy::{self, allows_delete};
use crate::formats::kms::{CryptoKeyRef, VersionName};
use crate::types::Settings;
use crate::types::gcp::DeletionPolicy;
use crate::types::gcp_kms::{
    CryptoKeyInputs, CryptoKeyVersionInputs as Inputs, CryptoKeyVersionOutputs, CryptoKeyVersionState,
};

/// Each costs a read.
const MOST_LEADS: usize = 32;

pub struct CryptoKeyVersion;

impl Resource for CryptoKeyVersion {
    type Inputs = Inputs;
    type Api = Kms;
    type Id = VersionName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().restorable();

    fn parse_id(text: &str, settings: &Settings) -> Result<VersionName> {
        VersionName::parse(text, settings)
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        let id = &review.prior.id;
        let loss = format!("replacing this destroys {id}, and with it the means to use what it protects");
        deletion_policy::review(review, settings, Inputs::DELETION_POLICY, &loss);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let key = want.crypto_key.resolve(op.settings())?;
        let mut fields = Fields::default();
        fields.set("state", want.state.as_ref());
        fields.set("externalProtectionLevelOptions", want.external_protection_level_options.as_ref());
        let before = OnceLock::new();
        let version =
            op.api.add_version(op.cx, &key, &fields.body, &|census| drop(before.set(census))).await?;
        let id = key.version(version.number);
        if let Some(census) = before.get().filter(|census| census.has_restorable()) {
            census.tell(
                &op.cx.report,
                format!("{id} is new material, beside versions that are scheduled for destruction."),
            );
        }
        op.exists(&state(&id, version.clone()))?;

        let mut version = op.api.settled(op.cx, &id, Some(version)).await?;
        ensure_alive(&id, &version).inspect_err(|_| op.forget())?;
        if let Some(wanted) = want.state.as_ref().filter(|wanted| wanted.to_string() != version.state) {
            version = op.api.set_state(op.cx, &id, wanted).await?;
        }
        Ok(state(&id, version))
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let name = want.crypto_key.resolve(op.settings())?;
        let key = op.api.key(op.cx, &name).await?;
        // Rotation makes its version the primary, and a key comes with its first.
        let floor = key.primary.as_ref().map_or(0, |primary| primary.number);
        let was_added = |it: &Version| {
            it.number > floor
                && !it.is_dead()
                && it.import_job.is_none()
                && (it.number, it.create_time) != (1, Some(key.create_time))
        };
        let versions: Vec<_> = op.api.every_version(op.cx, &name).try_collect().await?;
        let mut numbers: Vec<_> = versions.into_iter().filter(was_added).map(|it| it.number).collect();
        numbers.sort();
        Ok(numbers.into_iter().rev().take(MOST_LEADS).map(|number| Lead::at(name.version(number))).collect())
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &VersionName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        // The established provider takes its ID from a reply, which may have the project's number.
        let declared = prior.and_then(|prior| prior.outputs.get(Inputs::CRYPTO_KEY));
        let declared =
            declared.filter(CryptoKeyRef::is_complete).and_then(|key| key.resolve(op.settings()).ok());
        let id = &declared.map_or_else(|| id.clone(), |key| key.version(id.number));
        Ok(match op.api.version(op.cx, id).await.or_gone()? {
            None => Reading::Absent,
            Some(version) if version.is_dead() => {
                Reading::Ended(fate(id, &version, "It counts as deleted.").into())
            }
            Some(version) => Reading::Live(state(id, version)),
        })
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (id, want) = (&live.id.clone(), &change.want);
        let alive = |version: Version| ensure_alive(id, &version).map(|()| state(id, version));
        if matches!(live.outputs.state, CryptoKeyVersionState::Unlisted(_)) {
            let advise = |error: Error| error.advise("Run `pulumi up --refresh` to make another.");
            live = alive(op.api.settled(op.cx, id, None).await?).map_err(advise)?;
        }
        if change.touches(Inputs::EXTERNAL_PROTECTION_LEVEL_OPTIONS) {
            let sides =
                [&want.external_protection_level_options, &live.outputs.external_protection_level_options];
            let uris =
                sides.map(|options| options.as_ref().and_then(|options| options.external_key_uri.as_ref()));
            let paths = sides
                .map(|options| options.as_ref().and_then(|options| options.ekm_connection_key_path.as_ref()));
            let mut fields = Fields::default();
            for (field, [wanted, present]) in [
                ("externalProtectionLevelOptions.externalKeyUri", uris),
                ("externalProtectionLevelOptions.ekmConnectionKeyPath", paths),
            ] {
                if wanted.or(present).is_some() {
                    fields.set(field, wanted);
                }
            }
            if !fields.mask.is_empty() {
                live = alive(op.api.patch_version(op.cx, id, fields).await?)?;
            }
        }
        if let Some(wanted) = &want.state
            && change.touches(Inputs::STATE)
        {
            live = alive(op.api.set_state(op.cx, id, wanted).await?)?;
        }
        Ok(live)
    }

    async fn delete(op: &Op<'_, Self>, id: &VersionName, prior: &Prior) -> Result<Deletion> {
        if !allows_delete(op, prior, Inputs::DELETION_POLICY)? {
            return Ok(Deletion::Done);
        }
        let Some(version) = op.api.version(op.cx, id).await.or_gone()? else { return Ok(Deletion::Absent) };
        if !prior.owns(&facts(&version)) {
            return Ok(Deletion::Foreign);
        }
        let mut version = op.api.settled(op.cx, id, Some(version)).await?;
        if !version.is_dead() {
            let Some(ended) = op.api.end_version(op.cx, id).await? else { return Ok(Deletion::Absent) };
            version = ended;
        }
        match version.destroy_time {
            Some(_) => op.cx.report.warn(fate(id, &version, "")),
            None => op.cx.report.info(fate(id, &version, "")),
        }
        Ok(Deletion::Done)
    }
}

impl Normalized for CryptoKeyVersion {
    /// No program can set a state such as PENDING_IMPORT.
    fn normalize_import(inputs: &mut Object) {
        let is_settable = |state: &Value| matches!(state.as_str(), Some("ENABLED" | "DISABLED"));
        inputs.retain(|name, value| name != Inputs::STATE.name || is_settable(value));
    }
}

impl Restorable for CryptoKeyVersion {
    async fn survey(op: &Op<'_, Self>, id: &VersionName, past: &Past) -> Result<Option<Survey>> {
        let Some(version) = op.api.version(op.cx, id).await.or_gone()? else { return Ok(None) };
        // A restored version is disabled at first.
        let is_half_back = past.holder.is_none() && version.state == "DISABLED" && was_enabled(past);
        Ok(Some(Survey {
            due: (version.is_scheduled() || is_half_back).then(|| "the version".into()),
            deadline: version.destroy_time,
            lost: (version.is_dead() && !version.is_scheduled())
                .then(|| format!("{id} is {}", version.state)),
            found: Found { facts: facts(&version), ended: version.is_dead(), seen: Seen::new(version) },
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        id: &VersionName,
        past: &Past,
        survey: &Survey,
        _had: &Inputs,
    ) -> Result<()> {
        op.api.bring_back(op.cx, id, survey.found.seen.get()?, was_enabled(past)).await
    }
}

fn was_enabled(past: &Past) -> bool {
    past.entry.outputs.get(Inputs::STATE) != Some(CryptoKeyVersionState::Disabled)
}

impl Dependent for CryptoKeyVersion {
    /// Under any other policy of its own, a version needs no protection from its key.
    fn parent(outputs: &Properties, settings: &Settings) -> Option<Parent> {
        outputs.get(Inputs::DELETION_POLICY).filter(|policy| *policy == DeletionPolicy::Delete)?;
        let key = outputs.get(Inputs::CRYPTO_KEY)?.resolve(settings).ok()?;
        Some(Parent::new::<CryptoKeyInputs>(key, Bond::Content))
    }
}

/// `consequence` is a sentence, or nothing.
pub(super) fn fate(id: &VersionName, version: &Version, consequence: &str) -> String {
    let (state, remedy) = match version.destroy_time.map(to_the_minute) {
        Some(until) => {
            (format!("{id} is scheduled for destruction and can be restored until {until}."), HOW_TO_RESTORE)
        }
        None => (format!("{id} is {}.", version.state), ""),
    };
    [&state, consequence, remedy].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
}

fn facts(version: &Version) -> Facts {
    Facts { identity: version.create_time.map(|time| time.to_string()), ..Facts::default() }
}

fn state(id: &VersionName, version: Version) -> StateOf<CryptoKeyVersion> {
    let facts = facts(&version);
    let outputs = CryptoKeyVersionOutputs {
        crypto_key: (&id.key).into(),
        name: id.to_string(),
        state: match version.state.as_str() {
            "ENABLED" => CryptoKeyVersionState::Enabled,
            "DISABLED" => CryptoKeyVersionState::Disabled,
            _ => CryptoKeyVersionState::Unlisted(version.state),
        },
        external_protection_level_options: version.external_protection_level_options,
        algorithm: version.algorithm,
        protection_level: version.protection_level,
        generate_time: version.generate_time,
        attestations: version.attestation.into_iter().collect(),
    };
    State { id: id.clone(), outputs, facts }
}
