//! Judges a history by the program, the IDs that the program was given, and the simulator. It reads
//! neither the state nor anything of the provider's.

use std::collections::{BTreeMap, BTreeSet};

use steady_schema::Change;
use steady_sim::Simulator;

use super::census::{Census, Object};
use super::draft::{Draft, Identity, Resource};
use crate::kit::conformance::{Case, Footprint, Objects};
use crate::kit::engine::{Flags, Outcome};

/// A live object that came up for a resource.
struct Delivered {
    /// None once the user has asked for another object in its place.
    meaning: Option<String>,
    lineage: usize,
    /// The resource's name at the time, which another can take as an alias.
    name: String,
    /// Whether another resource could mean it.
    named: bool,
}

pub struct Oracle {
    family: Vec<Case>,
    bystanders: Vec<Objects>,
    delivered: Vec<(Object, Delivered)>,
    /// The objects that were made in a project or region that the program named.
    placed: BTreeSet<Object>,
}

impl Oracle {
    pub fn new(sim: &Simulator, family: &[Case]) -> Self {
        let bystanders = family.iter().map(|case| (case.objects)(sim)).collect();
        Self { family: family.to_vec(), bystanders, delivered: Vec::new(), placed: BTreeSet::new() }
    }

    pub fn judge_up(
        &mut self,
        draft: &Draft,
        flags: &Flags,
        outcome: &Outcome,
        census: &Census,
    ) -> Result<(), String> {
        self.release_what_is_to_be_replaced(draft, flags);
        let given: BTreeMap<_, _> = (draft.resources.iter())
            .filter(|resource| draft.case(resource).footprint != Footprint::None)
            .filter_map(|resource| {
                let id = (draft.case(resource).object_id)(outcome.ids.get(&resource.identity.name)?);
                Some((resource.identity.lineage, (resource, (resource.generation, id.to_owned()))))
            })
            .collect();

        // A resource that drops an input, such as its project, still means the only object that it has had.
        let stays_put = |resource: &Resource| {
            let mut own = self.delivered.iter().filter(|(_, it)| it.lineage == resource.identity.lineage);
            let now = given.get(&resource.identity.lineage).map(|(_, object)| object);
            own.clone().any(|(object, _)| Some(object) == now)
                && own.all(|(_, it)| it.meaning.as_ref().is_some_and(|was| *was != draft.meaning(resource)))
        };
        let is_away =
            |it: &&Resource| self.is_away(draft, it, given.get(&it.identity.lineage).map(|it| &it.1));
        let away: BTreeSet<_> =
            draft.resources.iter().filter(is_away).map(|it| it.identity.lineage).collect();
        let is_elsewhere = |it: &Resource| stays_put(it) || away.contains(&it.identity.lineage);
        let moved = draft.resources.iter().filter(|it| draft.line(it).any(is_elsewhere));
        let moved: Vec<_> = moved.map(|it| draft.meaning(it)).collect();
        for (_, delivered) in &mut self.delivered {
            delivered.meaning.take_if(|meaning| moved.contains(meaning));
        }
        let seen: Vec<_> = draft.resources.iter().filter(|it| self.is_seen(draft, flags, it)).collect();
        for index in 0..self.delivered.len() {
            let (object, delivered) = &self.delivered[index];
            let is_owner = |it: &Identity| {
                it.lineage == delivered.lineage
                    || it.name == delivered.name
                    || it.aliases.contains(&delivered.name)
            };
            let owner = seen.iter().find(|it| is_owner(&it.identity));
            let Some((ended, owner)) = census.ended.get(object).zip(owner) else { continue };
            let earlier = self.delivered.iter().filter(|(_, other)| other.lineage == delivered.lineage);
            let mut successors =
                earlier.map(|(other, _)| other).chain(given.get(&owner.identity.lineage).map(|it| &it.1));
            if successors.any(|successor| census.live.get(successor).is_some_and(|since| since < ended)) {
                continue;
            }
            if self.family[object.0].declared().language.steady.irreplaceable {
                return Err(format!(
                    "{} is irreplaceable, and was deleted before it had a successor",
                    object.1
                ));
            }
            // A replacement that deletes first does so before the rest of the program is known.
            let object = object.clone();
            for (_, delivered) in self.delivered.iter_mut().filter(|(other, _)| *other == object) {
                delivered.meaning.take_if(|meaning| *meaning != draft.meaning(owner));
            }
        }
        self.judge_survival(draft, seen.into_iter(), census)?;

        self.forget_the_ended(census);
        // A replacement that was cut short has deleted it, and `--target` keeps it from being made again.
        let is_missing_untargeted = |it: &Resource| {
            let object = given.get(&it.identity.lineage).map(|(_, object)| object);
            !flags.is_target(&it.identity.name) && !object.is_some_and(|it| census.live.contains_key(it))
        };
        for (lineage, (resource, object)) in given.clone() {
            if !census.live.contains_key(&object) {
                match outcome.errors.is_empty() && !draft.line(resource).skip(1).any(is_missing_untargeted) {
                    true => return Err(format!("up succeeded, and {} is declared but not there", object.1)),
                    false => continue,
                }
            }
            // A parent that is not a target is as it was, whatever the program says of it now.
            let meaning = match draft.line(resource).all(|it| flags.is_target(&it.identity.name)) {
                true => Some(draft.meaning(resource)),
                false
                    if self.delivered.iter().any(|(other, it)| (other, it.lineage) == (&object, lineage)) =>
                {
                    continue;
                }
                false => None,
            };
            // Once the program names no place, its inputs mean a namesake in the default one.
            let meaning = meaning.filter(|_| !away.contains(&lineage));
            let is_placed = draft.names_a_place(resource) || away.contains(&lineage);
            self.placed.extend(is_placed.then(|| object.clone()));
            // An object that is renamed in place is no longer what an earlier resource called it.
            let inputs = &draft.case(resource).declared().input_properties;
            if inputs
                .get(draft.case(resource).name_input)
                .is_some_and(|it| it.rules().change == Change::Update)
            {
                self.delivered.retain(|(other, it)| *other != object || it.meaning == meaning);
            }
            self.delivered.retain(|(other, it)| (other, it.lineage) != (&object, lineage));
            let (name, named) = (resource.identity.name.clone(), draft.names_its_object(resource));
            self.delivered.push((object, Delivered { meaning, lineage, name, named }));
        }
        self.release_the_forgotten(&draft.resources);
        Ok(())
    }

