//! Pulumi's property paths: `a.b`, `a[0].b`, `labels["x.y/z"]`, `a[*]`.

use std::fmt;
use std::str::FromStr;

use super::{Object, Value};

/// Deeper than any value that the provider accepts.
const MAX_STEPS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
    /// Every key or index.
    Any,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn of(name: &str) -> Self {
        Self::default().key(name)
    }

    pub fn key(&self, key: &str) -> Self {
        self.0.iter().cloned().chain([Step::Key(key.into())]).collect()
    }

    pub fn index(&self, index: usize) -> Self {
        self.0.iter().cloned().chain([Step::Index(index)]).collect()
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The top-level property that the path starts at.
    pub fn top(&self) -> Option<&str> {
        if let Some(Step::Key(name)) = self.0.first() { Some(name) } else { None }
    }

    pub fn find<'a>(&self, object: &'a Object) -> Option<&'a Value> {
        self.0.iter().skip(1).try_fold(object.get(self.top()?)?, |value, step| match step {
            Step::Key(key) => value.as_object()?.get(key),
            Step::Index(index) => value.as_list()?.get(*index),
            Step::Any => None,
        })
    }

    /// Whether `other` is this path, or one inside it.
    pub fn holds(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Sets or removes the value at a path of keys. A value brings the objects on its way.
    pub fn set(&self, value: Option<Value>, mut into: &mut Object) {
        let Some((Step::Key(last), way)) = self.0.split_last() else { return };
        for step in way {
            let Step::Key(key) = step else { return };
            if value.is_some() && into.get(key).and_then(Value::as_object).is_none() {
                into.insert(key.clone(), Value::Object(Object::new()));
            }
            let Some(Value::Object(inner)) = into.get_mut(key) else { return };
            into = inner;
        }
        into.remove(last);
        into.extend(value.map(|value| (last.clone(), value)));
    }

    /// Makes `into` agree with `from` wherever this path matches. It adds no object on the way,
    /// which would lack its other members.
    pub fn copy(&self, from: &Object, into: &mut Object) {
        copy_members(&self.0, Some(from), into);
    }
}

fn copy_members(steps: &[Step], from: Option<&Object>, into: &mut Object) {
    let (keys, rest): (Vec<String>, _) = match steps {
        [Step::Key(key), rest @ ..] => (vec![key.clone()], rest),
        [Step::Any, rest @ ..] => {
            (into.keys().chain(from.into_iter().flat_map(Object::keys)).cloned().collect(), rest)
        }
        _ => return,
    };
    for key in keys {
        if let Some(value) = copied(rest, from.and_then(|from| from.get(&key)), into.remove(&key)) {
            into.insert(key, value);
        }
    }
}

fn copied(steps: &[Step], from: Option<&Value>, into: Option<Value>) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return from.cloned() };
    match into {
        Some(Value::Object(mut members)) => {
            copy_members(steps, from.and_then(Value::as_object), &mut members);
            Some(Value::Object(members))
        }
        Some(Value::List(items)) => {
            let from = from.and_then(Value::as_list).unwrap_or_default();
            let length = from.len().max(items.len());
            let mut items = items.into_iter();
            let copy = |index| match (items.next(), *step == Step::Any || *step == Step::Index(index)) {
                (item, true) if item.is_some() || rest.is_empty() => copied(rest, from.get(index), item),
                (item, _) => item,
            };
            Some(Value::List((0..length).filter_map(copy).collect()))
        }
        other => other,
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bare = |key: &str| {
            // In quotes, a last backslash would escape the closing quote.
            let unquotable = key.ends_with('\\') && !key.contains(['.', '[']);
            unquotable
                || (!key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if bare(key) => write!(f, "{}{key}", if position == 0 { "" } else { "." })?,
                Step::Key(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut steps, mut rest) = (Vec::new(), text);
        while !rest.is_empty() && steps.len() < MAX_STEPS {
            if !steps.is_empty() {
                rest = rest.strip_prefix('.').unwrap_or(rest);
            }
            let (step, after) = first_step(rest).ok_or_else(|| format!("`{text}` is not a property path"))?;
            steps.push(step);
            rest = after;
        }
        match (steps.is_empty(), rest.is_empty()) {
            (false, true) => Ok(Self(steps)),
            _ => Err(format!("a property path has 1 to {MAX_STEPS} steps")),
        }
    }
}

fn first_step(text: &str) -> Option<(Step, &str)> {
    let key = |key: &str| if key == "*" { Step::Any } else { Step::Key(key.into()) };
    if let Some(quoted) = text.strip_prefix("[\"") {
        let (end, _) = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\'))?;
        return Some((key(&quoted[..end].replace("\\\"", "\"")), quoted[end..].strip_prefix("\"]")?));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (index, rest) = bracketed.split_once(']')?;
        return Some((if index == "*" { Step::Any } else { Step::Index(index.parse().ok()?) }, rest));
    }
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!name.is_empty()).then(|| (key(name), rest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::from_typed;

    #[test]
    fn paths_are_read_as_the_engine_writes_them() {
        for (text, canonical) in [
            ("a.b[0].c", "a.b[0].c"),
            (r#"labels["x.y/z"]"#, r#"labels["x.y/z"]"#),
            (r#"["odd \"key\""].b"#, r#"["odd \"key\""].b"#),
            ("labels.my-key", r#"labels["my-key"]"#),
            ("a.*.b[*]", "a[*].b[*]"),
            ("a.[0]", "a[0]"),
            (r"tags.C:\", r"tags.C:\"),
        ] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), canonical);
        }
        for text in ["", ".a", "a..b", "a.", "a[", "a[x]", "a[\"b", "a[-1]", &"a.".repeat(100)] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    #[test]
    fn copy_adds_changes_and_removes_what_the_path_matches() {
        let from = json!({"m": {"a": 1}, "l": [{"x": 1, "y": 1}, {"x": 1}]});
        for (path, into, expected) in [
            ("m.a", json!({"m": {"a": 2, "b": 2}}), json!({"m": {"a": 1, "b": 2}})),
            ("m.a", json!({"m": {}}), json!({"m": {"a": 1}})),
            ("m.a", json!({}), json!({})),
            ("m.b", json!({"m": {"b": 2}}), json!({"m": {}})),
            ("m.*", json!({"m": {"b": 2}}), json!({"m": {"a": 1}})),
            ("l[*].x", json!({"l": [{"x": 2, "y": 2}]}), json!({"l": [{"x": 1, "y": 2}]})),
            ("l[1]", json!({"l": [2]}), json!({"l": [2, {"x": 1}]})),
            ("l[*]", json!({"l": [2, 2, 2]}), json!({"l": [{"x": 1, "y": 1}, {"x": 1}]})),
            ("n.a", json!({}), json!({})),
        ] {
            let mut into = from_typed(&into).unwrap();
            path.parse::<Path>().unwrap().copy(&from_typed(&from).unwrap(), &mut into);
            assert_eq!(into, from_typed(&expected).unwrap(), "{path}");
        }
    }
}
