//! Tags. A refresh shows those that others added, and the next update removes them, unless the
//! `awsIgnoreTags` setting covers them or they came with the object.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{Change, Facts, Op, Prior, Problems, Resource, Review};
use steady_core::value::{Field, Path, Properties, Value};

use super::Aws;
use crate::types::Settings;

pub type Tags = BTreeMap<String, String>;

const DECLARED: &str = "tags";
pub const ALL: &str = "tagsAll";
const RESERVED_PREFIX: &str = "aws:";

/// On one object. The user's tags come first, so one that has no room for the mark goes without.
const MOST: usize = 50;

/// A note in the state: the names of [`Tagged::left`], as JSON.
const LEFT: &str = "tagsLeftAlone";

#[derive(Clone, Deserialize)]
pub struct Tag {
    #[serde(alias = "tagKey")]
    key: String,
    #[serde(alias = "tagValue", default)]
    value: String,
}

pub fn from_wire(tags: &[Tag]) -> Tags {
    tags.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()
}

pub fn to_wire(tags: &Tags) -> Vec<Json> {
    tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}

pub fn value<'a>(tags: &'a [Tag], key: &str) -> Option<&'a str> {
    tags.iter().find(|tag| tag.key == key).map(|tag| tag.value.as_str())
}

pub fn mark(tags: &[Tag]) -> Option<&str> {
    value(tags, OWNER_LABEL)
}

/// An object's tags as its state shows them.
#[derive(Clone, Default)]
pub struct Tagged {
    pub declared: Tags,
    pub all: Tags,
    /// Tags that came from a launch template or from the established provider's default tags.
    left: BTreeSet<String>,
}

/// The writes that bring tags up to date. Removals come first, as IAM's names ignore case.
pub struct Edit {
    pub remove: Vec<String>,
    pub set: Tags,
}

impl Tagged {
    /// The owner mark and the tags of a new object.
    pub fn fresh(op: &Op<'_, impl Resource<Api = Aws>>, declared: &Tags) -> Result<(Option<String>, Self)> {
        let tagged = Self::default().next(declared, op.settings());
        Ok((op.new_mark()?.filter(|_| tagged.all.len() < MOST), tagged))
    }

    /// Nothing is known on import.
    pub fn stored(prior: Option<&Prior>, settings: &Settings) -> Self {
        let Some(prior) = prior else { return Self::default() };
        let [declared, mut all] = [DECLARED, ALL].map(|name| read(&prior.outputs, name));
        let defaults = defaults(settings);
        all.retain(|key, _| {
            is_shown(key, settings) || declared.contains_key(key) || defaults.contains_key(key)
        });
        let left = match prior.is_inherited() {
            true => all
                .keys()
                .filter(|key| !declared.contains_key(*key) && !defaults.contains_key(*key))
                .cloned()
                .collect(),
            false => prior
                .facts
                .notes
                .get(LEFT)
                .and_then(|names| serde_json::from_str(names).ok())
                .unwrap_or_default(),
        };
        Self { declared, all, left }
    }

    /// What to create an object with.
    pub fn with_mark(&self, mark: Option<&str>) -> Tags {
        self.all.clone().into_iter().chain(mark.map(|mark| (OWNER_LABEL.into(), mark.into()))).collect()
    }

    /// The writes that leave an object with these tags and the mark, whatever it has.
    pub fn in_place_of(&self, live: &[Tag], mark: Option<&str>, settings: &Settings) -> Edit {
        let set = self.with_mark(mark);
        let is_ours_to_remove = |key: &String| key == OWNER_LABEL || is_shown(key, settings);
        let remove =
            from_wire(live).into_keys().filter(|key| !set.contains_key(key) && is_ours_to_remove(key));
        Edit { remove: remove.collect(), set }
    }

    pub fn observe(&self, live: &[Tag], settings: &Settings) -> Self {
        let (mut all, defaults) = (from_wire(live), defaults(settings));
        all.retain(|key, _| key != OWNER_LABEL && (is_shown(key, settings) || self.all.contains_key(key)));
        let mut declared = all.clone();
        declared.retain(|key, value| {
            let supplied =
                self.all.contains_key(key) || self.left.contains(key) || defaults.get(key) == Some(value);
            self.declared.contains_key(key) || !supplied
        });
        Self { declared, all, left: self.left.clone() }
    }

    /// Leaves alone whatever a new object has that was not asked for.
    pub fn leaving_the_rest(mut self, live: &[Tag], settings: &Settings) -> Self {
        let unasked = |tag: &&Tag| !self.all.contains_key(&tag.key) && is_shown(&tag.key, settings);
        self.left.extend(live.iter().filter(unasked).map(|tag| tag.key.clone()).collect::<Vec<_>>());
        self.observe(live, settings)
    }

