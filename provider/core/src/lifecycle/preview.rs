//! The outputs of a preview: all that is certain, so that dependents preview no false changes.

use steady_schema::{Property, Shape, Type, Unset};

use super::revision::Comparison;
use super::{ResourceCall, Schema};
use crate::value::{Object, Properties, Value};

impl ResourceCall<'_> {
    pub(super) fn preview_create(&self, inputs: &Properties) -> Properties {
        let outputs = self.declared.properties.iter().filter_map(|(name, property)| {
            let foreseen = match self.declared.input_properties.contains_key(name) {
                true => self.schema.foresee(property, inputs.values.get(name)),
                false => Some(Value::Unknown),
            };
            Some((name.clone(), foreseen?))
        });
        self.echo_and_protect(outputs.chain(self.resource.foresee(inputs)).collect(), inputs)
    }

    pub(super) fn preview_update(&self, comparison: &Comparison) -> Properties {
        let have = &comparison.prior.outputs.values;
        let want = comparison.want(have);
        let outputs = self.declared.properties.iter().filter_map(|(name, property)| {
            let foreseen =
                if comparison.differences.iter().any(|difference| difference.path.top() == Some(name)) {
                    match comparison.resets(name) {
                        true => Some(Value::Unknown),
                        false => self.schema.foresee(property, want.get(name)),
                    }
                } else if comparison.verdict.unknown.contains(&name.as_str()) && !want.contains_key(name) {
                    Some(Value::Unknown)
                } else if self.declared.input_properties.contains_key(name)
                    || (property.rules().stable && comparison.prior.repair().is_none())
                {
                    have.get(name).cloned()
                } else {
                    Some(Value::Unknown)
                };
            Some((name.clone(), foreseen?))
        });
        self.echo_and_protect(outputs.collect(), &comparison.inputs)
    }
}

impl Schema {
    /// The output that an input will become.
    fn foresee(self, property: &Property, input: Option<&Value>) -> Option<Value> {
        match input {
            Some(value) => Some(self.foresee_value(property, &property.ty, value)),
            None => (property.rules().unset != Unset::Clear).then_some(Value::Unknown),
        }
    }

    fn foresee_value(self, property: &Property, ty: &Type, value: &Value) -> Value {
        match (self.package.shape(ty), value, self.format(property)) {
            (Shape::String, Value::String(text), Some(format)) => {
                (format.output)(text).map_or(Value::Unknown, Value::String)
            }
            (Shape::List(item), Value::List(items), _) => {
                Value::List(items.iter().map(|value| self.foresee_value(property, item, value)).collect())
            }
            (Shape::Map(item), Value::Object(entries), _) => {
                let entry =
                    |(key, value): (&String, _)| (key.clone(), self.foresee_value(property, item, value));
                Value::Object(entries.iter().map(entry).collect())
            }
            (Shape::Object(_, named), Value::Object(members), _) => {
                let member = |(name, inner): (&String, _)| {
                    Some((name.clone(), self.foresee(inner, members.get(name))?))
                };
                Value::Object(named.properties.iter().filter_map(member).collect::<Object>())
            }
            _ => value.clone(),
        }
    }
}
