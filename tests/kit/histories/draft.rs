//! The program that a user is editing.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use steady_schema::Change;

use super::history::Edit;
use crate::kit::conformance::Case;
use crate::kit::engine::Declaration;
use crate::kit::values::{rewrite, with};

const MOST_RESOURCES: usize = 5;
/// Numbers up to here are for the names that collide.
const FIRST_NUMBER: usize = 10;

#[derive(Clone)]
pub struct Resource {
    /// The same through every edit.
    key: usize,
    /// Its case's place in the family.
    pub generation: usize,
    parent: Option<usize>,
    pub identity: Identity,
    cloud_name: Option<usize>,
    immutable: Option<usize>,
    /// How many of the case's updates have been made.
    updates: usize,
    pub import: Option<String>,
    provider: usize,
    pub delete_before_replace: bool,
    pub replace_on_changes: bool,
}

/// What Pulumi knows a resource by.
#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub aliases: Vec<String>,
    /// Changes when a rename leaves Pulumi no way to tell that this is the same resource.
    pub lineage: usize,
}

#[derive(Clone)]
pub struct Draft {
    pub family: Vec<Case>,
    /// Parents come before their children.
    pub resources: Vec<Resource>,
    /// By key, also for resources that have been removed.
    identities: BTreeMap<usize, Identity>,
    last_number: usize,
}

impl Draft {
    pub fn new(family: &[Case]) -> Self {
        let mut draft = Self {
            family: family.to_vec(),
            resources: Vec::new(),
            identities: BTreeMap::new(),
            last_number: FIRST_NUMBER,
        };
        for generation in 0..family.len() {
            let identity = draft.new_identity();
            draft.resources.push(Resource {
                key: generation,
                generation,
                parent: generation.checked_sub(1),
                identity,
                cloud_name: None,
                immutable: None,
                updates: 0,
                import: None,
                provider: 0,
                delete_before_replace: false,
                replace_on_changes: false,
            });
        }
        draft
    }

    /// `id` is what the program was last told about the resource.
    pub fn edit(&mut self, index: usize, edit: Edit, id: Option<String>) {
        let (fresh, mut resource) = (self.new_identity(), self.resources[index].clone());
        let case = self.case(&resource);
        match edit {
            Edit::Rename { alias: false } => (resource.identity, resource.import) = (fresh, None),
            Edit::Rename { alias: true } => {
                let old = std::mem::replace(&mut resource.identity.name, fresh.name);
                resource.identity.aliases.push(old);
            }
            Edit::Import if id.is_some() && !case.declared().language.steady.imports.is_empty() => {
                (resource.identity, resource.import) = (fresh, id);
            }
            Edit::Import => {}
            Edit::OtherProvider => resource.provider = 1 - resource.provider,
            Edit::CloudName(name) => resource.cloud_name = name,
            Edit::Immutable(choice) => {
                resource.immutable = choice.and_then(|n| n.checked_rem(case.replacements.len()))
            }
            Edit::Mutable(choice) => resource.updates = choice % (case.updates.len() + 1),
            Edit::Duplicate => {
                let copy = Resource { key: fresh.lineage, identity: fresh, import: None, ..resource.clone() };
                self.resources.extend((self.resources.len() < MOST_RESOURCES).then_some(copy));
            }
            Edit::Remove => {
                let before = self.clone();
                return self.resources.retain(|other| before.line(other).all(|it| it.key != resource.key));
            }
            Edit::DeleteBeforeReplace => resource.delete_before_replace ^= true,
            Edit::ReplaceOnChanges => resource.replace_on_changes ^= true,
        }
        self.identities.insert(resource.key, resource.identity.clone());
        self.resources[index] = resource;
    }

    /// Takes back the edits since `earlier`. Names that go back do so without an alias.
    pub fn revert(&mut self, earlier: &[Resource], names_too: bool) {
        self.resources = earlier.to_vec();
        for index in 0..earlier.len() {
            let (lineage, resource) = (self.new_identity().lineage, &mut self.resources[index]);
            let latest = self.identities.entry(resource.key).or_insert_with(|| resource.identity.clone());
            if names_too && latest.name != resource.identity.name {
                *latest = Identity { name: resource.identity.name.clone(), aliases: Vec::new(), lineage };
            }
            (resource.identity, resource.import) = (latest.clone(), None);
        }
    }

