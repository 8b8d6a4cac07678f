//! A resource's view of the operation that it is part of.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::erased::{RawState, erase};
use super::name_taken::name_taken;
use super::{Api, DeclaredGrants, LastCall, Ledger, Remains, Resource, SettingsOf, StateOf};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::holds::{Event, Holds, Name};
use crate::ownership;
use crate::run::Run;
use crate::sync::lock;
use crate::urn::Urn;
use crate::value::{Field, Properties};

const OWNER_MARK: Field<bool> = Field::new("ownerMark");

/// The part of an operation that is the same for every kind of resource.
pub(crate) struct Scope<'a> {
    pub run: &'a Run,
    pub urn: &'a Urn,
    pub declared: &'static steady_schema::Resource,
    checkpoint: Mutex<Option<RawState>>,
    /// What a create met under its name, and that object's ID.
    remains: Mutex<Option<(String, Remains)>>,
    wants_marks: AtomicBool,
    /// What Check gave the create.
    nonce: Option<String>,
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run, urn: &'a Urn, declared: &'static steady_schema::Resource) -> Self {
        let wants_marks = (run.configuration.values.get(OWNER_MARK) != Some(false)).into();
        Self {
            run,
            urn,
            declared,
            checkpoint: Mutex::default(),
            remains: Mutex::default(),
            wants_marks,
            nonce: None,
        }
    }

    pub fn creating(self, checked_inputs: &Properties) -> Self {
        Self { nonce: checked_inputs.get(ownership::NONCE), ..self }
    }

    /// False if marks were off already.
    pub fn forgo_marks(&self) -> bool {
        self.wants_marks.swap(false, Ordering::Relaxed)
    }

    pub fn take_remains(&self) -> Option<(String, Remains)> {
        lock(&self.remains).take()
    }

    pub fn has_checkpoint(&self) -> bool {
        lock(&self.checkpoint).is_some()
    }

    pub fn take_checkpoint(&self) -> Option<RawState> {
        lock(&self.checkpoint).take()
    }
}

pub struct Op<'a, R: Resource> {
    pub cx: &'a Context,
    pub api: Arc<R::Api>,
    pub run: &'a Run,
    settings: Arc<SettingsOf<R>>,
    scope: &'a Scope<'a>,
}

impl<'a, R: Resource> Op<'a, R> {
    pub(crate) fn new(cx: &'a Context, scope: &'a Scope<'a>) -> Result<Self> {
        Ok(Self { cx, api: scope.run.service()?, run: scope.run, settings: scope.run.settings()?, scope })
    }

    pub fn settings(&self) -> &SettingsOf<R> {
        &self.settings
    }

    /// The owner mark for this create, unless marks are turned off. Take it once, outside any retry.
    pub fn new_mark(&self) -> Result<Option<String>> {
        let mark = || Ok(ownership::mark(self.scope.urn, &self.nonce()?));
        self.scope.wants_marks.load(Ordering::Relaxed).then(mark).transpose()
    }

    /// Sixteen hex digits that only this create has, for a name or a token that is to prove it later.
    pub fn nonce(&self) -> Result<String> {
        self.scope.nonce.clone().map_or_else(ownership::nonce, Ok)
    }

    /// In [`Resource::locate`]: the nonce of the killed create, unless a release without nonces ran it.
    pub fn known_nonce(&self) -> Option<&str> {
        self.scope.nonce.as_deref()
    }

    /// In [`Resource::locate`]: whether the killed create would have given an object this mark.
    pub fn would_mark(&self, mark: Option<&str>) -> bool {
        match (mark, self.known_nonce()) {
            (Some(mark), Some(nonce)) => ownership::has_nonce(mark, nonce),
            (Some(mark), None) => ownership::is_for(mark, self.scope.urn),
            (None, _) => !self.scope.wants_marks.load(Ordering::Relaxed),
        }
    }

    /// Whether the mark was made for this resource's URN, in whichever run.
    pub fn is_own_mark(&self, mark: &str) -> bool {
        ownership::is_for(mark, self.scope.urn)
    }

    /// The error for a create whose name belongs to what a delete has left. The lifecycle layer then
    /// calls [`Revivable::revive`](super::Revivable::revive), or refuses.
    pub fn name_held_by(&self, id: impl Display, remains: Remains) -> Error {
        let error = self.name_taken(&id, remains.mark.as_deref());
        *lock(&self.scope.remains) = Some((id.to_string(), remains));
        error
    }

    /// What to put in the state if the operation fails from here on.
    pub fn exists(&self, state: &StateOf<R>) -> Result<()> {
        *lock(&self.scope.checkpoint) = Some(erase(state)?);
        Ok(())
    }

    /// Takes back [`Self::exists`], for an object that can never come to life.
    pub fn forget(&self) {
        self.scope.take_checkpoint();
    }

    /// It stays up to date as the engine checks more of the program.
    pub fn grants_of_others(&self) -> Result<DeclaredGrants> {
        Ok(DeclaredGrants {
            ledger: self.run.service()?,
            holds: self.run.service()?,
            urn: self.scope.urn.clone(),
        })
    }

    /// Makes a key show in the [`Self::grants_of_others`] of every other resource.
    pub fn declare_grant(&self, key: &str) -> Result<()> {
        let (urn, grant) = (self.scope.urn.to_string(), Name::new(key, None, None));
        self.run.service::<Holds>()?.note(Event::DeclaresGrant { urn, grant })
    }

    /// Whether a read is for a refresh, and not part of another operation.
    pub fn is_refresh(&self) -> Result<bool> {
        Ok(self.run.service::<Ledger>()?.last_call(self.scope.urn) == Some(LastCall::Refresh))
    }

    /// Whether the program has declared this resource in this run. Its delete is then a replacement's.
    pub fn is_declared(&self) -> Result<bool> {
        self.run.service::<Holds>()?.consult(|view| view.declares(self.scope.urn.as_str()))
    }

    /// Whether a grant is leaving its parent's inputs in this deployment. If so it is this resource's
    /// from now on, and the parent's update leaves it.
    pub async fn take_over(&self, key: &str) -> Result<bool> {
        let account = Some(self.api.account(self.cx).await?).filter(|_| R::Api::IDS_ARE_PER_ACCOUNT);
        let (holds, grant) = (self.run.service::<Holds>()?, Name::new(key, account.as_deref(), None));
        let is_released = holds.consult(|view| view.is_released(&grant))?;
        if is_released {
            holds.note(Event::DeclaresGrant { urn: self.scope.urn.to_string(), grant })?;
        }
        Ok(is_released)
    }

    /// The error for a create whose name belongs to a live object with the given mark.
    pub fn name_taken(&self, id: impl Display, mark: Option<&str>) -> Error {
        name_taken(&id.to_string(), mark, self.scope)
    }
}
