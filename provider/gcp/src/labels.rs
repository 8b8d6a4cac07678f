//! Labels. A resource manages those that it or the provider names, and leaves the rest alone.

use std::collections::{BTreeMap, BTreeSet};

use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{Change, Prior, Problems, Review};
use steady_core::value::{Field, Path, Properties, Value};

use crate::types::Settings;

pub type Labels = BTreeMap<String, String>;

const DECLARED: &str = "labels";
const MANAGED: &str = "pulumiLabels";
pub const EFFECTIVE: &str = "effectiveLabels";
const ATTRIBUTION: &str = "goog-pulumi-provisioned";
const LONGEST: usize = 63;

/// Which of an object's labels are Pulumi's.
pub struct Selection {
    declared: BTreeSet<String>,
    managed: BTreeSet<String>,
}

/// The three outputs that show labels. None shows the owner mark.
pub struct Shown {
    pub declared: Labels,
    pub managed: Labels,
    pub effective: Labels,
}

impl Selection {
    pub fn of(declared: &Labels, managed: &Labels) -> Self {
        Self { declared: declared.keys().cloned().collect(), managed: managed.keys().cloned().collect() }
    }

    /// The established provider's default labels count only if steady has them too, so that a
    /// takeover never removes one.
    pub fn in_state(prior: &Prior, settings: &Settings) -> Self {
        let (declared, mut managed) = (read(&prior.outputs, DECLARED), read(&prior.outputs, MANAGED));
        if prior.is_inherited() {
            managed.retain(|key, _| key == ATTRIBUTION || settings.gcp_default_labels.contains_key(key));
        }
        managed.extend(declared.clone());
        Self::of(&declared, &managed)
    }

    /// An import declares every label that the provider would not add by itself.
    pub fn on_import(live: &Labels, settings: &Settings) -> Self {
        let mut declared = live.clone();
        declared
            .retain(|key, value| key != ATTRIBUTION && settings.gcp_default_labels.get(key) != Some(value));
        Self::of(&declared, live)
    }

    pub fn including(mut self, other: &Self) -> Self {
        self.declared.extend(other.declared.iter().cloned());
        self.managed.extend(other.managed.iter().cloned());
        self
    }

    pub fn show(&self, live: &Labels) -> Shown {
        let only = |keep: &dyn Fn(&String) -> bool| {
            let kept = live.iter().filter(|(key, _)| *key != OWNER_LABEL && keep(key));
            kept.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        Shown {
            declared: only(&|key| self.declared.contains(key)),
            managed: only(&|key| self.managed.contains(key)),
            effective: only(&|_| true),
        }
    }

    /// The labels to manage from now on. The attribution label is kept, but never added later.
    pub fn next(&self, declared: &Labels, settings: &Settings) -> Labels {
        managed(declared, settings, self.managed.contains(ATTRIBUTION))
    }

    /// `live` with this selection's labels exchanged for `next`.
    pub fn exchange(&self, live: &Labels, next: &Labels) -> Labels {
        let others = live.iter().filter(|(key, _)| !self.managed.contains(*key));
        others.chain(next).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// The labels that Pulumi manages on a new object.
pub fn initial(declared: &Labels, settings: &Settings) -> Labels {
    managed(declared, settings, settings.gcp_add_pulumi_attribution_label)
}

pub fn with_mark(mut labels: Labels, mark: Option<&str>) -> Labels {
    labels.remove(OWNER_LABEL);
    labels.extend(mark.map(|mark| (OWNER_LABEL.into(), mark.into())));
    labels
}

pub fn review(review: &mut Review<'_>, settings: &Settings) {
    let Review { prior, inputs, .. } = *review;
    let unknown = inputs.values.get(DECLARED).is_some_and(|labels| !labels.is_known());
    if unknown || differ_from_state(prior, &read(inputs, DECLARED), settings) {
        review.require_update("the labels differ from the default labels", &[MANAGED, EFFECTIVE]);
    }
}

/// An update's labels.
pub struct Relabelling {
    /// Those of the program, and all that Pulumi manages, as the preview showed them.
    pub declared: Labels,
    pub managed: Labels,
    /// What the object is to have. A label that the preview did not show stays as it is.
    pub effective: Labels,
}

pub fn relabel<I>(change: &Change<'_, I>, want: &Labels, live: &Labels, settings: &Settings) -> Relabelling {
    let (prior, (declared, spared)) = (change.prior, change.previewed(DECLARED, want));
    let before = Selection::in_state(prior, settings);
    let managed = before.next(&declared, settings);
    let mut effective = before.exchange(live, &managed);
    let mut recorded = read(&prior.outputs, MANAGED);
    recorded.extend(read(&prior.outputs, DECLARED));
    for (key, value) in &managed {
        if recorded.get(key) == Some(value) && (!prior.unfinished || spared.contains(key)) {
            effective.remove(key);
            effective.extend(live.get(key).map(|value| (key.clone(), value.clone())));
        }
    }
    Relabelling { declared, managed, effective }
}

/// Whether the object's labels change, going by the state. Beginning to manage a label that is
/// already there changes only the state.
pub fn need_writing(prior: &Prior, declared: &Labels, settings: &Settings) -> bool {
    let (before, recorded) = (Selection::in_state(prior, settings), read(&prior.outputs, EFFECTIVE));
    differ_from_state(prior, declared, settings)
        && before.exchange(&recorded, &before.next(declared, settings)) != recorded
}

/// Default labels alone never make a takeover write.
fn differ_from_state(prior: &Prior, declared: &Labels, settings: &Settings) -> bool {
    let managed = Selection::in_state(prior, settings).next(declared, settings);
    *declared != read(&prior.outputs, DECLARED)
        || (!prior.is_inherited() && managed != read(&prior.outputs, MANAGED))
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let valid = |text: &str| {
        let allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || matches!(c, '_' | '-');
        text.chars().count() <= LONGEST && text.chars().all(allowed)
    };
    let alphabet = format!("at most {LONGEST} lower-case letters, digits, `_` and `-`");
    for (key, value) in inputs.values.get(DECLARED).and_then(Value::as_object).into_iter().flatten() {
        let at = Path::of(DECLARED).key(key);
        if key == OWNER_LABEL {
            problems.at(&at, "is reserved for steady's owner mark");
        } else if !valid(key) || !key.starts_with(char::is_alphabetic) {
            problems.at(&at, format!("must have a name that begins with a letter and has {alphabet}"));
        }
        if value.as_str().is_some_and(|text| !valid(text)) {
            problems.at(&at, format!("must be {alphabet}"));
        }
    }
}

fn managed(declared: &Labels, settings: &Settings, attributed: bool) -> Labels {
    let mut labels = with_mark(settings.gcp_default_labels.clone(), None);
    labels.extend(attributed.then(|| (ATTRIBUTION.into(), "true".into())));
    labels.extend(declared.clone());
    labels
}

fn read(properties: &Properties, name: &'static str) -> Labels {
    properties.get(Field::new(name)).unwrap_or_default()
}
