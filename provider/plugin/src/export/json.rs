//! JSON that is opened only where it is edited. The rest is written back byte for byte, so numbers
//! keep their digits.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

pub type Members<'a> = IndexMap<String, Node<'a>>;

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Node<'a> {
    Unopened(&'a RawValue),
    Text(String),
    List(Vec<Node<'a>>),
    Object(Members<'a>),
}

impl<'a> Deserialize<'a> for Node<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(Self::Unopened)
    }
}

impl<'a> Node<'a> {
    /// Opens the objects and lists along `path` in the same pass. Opening them one by one would
    /// scan the text once for each level.
    pub fn parse(text: &'a str, path: &[&str]) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let node = Along(path).deserialize(&mut reader)?;
        reader.end().map(|()| node)
    }

    /// `None` if this is not an object.
    pub fn members(&mut self) -> Option<&mut Members<'a>> {
        if let Self::Unopened(raw) = *self
            && raw.get().starts_with('{')
        {
            *self = Self::Object(serde_json::from_str(raw.get()).ok()?);
        }
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// `None` if this is not a list.
    pub fn items(&mut self) -> Option<&mut Vec<Node<'a>>> {
        if let Self::Unopened(raw) = *self
            && raw.get().starts_with('[')
        {
            *self = Self::List(serde_json::from_str(raw.get()).ok()?);
        }
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn member(&mut self, name: &str) -> Option<&mut Self> {
        self.members()?.get_mut(name)
    }

    /// `None` if this is not a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        match self {
            Self::Unopened(raw) => serde_json::from_str(raw.get()).ok(),
            opened => serde_json::to_value(opened).and_then(serde_json::from_value).ok(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Unopened(raw) if raw.get() == "null")
    }
}

/// The keys that remain to be opened. A list takes no step.
#[derive(Clone, Copy)]
struct Along<'p>(&'p [&'p str]);

impl<'a> DeserializeSeed<'a> for Along<'_> {
    type Value = Node<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Node<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Along<'_> {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_unit<E>(self) -> Result<Node<'a>, E> {
        Ok(Node::Unopened(RawValue::NULL))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Node<'a>, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Node<'a>, A::Error> {
        let mut members = Members::new();
        while let Some(key) = object.next_key::<String>()? {
            let member = match self.0 {
                [step, rest @ ..] if *step == key => object.next_value_seed(Along(rest))?,
                _ => object.next_value()?,
            };
            members.insert(key, member);
        }
        Ok(Node::Object(members))
    }
}
