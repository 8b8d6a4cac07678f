//! What is known about a dependent's parent: what the program declares, and what the cloud has.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::{ResourceCall, Saved};
use crate::context::Context;
use crate::error::Result;
use crate::holds::{Event, HeldParent, Name};
use crate::net::confirm;
use crate::resource::{Bond, Facts, Life, Parent, Prior};
use crate::run::{Run, Service};
use crate::sync::lock;
use crate::value::{Field, Path, Properties};

const NAME: Field<String> = Field::new("name");

/// The identity of an object that only a preview has made.
const UNBORN: &str = "unborn";

/// Reads of parents by token and ID, which the dependents that ask at the same time share.
#[derive(Default)]
struct Sightings(Mutex<HashMap<(&'static str, String), Arc<Sighting>>>);

#[derive(Default)]
struct Sighting {
    reads: AtomicU64,
    last: tokio::sync::Mutex<Option<Life>>,
}

impl Service for Sightings {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl ResourceCall<'_> {
    /// Tells this resource's dependents that the program keeps it, and which grants its inputs let go of.
    pub(super) fn announce_kept(&self, prior: &Prior, inputs: &Properties) -> Result<()> {
        let Some(standing) = self.resource.standing(&prior.facts, inputs) else { return Ok(()) };
        let (holds, account, mut old) = (self.holds()?, self.account_of(prior), prior.inputs.clone());
        Path::of(NAME.name).copy(&prior.outputs.values, &mut old.values);
        let [had, has] = [&old, inputs].map(|side| self.resource.grants(side));
        for key in had.iter().filter(|key| !has.contains(key)) {
            holds.note(Event::Releases { grant: Name::new(key, account.as_deref(), None) })?;
        }
        let object = self.parent_name(&self.urn.token, &prior.id, account.as_deref(), &prior.outputs);
        holds.note(Event::Stands { object, standing, new: false })
    }

    /// The object must reach the state even if this fails.
    pub(super) fn announce_created(&self, created: &Saved, inputs: &Properties) {
        let announced =
            self.prior(&created.id, created.outputs.clone()).and_then(|it| self.announce_new(&it, inputs));
        if let Err(error) = announced {
            self.report.warn(error);
        }
    }

    /// In a preview, a dependent can know a new parent only by a name that is also its ID.
    pub(super) fn announce_previewed(&self, inputs: &Properties) -> Result<()> {
        let Some(id) = inputs.get(NAME) else { return Ok(()) };
        let facts = Facts { identity: Some(UNBORN.into()), ..Facts::default() };
        self.announce_new(&Prior { id, facts, ..Prior::default() }, inputs)
    }

    fn announce_new(&self, created: &Prior, inputs: &Properties) -> Result<()> {
        let Some(standing) = self.resource.standing(&created.facts, inputs) else { return Ok(()) };
        let account = self.account_of(created);
        let object = self.parent_name(&self.urn.token, &created.id, account.as_deref(), &created.outputs);
        self.holds()?.note(Event::Stands { object, standing, new: true })
    }

    /// Keeps the parent of an object that the program declares from being deleted around it.
    pub(super) fn announce_part(&self, prior: &Prior) -> Result<()> {
        let Some(parent) = self.parent(&prior.outputs).filter(|it| !matches!(it.bond, Bond::Use(_))) else {
            return Ok(());
        };
        let parent = self.parent_name(parent.token, &parent.id, parent.account.as_deref(), &prior.outputs);
        self.holds()?.note(Event::Inside { object: self.object_name(prior), parent })
    }

    pub(super) fn held(&self, parent: &Parent) -> Result<Option<HeldParent>> {
        let object =
            self.parent_name(parent.token, &parent.id, parent.account.as_deref(), &Properties::default());
        self.holds()?.consult(|view| view.parent(&object))
    }

    /// A parent and its dependent are of one cloud, so either can fold the ID.
    fn parent_name(&self, token: &str, id: &str, account: Option<&str>, outputs: &Properties) -> Name {
        Name::of_object(token, &self.resource.designation(token, id, outputs), account, None, None)
    }

    /// The parent's present life, or `None` if it is gone or may not be read. An answer that rules
    /// out the `expected` one is believed only once it has held.
    pub(super) async fn life_of(
        &self,
        cx: &Context,
        parent: &Parent,
        expected: Option<&Life>,
    ) -> Result<Option<Life>> {
        // No read can be newer than the create.
        if let Some(declared) = self.held(parent)?.filter(|declared| declared.is_new) {
            return Ok(Some(declared.standing.life));
        }
        let doubtful =
            |seen: &Option<Life>| seen.as_ref().zip(expected).is_some_and(|(seen, it)| seen.rules_out(it));
        confirm(cx, self.resource.timing().read_lag, doubtful, || self.sight(cx, parent)).await
    }

    async fn sight(&self, cx: &Context, parent: &Parent) -> Result<Option<Life>> {
        let sightings = self.run.service::<Sightings>()?;
        let sighting = lock(&sightings.0).entry((parent.token, parent.id.clone())).or_default().clone();
        let before = sighting.reads.load(Ordering::Relaxed);
        let mut last = cx.until_stopped(sighting.last.lock()).await?;
        if sighting.reads.load(Ordering::Relaxed) == before {
            *last = self.resource.parent_life(cx, &self.scope(), &parent.id).await?;
            sighting.reads.fetch_add(1, Ordering::Relaxed);
        }
        Ok(last.clone())
    }
}
