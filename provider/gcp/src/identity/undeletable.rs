//! Pools, providers and roles. A delete is soft, and holds the name. None of them takes an owner mark.

use std::marker::PhantomData;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{
    Change, Declared, Deletion, Dependent, Facts, Found, HOW_TO_RESTORE, Lead, Normalized, Op, Parent, Prior,
    Problems, Reading, Remains, Resource, Return, Review, Roles, Seen, State, StateOf, Step, generated,
};
use steady_core::value::{Field, Properties, to_typed};

use crate::errors::{ALREADY_EXISTS, FAILED_PRECONDITION, OPERATION_FAILED};
use crate::formats::ProjectId;
use crate::formats::names::{Collections, ObjectName};
use crate::newcomers::Newcomer;
use crate::project::{self, PROJECT};
use crate::rest::{Iam, fill_in, typed};
use crate::types::Settings;
use crate::types::gcp::DeletionPolicy;
use crate::{GcpCall, deletion_policy};

const DELETION_POLICY: Field<DeletionPolicy> = Field::new("deletionPolicy");

/// How long reads may go on missing what a write has done.
pub const WRITE_LAG: Duration = Duration::from_secs(10);

/// What sets one of the three apart. Values are JSON, under the schema's names or the API's.
pub trait UndeletableInputs: Declared + Serialize {
    const COLLECTIONS: Collections;
    /// The input that has the ID in each collection.
    const ID_INPUTS: &'static [&'static str];
    /// Each input that a patch can change, and its paths in the mask.
    const MASKS: &'static [(&'static str, &'static str)];
    /// For how many days a delete can be undone.
    const WINDOW_DAYS: i64 = 30;
    const HAS_OPERATIONS: bool = true;

    fn check(_inputs: &Properties, _problems: &mut Problems) {}
    fn review(_review: &mut Review<'_>) {}
    fn normalize_state(_prior: &mut Prior) {}

    /// Turns the inputs that a patch can change, and those of [`Self::fixed`], into the API's fields.
    fn to_wire(_fields: &mut Json) {}

    /// The way back. `known` has the inputs, where a value can be spelt out or left out.
    fn from_wire(live: &mut Json, known: &Json);

    /// The input that cannot change, and its value in these inputs or outputs.
    fn fixed(_properties: &Json) -> Option<(&'static str, &str)> {
        None
    }

    fn creation(api: &Iam, name: &ObjectName, fields: Json) -> GcpCall;

    /// What it ends with.
    fn parent(_outputs: &Properties) -> Option<Parent> {
        None
    }

    /// How grants would name it.
    fn newcomer(_name: &ObjectName) -> Option<Newcomer> {
        None
    }

    fn fetch(cx: &Context, api: &Iam, name: &ObjectName) -> impl Step<Option<Json>> {
        api.get(cx, name)
    }

    /// Writes the inputs that need a call of their own.
    fn write_more(
        _op: &Op<'_, Undeletable<Self>>,
        _name: &ObjectName,
        _want: &Json,
        _is_due: Due<'_>,
    ) -> impl Step<()> {
        async { Ok(()) }
    }

    fn explain(_api: &Iam, _name: &ObjectName, refusal: Error) -> Error {
        refusal
    }

    /// Whether a live one has come back with what holds it, in this run.
    fn has_returned(_api: &Iam, _name: &ObjectName) -> bool {
        false
    }

    /// What a delete takes along, or an undelete has brought back.
    fn companions(_cx: &Context, _api: &Iam, _name: &ObjectName) -> impl Step<Vec<String>> {
        async { Ok(Vec::new()) }
    }
}

/// Says of an input whether it is to be written.
pub type Due<'a> = &'a (dyn Fn(&str) -> bool + Sync);

pub struct Undeletable<I>(PhantomData<I>);

pub fn is_deleted(live: &Json) -> bool {
    live["state"] == "DELETED" || live["deleted"] == true
}