    pub fn facts(&self, mark: Option<&str>, identity: Option<&str>) -> Facts {
        let notes = (!self.left.is_empty()).then(|| (LEFT.into(), json!(self.left).to_string()));
        let (owner, identity) = (mark.map(String::from), identity.map(String::from));
        Facts { owner, identity, notes: notes.into_iter().collect(), ..Facts::default() }
    }

    /// Plans an update, and turns `live` into its result. Only what differs from the state is
    /// written, since the preview showed no more.
    pub fn update<I>(change: &Change<'_, I>, live: Live<'_>, want: &Tags, settings: &Settings) -> Edit {
        let (prior, (previewed, spared)) = (change.prior, change.previewed(DECLARED, want));
        let stored = Self::stored(Some(prior), settings);
        let next = stored.next(&previewed, settings);
        // An interrupted operation may have written more or less than the state shows.
        let in_doubt = |key: &String| prior.unfinished && !spared.contains(key);
        let mut set = next.all.clone();
        set.retain(|key, value| {
            !next.left.contains(key)
                && (stored.all.get(key) != Some(value) || (in_doubt(key) && live.all.get(key) != Some(value)))
        });
        let present: BTreeSet<_> =
            stored.all.keys().chain(live.all.keys().filter(|key| in_doubt(key))).collect();
        let unwanted = |key: &&String| {
            !next.all.contains_key(*key) && !next.left.contains(*key) && is_shown(key, settings)
        };
        let mut remove: Vec<_> = present.into_iter().filter(unwanted).cloned().collect();
        let after: BTreeSet<_> =
            live.all.keys().chain(set.keys()).filter(|key| !remove.contains(key)).collect();
        if after.len() >= MOST && !set.is_empty() && live.facts.owner.is_some() {
            remove.push(OWNER_LABEL.into());
        }

        live.facts.notes.remove(LEFT);
        live.facts.notes.extend(next.facts(None, None).notes);
        (*live.declared, *live.all) = (next.declared, next.all);
        Edit { remove, set }
    }

    fn next(&self, declared: &Tags, settings: &Settings) -> Self {
        let mut all = defaults(settings);
        all.extend(declared.clone());
        let left: BTreeSet<_> = self.left.iter().filter(|key| !all.contains_key(*key)).cloned().collect();
        all.extend(self.all.clone().into_iter().filter(|(key, _)| left.contains(key)));
        Self { declared: declared.clone(), all, left }
    }
}

/// The parts of a resource's state that hold its tags.
pub struct Live<'a> {
    pub declared: &'a mut Tags,
    pub all: &'a mut Tags,
    pub facts: &'a mut Facts,
}

/// [`Tagged::update`] for any resource's state and change.
macro_rules! retag {
    ($op:expr, $state:expr, $change:expr) => {{
        let (outputs, facts) = (&mut $state.outputs, &mut $state.facts);
        let live = $crate::tags::Live { declared: &mut outputs.tags, all: &mut outputs.tags_all, facts };
        $crate::tags::Tagged::update($change, live, &$change.want.tags, $op.settings())
    }};
}
pub(super) use retag;

/// Default tags alone never make a takeover write.
pub fn review(review: &mut Review<'_>, settings: &Settings) {
    let Review { prior, inputs, .. } = *review;
    let (stored, declared) = (Tagged::stored(Some(prior), settings), read(inputs, DECLARED));
    let unknown = inputs.values.get(DECLARED).is_some_and(|tags| !tags.is_known());
    let outdated = !prior.is_inherited() && stored.next(&declared, settings).all != stored.all;
    if unknown || outdated || declared != stored.declared {
        review.require_update("the tags differ from the default tags", &[ALL]);
    }
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let Some(tags) = inputs.values.get(DECLARED).and_then(Value::as_object) else { return };
    if tags.len() > MOST {
        problems.at(&Path::of(DECLARED), format!("must have at most {MOST} entries"));
    }
    for key in tags.keys().filter(|key| is_reserved(key)) {
        problems.at(&Path::of(DECLARED).key(key), "is reserved for AWS or for steady's owner mark");
    }
}

pub fn defaults(settings: &Settings) -> Tags {
    let given = settings.aws_default_tags.iter().flat_map(|defaults| defaults.tags.clone());
    given.filter(|(key, _)| !is_reserved(key)).collect()
}

pub fn is_shown(key: &str, settings: &Settings) -> bool {
    let ignored = settings.aws_ignore_tags.as_ref().is_some_and(|ignored| {
        ignored.keys.iter().any(|name| name == key)
            || ignored.key_prefixes.iter().any(|start| key.starts_with(start))
    });
    !ignored && !is_reserved(key)
}

fn is_reserved(key: &str) -> bool {
    key == OWNER_LABEL || key.to_ascii_lowercase().starts_with(RESERVED_PREFIX)
}

fn read(properties: &Properties, name: &'static str) -> Tags {
    properties.get(Field::new(name)).unwrap_or_default()
}
