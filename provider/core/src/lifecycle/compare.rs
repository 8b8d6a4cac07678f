//! Compares what a program wants with what an object has, by meaning.

use std::collections::BTreeSet;

use steady_schema::{Change, Properties as Declarations, Property, Shape, Type, Unset};

use super::Schema;
use super::blanks::{is_void, without_fillers};
use crate::value::{Object, Path, Value};

/// Bounds the search for replace rules inside a recursive type.
const DEEPEST_RULE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Add,
    Update,
    Delete,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    pub path: Path,
    pub edit: Edit,
    pub change: Change,
    /// False if the wanted value is unknown, and may yet turn out the same.
    pub certain: bool,
}

impl Difference {
    pub fn is_among(&self, inputs: &[&str]) -> bool {
        self.path.top().is_some_and(|name| inputs.contains(&name))
    }
}

/// One place in the three sets of values.
#[derive(Clone, Copy)]
pub struct Sides<'a, T> {
    /// The object's outputs.
    pub have: Option<&'a T>,
    pub want: Option<&'a T>,
    /// The inputs of the last operation.
    pub had_declared: Option<&'a T>,
}

impl<'a> Sides<'a, Object> {
    fn member(&self, name: &str) -> Sides<'a, Value> {
        self.member_unless(name, |_| false)
    }

    fn member_unless(&self, name: &str, is_unset: impl Fn(&Value) -> bool) -> Sides<'a, Value> {
        let get =
            |side: Option<&'a Object>| side?.get(name).filter(|it| **it != Value::Null && !is_unset(it));
        Sides { have: get(self.have), want: get(self.want), had_declared: get(self.had_declared) }
    }
}

impl<'a> Sides<'a, Value> {
    fn objects(&self) -> Sides<'a, Object> {
        let open = |side: Option<&'a Value>| side?.as_object();
        Sides { have: open(self.have), want: open(self.want), had_declared: open(self.had_declared) }
    }

    fn item(&self, index: usize) -> Self {
        let get = |side: Option<&'a Value>| side?.as_list()?.get(index);
        Sides { have: get(self.have), want: get(self.want), had_declared: get(self.had_declared) }
    }
}

impl Schema {
    pub(super) fn compare(self, declared: &Declarations, sides: &Sides<'_, Object>) -> Vec<Difference> {
        self.members(declared, sides, &Path::default(), Change::Update)
    }

