//! Holds values against their declarations: finds every problem, and fills in defaults.

use steady_schema::{NamedType, Properties as Declarations, Property, Shape, Type};

use super::Schema;
use super::blanks::{is_filler, is_void};
use crate::resource::Problems;
use crate::value::{Object, Path, Value};

/// Keys that begin like this are bookkeeping of the engine or of a provider.
pub const INTERNAL_PREFIX: &str = "__";

/// How alike two names must be for one to be offered as the other's correction.
const LEAST_LIKENESS: f64 = 0.6;

const MOST_VALUES_LISTED: usize = 8;

pub struct Conformer<'a> {
    pub schema: Schema,
    /// The provider's settings, which supply some defaults.
    pub settings: &'a Object,
    pub problems: &'a mut Problems,
    pub tolerance: Tolerance<'a>,
}

/// What is taken besides the values that the schema declares.
#[derive(Clone, Copy)]
pub enum Tolerance<'a> {
    Nothing,
    /// Text for a boolean or a number, as the established providers' functions take.
    Text,
    /// A value outside an enum that these inputs have already. An import or a refresh found it.
    ValuesIn(&'a Object),
}

impl Conformer<'_> {
    pub fn object(
        &mut self,
        declared: &Declarations,
        required: &[String],
        given: &Object,
        at: &Path,
    ) -> Object {
        for (name, value) in given {
            if !declared.contains_key(name) && !name.starts_with(INTERNAL_PREFIX) && *value != Value::Null {
                let hint = suggest(name, declared.keys().map(String::as_str));
                self.problems.at(&at.key(name), format!("is not a property that steady supports{hint}"));
            }
        }
        let mut conformed = Object::new();
        for (name, property) in declared {
            let required = required.contains(name);
            // The established providers take an empty string for "unset", and programs rely on it.
            let blank = |value: &Value| {
                (value.as_str() == Some("") && !property.rules().empty_matters) || is_void(property, value)
            };
            let set = |value: &&Value| **value != Value::Null && (required || !blank(value));
            let value = match given.get(name).filter(set) {
                Some(value) => Some(self.value(property, &property.ty, value, &at.key(name))),
                None => self.default(property),
            };
            match value.filter(|value| !is_void(property, value)) {
                Some(value) => drop(conformed.insert(name.clone(), value)),
                None if required => self.problems.at(&at.key(name), "is required"),
                None => {}
            }
        }
        conformed
    }

    fn default(&self, property: &Property) -> Option<Value> {
        let setting = property.rules().setting.as_ref().and_then(|name| self.settings.get(name));
        setting.cloned().or_else(|| self.schema.default(property))
    }

    fn value(&mut self, property: &Property, ty: &Type, value: &Value, at: &Path) -> Value {
        let shape = self.schema.package.shape(ty);
        let decoded = self.converts(property, shape, value).then(|| self.schema.decode(ty, value.clone()));
        let value = decoded.as_ref().unwrap_or(value);
        match (shape, value) {
            (_, Value::Unknown)
            | (Shape::Opaque, _)
            | (Shape::Boolean, Value::Bool(_))
            | (Shape::Number, Value::Number(_)) => {}
            (Shape::Integer, _) if value.as_integer().is_some() => {}
            (Shape::String, Value::String(text)) => {
                if let Some(Err(problem)) = self.schema.format(property).map(|format| (format.validate)(text))
                {
                    self.problems.at(at, problem);
                }
            }
            (Shape::String, Value::Object(_)) if ty.is_document() => {
                let text = value.to_json().map_or(Value::Unknown, |json| Value::String(json.to_string()));
                return self.value(property, ty, &text, at);
            }
            (Shape::Enum(_, named), Value::String(text)) => return self.member(named, text, at),
            (Shape::List(item), Value::List(items)) => {
                let items = items.iter().enumerate().filter(|(_, value)| !is_filler(property, value));
                return Value::List(
                    items.map(|(i, value)| self.value(property, item, value, &at.index(i))).collect(),
                );
            }
            (Shape::Map(item), Value::Object(entries)) => {
                let entries = entries.iter().filter(|(_, value)| **value != Value::Null);
                let conform = |(key, value): (&String, _)| {
                    (key.clone(), self.value(property, item, value, &at.key(key)))
                };
                return Value::Object(entries.map(conform).collect());
            }
            (Shape::Object(_, named), Value::Object(members)) => {
                return Value::Object(self.object(&named.properties, &named.required, members, at));
            }
            _ => self.problems.at(at, format!("must be {}, not {}", expected(shape), value.describe())),
        }
        value.clone()
    }

    /// The established providers take a number or a boolean for text. A fraction may have lost a zero
    /// on its way, as in the version 1.10, and so may a secret.
    fn converts(&self, property: &Property, shape: Shape<'_>, value: &Value) -> bool {
        match shape {
            Shape::String => {
                !property.secret && (matches!(value, Value::Bool(_)) || value.as_integer().is_some())
            }
            Shape::Boolean | Shape::Integer | Shape::Number => matches!(self.tolerance, Tolerance::Text),
            _ => false,
        }
    }

    /// The enum's own spelling of `text`.
    fn member(&mut self, named: &NamedType, text: &str, at: &Path) -> Value {
        let values: Vec<&str> = named.values.iter().filter_map(|member| member.value.as_str()).collect();
        let known = values.iter().find(|value| value.eq_ignore_ascii_case(text.trim()));
        if known.is_none() && !self.is_held(text, at) {
            let hint = suggest(text, values.iter().copied());
            let problem = match values.len() > MOST_VALUES_LISTED {
                true => format!("is not a value that steady knows{hint}"),
                false => format!("must be one of {}{hint}", values.join(", ")),
            };
            self.problems.at(at, problem);
        }
        Value::String(known.copied().unwrap_or(text).into())
    }

    fn is_held(&self, text: &str, at: &Path) -> bool {
        let Tolerance::ValuesIn(olds) = self.tolerance else { return false };
        let old = at.top().and_then(|name| olds.get(name));
        old.is_some_and(|old| old.descendants().any(|held| held.as_str() == Some(text)))
    }
}

