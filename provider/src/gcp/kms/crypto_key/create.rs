//! Creates a key, or reuses the one that a destroy left under its name.

use serde_json::json;

use super::update::{make_usable, set_rotation};
use super::{CryptoKey, Inputs, Notes, is_released, mark, state};
use crate::context::Context;
use crate::error::{Error, Kind, OrGone, Result};
use crate::gcp::errors::{ALREADY_EXISTS, PERMISSION_DENIED};
use crate::gcp::kms::census::Census;
use crate::gcp::kms::names::CryptoKeyName;
use crate::gcp::kms::versions::ensure_alive;
use crate::gcp::kms::wire::{Fields, Key};
use crate::gcp::labels::{self, Labels, Selection};
use crate::net::{confirm, create_once, retry};
use crate::resource::{Op, Resource, StateOf, generated};
use crate::types::gcp_kms::{Algorithm, ProtectionLevel};

const MOST_GRANTS_SHOWN: usize = 10;

struct Creation<'a> {
    op: &'a Op<'a, CryptoKey>,
    want: &'a Inputs,
    id: CryptoKeyName,
    mark: Option<String>,
    labels: Labels,
    selection: Selection,
}

/// What has the name that we want.
enum Occupant {
    /// An earlier attempt of this very create.
    Ours(Key),
    Emptied(Key, Box<Census>),
    Live(Key),
    Nothing,
}

pub async fn create(op: &Op<'_, CryptoKey>, want: &Inputs) -> Result<StateOf<CryptoKey>> {
    let (mark, managed) = (op.new_mark()?, labels::initial(&want.labels, op.settings()));
    let creation = Creation {
        op,
        want,
        id: CryptoKeyName { ring: want.key_ring.resolve(op.settings())?, key: generated(&want.name)? },
        selection: Selection::of(&want.labels, &managed),
        labels: labels::with_mark(managed, mark.as_deref()),
        mark,
    };
    creation.run().await
}