    /// False if the resource's objects have no names.
    pub fn give_unused_cloud_name(&mut self, index: usize) -> bool {
        let (number, resource) = (self.new_identity().lineage, &mut self.resources[index]);
        resource.cloud_name = Some(number);
        let case = &self.family[resource.generation];
        case.declared().input_properties.contains_key(case.name_input)
    }

    pub fn add_alias(&mut self, index: usize, alias: &str) {
        let resource = &mut self.resources[index];
        resource.identity.aliases.push(alias.into());
        self.identities.insert(resource.key, resource.identity.clone());
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.resources.iter().position(|resource| resource.identity.name == name)
    }

    pub fn case(&self, resource: &Resource) -> &Case {
        &self.family[resource.generation]
    }

    /// The resource, its parent, and so on.
    pub fn line<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Resource> {
        std::iter::successors(Some(resource), |child| self.parent(child))
    }

    pub fn program(&self) -> Vec<Declaration> {
        let declare = |resource: &Resource| {
            let parent = self.parent(resource).map_or("", |parent| &parent.identity.name);
            let refer =
                |part: &Json| Some(part.as_str()?.replace("${parent.", &format!("${{{parent}.")).into());
            let inputs = rewrite(&self.inputs(resource, resource.updates), &refer);
            Declaration {
                aliases: resource.identity.aliases.clone(),
                import: resource.import.clone(),
                provider: resource.provider,
                delete_before_replace: resource.delete_before_replace,
                replace_on_changes: resource.replace_on_changes,
                ..Declaration::new(self.case(resource).token, &resource.identity.name, inputs)
            }
        };
        self.resources.iter().map(declare).collect()
    }

    /// Equal for resources that declare the same object, in this program or another.
    pub fn meaning(&self, resource: &Resource) -> String {
        let own = |resource| {
            let input = self.case(resource).name_input;
            let inputs = with(
                &self.inputs(resource, 0),
                &json!({input: self.inputs(resource, resource.updates)[input]}),
            );
            let lineage = (!self.names_its_object(resource)).then_some(resource.identity.lineage);
            format!("{inputs} {lineage:?};")
        };
        self.line(resource).map(own).collect()
    }

    pub fn names_a_place(&self, resource: &Resource) -> bool {
        let inputs = self.inputs(resource, 0);
        inputs["project"].is_string() || inputs["region"].is_string()
    }

    /// Whether the inputs alone say which object is meant.
    pub fn names_its_object(&self, resource: &Resource) -> bool {
        let (declared, input) = (self.case(resource).declared(), self.case(resource).name_input);
        match declared.input_properties.contains_key(input) {
            true => self.inputs(resource, resource.updates)[input].is_string(),
            false => {
                let mut inputs = declared.input_properties.values();
                !declared.language.steady.unnamed
                    && inputs.any(|input| input.rules().change == Change::Rename)
            }
        }
    }

    fn inputs(&self, resource: &Resource, updates: usize) -> Json {
        let case = self.case(resource);
        let mut inputs = case.inputs.clone();
        let changes = case.updates[..updates].iter().chain(resource.immutable.map(|n| &case.replacements[n]));
        let name = case.declared().input_properties.get(case.name_input);
        if name.is_some() {
            inputs = with(&inputs, &json!({case.name_input: null}));
        }
        inputs = changes.fold(inputs, |inputs, change| with(&inputs, change));
        if let Some(rules) = name.map(|name| name.rules()) {
            let is_required = rules.auto_name.is_none() && inputs[case.name_input].is_null();
            if let Some(number) = resource.cloud_name.or(is_required.then_some(0)) {
                let name = rules.name_stem.clone().unwrap_or_default() + &(case.names)(number);
                inputs = with(&inputs, &json!({case.name_input: name, "namePrefix": null}));
                inputs =
                    with(&inputs, &if number > FIRST_NUMBER { (case.apart)(number) } else { Json::Null });
            }
        }
        let from_parent =
            case.parent.as_ref().filter(|_| resource.parent.is_some()).map(|parent| &parent.link);
        let child = self.family.get(resource.generation + 1).and_then(|child| child.parent.as_ref());
        from_parent
            .into_iter()
            .chain(child.map(|parent| &parent.changes))
            .fold(inputs, |all, some| with(&all, some))
    }

    fn parent(&self, child: &Resource) -> Option<&Resource> {
        self.resources.iter().find(|resource| Some(resource.key) == child.parent)
    }

    fn new_identity(&mut self) -> Identity {
        self.last_number += 1;
        Identity { name: format!("r{}", self.last_number), aliases: Vec::new(), lineage: self.last_number }
    }
}
