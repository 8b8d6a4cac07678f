//! A resource as the established provider stores it.

use serde_json::{Value as Json, json};

use crate::kit::engine::Stored;
use crate::kit::values::with;

/// How that provider's state differs from steady's state of the same object.
#[derive(Clone)]
pub struct Incumbent {
    /// Changes to the case's inputs, which bring out those differences.
    pub inputs: Json,
    /// What it stores where steady stores nothing.
    pub blanks: Json,
    /// Changes to steady's outputs, which the function is given.
    pub outputs: fn(&Json) -> Json,
    /// Where its IDs have another form.
    pub id: Option<&'static str>,
}

impl Incumbent {
    pub fn with_blanks(blanks: Json) -> Self {
        Self { inputs: Json::Null, blanks, outputs: |_| Json::Null, id: None }
    }

    pub fn state(&self, ours: &Stored) -> Stored {
        let id = self.id.map_or_else(|| ours.id.clone(), String::from);
        let bookkeeping = json!({"id": id, "__steady": null, "__meta": "{\"schema_version\":\"1\"}"});
        let mut outputs = with(&with(&ours.outputs, &(self.outputs)(&ours.outputs)), &bookkeeping);
        for (name, blank) in self.blanks.as_object().into_iter().flatten() {
            if outputs[name].is_null() {
                outputs[name] = blank.clone();
            }
        }
        Stored { id, inputs: with(&json!({"__defaults": []}), &ours.inputs), outputs }
    }
}