fn expected(shape: Shape<'_>) -> &'static str {
    match shape {
        Shape::String | Shape::Enum(..) => "a string",
        Shape::Integer => "a whole number",
        Shape::Number => "a number",
        Shape::Boolean => "a boolean",
        Shape::List(_) => "a list",
        Shape::Map(_) => "a map",
        Shape::Object(..) | Shape::Opaque => "an object",
    }
}

/// A name without its case and word separators.
pub fn folded(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

fn suggest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    // Edit distance is quadratic, and nothing this long is a typo.
    let wrong: String = folded(wrong).chars().take(100).collect();
    let likeness = |name: &str| {
        let name = folded(name);
        // A setting without its cloud's prefix is near too.
        let suffix = if wrong.len() > 3 && name.ends_with(&wrong) { LEAST_LIKENESS } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&wrong, &name).max(suffix)
    };
    let near = known.map(|name| (likeness(name), name)).filter(|(likeness, _)| *likeness >= LEAST_LIKENESS);
    let nearest = near.min_by(|a, b| b.0.total_cmp(&a.0));
    nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lifecycle::fixture::{fixture, object};

    fn conform(json: serde_json::Value) -> (Object, Vec<String>) {
        conform_with(Tolerance::Nothing, json)
    }

    fn conform_with(tolerance: Tolerance<'_>, json: serde_json::Value) -> (Object, Vec<String>) {
        let ((schema, resource), mut problems) = (fixture(), Problems::default());
        let mut conformer =
            Conformer { schema, settings: &Object::new(), problems: &mut problems, tolerance };
        let values = conformer.object(
            &resource.input_properties,
            &resource.required_inputs,
            &object(json),
            &Path::default(),
        );
        (values, problems.iter().map(|(path, problem)| format!("{path} {problem}")).collect())
    }

    #[test]
    fn every_problem_is_listed_with_its_path() {
        let (_, problems) = conform(json!({
            "cuont": 1, "count": 1.5, "colour": "DARK_READ", "tags": {"a.b": 1.1},
            "disks": [{"size": 1}, {"size": "1", "pass_word": "x"}],
        }));
        assert_eq!(
            problems,
            [
                "cuont is not a property that steady supports; did you mean `count`?",
                "id is required",
                "count must be a whole number, not a number",
                "colour must be one of DARK_RED, BLUE; did you mean `DARK_RED`?",
                "tags[\"a.b\"] must be a string, not a number",
                "disks[1].pass_word is not a property that steady supports; did you mean `password`?",
                "disks[1].size must be a whole number, not a string",
            ]
        );
    }

    #[test]
    fn unknowns_pass_nulls_go_and_defaults_come_at_any_depth() {
        let (values, problems) = conform(json!({
            "id": "?", "count": "?", "flag": null, "period": "", "colour": " blue",
            "tags": {"a": "?", "b": null, "c": ""}, "disks": [null, {"zone": "?"}, "?"],
        }));
        assert!(problems.is_empty(), "{problems:?}");
        let expected = json!({
            "id": "?", "count": "?", "colour": "BLUE", "tags": {"a": "?", "c": ""},
            "disks": [{"size": 8, "zone": "?"}, "?"],
        });
        assert_eq!(values, object(expected));
    }

    #[test]
    fn blanks_are_unset_where_the_schema_says_so() {
        let (values, problems) = conform(json!({
            "id": "a", "count": 0, "limit": 0, "names": ["", "a"], "disks": [{}], "spares": [{"zone": ""}],
        }));
        assert!(problems.is_empty(), "{problems:?}");
        let expected = json!({"id": "a", "count": 0, "names": ["a"], "disks": [{"size": 8}]});
        assert_eq!(values, object(expected));
    }

    #[test]
    fn a_value_outside_an_enum_passes_only_if_the_object_has_it() {
        let olds = object(json!({"colour": "GREEN", "chosen": "PINK"}));
        let problems =
            |colour| conform_with(Tolerance::ValuesIn(&olds), json!({"id": "a", "colour": colour})).1;
        assert_eq!((problems("GREEN").len(), problems("PINK").len()), (0, 1));
    }

    #[test]
    fn a_whole_number_or_a_boolean_is_taken_for_text_that_is_not_secret() {
        let expected = object(json!({"id": "7", "names": ["true"]}));
        assert_eq!(conform(json!({"id": 7, "names": [true]})), (expected, vec![]));
        let problems = conform(json!({"id": "a", "disk": {"password": 7}})).1;
        assert_eq!(problems, ["disk.password must be a string, not a number"]);
    }

    #[test]
    fn functions_take_text_for_a_boolean_or_a_number() {
        let given = json!({"id": "a", "flag": "True", "count": "3"});
        let expected = json!({"id": "a", "flag": true, "count": 3});
        assert_eq!(conform_with(Tolerance::Text, given), (object(expected), vec![]));
        let problems = conform_with(Tolerance::Text, json!({"id": "a", "flag": "maybe"})).1;
        assert_eq!(problems, ["flag must be a boolean, not a string"]);
    }
}