    /// The user has imported an object for a resource that declares another, and so asked to replace it.
    pub fn note_import(&mut self, draft: &Draft, resource: &Resource, id: &str) {
        let case = draft.case(resource);
        let imported = self.delivered.iter_mut().filter(|((_, object), _)| object == (case.object_id)(id));
        for (_, delivered) in imported.filter(|_| !case.declared().language.steady.irreplaceable) {
            delivered.meaning.take_if(|meaning| *meaning != draft.meaning(resource));
        }
    }

    /// The user has asked for the export's objects in place of those delivered since.
    pub fn note_restore(&mut self) {
        self.delivered.clear();
    }

    pub fn judge_destroy(&mut self, census: &Census) {
        self.forget_the_ended(census);
        self.release_the_forgotten(&[]);
    }

    /// For a command that has no business with any object.
    pub fn judge_harmless(&self, census: &Census) -> Result<(), String> {
        census.ended.keys().next().map_or(Ok(()), |(_, id)| Err(format!("{id} was deleted")))
    }

    /// An object that takes no mark, in a parent that takes none, looks the same to both copies.
    pub fn judge_old_copy(&mut self, draft: &Draft, census: &Census) -> Result<(), String> {
        let is_marked = |resource: &Resource| {
            let inputs = &draft.case(resource).declared().input_properties;
            inputs.contains_key("tags") || inputs.contains_key("labels")
        };
        let distinct = draft.resources.iter().filter(|resource| draft.line(resource).take(2).any(is_marked));
        self.judge_survival(draft, distinct, census)?;
        self.forget_the_ended(census);
        Ok(())
    }

