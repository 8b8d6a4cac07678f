//! One version of a key.

use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Text;
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Normalized, Op, Parent, Prior, Reading, Resource, Review,
    Roles, State, StateOf,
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

pub struct CryptoKeyVersion;

impl Resource for CryptoKeyVersion {
    type Inputs = Inputs;
    type Api = Kms;
    type Id = VersionName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent();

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
        let version = op.api.add_version(op.cx, &key, &fields.body).await?;
        let id = key.version(version.number);
        op.exists(&state(&id, version.clone()))?;

        let mut version = op.api.settled(op.cx, &id, Some(version)).await?;
        ensure_alive(&id, &version).inspect_err(|_| op.forget())?;
        if let Some(wanted) = want.state.as_ref().filter(|wanted| wanted.to_string() != version.state) {
            version = op.api.set_state(op.cx, &id, wanted).await?;
        }
        Ok(state(&id, version))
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
                Reading::Ended(format!("{}, so it counts as deleted", fate(id, &version)).into())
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
        op.cx.report.info(fate(id, &version));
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

impl Dependent for CryptoKeyVersion {
    /// Under any other policy of its own, a version needs no protection from its key.
    fn parent(outputs: &Properties, settings: &Settings) -> Option<Parent> {
        outputs.get(Inputs::DELETION_POLICY).filter(|policy| *policy == DeletionPolicy::Delete)?;
        let key = outputs.get(Inputs::CRYPTO_KEY)?.resolve(settings).ok()?;
        Some(Parent::new::<CryptoKeyInputs>(key, Bond::Content))
    }
}

pub(super) fn fate(id: &VersionName, version: &Version) -> String {
    match version.destroy_time {
        Some(until) => {
            format!("{id} is scheduled for destruction and can be restored until {}", to_the_minute(until))
        }
        None => format!("{id} is {}", version.state),
    }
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