impl Creation<'_> {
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
        match confirm(op.cx, CryptoKey::TRAITS.read_lag, doubtful, || self.occupant()).await? {
            Occupant::Ours(key) => self.finish(&key).await,
            Occupant::Emptied(key, census) => self.reuse(&key, &census).await,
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
        create_once(op.cx, id, CryptoKey::TRAITS.read_lag, send, |cx| self.find(cx)).await
    }

    async fn find(&self, cx: Context) -> Result<Option<Key>> {
        Ok(self.op.api.key(&cx, &self.id).await.or_gone()?.filter(|key| mark(key) == self.mark.as_deref()))
    }

    /// Waits for a new key's first version, so that dependents can use it.
    async fn finish(&self, key: &Key) -> Result<StateOf<CryptoKey>> {
        let describe =
            |version_due| state(&self.id, key, &self.selection, Notes { inherited_versions: 0, version_due });
        let mut created = describe(false);
        if !starts_empty(self.want) {
            self.op.exists(&describe(true))?;
            let first = self.id.version(key.primary.as_ref().map_or(1, |primary| primary.number));
            let version = self.op.api.settled(self.op.cx, &first, key.primary.clone()).await?;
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
        if key.rotates() || key.primary.as_ref().is_some_and(|primary| !primary.is_dead()) {
            return Ok(Occupant::Live(key));
        }
        let census = op.api.census(op.cx, id, |census| census.living.is_some()).await?;
        let emptied = census.living.is_none() && (census.highest > 0 || is_released(&key));
        Ok(if emptied { Occupant::Emptied(key, Box::new(census)) } else { Occupant::Live(key) })
    }

    /// Rotation comes last: until the key has a live version, an interrupted run then leaves it
    /// as reusable as it was.
    async fn reuse(&self, found: &Key, census: &Census) -> Result<StateOf<CryptoKey>> {
        let Self { op, want, id, .. } = self;
        self.ensure_same_immutables(found)?;
        let grants = self.describe_grants().await?;

        let mut fields = Fields::default();
        fields.set("labels", Some(&self.labels));
        let algorithm =
            want.version_template.as_ref().map_or(&Algorithm::GoogleSymmetricEncryption, |t| &t.algorithm);
        if *algorithm != found.version_template.algorithm {
            fields.set("versionTemplate.algorithm", Some(algorithm));
        }
        if want.key_access_justifications_policy.is_some() || found.key_access_justifications_policy.is_some()
        {
            fields.set("keyAccessJustificationsPolicy", want.key_access_justifications_policy.as_ref());
        }
        // The new mark takes the key from the reusable ones, so this write must not go unnoticed.
        let claim = || op.api.attempt_patch(op.cx, id, &fields);
        let mut key = match self.mark {
            Some(_) => create_once(op.cx, id, CryptoKey::TRAITS.read_lag, claim, |cx| self.find(cx)).await?,
            None => retry(op.cx, claim).await?,
        };
        let describe = |key: &Key, version_due| {
            state(id, key, &self.selection, Notes { inherited_versions: census.highest, version_due })
        };
        op.exists(&describe(&key, !starts_empty(want)))?;
        op.cx.report.info(format!(
            "{id} was left by an earlier destroy, and is reused. Its old versions stay as they are."
        ));
        grants.into_iter().for_each(|grants| op.cx.report.warn(grants));

        if !starts_empty(want) {
            let version = op.api.add_version(op.cx, id, &json!({})).await?;
            key = make_usable(op, id, key, version).await?;
            op.exists(&describe(&key, false))?;
        }
        if want.rotation_period.is_some() {
            let mut fields = Fields::default();
            set_rotation(&mut fields, want.rotation_period, op.run.now())?;
            let send = || op.api.attempt_patch(op.cx, id, &fields);
            let find = |cx: Context| async move { Ok(Some(op.api.key(&cx, id).await?).filter(Key::rotates)) };
            let schedule = format!("The schedule of {id}");
            key = create_once(op.cx, schedule, CryptoKey::TRAITS.read_lag, send, find).await?;
        }
        Ok(describe(&key, false))
    }

    /// An unset `destroyScheduledDuration` fits any, because its default has changed over the years.
    fn ensure_same_immutables(&self, key: &Key) -> Result<()> {
        let want = self.want;
        let protection =
            want.version_template.as_ref().map_or(&ProtectionLevel::Software, |t| &t.protection_level);
        let duration = want.destroy_scheduled_duration.unwrap_or(key.destroy_scheduled_duration);
        let backend = want.crypto_key_backend.as_deref().unwrap_or_default();
        let fields: [(&str, &dyn ToString, &dyn ToString); 5] = [
            (Inputs::PURPOSE.name, &key.purpose, &want.purpose),
            ("versionTemplate.protectionLevel", &key.version_template.protection_level, protection),
            (Inputs::DESTROY_SCHEDULED_DURATION.name, &key.destroy_scheduled_duration, &duration),
            (Inputs::IMPORT_ONLY.name, &key.import_only, &want.import_only.unwrap_or(false)),
            (Inputs::CRYPTO_KEY_BACKEND.name, &key.crypto_key_backend, &backend),
        ];
        let differing = fields.iter().filter(|(_, has, wanted)| has.to_string() != wanted.to_string());
        let differing: Vec<_> =
            differing.map(|(name, has, _)| format!("`{name}` is `{}`", has.to_string())).collect();
        if differing.is_empty() {
            return Ok(());
        }
        let problem = format!(
            "{} was left by an earlier destroy, but cannot be reused: its {}",
            self.id,
            differing.join(", its ")
        );
        Err(Error::permanent(problem)
            .advise("That cannot change. Declare the same, or give the key another name."))
    }

    /// Grants outlive a destroy, and apply to the new version too.
    async fn describe_grants(&self) -> Result<Option<String>> {
        let Self { op, id, .. } = self;
        let bindings = match op.api.policy(op.cx, &id.to_string()).await {
            Err(error) if error.has_code(PERMISSION_DENIED) => {
                return Ok(Some(format!("earlier IAM grants may still apply to the key: {error}")));
            }
            other => other?.bindings,
        };
        let grants =
            bindings.iter().flat_map(|b| b.members.iter().map(|member| format!("{} to {member}", b.role)));
        let mut grants: Vec<_> = grants.collect();
        if grants.len() > MOST_GRANTS_SHOWN {
            let more = grants.split_off(MOST_GRANTS_SHOWN).len();
            grants.push(format!("and {more} more"));
        }
        Ok((!grants.is_empty())
            .then(|| format!("earlier IAM grants still apply to {id}: {}", grants.join(", "))))
    }
}

pub fn starts_empty(want: &Inputs) -> bool {
    want.skip_initial_version_creation == Some(true) || want.import_only == Some(true)
}
