//! Brings back the versions that a key had in an export, with its primary and its rotation.

use futures_util::TryStreamExt;
use steady_core::error::{OrGone, Result};
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{Found, Op, Past, Restorable, Seen, Survey, shell_quote};

use super::generation::{Generation, Known};
use super::release::{has_only_rotated, is_released};
use super::update::set_rotation;
use super::{CryptoKey, Inputs, Notes, Outputs, facts, is_emptied, mark};
use crate::formats::Seconds;
use crate::formats::kms::{CryptoKeyName, split_version};
use crate::kms::census::{Census, to_the_minute};
use crate::kms::wire::{Fields, Key, Version};
use crate::labels;
use crate::types::gcp_kms::CryptoKeyPurpose;

/// What is to be done to a key.
struct Work {
    key: Key,
    /// Each with whether to enable it.
    versions: Vec<(Version, bool)>,
    primary: Option<u64>,
    rotation: Option<Seconds>,
    relabels: bool,
}

impl Restorable for CryptoKey {
    async fn survey(op: &Op<'_, Self>, id: &CryptoKeyName, past: &Past) -> Result<Option<Survey>> {
        let Some(key) = op.api.key(op.cx, id).await.or_gone()? else { return Ok(None) };
        let all: Vec<_> = op.api.every_version(op.cx, id).try_collect().await?;
        let mut census = Census::default();
        all.iter().for_each(|version| census.count(version));
        let (known, primary_was_disabled) = known(past);
        let generation = Generation::of(&key, all, &known);
        remark(op, id, &key, &generation);

        let gone = generation.live.iter().filter(|it| it.is_dead() && !it.is_scheduled());
        let lost = named(gone).map(|versions| format!("Google has destroyed {versions} of {id}"));
        let ended = has_only_rotated(&key, &census) || is_emptied(&key, &census, 0);
        let work = Work::plan(key, &generation, past, &known, primary_was_disabled);
        Ok(Some(Survey {
            due: work.describe(),
            deadline: work.versions.iter().filter_map(|(version, _)| version.destroy_time).min(),
            lost,
            found: Found { facts: facts(&work.key), ended, seen: Seen::new(work) },
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        id: &CryptoKeyName,
        past: &Past,
        survey: &Survey,
        _had: &Inputs,
    ) -> Result<()> {
        let Work { key, versions, primary, rotation, relabels } = survey.found.seen.get()?;
        // The mark comes first, so that a repeat knows the key once it is live.
        if *relabels {
            let mut fields = Fields::default();
            let mut labels = key.labels.clone();
            labels.remove(OWNER_LABEL);
            fields.set("labels", Some(labels::with_mark(labels, past.keeper().facts.owner.as_deref())));
            op.api.patch_key(op.cx, id, fields).await?;
        }
        for (version, enable) in versions {
            op.api.bring_back(op.cx, &id.version(version.number), version, *enable).await?;
        }
        if let Some(number) = primary {
            op.api.make_primary(op.cx, &id.version(*number)).await?;
        }
        if rotation.is_some() {
            let mut fields = Fields::default();
            set_rotation(&mut fields, *rotation, op.run.now())?;
            op.api.patch_key(op.cx, id, fields).await?;
        }
        Ok(())
    }
}

impl Work {
    fn plan(
        key: Key,
        generation: &Generation,
        past: &Past,
        known: &Known,
        primary_was_disabled: bool,
    ) -> Self {
        let was_deleted = past.was_deleted() || known.last.is_some();
        let enables = |it: &Version| !(primary_was_disabled && Some(it.number) == known.primary);
        // A delete has scheduled every version, so a disabled one is from an interrupted restore.
        let is_due =
            |it: &&Version| it.is_scheduled() || (was_deleted && it.state == "DISABLED" && enables(it));
        let mut versions: Vec<_> =
            generation.live.iter().filter(is_due).map(|it| (it.clone(), enables(it))).collect();
        // An older version's deadline shows that the newer ones belong, so it comes back after them.
        versions.reverse();

        let usable = generation.live.iter().filter(|it| (it.is_enabled() || is_due(it)) && enables(it));
        let usable: Vec<_> = usable.map(|version| version.number).collect();
        let comes_back = |number: u64| versions.iter().any(|(version, _)| version.number == number);
        let has_primary = key.primary.as_ref().is_some_and(|it| !it.is_dead() || comes_back(it.number));
        let primary = known.primary.filter(|number| usable.contains(number)).or(usable.last().copied());
        let lives =
            generation.live.is_empty() || generation.live.iter().any(|it| !it.is_dead() || it.is_scheduled());
        // A key that an `up` has taken again rotates as that declared.
        let resumes = past.holder.is_none() || (!was_deleted && !versions.is_empty());
        Self {
            primary: primary.filter(|_| {
                key.purpose == CryptoKeyPurpose::EncryptDecrypt && !has_primary && known.primary.is_some()
            }),
            rotation: past
                .keeper()
                .outputs
                .get(Outputs::ROTATION_PERIOD)
                .filter(|_| lives && resumes && !key.rotates()),
            relabels: lives
                && (is_released(&key) || (mark(&key).is_some() && past.mark_due(mark(&key)).is_some())),
            versions,
            key,
        }
    }

    fn describe(&self) -> Option<String> {
        let parts = [
            named(self.versions.iter().map(|(version, _)| version)),
            self.primary.map(|number| format!("version {number} as the primary")),
            self.rotation.map(|period| format!("the rotation every {period}")),
            self.relabels.then(|| "the owner mark".into()),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; ")).filter(|all| !all.is_empty())
    }
}

/// Also gives whether the primary was disabled.
fn known(past: &Past) -> (Known, bool) {
    let primary = past.entry.outputs.get(Outputs::PRIMARIES).and_then(|mut all| all.pop());
    let (name, state) = primary.map(|it| (it.name, it.state)).unwrap_or_default();
    let was_live = matches!(state.as_deref(), Some("ENABLED" | "DISABLED"));
    let inherited = Notes::of(&past.entry.facts).inherited_versions;
    let reused_after = past.holder.as_ref().map(|holder| Notes::of(&holder.facts).inherited_versions);
    let known = Known {
        at: past.at,
        primary: name.filter(|_| was_live).and_then(|name| Some(split_version(&name)?.1)),
        inherited,
        last: reused_after.filter(|last| *last > inherited),
    };
    (known, state.as_deref() == Some("DISABLED"))
}

/// Says what stays as it is.
fn remark(op: &Op<'_, CryptoKey>, id: &CryptoKeyName, key: &Key, generation: &Generation) {
    let Generation { live, retired, later } = generation;
    let newer = named(later.iter().filter(|version| !version.is_dead()));
    if let Some((newer, older)) = newer.zip(named(live.iter().filter(|it| it.is_scheduled()))) {
        let primary = key.primary.as_ref().filter(|primary| !primary.is_dead());
        let primary = primary.map(|it| format!(", and version {} stays the primary", it.number));
        op.cx.report.warn(format!(
            "The key then has two sets of material: {older} of the export, and {newer} made since. Both can be used{}.",
            primary.unwrap_or_default()
        ));
    }
    for (versions, why) in [(retired, "retired before the export"), (later, "made after the export")] {
        let scheduled = || versions.iter().filter(|version| version.is_scheduled());
        if let Some((left, until)) =
            named(scheduled()).zip(scheduled().filter_map(|it| it.destroy_time).min())
        {
            op.cx.report.warn(format!(
                "Left scheduled for destruction, as {why}: {left}. Until {}, `gcloud kms keys versions restore NUMBER --key={}` brings one back.",
                to_the_minute(until),
                shell_quote(&id.to_string())
            ));
        }
    }
}

/// Such as `versions 1, 2 and 5`.
fn named<'a>(versions: impl Iterator<Item = &'a Version>) -> Option<String> {
    let mut numbers: Vec<_> = versions.map(|version| version.number).collect();
    numbers.sort();
    let numbers: Vec<_> = numbers.iter().map(u64::to_string).collect();
    Some(match numbers.split_last()? {
        (only, []) => format!("version {only}"),
        (last, rest) => format!("versions {} and {last}", rest.join(", ")),
    })
}
