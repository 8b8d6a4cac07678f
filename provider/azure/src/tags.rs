//! Tags. A resource owns all of its object's, and the owner mark hides among them.

use std::collections::BTreeMap;

use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{Action, Facts, Found, Problems, Review, Seen};
use steady_core::value::{Field, Path, Properties, Value};

use super::document::Document;
use super::formats::AzureDate;

pub type Tags = BTreeMap<String, String>;

pub const TAGS: Field<Tags> = Field::new("tags");

/// On a recovered vault: when it had been deleted. What is older came back with it.
pub const RECOVERED: &str = "steady-recovered";

/// The most tags that a resource can have, and that a secret or key can.
pub const MOST_ON_RESOURCES: usize = 50;
pub const MOST_IN_VAULTS: usize = 15;

/// A tag without a value may have a null.
fn all(object: &Document) -> Tags {
    let tags: BTreeMap<String, Option<String>> = object.get("/tags").unwrap_or_default();
    tags.into_iter().map(|(name, value)| (name, value.unwrap_or_default())).collect()
}

pub fn shown(object: &Document) -> Tags {
    let mut tags = all(object);
    tags.retain(|name, _| name != OWNER_LABEL && name != RECOVERED);
    tags
}

pub fn mark(object: &Document) -> Option<String> {
    object.optional(&format!("/tags/{OWNER_LABEL}"))
}

pub fn deletion_date(vault: &Document) -> Option<AzureDate> {
    vault.get(&format!("/tags/{RECOVERED}"))
}

pub fn facts(object: &Document) -> Facts {
    Facts { owner: mark(object), ..Facts::default() }
}

pub fn found(object: Document, ended: bool) -> Found {
    Found { facts: facts(&object), ended, seen: Seen::new(object) }
}

/// All of an object's tags, with another mark.
pub fn remarked(object: &Document, mark: &str) -> Tags {
    let mut tags = all(object);
    tags.insert(OWNER_LABEL.into(), mark.into());
    tags
}

/// The user's tags come first: an object that has no room for the mark goes without.
pub fn marked(declared: &Tags, mark: Option<&str>, most: usize) -> Tags {
    let mark = mark.filter(|_| declared.len() < most).map(|mark| (OWNER_LABEL.into(), mark.into()));
    declared.clone().into_iter().chain(mark).collect()
}

/// Resource Manager ignores the case of a tag's name, and may keep the one that it had first.
pub fn review(review: &mut Review<'_>) {
    let folded = |side: &Properties| -> Option<Tags> {
        Some(side.get(TAGS)?.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect())
    };
    if folded(review.inputs).is_some_and(|wanted| Some(wanted) == folded(&review.prior.outputs)) {
        review.treat_as(TAGS, Action::Ignore);
    }
}

pub fn check(inputs: &Properties, most: usize, problems: &mut Problems) {
    let Some(tags) = inputs.values.get(TAGS.name).and_then(Value::as_object) else { return };
    if tags.len() > most {
        problems.with(TAGS, format!("must have at most {most} entries"));
    }
    let is_reserved =
        |name: &&String| [OWNER_LABEL, RECOVERED].iter().any(|it| name.eq_ignore_ascii_case(it));
    for name in tags.keys().filter(is_reserved) {
        problems.at(&Path::of(TAGS.name).key(name), "is reserved for steady's owner mark");
    }
}
