//! Reads JSON into the types of resources and replies, and says where it does not fit.
//!
//! There are hundreds of such types, and serde compiles each for every reader that meets it. With
//! serde_json's two readers and `serde_path_to_error`, that was a seventh of the binary.

use std::fmt::{self, Display};

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Value as Json;

pub fn read<T: DeserializeOwned>(json: &Json) -> Result<T, Misfit> {
    T::deserialize(Reader(json))
}

/// Shows only where it is. serde's own words may quote a secret.
#[derive(Debug, Default)]
pub struct Misfit {
    /// From the inside out.
    keys: Vec<String>,
}

impl Misfit {
    #[inline(never)]
    fn under(mut self, key: &str) -> Self {
        self.keys.push(key.into());
        self
    }
}

impl Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.keys.iter().rev().map(String::as_str).collect();
        f.write_str(&if keys.is_empty() { ".".into() } else { keys.join(".") })
    }
}

impl std::error::Error for Misfit {}

impl Error for Misfit {
    fn custom<T: Display>(_problem: T) -> Self {
        Self::default()
    }

    fn missing_field(name: &'static str) -> Self {
        Self::default().under(name)
    }
}

/// The members of an object, each with its reader.
pub(crate) struct Members<'de, I, D> {
    rest: I,
    current: Option<(&'de str, D)>,
}

impl<'de, I: Iterator<Item = (&'de str, D)>, D> Members<'de, I, D> {
    pub fn new(rest: I) -> Self {
        Self { rest, current: None }
    }
}

impl<'de, I: Iterator<Item = (&'de str, D)>, D: Deserializer<'de, Error = Misfit>> MapAccess<'de>
    for Members<'de, I, D>
{
    type Error = Misfit;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Misfit> {
        self.current = self.rest.next();
        self.current.as_ref().map(|(key, _)| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Misfit> {
        let (key, reader) = self.current.take().ok_or_else(Misfit::default)?;
        seed.deserialize(reader).map_err(|misfit| misfit.under(key))
    }
}

#[derive(Clone, Copy)]
struct Reader<'de>(&'de Json);

impl<'de> Reader<'de> {
    fn members(self) -> Result<impl MapAccess<'de, Error = Misfit>, Misfit> {
        let members = self.0.as_object().ok_or_else(Misfit::default)?;
        Ok(Members::new(members.iter().map(|(key, member)| (key.as_str(), Reader(member)))))
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for Reader<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(flag) => visitor.visit_bool(*flag),
            Json::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(whole)) => visitor.visit_i64(whole),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(_) => self.deserialize_seq(visitor),
            Json::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(SeqDeserializer::new(
            self.0.as_array().ok_or_else(Misfit::default)?.iter().map(Reader),
        ))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_map(self.members()?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        match self.0.as_str() {
            Some(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            None => visitor.visit_enum(MapAccessDeserializer::new(self.members()?)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    #[test]
    fn any_json_reads_back_and_a_misfit_shows_its_place_alone() {
        let json = json!({"a": [1, -2, 0.5, null, true], "b": {"c": "hunter2"}});
        assert_eq!(read::<Json>(&json).unwrap(), json);
        let misfit = read::<BTreeMap<String, BTreeMap<String, u8>>>(&json!({"b": json["b"]})).unwrap_err();
        assert_eq!(misfit.to_string(), "b.c");
    }
}