pub fn deadline(live: &Json) -> Option<Timestamp> {
    live["expireTime"].as_str()?.parse().ok()
}

fn fate(name: &ObjectName, deadline: Option<Timestamp>) -> String {
    let until =
        deadline.map_or("its window is over".into(), |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
    format!("{name} is deleted: it keeps its name, and can be restored until {until}. {HOW_TO_RESTORE}")
}

fn remains(name: &ObjectName, live: Json) -> Remains {
    Remains {
        fate: fate(name, deadline(&live)),
        deadline: deadline(&live),
        seen: Seen::new(live),
        ..Remains::default()
    }
}

pub fn found(live: Json) -> Found {
    Found { facts: Facts::default(), ended: is_deleted(&live), seen: Seen::new(live) }
}

impl<I: UndeletableInputs> Resource for Undeletable<I> {
    type Inputs = I;
    type Api = Iam;
    type Id = ObjectName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().soft_deleted().restorable();

    fn parse_id(text: &str, settings: &Settings) -> Result<ObjectName> {
        ObjectName::parse(text, I::COLLECTIONS, settings)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        I::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        project::review(review);
        let loss = format!(
            "replacing this resource deletes {}, so the grants that name it stop working",
            review.prior.id
        );
        deletion_policy::review(review, settings, DELETION_POLICY, &loss);
        I::review(review);
    }

    async fn create(op: &Op<'_, Self>, want: &I) -> Result<StateOf<Self>> {
        let (want, api) = (&json!(want), &*op.api);
        let name = &Self::name(want, op.settings())?;
        // Without a mark, only this read tells a later find from another's object.
        let is_live = |it: &Option<Json>| it.as_ref().is_some_and(|it| !is_deleted(it));
        if let Some(holder) =
            confirm(op.cx, Self::TIMING.read_lag, is_live, || I::fetch(op.cx, api, name)).await?
        {
            return Err(Self::held_by(op, name, holder));
        }
        let call = &I::creation(api, name, Self::fields(want, &|_| true));
        let send = || async {
            api.attempt(op.cx, call).await.map(Some).map_err(|error| I::explain(api, name, error))
        };
        let find = |cx| async move {
            Ok(I::fetch(&cx, api, name).await?.filter(|it| !is_deleted(it)).map(|_| None))
        };
        let reply = match create_once(op.cx, name, WRITE_LAG, send, find).await {
            Err(error) if error.has_code(ALREADY_EXISTS) || error.has_code(FAILED_PRECONDITION) => {
                let holder =
                    confirm(op.cx, WRITE_LAG, Option::is_none, || I::fetch(op.cx, api, name)).await?;
                return Err(holder.map_or(error, |holder| Self::held_by(op, name, holder)));
            }
            other => other?,
        };
        op.exists(&Self::as_declared(name, want, &name.to_string())?)?;
        if let Err(error) = Self::complete(op, reply, &format!("create {name}")).await {
            if error.has_code(OPERATION_FAILED) && matches!(I::fetch(op.cx, api, name).await, Ok(None)) {
                op.forget();
            }
            return Err(error);
        }
        let live = Self::await_live(op, name).await?;
        I::write_more(op, name, want, &|input| !want[input].is_null()).await?;
        Self::as_declared(name, want, live["name"].as_str().unwrap_or_default())
    }

    async fn locate(op: &Op<'_, Self>, want: &I) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(Self::name(&json!(want), op.settings())?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        name: &ObjectName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        Ok(match Self::fetch_surely(op, name).await? {
            None => Reading::Absent,
            Some(live) if is_deleted(&live) => Reading::Ended(remains(name, live)),
            Some(live) => {
                let known = prior.map(|prior| to_typed(&prior.outputs.values)).transpose()?;
                Reading::Live(Self::state(
                    name,
                    live,
                    &known.unwrap_or_default(),
                    project::shown(name, prior),
                )?)
            }
        })
    }

    async fn update(op: &Op<'_, Self>, live: StateOf<Self>, change: &Change<'_, I>) -> Result<StateOf<Self>> {
        let (name, want, had) = (&live.id, &json!(change.want), json!(live.outputs));
        let full_name = had["name"].as_str().unwrap_or_default();
        if let Some(wanted) = change.declared.get(PROJECT).filter(|_| change.touches(PROJECT)) {
            project::confirm(op.cx, &op.api, name, full_name, &wanted).await?;
        }
        Self::write(op, name, want, &|input| change.touched.contains(input)).await?;
        Self::as_declared(name, want, full_name)
    }

    async fn find(op: &Op<'_, Self>, name: &ObjectName, _: &Prior) -> Result<Option<Found>> {
        Ok(Self::fetch_surely(op, name).await?.map(found))
    }

    async fn delete(op: &Op<'_, Self>, name: &ObjectName, prior: &Prior) -> Result<Deletion> {
        if !deletion_policy::allows_delete(op, prior, DELETION_POLICY)? {
            return Ok(Deletion::Done);
        }
        let mut until = deadline(prior.found.seen.get::<Json>()?);
        if !prior.found.ended {
            let (api, call) = (&*op.api, &op.api.deleting(name));
            let companions = I::companions(op.cx, api, name).await?;
            let has_ended =
                |cx| async move { Ok(I::fetch(&cx, api, name).await?.is_none_or(|it| is_deleted(&it))) };
            Self::once(op, call, &format!("delete {name}"), has_ended, &|| Ok(())).await?;
            until = op.run.now().checked_add(SignedDuration::from_hours(24 * I::WINDOW_DAYS)).ok();
            if !companions.is_empty() {
                op.cx.report.warn(format!("{name} took along {}", companions.join(", ")));
            }
        }
        op.cx.report.warn(fate(name, until));
        Ok(Deletion::Done)
    }
}

