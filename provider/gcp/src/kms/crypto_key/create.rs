//! Creates a key, or reports what has its name.

use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{confirm, create_once};
use steady_core::resource::{Facts, Lead, Op, Remains, Resource, StateOf, generated};

use super::release::{has_only_rotated, is_released, left_rotating_after};
use super::update::set_rotation;
use super::{CryptoKey, Inputs, Notes, mark, notes, remains, signs_of_life, state};
use crate::errors::{ALREADY_EXISTS, PERMISSION_DENIED};
use crate::formats::kms::CryptoKeyName;
use crate::kms::versions::ensure_alive;
use crate::kms::wire::{Fields, Key};
use crate::labels::{self, Labels, Selection};

pub struct Creation<'a> {
    pub op: &'a Op<'a, CryptoKey>,
    pub want: &'a Inputs,
    pub id: &'a CryptoKeyName,
    pub mark: Option<String>,
    pub labels: Labels,
    pub selection: Selection,
}

/// What has the name that we want.
enum Occupant {
    /// An earlier attempt of this very create.
    Ours(Key),
    Emptied(Remains),
    Live(Key),
    Nothing,
}

pub async fn create(op: &Op<'_, CryptoKey>, want: &Inputs) -> Result<StateOf<CryptoKey>> {
    Creation::new(op, &name(op, want)?, want, op.new_mark()?).run().await
}

pub async fn locate(op: &Op<'_, CryptoKey>, want: &Inputs) -> Result<Vec<Lead>> {
    let id = name(op, want)?;
    let key = op.api.key(op.cx, &id).await?;
    // A reuse marks the key before its new version is the primary.
    let version_due = !starts_empty(want)
        && mark(&key).is_some_and(|mark| op.known_nonce().is_some() && op.would_mark(Some(mark)));
    let notes = Notes { inherited_versions: notes::versions_before(mark(&key)), version_due };
    Ok(vec![Lead { notes: notes.added_to(Facts::default()).notes, ..Lead::at(id) }])
}

fn name(op: &Op<'_, CryptoKey>, want: &Inputs) -> Result<CryptoKeyName> {
    Ok(CryptoKeyName { ring: want.key_ring.resolve(op.settings())?, key: generated(&want.name)? })
}

impl<'a> Creation<'a> {
    pub fn new(
        op: &'a Op<'a, CryptoKey>,
        id: &'a CryptoKeyName,
        want: &'a Inputs,
        mark: Option<String>,
    ) -> Self {
        let managed = labels::initial(&want.labels, op.settings());
        let selection = Selection::of(&want.labels, &managed);
        Self { op, want, id, selection, labels: labels::with_mark(managed, mark.as_deref()), mark }
    }

    async fn run(&self) -> Result<StateOf<CryptoKey>> {
        let Self { op, id, .. } = self;
        // Without a mark, a key is known to be ours only by not having been there before.
        if self.mark.is_some() || op.api.key(op.cx, id).await.or_gone()?.is_none() {
            match self.send().await {
                Ok(key) => return self.finish(&key).await,
                Err(error) if error.has_code(ALREADY_EXISTS) => {}
                Err(error) if error.kind == Kind::Gone => return Err(error.advise("Check `keyRing`.")),
                Err(error) => return Err(error),
            }
        }
        let doubtful = |occupant: &Occupant| matches!(occupant, Occupant::Live(_) | Occupant::Nothing);
        match confirm(op.cx, CryptoKey::TIMING.read_lag, doubtful, || self.occupant()).await? {
            Occupant::Ours(key) => self.finish(&key).await,
            Occupant::Emptied(remains) => Err(op.name_held_by(id, remains)),
            Occupant::Live(key) => Err(op.name_taken(id, mark(&key))),
            Occupant::Nothing => Err(Error::permanent(format!("the name {id} is taken, but no key has it"))
                .advise("Run the command again, or choose another name.")),
        }
    }

    async fn send(&self) -> Result<Key> {
        let Self { op, want, id, .. } = self;
        let mut fields = Fields::default();
        fields.set("purpose", Some(&want.purpose));
        fields.set("labels", Some(&self.labels).filter(|labels| !labels.is_empty()));
        fields.set("versionTemplate", want.version_template.as_ref());
        fields.set("destroyScheduledDuration", want.destroy_scheduled_duration);
        fields.set("importOnly", want.import_only.filter(|import_only| *import_only));
        fields.set("cryptoKeyBackend", want.crypto_key_backend.as_ref());
        fields.set("keyAccessJustificationsPolicy", want.key_access_justifications_policy.as_ref());
        set_rotation(&mut fields, want.rotation_period, op.run.now())?;

        let send = || op.api.create_key(op.cx, id, &fields.body, starts_empty(want));
        create_once(op.cx, id, CryptoKey::TIMING.read_lag, send, |cx| self.find(cx)).await
    }

    pub async fn find(&self, cx: Context) -> Result<Option<Key>> {
        Ok(self.op.api.key(&cx, self.id).await.or_gone()?.filter(|key| mark(key) == self.mark.as_deref()))
    }

    /// Waits for a new key's first version, so that dependents can use it.
    async fn finish(&self, key: &Key) -> Result<StateOf<CryptoKey>> {
        let describe =
            |version_due| state(self.id, key, &self.selection, Notes { inherited_versions: 0, version_due });
        let mut created = describe(false);
        if !starts_empty(self.want) {
            self.op.exists(&describe(true))?;
            let first = self.id.version(key.primary.as_ref().map_or(1, |primary| primary.number));
            let version = match self.op.api.settled(self.op.cx, &first, key.primary.clone()).await {
                Err(error) if error.has_code(PERMISSION_DENIED) => {
                    self.op.cx.report.warn(format!("{first} may not be ready for use yet: {error}"));
                    return Ok(created);
                }
                other => other?,
            };
            ensure_alive(&first, &version)?;
            created
                .outputs
                .primaries
                .iter_mut()
                .for_each(|primary| primary.state = Some(version.state.clone()));
        }
        Ok(created)
    }

    async fn occupant(&self) -> Result<Occupant> {
        let Self { op, id, .. } = self;
        let Some(key) = op.api.key(op.cx, id).await.or_gone()? else { return Ok(Occupant::Nothing) };
        if self.mark.is_some() && mark(&key) == self.mark.as_deref() {
            return Ok(Occupant::Ours(key));
        }
        // Without marks, nothing says that a destroy had to leave the rotation on.
        let should_not_rotate = self.mark.is_some() || mark(&key).is_some();
        if left_rotating_after(&key).is_none()
            && (key.has_live_primary() || (key.rotates() && should_not_rotate))
        {
            return Ok(Occupant::Live(key));
        }
        let census = signs_of_life(op.cx, &op.api, id, &key).await?;
        let used = census.highest > notes::versions_before(mark(&key)) || is_released(&key);
        Ok(match (census.living.is_none() && used) || has_only_rotated(&key, &census) {
            true => Occupant::Emptied(remains(id, key, census)),
            false => Occupant::Live(key),
        })
    }
}

pub fn starts_empty(want: &Inputs) -> bool {
    want.skip_initial_version_creation == Some(true) || want.import_only == Some(true)
}
