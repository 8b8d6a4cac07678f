//! What a resource or function implements. The lifecycle layer does the rest.

pub(crate) mod erased;
mod lead;
mod ledger;
mod link;
mod name_taken;
mod op;
mod past;
mod problems;
mod remains;
mod review;
pub mod roles;
mod state;

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::lead::Lead;
pub use self::ledger::DeclaredGrants;
pub(crate) use self::ledger::{LastCall, Ledger, Phase};
pub use self::link::{Bond, Link, Parent};
pub use self::name_taken::{import_command, shell_quote};
pub use self::op::Op;
pub(crate) use self::op::Scope;
pub use self::past::{HOW_TO_RESTORE, Past, Survey};
pub use self::problems::Problems;
pub use self::remains::{Found, Recoverable, Recovery, Remains, Return, Seen};
pub(crate) use self::review::Verdict;
pub use self::review::{Action, Objections, Review};
pub use self::roles::{
    Dependent, Granting, HasDependents, Normalized, Restorable, Resumable, Revivable, Roles, SoftDeleted,
};
pub use self::state::{Change, Deletion, Facts, Prior, Reading, State};
use crate::context::Context;
use crate::error::{Error, Result};
pub use crate::holds::{Designation, Life, Standing};
use crate::net::{Page, PageRequest};
use crate::run::Service;
use crate::value::Properties;

/// The inputs of a resource, or the arguments of a function.
pub trait Declared: DeserializeOwned + Send + Sync + 'static {
    const TOKEN: &'static str;
    type Outputs: Serialize + DeserializeOwned + Send + Sync;
}

pub type SettingsOf<R> = <<R as Resource>::Api as Api>::Settings;
pub type OutputsOf<I> = <I as Declared>::Outputs;
pub type StateOf<R> = State<<R as Resource>::Id, OutputsOf<<R as Resource>::Inputs>>;

/// Shorthand, so that implementations are plain `async fn`s.
pub trait Step<T>: Future<Output = Result<T>> + Send {}
impl<T, F: Future<Output = Result<T>> + Send> Step<T> for F {}

/// The client through which a resource reaches its cloud.
pub trait Api: Service {
    type Settings: DeserializeOwned + Send + Sync + 'static;

    /// An ID names a different object in each account, so nothing is read, updated or deleted
    /// unless the account is the one in state.
    const IDS_ARE_PER_ACCOUNT: bool = false;

    /// The output in which the established provider shows all of an object's labels or tags, the
    /// owner mark among them.
    const ALL_LABELS: Option<&'static str> = None;

    /// The account, if it shows in outputs that the established provider wrote.
    fn inherited_account(_outputs: &Properties) -> Option<String> {
        None
    }

    /// Which object of this type an ID means. The outputs are its own, or those of one of its parts.
    fn designation(_token: &str, id: String, _outputs: &Properties) -> Designation {
        id.into()
    }

    /// Whether a create was refused, with nothing made, for labels or tags as such.
    fn refuses_marks(_error: &Error) -> bool {
        false
    }

    /// The account or server that answers. Its not-found says nothing about another's objects.
    fn account(&self, cx: &Context) -> impl Step<String>;
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The deadline of an operation that has no `customTimeouts`.
    pub timeout: Duration,
    /// How long a read may go on missing an object that exists.
    pub read_lag: Duration,
}

impl Timing {
    pub const DEFAULT: Self = Self { timeout: Duration::from_mins(20), read_lag: Duration::from_millis(500) };
}

/// One kind of cloud object. The hooks that return no [`Step`] are pure, and are the only ones
/// that meet unknown values.
pub trait Resource: Sized + Send + Sync + 'static {
    type Inputs: Declared;
    type Api: Api;
    type Id: Display + Send + Sync;

    const TIMING: Timing = Timing::DEFAULT;

    /// Which of the traits in [`roles`] it implements too.
    const ROLES: Roles<Self> = Roles::NONE;

    /// Reads an ID from state, or one that a user gave to import.
    fn parse_id(text: &str, settings: &SettingsOf<Self>) -> Result<Self::Id>;

    /// Rules that span properties, or go beyond their formats.
    fn check(_inputs: &Properties, _problems: &mut Problems) {}

    /// Has a say in every diff and update.
    fn review(_review: &mut Review<'_>, _settings: &SettingsOf<Self>) {}

    /// Calls [`Op::exists`] as soon as the cloud has the object, so that a later error, timeout
    /// or cancellation still leaves it in the state.
    fn create(op: &Op<'_, Self>, want: &Self::Inputs) -> impl Step<StateOf<Self>>;

    /// Where a create with these inputs may have left an object when its run was killed, the likeliest
    /// first. It only reads, and the lifecycle layer judges whose the object is.
    fn locate(op: &Op<'_, Self>, want: &Self::Inputs) -> impl Step<Vec<Lead>>;

    /// Serves refresh, import and `.get()`, and precedes every update. Only refresh and update
    /// have a `prior`.
    fn read(op: &Op<'_, Self>, id: &Self::Id, prior: Option<&Prior>) -> impl Step<Reading<StateOf<Self>>>;

    /// Safe to repeat, and finishes an interrupted create. By default there is nothing to change.
    fn update(
        _op: &Op<'_, Self>,
        live: StateOf<Self>,
        _change: &Change<'_, Self::Inputs>,
    ) -> impl Step<StateOf<Self>> {
        async { Ok(live) }
    }

    /// The least read that tells the object from a namesake. Only if it is the one in state does
    /// `delete` follow, and get it as [`Prior::found`]. By default nothing is read.
    fn find(_op: &Op<'_, Self>, _id: &Self::Id, _prior: &Prior) -> impl Step<Option<Found>> {
        async { Ok(Some(Found::default())) }
    }

    /// Safe to repeat. Reports in one message what stays behind, and until when. The step that ends
    /// the object comes last, because the state learns nothing from a failure.
    fn delete(op: &Op<'_, Self>, id: &Self::Id, prior: &Prior) -> impl Step<Deletion>;
}

/// A resource whose objects can be found without knowing their IDs.
pub trait Listable: Resource {
    type Query: DeserializeOwned + Send;

    /// One page of the objects that an import would accept. It may be empty and yet have a next.
    fn list(
        cx: &Context,
        api: &Self::Api,
        settings: &SettingsOf<Self>,
        query: Self::Query,
        page: PageRequest,
    ) -> impl Step<Page<Listed>>;
}

pub struct Listed {
    pub id: String,
    /// A name for the resource that would import it.
    pub name: String,
}

/// A look-up or other call that leaves no state.
pub trait Function: Send + Sync + 'static {
    type Args: Declared;
    type Api: Api;

    fn call(
        cx: &Context,
        api: &Self::Api,
        settings: &<Self::Api as Api>::Settings,
        args: Self::Args,
    ) -> impl Step<OutputsOf<Self::Args>>;
}

/// An auto-named input, which is optional for programs and filled in by Check.
pub fn generated<T: Clone>(name: &Option<T>) -> Result<T> {
    name.clone()
        .ok_or_else(|| Error::permanent("the inputs have no name, so they have not been through Check"))
}