impl<I: UndeletableInputs> Dependent for Undeletable<I> {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        I::parent(outputs)
    }
}

impl<I: UndeletableInputs> Normalized for Undeletable<I> {
    fn normalize_state(prior: &mut Prior, _: &Properties) {
        I::normalize_state(prior);
    }
}

impl<I: UndeletableInputs> Undeletable<I> {
    fn name(want: &Json, settings: &Settings) -> Result<ObjectName> {
        let project =
            ProjectId::or_default(typed::<Option<_>>(want[PROJECT.name].clone())?.as_ref(), settings)?;
        let ids: Option<Vec<_>> = I::ID_INPUTS.iter().map(|input| want[input].as_str()).collect();
        Ok(ObjectName::new(project, I::COLLECTIONS, generated(&ids)?))
    }

    fn held_by(op: &Op<'_, Self>, name: &ObjectName, holder: Json) -> Error {
        match (is_deleted(&holder), I::has_returned(&op.api, name)) {
            (true, _) => op.name_held_by(name, remains(name, holder)),
            (_, true) => {
                op.name_held_by(name, Remains { returned: Some(Return::ThisRun), ..remains(name, holder) })
            }
            _ => op.name_taken(name, None),
        }
    }

    /// Taking something out of the state is too much to do on one read, which may be older than an undelete.
    async fn fetch_surely(op: &Op<'_, Self>, name: &ObjectName) -> Result<Option<Json>> {
        let has_ended = |it: &Option<Json>| it.as_ref().is_some_and(is_deleted);
        confirm(op.cx, Self::TIMING.read_lag, has_ended, || I::fetch(op.cx, &op.api, name)).await
    }

    pub(super) async fn await_live(op: &Op<'_, Self>, name: &ObjectName) -> Result<Json> {
        I::newcomer(name).iter().try_for_each(|it| op.api.newcomers.note(it))?;
        let unseen = || Error::new(Kind::NotVisibleYet, format!("Google does not show {name} yet"));
        retry(op.cx, || async {
            I::fetch(op.cx, &op.api, name).await?.filter(|it| !is_deleted(it)).ok_or_else(unseen)
        })
        .await
    }

