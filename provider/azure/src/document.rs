//! Azure's JSON. Replies leave out or null whatever was never set, and vary the case of words.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use steady_core::typed;

/// Parts are named by JSON pointers, such as `/properties/sku/name`.
#[derive(Clone, Default, PartialEq)]
pub struct Document(pub Json);

impl Document {
    /// A request's body, without its nulls.
    pub fn body(mut json: Json) -> Self {
        prune(&mut json);
        Self(json)
    }

    /// With the members of `changes` at any depth. A null among them takes one out of a request.
    pub fn merged(mut self, changes: Json) -> Json {
        merge(&mut self.0, changes);
        self.0
    }

    pub fn at(&self, pointer: &str) -> &Json {
        self.0.pointer(pointer).unwrap_or(&Json::Null)
    }

    pub fn has(&self, pointer: &str) -> bool {
        !self.at(pointer).is_null()
    }

    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Option<T> {
        typed::read(self.at(pointer)).ok()
    }

    pub fn flag(&self, pointer: &str) -> bool {
        self.at(pointer) == true || self.is(pointer, "true")
    }

    /// Empty if there is none.
    pub fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    pub fn is(&self, pointer: &str, word: &str) -> bool {
        self.text(pointer).eq_ignore_ascii_case(word)
    }

    pub fn word<T: for<'a> From<&'a str>>(&self, pointer: &str) -> T {
        self.text(pointer).into()
    }

    pub fn optional<T: for<'a> From<&'a str>>(&self, pointer: &str) -> Option<T> {
        Some(self.text(pointer)).filter(|text| !text.is_empty()).map(T::from)
    }

    pub fn words<T: for<'a> From<&'a str>>(&self, pointer: &str) -> Vec<T> {
        self.items(pointer).map(|item| item.word("")).collect()
    }

    pub fn part(&self, pointer: &str) -> Option<Self> {
        self.has(pointer).then(|| Self(self.at(pointer).clone()))
    }

    pub fn items(&self, pointer: &str) -> impl Iterator<Item = Self> + use<'_> {
        self.at(pointer).as_array().into_iter().flatten().cloned().map(Self)
    }
}

fn merge(json: &mut Json, changes: Json) {
    match (json, changes) {
        (Json::Object(members), Json::Object(changes)) => {
            for (name, change) in changes {
                merge(members.entry(name).or_insert(Json::Null), change);
            }
        }
        (json, other) => *json = other,
    }
}

fn prune(json: &mut Json) {
    match json {
        Json::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(prune);
        }
        Json::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}
