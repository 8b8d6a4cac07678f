//! Brings a key to what the program declares.

use jiff::Timestamp;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::net::confirm;
use steady_core::resource::{Change, Op, Resource, StateOf};

use super::create::starts_empty;
use super::{CryptoKey, Inputs, Notes, state};
use crate::formats::Seconds;
use crate::formats::kms::CryptoKeyName;
use crate::kms::census::Census;
use crate::kms::versions::ensure_alive;
use crate::kms::wire::{Fields, Key, Version};
use crate::labels::{self, Relabelling, Selection};
use crate::types::gcp_kms::CryptoKeyPurpose;

pub async fn update(
    op: &Op<'_, CryptoKey>,
    mut live: StateOf<CryptoKey>,
    change: &Change<'_, Inputs>,
) -> Result<StateOf<CryptoKey>> {
    let (id, want) = (&live.id.clone(), &change.want);
    let before = Selection::in_state(change.prior, op.settings());
    let Relabelling { declared, managed, effective } =
        labels::relabel(change, &want.labels, &live.outputs.effective_labels, op.settings());
    let selection = Selection::of(&declared, &managed);
    // A reused key keeps none of the labels of its earlier life.
    let reviving = live.facts.is_reviving();
    let labels = if reviving { managed.clone() } else { effective };
    let mut notes = Notes::of(&live.facts);
    notes.version_due |= live.facts.drift.is_some();

    let mut fields = Fields::default();
    // The live read may be stale, so what the state says counts as well.
    let is_due = reviving || labels::need_writing(change.prior, &declared, op.settings());
    if is_due || change.touches(Inputs::LABELS) || labels != live.outputs.effective_labels {
        fields.set("labels", Some(labels::with_mark(labels.clone(), live.facts.owner.as_deref())));
    }
    if let Some(template) =
        want.version_template.as_ref().filter(|_| change.touches(Inputs::VERSION_TEMPLATE))
    {
        fields.set("versionTemplate.algorithm", Some(&template.algorithm));
    }
    if change.touches(Inputs::KEY_ACCESS_JUSTIFICATIONS_POLICY) {
        fields.set("keyAccessJustificationsPolicy", want.key_access_justifications_policy.as_ref());
    }
    if change.touches(Inputs::ROTATION_PERIOD) {
        set_rotation(&mut fields, want.rotation_period, op.run.now())?;
    }

    // Should the write land and the update fail, the old labels and the new are both ours.
    let mut either = live.outputs.effective_labels.clone();
    either.extend(labels);
    let shown = before.including(&selection).show(&either);
    (live.outputs.labels, live.outputs.pulumi_labels) = (shown.declared, shown.managed);
    live.facts = notes.added_to(live.facts);
    op.exists(&live)?;

    let mut key = match fields.mask.is_empty() {
        true => op.api.key(op.cx, id).await?,
        false => op.api.patch_key(op.cx, id, fields).await?,
    };
    if std::mem::take(&mut notes.version_due) {
        let lifeless = |census: &Census| census.living.is_none();
        let census =
            confirm(op.cx, CryptoKey::TIMING.read_lag, lifeless, || op.api.census(op.cx, id, |_| false))
                .await?;
        match census.living {
            None if starts_empty(want) || key.import_only => notes.inherited_versions = census.highest,
            None => {
                let fresh = op.api.add_version(op.cx, id, &json!({}), &drop).await?;
                census
                    .tell(&op.cx.report, format!("{id} had no live version, and has been given a new one."));
                key = make_usable(op, id, key, fresh).await?
            }
            Some(_) if starts_empty(want) => {}
            Some(version) => key = make_usable(op, id, key, version).await?,
        }
    }
    let mut updated = state(id, &key, &selection, notes);
    (updated.outputs.labels, updated.outputs.pulumi_labels) = (declared, managed);
    Ok(updated)
}

/// Waits for a version's material, and lets it take over from a dead or missing primary.
pub async fn make_usable(
    op: &Op<'_, CryptoKey>,
    id: &CryptoKeyName,
    key: Key,
    version: Version,
) -> Result<Key> {
    let name = id.version(version.number);
    ensure_alive(&name, &op.api.settled(op.cx, &name, Some(version)).await?)?;
    let vacant = key.primary.as_ref().is_none_or(|primary| primary.is_dead() && primary.number < name.number);
    match key.purpose == CryptoKeyPurpose::EncryptDecrypt && vacant {
        true => op.api.make_primary(op.cx, &name).await,
        false => Ok(key),
    }
}

/// Starts a schedule whose first rotation is a period away, or with `None` stops rotation.
pub fn set_rotation(fields: &mut Fields, period: Option<Seconds>, now: Timestamp) -> Result<()> {
    let next = period.map(|Seconds(period)| now.checked_add(period)).transpose();
    fields.set("rotationPeriod", period);
    fields.set("nextRotationTime", next.map_err(|_| Error::permanent("`rotationPeriod` is too long"))?);
    Ok(())
}
