//! A key. Deleting one leaves it empty, so a key's life is told by its versions.

mod create;
mod generation;
mod notes;
mod release;
mod restore;
mod reuse;
mod rules;
mod teardown;
mod update;

use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{
    Change, Deletion, Facts, HasDependents, Lead, Op, Prior, Problems, Reading, Remains, Resource, Review,
    Revivable, Roles, Seen, Standing, State, StateOf,
};
use steady_core::value::Properties;

use self::notes::Notes;
use self::release::{has_only_rotated, is_released, left_rotating_after};
use super::Kms;
use super::census::Census;
use super::wire::{Key, Stage};
use crate::deletion_policy::{self, allows_delete};
use crate::errors::PERMISSION_DENIED;
use crate::formats::kms::CryptoKeyName;
use crate::labels::{self, Selection};
use crate::types::Settings;
use crate::types::gcp::DeletionPolicy;
use crate::types::gcp_kms::{CryptoKeyInputs as Inputs, CryptoKeyOutputs as Outputs, CryptoKeyPrimary};

const DEAD_BUT_ROTATING: &str = "no version is live, but rotation is on and will make more. \
    `pulumi destroy` stops it, and `pulumi up` gives the key a fresh version";

const HALF_REUSED: &str = "a run was killed while it reused the key, whose new version is not in use yet";

pub struct CryptoKey;

impl Resource for CryptoKey {
    type Inputs = Inputs;
    type Api = Kms;
    type Id = CryptoKeyName;

    const ROLES: Roles<Self> = Roles::NONE.has_dependents().revivable().restorable();

    fn parse_id(text: &str, settings: &Settings) -> Result<CryptoKeyName> {
        CryptoKeyName::parse(text, settings)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        labels::check(inputs, problems);
        rules::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        labels::review(review, settings);
        let primaries = review.prior.outputs.get(Outputs::PRIMARIES).unwrap_or_default();
        let primary = primaries.first().and_then(|primary| primary.name.as_ref()?.rsplit('/').next());
        let primary =
            primary.map(|number| format!(", its primary version {number} among them")).unwrap_or_default();
        let loss = format!(
            "replacing this key destroys every version of {}{primary}. The new key cannot decrypt or verify what they protect",
            review.prior.id
        );
        deletion_policy::review(review, settings, Inputs::DELETION_POLICY, &loss);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        create::create(op, want).await
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        create::locate(op, want).await
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &CryptoKeyName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(key) = op.api.key(op.cx, id).await.or_gone()? else { return Ok(Reading::Absent) };
        let selection = match prior {
            Some(prior) => Selection::in_state(prior, op.settings()),
            None => Selection::on_import(&key.labels, op.settings()),
        };
        let notes = prior.map(|prior| Notes::of(&prior.facts)).unwrap_or_default();
        let mut live = state(id, &key, &selection, notes);
        // A key that was imported in spite of its label is held, whatever becomes of its old versions.
        let may_be_free =
            left_rotating_after(&key).is_some() && prior.is_none_or(|it| it.facts.owner.is_some());
        if (key.has_live_primary() && !may_be_free) || notes.version_due {
            return Ok(Reading::Live(live));
        }

        let census = match signs_of_life(op.cx, &op.api, id, &key).await {
            Err(error) if error.has_code(PERMISSION_DENIED) => {
                op.cx.report.warn(format!("{id} is taken to have a live version: {error}"));
                live.facts.drift = prior.and_then(|prior| prior.facts.drift.clone());
                return Ok(Reading::Live(live));
            }
            other => other?,
        };
        if may_be_free && has_only_rotated(&key, &census) {
            return Ok(Reading::Ended(remains(id, key, census)));
        }
        if !is_emptied(&key, &census, notes.inherited_versions) {
            let may_be_half_reused = match prior {
                Some(prior) => prior.facts.drift.as_deref() == Some(HALF_REUSED),
                None => mark(&key).is_some_and(|mark| op.is_own_mark(mark)),
            };
            let is_awaiting = awaits_its_version(&key, &census);
            live.facts.drift = (may_be_half_reused && is_awaiting).then(|| HALF_REUSED.into());
            if prior.is_none() && is_awaiting && !may_be_half_reused && key.primary.is_some() {
                op.cx.report.warn(format!(
                    "{id} cannot encrypt, because its primary version is not live. Choose a newer one with \
                     `gcloud kms keys set-primary-version`"
                ));
            }
            return Ok(Reading::Live(live));
        }
        if key.rotates() {
            live.facts.drift = Some(DEAD_BUT_ROTATING.into());
            return Ok(Reading::Live(live));
        }
        Ok(Reading::Ended(remains(id, key, census)))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        update::update(op, live, change).await
    }

