//! A resource's life as data.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use steady_core::catalog::Catalog;
use steady_sim::Simulator;

use super::Incumbent;
use crate::kit::engine::Stored;
use crate::kit::values::with;

/// The live objects of one kind by ID, as the simulator has them. Each member must equal the
/// resource's output of that name, where a null is an absent output. Members that begin with `_`
/// are only compared between runs. Leave out whatever differs from run to run, such as names.
pub type Objects = BTreeMap<String, Json>;

/// A change behind Pulumi's back to the object with this ID.
pub type Outside = fn(&Simulator, &str);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Footprint {
    /// An object that a delete ends.
    Object,
    /// An object that outlives its delete by design.
    Permanent,
    /// The resource exists in the state only.
    None,
}

/// A resource that a history may declare as well, in place of the parent that `prepare` makes.
#[derive(Clone)]
pub struct Parent {
    /// The name of its case.
    pub case: &'static str,
    /// The child's inputs that refer to it, as `${parent.id}` or `${parent.output}`.
    pub link: Json,
    /// What its own inputs need, so that it can have this child.
    pub changes: Json,
}

impl Parent {
    pub fn of(case: &'static str, link: Json) -> Option<Self> {
        Some(Self { case, link, changes: Json::Null })
    }

    pub fn changed(case: &'static str, link: Json, changes: Json) -> Option<Self> {
        Some(Self { case, link, changes })
    }
}

/// Changes are laid over `inputs` at the top level; a null unsets an input.
#[derive(Clone)]
pub struct Case {
    /// Selects the case on the sweep's command line.
    pub name: &'static str,
    pub token: &'static str,
    /// Makes the parents, and a bystander of the same kind that nothing may touch.
    pub prepare: fn(&Simulator),
    pub inputs: Json,
    /// Changes that are made in place, and can be undone. The sweep makes them all at once.
    pub updates: Vec<Json>,
    /// Changes that lead to a new object. The sweep makes the first.
    pub replacements: Vec<Json>,
    /// Changes that are refused.
    pub refusals: Vec<Json>,
    /// Changes that refresh sees and up undoes, once all `updates` have been made.
    pub drifts: Vec<Outside>,
    /// Ways in which the object ends outside Pulumi.
    pub removals: Vec<Outside>,
    /// Ends the object's parent.
    pub remove_parent: Option<Outside>,
    /// What import accepts besides the ID.
    pub import_ids: fn(&str) -> Vec<String>,
    pub objects: fn(&Simulator) -> Objects,
    /// The key in `objects` for an ID in the state, which may say more, such as a version.
    pub object_id: fn(&str) -> &str,
    /// Whether an unfinished resource has an object that is its own, although not live yet.
    pub is_begun: fn(&Simulator, &Stored) -> bool,
    pub footprint: Footprint,
    /// Parts of two requests in a row. Once the second is applied, nothing tells `recover` whose the object is.
    pub unprovable_after: Option<[&'static str; 2]>,
    /// One case of each resource has it.
    pub incumbent: Option<Incumbent>,
    pub parent: Option<Parent>,
    /// The input that has the object's name, if the resource has it.
    pub name_input: &'static str,
    /// Valid values of that input, a different one for each number.
    pub names: fn(usize) -> String,
    /// Changes to what, besides its name, no other object may have; different ones for each number.
    pub apart: fn(usize) -> Json,
    pub catalog: &'static Catalog,
}

impl Case {
    pub fn new(
        name: &'static str,
        token: &'static str,
        inputs: Json,
        objects: fn(&Simulator) -> Objects,
    ) -> Self {
        Self {
            name,
            token,
            inputs,
            objects,
            prepare: |_| (),
            updates: Vec::new(),
            replacements: Vec::new(),
            refusals: Vec::new(),
            drifts: Vec::new(),
            removals: Vec::new(),
            remove_parent: None,
            import_ids: |_| Vec::new(),
            object_id: |id| id,
            is_begun: |_, _| false,
            footprint: Footprint::Object,
            unprovable_after: None,
            incumbent: None,
            parent: None,
            name_input: "name",
            names: |number| format!("fixed{number}"),
            apart: |_| Json::Null,
            catalog: steady_provider::catalog(),
        }
    }

    /// Whether the case has this name, or begins with it and a slash.
    pub fn is_among(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The case with its ancestors, oldest first.
    pub fn family(&self, all: &[Self]) -> Vec<Self> {
        let mut family = vec![self.clone()];
        while let Some(parent) = &family[0].parent {
            let found = all.iter().find(|case| case.name == parent.case);
            family.insert(0, found.expect("the parent has a case").clone());
        }
        family
    }

    /// An AWS ID that steady prints for an import may end in its region.
    pub fn id_in_state<'a>(&self, printed: &'a str) -> &'a str {
        printed.split_once('@').filter(|_| self.is_among("aws")).map_or(printed, |(id, _)| id)
    }

    /// Whether its reference page says so.
    pub fn is_restorable(&self) -> bool {
        self.declared().language.steady.permissions.keys().any(|purpose| purpose.contains("`restore`"))
    }

    pub fn changed(&self, change: &Json) -> Json {
        with(&self.inputs, change)
    }

    pub fn fully_updated(&self) -> Json {
        self.updates.iter().fold(self.inputs.clone(), |inputs, update| with(&inputs, update))
    }

    pub fn declared(&self) -> &'static steady_schema::Resource {
        let schema =
            steady_core::lifecycle::Schema::of(steady_provider::catalog()).expect("the schema is valid");
        &schema.package.resources[self.token]
    }
}