    /// The body for the inputs that are due.
    fn fields(want: &Json, is_due: Due<'_>) -> Json {
        let names = I::MASKS.iter().map(|(input, _)| *input).chain(I::fixed(want).map(|(input, _)| input));
        let given = names.filter(|name| is_due(name) && !want[name].is_null());
        let mut fields = Json::Object(given.map(|name| (name.into(), want[name].clone())).collect());
        I::to_wire(&mut fields);
        fields
    }

    pub(super) async fn write(
        op: &Op<'_, Self>,
        name: &ObjectName,
        want: &Json,
        is_due: Due<'_>,
    ) -> Result<()> {
        let due: Vec<_> = I::MASKS.iter().filter(|(input, _)| is_due(input)).collect();
        if !due.is_empty() {
            let mask = due.iter().map(|(_, paths)| *paths).collect::<Vec<_>>().join(",");
            let body = Self::fields(want, &|name| due.iter().any(|(input, _)| *input == name));
            let call = op.api.patching(name, body).query("updateMask", Some(mask));
            let reply = op.api.call(op.cx, &call).await.map_err(|error| I::explain(&op.api, name, error))?;
            Self::complete(op, Some(reply), &format!("update {name}")).await?;
        }
        I::write_more(op, name, want, is_due).await
    }

    /// For a delete or an undelete, whose repeat is refused.
    pub(super) async fn once<F: Step<bool>>(
        op: &Op<'_, Self>,
        call: &GcpCall,
        action: &str,
        is_done: impl Fn(Context) -> F + Sync,
        accepted: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let is_done = &is_done;
        let send = || async { op.api.attempt(op.cx, call).await.map(Some) };
        let find = |cx| async move { Ok(is_done(cx).await?.then_some(None)) };
        match create_once(op.cx, format!("The request to {action}"), WRITE_LAG, send, find).await {
            Err(error) if error.has_code(FAILED_PRECONDITION) || error.kind == Kind::Gone => {
                let is_moot =
                    confirm(op.cx, Self::TIMING.read_lag, |done| !done, || is_done(op.cx.clone())).await?;
                if is_moot { Ok(()) } else { Err(error) }
            }
            reply => {
                let reply = reply?;
                accepted()?;
                Self::complete(op, reply, action).await
            }
        }
    }

    pub(super) async fn complete(op: &Op<'_, Self>, reply: Option<Json>, action: &str) -> Result<()> {
        let Some(operation) = reply.filter(|_| I::HAS_OPERATIONS) else { return Ok(()) };
        op.api.gcp.complete(op.cx, &op.api.endpoint, typed(operation)?, action).await.map(drop)
    }

    pub(super) fn state(
        name: &ObjectName,
        mut live: Json,
        known: &Json,
        project: ProjectId,
    ) -> Result<StateOf<Self>> {
        I::from_wire(&mut live, known);
        let ids = I::ID_INPUTS.iter().zip(name.ids()).map(|(input, id)| (input.to_string(), json!(id)));
        fill_in(&mut live, Json::Object(ids.chain([(PROJECT.name.into(), json!(project))]).collect()));
        Ok(State { id: name.clone(), outputs: typed(live)?, facts: Facts::default() })
    }

    /// A read could be older than the write.
    pub(super) fn as_declared(name: &ObjectName, want: &Json, full_name: &str) -> Result<StateOf<Self>> {
        let mut outputs = want.clone();
        fill_in(
            &mut outputs,
            json!({"name": full_name, "project": name.project, "state": "ACTIVE", "deleted": false}),
        );
        Ok(State { id: name.clone(), outputs: typed(outputs)?, facts: Facts::default() })
    }
}
