//! XML as a tree, and from there as serde types: a list is any element's children, and an empty
//! element counts as absent. Names lose their prefix and get a small first letter, since AWS's
//! protocols differ in nothing else.

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use serde::de::value::SeqDeserializer;
use serde::de::{Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::typed::{Members, Misfit};

/// Deeper than any reply or descriptor, and safe for the stack.
const DEEPEST: usize = 64;

pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: Vec<Element>,
}

pub fn uncapitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters).collect()
}

impl Element {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let mut reader = quick_xml::Reader::from_str(std::str::from_utf8(body).ok()?);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Self> = Vec::new();
        loop {
            let text = match reader.read_event().ok()? {
                Event::Start(tag) if open.len() < DEEPEST => {
                    open.push(Self::opened(&tag)?);
                    continue;
                }
                Event::End(_) => {
                    let closed = open.pop()?;
                    let Some(parent) = open.last_mut() else { return Some(closed) };
                    parent.children.push(closed);
                    continue;
                }
                Event::Text(text) => text.to_string(),
                Event::CData(text) => text.to_string(),
                Event::GeneralRef(name) => {
                    quick_xml::escape::unescape(&format!("&{};", &*name)).ok()?.into_owned()
                }
                Event::Start(_) | Event::Eof => return None,
                _ => continue,
            };
            if let Some(element) = open.last_mut() {
                element.text.push_str(&text);
            }
        }
    }

    pub fn new(name: &str, text: &str, children: Vec<Self>) -> Self {
        Self { name: name.into(), attributes: Vec::new(), text: text.into(), children }
    }

    fn opened(tag: &BytesStart<'_>) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            attributes.push((uncapitalised(attribute.key.local_name().as_ref()), value.into_owned()));
        }
        let name = uncapitalised(tag.local_name().as_ref());
        Some(Self { name, attributes, text: String::new(), children: Vec::new() })
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn children(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first element with this name, at any depth.
    pub fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find_map(|child| if child.name == name { Some(child) } else { child.find(name) })
    }

    pub fn text_of(&self, name: &str) -> Option<String> {
        Some(self.find(name)?.text.trim().to_owned())
    }

    fn scalar<T: std::str::FromStr>(&self) -> Result<T, Misfit> {
        self.text.trim().to_ascii_lowercase().parse().map_err(|_| Misfit::custom("not of its type"))
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for &'de Element {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Element {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_str(&self.text)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_bool(self.scalar()?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_i64(self.scalar()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_f64(self.scalar()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(SeqDeserializer::new(self.children.iter()))
    }

    /// Each part of a tuple reads the same element.
    fn deserialize_tuple<V: Visitor<'de>>(self, parts: usize, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_seq(SeqDeserializer::new(std::iter::repeat_n(self, parts)))
    }

    /// The element as it is: every child, with the empty and the repeated ones, or else its text.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.children.is_empty() {
            return visitor.visit_str(&self.text);
        }
        visitor.visit_map(Members::new(self.children.iter().map(|child| (child.name.as_str(), child))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        let present =
            self.children.iter().filter(|child| !(child.text.is_empty() && child.children.is_empty()));
        visitor.visit_map(Members::new(present.map(|child| (child.name.as_str(), child))))
    }

    forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 u32 u64 f32 char str string bytes byte_buf unit unit_struct
        newtype_struct tuple_struct enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[test]
    fn text_is_kept_exactly_and_empty_elements_are_absent() {
        #[derive(Debug, PartialEq, Deserialize)]
        struct Reply {
            names: Vec<String>,
            size: Option<i64>,
        }
        let xml = "<?xml version='1.0'?>\n<R xmlns='x'>\n <Names><member> a &amp;&#x3c; </member></Names><Size/></R>";
        let reply = Reply::deserialize(&Element::parse(xml.as_bytes()).unwrap()).unwrap();
        assert_eq!(reply, Reply { names: vec![" a &< ".into()], size: None });
    }

    #[test]
    fn what_is_cut_short_or_nested_without_end_is_not_xml() {
        for text in ["<a><b></b>".into(), "<a></b>".into(), "<a>".repeat(100_000), String::new()] {
            assert!(Element::parse(text.as_bytes()).is_none());
        }
    }
}