    /// After the last destroy. An object may be left only if an error has named it.
    pub fn judge_leftovers(&self, sim: &Simulator, errors: &str) -> Result<(), String> {
        for (case, bystanders) in self.family.iter().zip(&self.bystanders) {
            let mut objects = (case.objects)(sim);
            if let Some((id, _)) =
                bystanders.iter().find(|(id, was)| objects.remove(*id).as_ref() != Some(was))
            {
                return Err(format!("the bystander {id} has changed"));
            }
            // A key stands for its versions.
            let is_named = |id: &str| errors.contains(&format!("{id} may exist"));
            let key_of = |id: &str| id.split_once("/cryptoKeyVersions/").map(|(key, _)| key.to_owned());
            let unnamed =
                objects.keys().find(|id| !is_named(id) && !key_of(id).is_some_and(|key| is_named(&key)));
            if let Some(id) = unnamed.filter(|_| case.footprint == Footprint::Object) {
                return Err(format!("{id} is still live after a destroy"));
            }
        }
        Ok(())
    }

    /// Whether the resource has dropped its project or region, and has no object in the default one to go back to.
    fn is_away(&self, draft: &Draft, resource: &Resource, given: Option<&Object>) -> bool {
        let own = || self.delivered.iter().filter(|(_, it)| it.lineage == resource.identity.lineage);
        !draft.names_a_place(resource)
            && own().map(|(object, _)| object).chain(given).any(|object| self.placed.contains(object))
            && own().all(|(_, it)| it.meaning != Some(draft.meaning(resource)))
    }

    /// A new stack would have that parent beside its children, so it is no measure of this one.
    pub fn has_a_parent_away(&self, draft: &Draft) -> bool {
        draft.resources.iter().flat_map(|it| draft.line(it).skip(1)).any(|it| self.is_away(draft, it, None))
    }

    /// Whether a provider can know what the resource declares. It hears nothing of one that is not a
    /// target: neither that it shares a target's object, nor that it has become another parent.
    fn is_seen(&self, draft: &Draft, flags: &Flags, resource: &Resource) -> bool {
        let is_target = |it: &Resource| flags.is_target(&it.identity.name);
        let is_as_delivered = |it: &Resource| {
            let last = self.delivered.iter().rfind(|(_, delivered)| delivered.lineage == it.identity.lineage);
            last.is_some_and(|(_, delivered)| delivered.meaning == Some(draft.meaning(it)))
        };
        match is_target(resource) {
            true => draft.line(resource).all(|it| is_target(it) || is_as_delivered(it)),
            false => !draft.resources.iter().any(|it| it.generation == resource.generation && is_target(it)),
        }
    }

    fn judge_survival<'a>(
        &self,
        draft: &Draft,
        declared: impl Iterator<Item = &'a Resource>,
        census: &Census,
    ) -> Result<(), String> {
        for resource in declared {
            let meaning = Some(draft.meaning(resource));
            let mut meant = self.delivered.iter().filter(|(_, delivered)| delivered.meaning == meaning);
            if let Some((object, _)) = meant.find(|(object, _)| census.ended.contains_key(object)) {
                return Err(format!(
                    "{} was deleted, although `{}` declares it",
                    object.1, resource.identity.name
                ));
            }
        }
        Ok(())
    }

    fn release_what_is_to_be_replaced(&mut self, draft: &Draft, flags: &Flags) {
        let is_asked = |it: &Resource| {
            it.replace_on_changes || it.import.is_some() || flags.replace.contains(&it.identity.name)
        };
        for resource in draft.resources.iter().filter(|resource| draft.line(resource).any(is_asked)) {
            // An import asks for another object in place of the resource's own, not of the imported one.
            let only_imports = draft.line(resource).all(|it| !is_asked(it) || it.import.is_some());
            let meaning = Some(draft.meaning(resource)).filter(|_| !only_imports);
            for (_, delivered) in &mut self.delivered {
                let is_own = delivered.lineage == resource.identity.lineage;
                if (is_own && !(only_imports && delivered.named))
                    || (meaning.is_some() && delivered.meaning == meaning)
                {
                    delivered.meaning = None;
                }
            }
        }
    }

    /// Pulumi may have dropped the entry through which a generated name could be found again.
    fn release_the_forgotten(&mut self, declared: &[Resource]) {
        self.delivered.retain(|(_, delivered)| {
            delivered.named || declared.iter().any(|resource| resource.identity.lineage == delivered.lineage)
        });
    }

    fn forget_the_ended(&mut self, census: &Census) {
        self.delivered.retain(|(object, _)| !census.ended.contains_key(object));
        self.placed.retain(|object| !census.ended.contains_key(object));
    }
}