    fn members(
        self,
        declared: &Declarations,
        sides: &Sides<'_, Object>,
        at: &Path,
        outer: Change,
    ) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (name, property) in declared {
            let (rules, member) = (property.rules(), sides.member_unless(name, |it| is_void(property, it)));
            let left_to_the_cloud = match rules.unset {
                Unset::Clear => false,
                Unset::Keep => member.want.is_none(),
                Unset::ClearIfDeclared | Unset::ReplaceIfDeclared => {
                    member.want.is_none() && member.had_declared.is_none()
                }
            };
            if left_to_the_cloud || rules.change == Change::Ignore {
                continue;
            }
            let default = self.default(property);
            let meant = |value: Option<&Value>, present: bool| {
                let value =
                    value.filter(|value| value.as_str() != Some("")).or(default.as_ref().filter(|_| present));
                let value = value.map(|value| without_fillers(property, value));
                value.filter(|value| rules.empty_matters || !self.is_blank(&property.ty, value))
            };
            let (have, want) =
                (meant(member.have, sides.have.is_some()), meant(member.want, sides.want.is_some()));
            let member =
                Sides { have: have.as_ref(), want: want.as_ref(), had_declared: member.had_declared };
            let change = match rules.change {
                Change::Update if rules.unset == Unset::ReplaceIfDeclared && want.is_none() => {
                    Change::Replace
                }
                Change::Update => outer,
                own => own,
            };
            differences.extend(self.value(property, &property.ty, &member, &at.key(name), change));
        }
        differences
    }

    fn value(
        self,
        property: &Property,
        ty: &Type,
        sides: &Sides<'_, Value>,
        at: &Path,
        change: Change,
    ) -> Vec<Difference> {
        let one = |change| {
            let edit = match (sides.have, sides.want) {
                (None, _) => Edit::Add,
                (_, None) => Edit::Delete,
                _ => Edit::Update,
            };
            vec![Difference {
                path: at.clone(),
                edit,
                change,
                certain: sides.want.is_none_or(Value::is_known),
            }]
        };
        let unless = |same: bool| if same { Vec::new() } else { one(change) };
        let or_replace = |inner: bool| if inner && !change.replaces() { Change::Replace } else { change };

        match (self.package.shape(ty), sides.have, sides.want) {
            (_, None, None) => Vec::new(),
            (_, _, Some(Value::Unknown)) => one(or_replace(self.may_replace(ty, DEEPEST_RULE))),
            (Shape::Object(_, named), have, want) => {
                let inner = self.members(&named.properties, &sides.objects(), at, change);
                let may_be_void =
                    property.rules().zero_is_unset || property.rules().unset == Unset::ClearIfDeclared;
                match have.zip(want) {
                    Some(_) => inner,
                    // A block that only spells out defaults.
                    None if have.is_none() && inner.is_empty() && may_be_void => inner,
                    None => one(or_replace(inner.iter().any(|difference| difference.change.replaces()))),
                }
            }
            (Shape::List(_), None, _) | (Shape::List(_), _, None) if property.rules().empty_matters => {
                one(change)
            }
            (Shape::List(item), have, want) if property.rules().unordered => {
                let [have, want] = [have, want].map(|side| side.and_then(Value::as_list).unwrap_or_default());
                // Whether every item has a counterpart, with only `minor` differences between them.
                let pair_up = |minor: fn(&Difference) -> bool| {
                    let alike = |have, want| {
                        let pair = Sides { have: Some(have), want: Some(want), had_declared: None };
                        self.value(property, item, &pair, at, change).iter().all(minor)
                    };
                    want.iter().all(|w| have.contains(w) || have.iter().any(|h| alike(h, w)))
                        && have.iter().all(|h| want.contains(h) || want.iter().any(|w| alike(h, w)))
                };
                match pair_up(|_| false) {
                    true => Vec::new(),
                    false => one(or_replace(
                        self.may_replace(item, DEEPEST_RULE) && !pair_up(|inner| !inner.change.replaces()),
                    )),
                }
            }
            (Shape::List(item), Some(Value::List(have)), Some(Value::List(want))) => (0..have
                .len()
                .max(want.len()))
                .flat_map(|index| self.value(property, item, &sides.item(index), &at.index(index), change))
                .collect(),
            (Shape::Map(item), Some(Value::Object(have)), Some(Value::Object(want))) => {
                let keys: BTreeSet<&String> = have.keys().chain(want.keys()).collect();
                let entry = |key: &String| {
                    self.value(property, item, &sides.objects().member(key), &at.key(key), change)
                };
                keys.into_iter().flat_map(entry).collect()
            }
            (Shape::String, Some(Value::String(have)), Some(Value::String(want))) => {
                unless(self.format(property).map_or(have == want, |format| (format.same)(have, want)))
            }
            (Shape::Enum(..), Some(Value::String(have)), Some(Value::String(want))) => {
                unless(have.eq_ignore_ascii_case(want))
            }
            (_, have, want) => unless(have == want),
        }
    }

    /// Whether a property with this value is as good as unset. An empty object is not: an empty
    /// policy can mean the opposite of no policy.
    pub(super) fn is_blank(self, ty: &Type, value: &Value) -> bool {
        match value {
            Value::Null | Value::Bool(false) => true,
            Value::String(text) => text.is_empty(),
            Value::List(items) => items.is_empty(),
            Value::Object(members) => members.is_empty() && matches!(self.package.shape(ty), Shape::Map(_)),
            _ => false,
        }
    }

    fn may_replace(self, ty: &Type, depth: usize) -> bool {
        match self.package.shape(ty) {
            Shape::List(item) | Shape::Map(item) => self.may_replace(item, depth),
            Shape::Object(_, named) if depth > 0 => named
                .properties
                .values()
                .any(|inner| inner.rules().change.replaces() || self.may_replace(&inner.ty, depth - 1)),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::lifecycle::fixture::{fixture, object};

    fn compare(have: Json, want: Json, had_declared: Json) -> Vec<String> {
        let (schema, resource) = fixture();
        let (have, want, had_declared) = (object(have), object(want), object(had_declared));
        let sides = Sides { have: Some(&have), want: Some(&want), had_declared: Some(&had_declared) };
        let show = |d: Difference| {
            format!("{:?} {} {:?}{}", d.edit, d.path, d.change, if d.certain { "" } else { "?" })
        };
        schema.compare(&resource.input_properties, &sides).into_iter().map(show).collect()
    }

    #[test]
    fn spelling_order_blanks_and_server_defaults_are_no_change() {
        let have = json!({
            "id": "", "period": "86400s", "names": ["a", "", "b"], "flag": false, "tags": null,
            "chosen": "x", "shared": "x", "disk": {"size": 8, "zone": ""}, "__meta": "x",
        });
        let want =
            json!({"period": "86400.0s", "names": ["b", "a", "b"], "tags": {}, "disks": [], "disk": {}});
        assert_eq!(compare(have, want, json!({"chosen": "x"})), [""; 0]);
    }

    #[test]
    fn changes_are_found_at_their_own_paths() {
        let have = json!({"shared": "x", "tags": {"a": "", "b": "1"}, "disks": [{"zone": "a"}, {"size": 1}]});
        let want = json!({"count": 0, "tags": {"b": "?"}, "disk": {}, "disks": [{"zone": "b"}]});
        assert_eq!(
            compare(have, want, json!({"shared": "x"})),
            [
                "Add count Update",
                "Delete shared Update",
                "Delete tags.a Update",
                "Update tags.b Update?",
                "Add disk Update",
                "Update disks[0].zone Replace",
                "Delete disks[1] Update",
            ]
        );
    }

    #[test]
    fn a_replace_rule_counts_inside_an_object_that_is_removed_or_unknown() {
        let have = || json!({"disk": {"zone": "a"}});
        assert_eq!(compare(have(), json!({}), json!({})), ["Delete disk Replace"]);
        assert_eq!(compare(have(), json!({"disk": "?"}), json!({})), ["Update disk Replace?"]);
    }
}
