//! Resources and functions behind trait objects, so that the lifecycle layer is compiled once.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;

use super::{
    Api, Change, Deletion, Designation, Facts, Found, Function, Lead, Life, Listable, Listed, Op, Parent,
    Past, Prior, Problems, Reading, Recovery, Remains, Resource, Review, Scope, SettingsOf, Standing, State,
    Survey, Timing,
};
use crate::context::Context;
use crate::error::{Error, Result, catch_panic};
use crate::net::{Page, PageRequest};
use crate::ownership::OWNER_LABEL;
use crate::run::Run;
use crate::value::{Field, Object, Properties, from_typed, to_typed};

pub(crate) type RawState = State<String, Object>;

pub(super) fn erase(state: &State<impl Display, impl Serialize>) -> Result<RawState> {
    Ok(State { id: state.id.to_string(), outputs: from_typed(&state.outputs)?, facts: state.facts.clone() })
}

#[async_trait]
pub(crate) trait AnyResource: Send + Sync {
    fn timing(&self) -> Timing;
    fn designation(&self, token: &str, id: &str, outputs: &Properties) -> Designation;
    fn check(&self, inputs: &Properties, problems: &mut Problems);
    fn review(&self, review: &mut Review<'_>);
    fn normalize_import(&self, inputs: &mut Object);
    fn normalize_state(&self, prior: &mut Prior, inputs: &Properties);
    fn foresee(&self, inputs: &Properties) -> Object;
    fn grants(&self, inputs: &Properties) -> Vec<String>;
    fn standing(&self, facts: &Facts, inputs: &Properties) -> Option<Standing>;
    fn parent(&self, outputs: &Properties) -> Option<Parent>;
    async fn parent_life(&self, cx: &Context, scope: &Scope<'_>, id: &str) -> Result<Option<Life>>;
    fn inherited_mark(&self, outputs: &Properties) -> Option<String>;
    fn refuses_marks(&self, error: &Error) -> bool;
    fn ids_are_per_account(&self) -> bool;
    fn inherited_account(&self, outputs: &Properties) -> Option<String>;
    async fn account(&self, cx: &Context, run: &Run) -> Result<String>;
    async fn create(&self, cx: &Context, scope: &Scope<'_>, want: &Object) -> Result<RawState>;
    fn recovery(&self) -> Option<Recovery>;
    async fn revive(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        id: &str,
        remains: &Remains,
        want: &Object,
    ) -> Result<RawState>;
    async fn read(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        id: &str,
        prior: Option<&Prior>,
    ) -> Result<Reading<RawState>>;
    async fn update(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        live: RawState,
        change: Change<'_, Object>,
    ) -> Result<RawState>;
    async fn find(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior) -> Result<Option<Found>>;
    async fn set_mark(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior, mark: &str) -> Result<()>;
    async fn delete(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior) -> Result<Deletion>;
    async fn locate(&self, cx: &Context, scope: &Scope<'_>, want: &Object) -> Result<Vec<Lead>>;
    fn note_begun(&self, prior: &mut Prior, inputs: &Properties);
    fn is_restorable(&self) -> bool;
    fn is_prerequisite(&self) -> bool;
    async fn survey(&self, cx: &Context, scope: &Scope<'_>, past: &Past) -> Result<Option<Survey>>;
    async fn restore(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        past: &Past,
        survey: &Survey,
        had: &Object,
    ) -> Result<()>;
}

#[async_trait]
pub(crate) trait AnyFunction: Send + Sync {
    async fn call(&self, cx: &Context, run: &Run, args: &Object) -> Result<Object>;
}

#[async_trait]
pub(crate) trait AnyList: Send + Sync {
    async fn page(&self, cx: &Context, run: &Run, query: &Object, page: PageRequest) -> Result<Page<Listed>>;
}

pub(crate) struct Erased<T>(pub PhantomData<T>);

/// A resource with its cloud's settings.
pub(crate) struct Configured<R: Resource> {
    settings: Arc<SettingsOf<R>>,
}

impl<R: Resource> Configured<R> {
    pub fn erased(run: &Run) -> Result<Box<dyn AnyResource>> {
        Ok(Box::new(Self { settings: run.settings()? }))
    }
}

#[async_trait]
impl<R: Resource> AnyResource for Configured<R> {
    fn timing(&self) -> Timing {
        R::TIMING
    }

    fn designation(&self, token: &str, id: &str, outputs: &Properties) -> Designation {
        let id = R::parse_id(id, &self.settings).map_or_else(|_| id.into(), |id| id.to_string());
        R::Api::designation(token, id, outputs)
    }

    fn check(&self, inputs: &Properties, problems: &mut Problems) {
        R::check(inputs, problems);
    }

    fn review(&self, review: &mut Review<'_>) {
        R::review(review, &self.settings);
    }

    fn normalize_import(&self, inputs: &mut Object) {
        (R::ROLES.normalize_import)(inputs);
    }

    fn normalize_state(&self, prior: &mut Prior, inputs: &Properties) {
        (R::ROLES.normalize_state)(prior, inputs);
    }

    fn foresee(&self, inputs: &Properties) -> Object {
        (R::ROLES.foresee)(inputs, &self.settings)
    }

    fn grants(&self, inputs: &Properties) -> Vec<String> {
        (R::ROLES.grants)(inputs, &self.settings)
    }

    fn standing(&self, facts: &Facts, inputs: &Properties) -> Option<Standing> {
        (R::ROLES.standing)(facts, inputs)
    }

    fn parent(&self, outputs: &Properties) -> Option<Parent> {
        (R::ROLES.parent)(outputs, &self.settings)
    }

    async fn parent_life(&self, cx: &Context, scope: &Scope<'_>, id: &str) -> Result<Option<Life>> {
        let Some(read) = R::ROLES.parent_life else { return Ok(None) };
        read(&Op::new(cx, scope)?, id).await
    }

    fn inherited_mark(&self, outputs: &Properties) -> Option<String> {
        outputs.get::<BTreeMap<String, String>>(Field::new(R::Api::ALL_LABELS?))?.remove(OWNER_LABEL)
    }

    fn refuses_marks(&self, error: &Error) -> bool {
        R::Api::refuses_marks(error)
    }

    fn ids_are_per_account(&self) -> bool {
        R::Api::IDS_ARE_PER_ACCOUNT
    }

    fn inherited_account(&self, outputs: &Properties) -> Option<String> {
        R::Api::inherited_account(outputs)
    }

    async fn account(&self, cx: &Context, run: &Run) -> Result<String> {
        run.service::<R::Api>()?.account(cx).await
    }

    // Panics are caught here as well as at the edge, so that the checkpoint survives them.
    async fn create(&self, cx: &Context, scope: &Scope<'_>, want: &Object) -> Result<RawState> {
        erase(&catch_panic(R::create(&Op::new(cx, scope)?, &to_typed(want)?)).await?)
    }

    fn recovery(&self) -> Option<Recovery> {
        R::ROLES.recovery.map(|recovery| recovery(&self.settings))
    }

    async fn revive(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        id: &str,
        remains: &Remains,
        want: &Object,
    ) -> Result<RawState> {
        let id = R::parse_id(id, &self.settings)?;
        let revive = R::ROLES.revive.ok_or_else(|| Error::bug("this kind of object cannot be revived"))?;
        erase(&catch_panic(revive(&Op::new(cx, scope)?, &id, remains, &to_typed(want)?)).await?)
    }

    async fn read(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        id: &str,
        prior: Option<&Prior>,
    ) -> Result<Reading<RawState>> {
        Ok(match R::read(&Op::new(cx, scope)?, &R::parse_id(id, &self.settings)?, prior).await? {
            Reading::Live(state) => Reading::Live(erase(&state)?),
            Reading::Absent => Reading::Absent,
            Reading::Ended(remains) => Reading::Ended(remains),
        })
    }

    async fn update(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        live: RawState,
        change: Change<'_, Object>,
    ) -> Result<RawState> {
        let id = R::parse_id(&live.id, &self.settings)?;
        let live = State { id, outputs: to_typed(&live.outputs)?, facts: live.facts };
        let Change { want, declared, prior, parent_is_new, touched } = change;
        let change = Change { want: to_typed(&want)?, declared, prior, parent_is_new, touched };
        erase(&catch_panic(R::update(&Op::new(cx, scope)?, live, &change)).await?)
    }

    async fn find(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior) -> Result<Option<Found>> {
        R::find(&Op::new(cx, scope)?, &R::parse_id(&prior.id, &self.settings)?, prior).await
    }

    async fn set_mark(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior, mark: &str) -> Result<()> {
        let set_mark = R::ROLES.set_mark.ok_or_else(|| Error::bug("this kind of object keeps its mark"))?;
        set_mark(&Op::new(cx, scope)?, &R::parse_id(&prior.id, &self.settings)?, prior, mark).await
    }

    async fn delete(&self, cx: &Context, scope: &Scope<'_>, prior: &Prior) -> Result<Deletion> {
        R::delete(&Op::new(cx, scope)?, &R::parse_id(&prior.id, &self.settings)?, prior).await
    }

    async fn locate(&self, cx: &Context, scope: &Scope<'_>, want: &Object) -> Result<Vec<Lead>> {
        R::locate(&Op::new(cx, scope)?, &to_typed(want)?).await
    }

    fn note_begun(&self, prior: &mut Prior, inputs: &Properties) {
        (R::ROLES.note_begun)(prior, inputs);
    }

    fn is_restorable(&self) -> bool {
        R::ROLES.restore.is_some()
    }

    fn is_prerequisite(&self) -> bool {
        R::ROLES.is_prerequisite
    }

    async fn survey(&self, cx: &Context, scope: &Scope<'_>, past: &Past) -> Result<Option<Survey>> {
        let Some((survey, _)) = R::ROLES.restore else { return Ok(None) };
        survey(&Op::new(cx, scope)?, &R::parse_id(&past.entry.id, &self.settings)?, past).await
    }

    async fn restore(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        past: &Past,
        survey: &Survey,
        had: &Object,
    ) -> Result<()> {
        let Some((_, restore)) = R::ROLES.restore else { return Ok(()) };
        let id = R::parse_id(&past.entry.id, &self.settings)?;
        restore(&Op::new(cx, scope)?, &id, past, survey, &to_typed(had)?).await
    }
}

#[async_trait]
impl<F: Function> AnyFunction for Erased<F> {
    async fn call(&self, cx: &Context, run: &Run, args: &Object) -> Result<Object> {
        from_typed(&F::call(cx, &*run.service()?, &*run.settings()?, to_typed(args)?).await?)
    }
}

#[async_trait]
impl<R: Listable> AnyList for Erased<R> {
    async fn page(&self, cx: &Context, run: &Run, query: &Object, page: PageRequest) -> Result<Page<Listed>> {
        R::list(cx, &*run.service()?, &*run.settings()?, to_typed(query)?, page).await
    }
}