    async fn delete(op: &Op<'_, Self>, id: &CryptoKeyName, prior: &Prior) -> Result<Deletion> {
        match allows_delete(op, prior, Inputs::DELETION_POLICY)? {
            true => teardown::tear_down(op, id, prior).await,
            false => Ok(Deletion::Done),
        }
    }
}

impl HasDependents for CryptoKey {
    fn standing(facts: &Facts, inputs: &Properties) -> Option<Standing> {
        let protected = inputs.get(Inputs::DELETION_POLICY) == Some(DeletionPolicy::Prevent);
        Some(Standing { protected, ..Standing::by_mark(facts) })
    }
}

impl Revivable for CryptoKey {
    async fn revive(
        op: &Op<'_, Self>,
        id: &CryptoKeyName,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        reuse::reuse(op, id, remains, want).await
    }
}

/// Whether an import would find the key live.
pub async fn is_importable(cx: &Context, api: &Kms, id: &CryptoKeyName, key: &Key) -> Result<bool> {
    if (key.rotates() || key.has_live_primary()) && left_rotating_after(key).is_none() {
        return Ok(true);
    }
    match signs_of_life(cx, api, id, key).await {
        Ok(census) => Ok(!has_only_rotated(key, &census) && !is_emptied(key, &census, 0)),
        Err(error) if error.has_code(PERMISSION_DENIED) => Ok(true),
        Err(error) => Err(error),
    }
}

/// Counts no more versions than it takes to tell whether the key is in use.
async fn signs_of_life(cx: &Context, api: &Kms, id: &CryptoKeyName, key: &Key) -> Result<Census> {
    match left_rotating_after(key) {
        Some(_) => api.census(cx, id, |_| false).await,
        None => api.census(cx, id, |census| census.living.is_some()).await,
    }
}

/// For a key with no live primary.
fn awaits_its_version(key: &Key, census: &Census) -> bool {
    let fresh =
        census.living.as_ref().filter(|version| (1..version.number).contains(&census.highest_destroyed));
    fresh.is_some_and(|version| key.primary.is_some() || version.stage() == Stage::Pending)
}

fn is_emptied(key: &Key, census: &Census, inherited_versions: u64) -> bool {
    let inherited_versions = inherited_versions.max(notes::versions_before(mark(key)));
    census.living.is_none() && (census.highest_destroyed > inherited_versions || is_released(key))
}

fn remains(id: &CryptoKeyName, key: Key, census: Census) -> Remains {
    let state = match census.living {
        Some(_) => "has only been rotating since it was destroyed",
        None => "has no live version",
    };
    Remains {
        fate: format!("{id} {state}, so it counts as deleted. {}", census.outlook()),
        mark: mark(&key).map(String::from),
        seen: Seen::new((key, census)),
        ..Remains::default()
    }
}

pub(super) fn mark(key: &Key) -> Option<&str> {
    key.labels.get(OWNER_LABEL).map(String::as_str).filter(|_| !is_released(key))
}

fn facts(key: &Key) -> Facts {
    Facts {
        owner: mark(key).map(String::from),
        identity: Some(key.create_time.to_string()),
        ..Facts::default()
    }
}

fn state(id: &CryptoKeyName, key: &Key, selection: &Selection, notes: Notes) -> StateOf<CryptoKey> {
    let labels = selection.show(&key.labels);
    let primary = key.primary.as_ref().map(|primary| CryptoKeyPrimary {
        name: Some(id.version(primary.number).to_string()),
        state: Some(primary.state.clone()),
    });
    let outputs = Outputs {
        key_ring: (&id.ring).into(),
        name: id.key.clone(),
        purpose: key.purpose.clone(),
        rotation_period: key.rotation_period,
        version_template: key.version_template.clone(),
        destroy_scheduled_duration: key.destroy_scheduled_duration,
        import_only: key.import_only,
        crypto_key_backend: key.crypto_key_backend.clone(),
        key_access_justifications_policy: key.key_access_justifications_policy.clone(),
        primaries: primary.into_iter().collect(),
        labels: labels.declared,
        pulumi_labels: labels.managed,
        effective_labels: labels.effective,
    };
    State { id: id.clone(), outputs, facts: notes.added_to(facts(key)) }
}
