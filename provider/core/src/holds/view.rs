//! What the events of a deployment add up to, and what follows from it for a delete.

use std::collections::{BTreeMap, HashMap};

use super::name::Digest;
use super::{Event, Name, Standing};

/// Why the engine wants an object deleted. No request says so.
#[derive(Debug, PartialEq)]
pub enum Occasion {
    /// An entry goes, but this resource holds the object.
    HeldBy(String),
    /// The object is to go before its replacement is made.
    MakingWay,
    /// This resource has not come up, and may be meant to have the object.
    Awaiting(String),
    /// The program has done with the object.
    Released,
}

/// A parent that the deployment has kept or created.
#[derive(Clone)]
pub struct HeldParent {
    pub standing: Standing,
    pub is_new: bool,
}

struct Wish {
    token: String,
    irreplaceable: bool,
    is_creating: bool,
    may_have_failed: bool,
}

/// Names, each with what is known about it, by their hashes and oldest first.
struct Index<T = String>(HashMap<Digest, Vec<(T, Name)>>);

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

#[derive(Default)]
pub struct View {
    /// The resources that want an object and have none yet.
    wishes: BTreeMap<String, Wish>,
    last_wish: Option<String>,
    first_failure: Option<String>,
    holders: Index,
    held: HashMap<String, Name>,
    /// The parts of each parent.
    parts: Index<Name>,
    outgoing: Index,
    doomed: Index<()>,
    declared_grants: Index,
    released: Index<()>,
    granted: Index<()>,
    parents: Index<HeldParent>,
}

impl<T> Index<T> {
    fn add(&mut self, about: T, name: Name) {
        // Few objects have a namesake.
        self.0.entry(name.hash).or_insert_with(|| Vec::with_capacity(1)).push((about, name));
    }

    fn find<'a>(&'a self, name: &'a Name) -> impl DoubleEndedIterator<Item = &'a T> {
        self.find_by(name, Name::may_be)
    }

    fn find_by<'a>(
        &'a self,
        name: &'a Name,
        matches: fn(&Name, &Name) -> bool,
    ) -> impl DoubleEndedIterator<Item = &'a T> {
        let alike = self.0.get(&name.hash).into_iter().flatten();
        alike.filter(move |(_, other)| matches(other, name)).map(|(about, _)| about)
    }

    fn has(&self, name: &Name) -> bool {
        self.find(name).next().is_some()
    }
}

impl Index {
    fn remove(&mut self, urn: &str, name: &Name) {
        self.0.get_mut(&name.hash).into_iter().for_each(|all| all.retain(|(other, _)| other != urn));
    }

    fn urns<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a str> {
        self.find(name).map(String::as_str)
    }
}

impl View {
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Wants { urn, token, irreplaceable } => {
                if let Some(object) = self.held.remove(&urn) {
                    self.holders.remove(&urn, &object);
                    self.outgoing.add(urn.clone(), object);
                }
                self.last_wish = Some(urn.clone());
                self.wishes
                    .insert(urn, Wish { token, irreplaceable, is_creating: false, may_have_failed: false });
            }
            Event::Creates { urn } => {
                self.wishes.get_mut(&urn).into_iter().for_each(|it| it.is_creating = true)
            }
            Event::Differs { urn } => {
                self.wishes.get_mut(&urn).into_iter().for_each(|it| it.may_have_failed = true)
            }
            Event::Holds { urn, object } => {
                self.wishes.remove(&urn);
                self.holders.remove(&urn, &object);
                self.holders.add(urn.clone(), object.clone());
                self.held.insert(urn, object);
            }
            Event::Inside { object, parent } => self.parts.add(object, parent),
            Event::Replaces { urn, object } => self.outgoing.add(urn, object),
            Event::Doomed { object } => self.doomed.add((), object),
            Event::Failed { urn } => {
                self.wishes.remove(&urn);
                self.first_failure.get_or_insert(urn);
            }
            Event::DeclaresGrant { urn, grant } => self.declared_grants.add(urn, grant),
            Event::Releases { grant } => self.released.add((), grant),
            Event::Granted { access } => self.granted.add((), access),
            Event::Stands { object, standing, new } => {
                let was_new =
                    self.parent(&object).is_some_and(|it| it.is_new && it.standing.life == standing.life);
                self.parents.add(HeldParent { standing, is_new: new || was_new }, object);
            }
        }
    }

    pub fn occasion(&self, urn: &str, token: &str, irreplaceable: bool, object: &Name) -> Occasion {
        let matches = if irreplaceable { Name::is_not_ruled_out_by } else { Name::may_be };
        if let Some(holder) = self.holders.find_by(object, matches).next() {
            return Occasion::HeldBy(holder.into());
        }
        // Under an alias, the delete has the old URN and the wish the new one.
        let waits_for_room = |urn| self.wishes.get(urn).is_some_and(|wish| !wish.is_creating);
        if waits_for_room(urn) || self.outgoing.urns(object).any(waits_for_room) || self.doomed.has(object) {
            return Occasion::MakingWay;
        }
        // After a failure, the engine skips resources without a word to their providers.
        let rival =
            self.wishes.iter().find(|(_, wish)| irreplaceable || wish.may_have_failed || wish.token == token);
        let awaited = self.first_failure.as_ref().or(rival.map(|(urn, _)| urn));
        awaited.cloned().map_or(Occasion::Released, Occasion::Awaiting)
    }

    /// A resource whose object would end with this one.
    pub fn holder_of_a_part(&self, parent: &Name) -> Option<String> {
        let mut parts = self.parts.find_by(parent, Name::is_not_ruled_out_by);
        parts.find_map(|part| self.holders.urns(part).next()).map(String::from)
    }

    pub fn declares(&self, urn: &str) -> bool {
        self.wishes.contains_key(urn) || self.held.contains_key(urn)
    }

    pub fn other_holder(&self, urn: &str, object: &Name) -> Option<String> {
        self.holders.urns(object).find(|holder| *holder != urn).map(String::from)
    }

    pub fn is_declared_by_another(&self, urn: &str, grant: &Name) -> bool {
        self.declared_grants.urns(grant).any(|declarer| declarer != urn)
    }

    pub fn is_released(&self, grant: &Name) -> bool {
        self.released.has(grant)
    }

    pub fn was_granted(&self, access: &Name) -> bool {
        self.granted.has(access)
    }

    pub fn parent(&self, object: &Name) -> Option<HeldParent> {
        self.parents.find(object).next_back().cloned()
    }

    /// Whether the delete for which the engine now asks about dependents is going to be refused. The
    /// engine asks straight after it has checked the replacement.
    pub fn next_delete_is_irreplaceable(&self) -> bool {
        let wish = self.last_wish.as_ref().and_then(|urn| self.wishes.get(urn));
        wish.is_some_and(|wish| wish.irreplaceable && !wish.is_creating)
    }
}
