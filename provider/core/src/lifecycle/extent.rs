//! How far an update reaches: to what its preview showed, and not to changes made outside Pulumi
//! that no refresh has seen. The state does not take those in either, or the next `up` would undo them.

use std::collections::BTreeSet;

use steady_schema::{Shape, Type};

use super::ResourceCall;
use super::compare::Difference;
use super::revision::Comparison;
use crate::value::{Object, Path, Step, Value};

/// A note in the state of an interrupted update: the parts that it was changing, as JSON.
pub(super) const CHANGING: &str = "partsBeingChanged";

/// A part is an input, a member of an object or a key of a map. A list is one part.
pub(super) struct Extent {
    /// The parts to write. `None` is all of them, for an unfinished create.
    shown: Option<Vec<Path>>,
    /// The parts that were changed outside, and stay so.
    pub spared: Vec<Path>,
    /// The inputs to write.
    pub touched: BTreeSet<String>,
    /// The object as the update found it.
    found: Object,
}

impl Extent {
    /// `want` with the object's own values in the spared parts.
    pub fn sparing(&self, mut want: Object) -> Object {
        self.spared.iter().for_each(|part| part.set(part.find(&self.found).cloned(), &mut want));
        want
    }
}

impl ResourceCall<'_> {
    pub(super) fn extent(&self, comparison: &Comparison, live: &Object) -> Extent {
        let (prior, mut found) = (&comparison.prior, live.clone());
        self.copy_local(&prior.outputs.values, &mut found);
        let mut shown = match prior.unfinished {
            true => prior.facts.notes.get(CHANGING).and_then(|note| read_note(note)),
            false => Some(Vec::new()),
        };
        if let Some(shown) = &mut shown {
            shown.extend(self.parts(comparison, &comparison.differences, &prior.outputs.values));
            // They follow from what was shown, as CPU options do from an instance's type.
            let follows = |name: &&&str| self.declared.input_properties.contains_key(**name);
            shown.extend(comparison.verdict.unknown.iter().filter(follows).map(|name| Path::of(name)));
        }
        let is_shown = |part: &Path| {
            shown.as_ref().is_none_or(|all| all.iter().any(|it| it.holds(part) || part.holds(it)))
        };
        let (due, spared): (Vec<_>, _) = self
            .parts(comparison, &self.differences(comparison, &found, &comparison.want(&found)), &found)
            .into_iter()
            .partition(is_shown);
        let differing = comparison.differences.iter().map(|difference| &difference.path).chain(&due);
        let touched = differing.filter_map(Path::top).filter(|name| self.is_stored(name)).map(String::from);
        Extent { touched: touched.collect(), shown, spared, found }
    }

    pub(super) fn is_stored(&self, input: &str) -> bool {
        self.declared.input_properties.get(input).is_some_and(|property| !property.rules().local)
    }

    /// Whether a read shows something to spare. A stale read does too, and must not be written back.
    pub(super) fn shows_outside_change(&self, comparison: &Comparison, live: &Object) -> bool {
        let prior = &comparison.prior;
        // Default labels show in no input.
        let mut maps = self.declared.properties.iter().filter(|(name, property)| {
            matches!(property.ty, Type::Map(_)) && !self.declared.input_properties.contains_key(*name)
        });
        !self.extent(comparison, live).spared.is_empty()
            || (!prior.is_inherited()
                && maps.any(|(name, _)| live.get(name) != prior.outputs.values.get(name)))
    }

    /// Puts the state's values back into `outputs` wherever only someone else changed the object.
    pub(super) fn leave_to_refresh(
        &self,
        comparison: &Comparison,
        extent: &Extent,
        finished: bool,
        outputs: &mut Object,
    ) {
        let (prior, Some(shown)) = (&comparison.prior, &extent.shown) else { return };
        let recorded = &prior.outputs.values;
        extent.spared.iter().for_each(|part| part.set(part.find(recorded).cloned(), outputs));
        // The established provider's outputs have another shape.
        if prior.is_inherited() {
            return;
        }
        for (name, property) in &self.declared.properties {
            let is_unknown = prior.repair().is_some() || comparison.verdict.unknown.contains(&name.as_str());
            let stable = property.rules().stable && recorded.contains_key(name) && !(finished && is_unknown);
            if stable || self.is_stored(name) {
                restore(&Path::of(name), shown, [recorded, &extent.found], outputs);
            }
        }
    }

    /// The value of [`CHANGING`].
    pub(super) fn note_of(comparison: &Comparison, extent: &Extent) -> Option<String> {
        let parts = extent.shown.as_ref()?.iter().map(|part| comparison.visible(part).to_string());
        Some(serde_json::json!(parts.collect::<BTreeSet<_>>()).to_string())
    }

    fn parts(&self, comparison: &Comparison, differences: &[Difference], have: &Object) -> Vec<Path> {
        let want = comparison.want(have);
        let mut parts = BTreeSet::new();
        for difference in differences {
            let keys = difference.path.steps().iter().take_while(|step| matches!(step, Step::Key(_)));
            let part: Path = keys.cloned().collect();
            if self.is_map(&part) {
                let sides = [have, &want].into_iter().filter_map(|side| part.find(side)?.as_object());
                parts.extend(sides.flat_map(Object::keys).map(|key| part.key(key)));
            } else {
                parts.insert(part);
            }
        }
        parts.into_iter().collect()
    }

    fn is_map(&self, path: &Path) -> bool {
        let top = path.top().and_then(|name| self.declared.input_properties.get(name));
        let inner = |ty, step: &Step| match (self.schema.package.shape(ty), step) {
            (Shape::Object(_, named), Step::Key(name)) => named.properties.get(name).map(|it| &it.ty),
            _ => None,
        };
        matches!(top.and_then(|top| path.steps().iter().skip(1).try_fold(&top.ty, inner)), Some(Type::Map(_)))
    }
}

fn read_note(note: &str) -> Option<Vec<Path>> {
    serde_json::from_str::<Vec<String>>(note).ok()?.iter().map(|part| part.parse().ok()).collect()
}

fn restore(at: &Path, shown: &[Path], [recorded, found]: [&Object; 2], outputs: &mut Object) {
    if shown.iter().any(|part| part.holds(at)) {
        return;
    }
    if at.find(outputs) == at.find(found) && !shown.iter().any(|part| at.holds(part)) {
        return at.set(at.find(recorded).cloned(), outputs);
    }
    let [Some(old), Some(new)] = [recorded, &*outputs].map(|side| at.find(side).and_then(Value::as_object))
    else {
        return;
    };
    for key in old.keys().chain(new.keys()).cloned().collect::<BTreeSet<_>>() {
        restore(&at.key(&key), shown, [recorded, found], outputs);
    }
}
