//! What only some resources are. A resource implements such a trait, and names it in [`Resource::ROLES`].

use futures_util::future::BoxFuture;

use super::{
    Facts, Life, Op, Parent, Past, Prior, Recovery, Remains, Resource, SettingsOf, Standing, StateOf, Step,
    Survey,
};
use crate::error::Result;
use crate::value::{Object, Properties};

/// Its state, its import or its preview needs more care than the schema's rules can give.
pub trait Normalized: Resource {
    /// Takes out of an import's inputs what follows from the rest, and would go stale in a program.
    fn normalize_import(_inputs: &mut Object) {}

    /// The outputs that follow from the inputs alone, for the preview of a create.
    fn foresee(_inputs: &Properties, _settings: &SettingsOf<Self>) -> Object {
        Object::new()
    }

    /// Takes out of the state, before it is compared with new inputs, what is no difference: what
    /// only the old inputs put there, or another provider's spelling.
    fn normalize_state(_prior: &mut Prior, _inputs: &Properties) {}
}

/// It declares additive grants. Several resources, of any type and on any provider instance, can
/// declare the same one; see [`Op::grants_of_others`].
pub trait Granting: Resource {
    /// A key for each grant in these inputs.
    fn grants(inputs: &Properties, settings: &SettingsOf<Self>) -> Vec<String>;
}

/// It is the parent of a [`Dependent`].
pub trait HasDependents: Resource {
    fn standing(facts: &Facts, inputs: &Properties) -> Option<Standing>;
}

/// It is tied to one life of another object. Its state then holds a [`Link`](super::Link).
pub trait Dependent: Resource {
    fn parent(outputs: &Properties, settings: &SettingsOf<Self>) -> Option<Parent>;

    /// Reads the parent with this ID. `None` if it is gone, or if the caller may not read it.
    fn parent_life(_op: &Op<'_, Self>, _id: &str) -> impl Step<Option<Life>> {
        async { Ok(None) }
    }
}

/// Its delete leaves remains that hold the name.
pub trait Revivable: Resource {
    /// Takes over what `create` reported through [`Op::name_held_by`], and brings it to what is
    /// declared. Until it has its new mark, its facts are [`Facts::reviving`].
    fn revive(
        op: &Op<'_, Self>,
        id: &Self::Id,
        remains: &Remains,
        want: &Self::Inputs,
    ) -> impl Step<StateOf<Self>>;
}

/// Its remains have their contents, so a setting and the owner mark decide who may revive them.
pub trait SoftDeleted: Revivable {
    fn recovery(settings: &SettingsOf<Self>) -> Recovery;

    /// Gives the object that `find` found another owner mark.
    fn set_mark(op: &Op<'_, Self>, id: &Self::Id, prior: &Prior, mark: &str) -> impl Step<()>;
}

/// The cloud keeps what a delete has ended for a while, and `restore` can bring it back as it was.
pub trait Restorable: Resource {
    /// Only reads. `None` if the API says that nothing is left.
    fn survey(op: &Op<'_, Self>, id: &Self::Id, past: &Past) -> impl Step<Option<Survey>>;

    /// Brings back what `survey` has found due, with [`Past::mark_due`]. After an interruption, the next
    /// survey finds the rest. `had` are the export's inputs.
    fn restore(
        op: &Op<'_, Self>,
        id: &Self::Id,
        past: &Past,
        survey: &Survey,
        had: &Self::Inputs,
    ) -> impl Step<()>;
}

/// Its update leaves notes for the next one, which a killed run loses.
pub trait Resumable: Resource {
    /// Notes in `prior` all that an update to these inputs may have begun.
    fn note_begun(prior: &mut Prior, inputs: &Properties);
}

type Pending<'a, T> = BoxFuture<'a, Result<T>>;
type Pure<R, T> = fn(&Properties, &SettingsOf<R>) -> T;
type ParentLife<R> = for<'a> fn(&'a Op<'a, R>, &'a str) -> Pending<'a, Option<Life>>;
type Revive<R> = for<'a> fn(
    &'a Op<'a, R>,
    &'a <R as Resource>::Id,
    &'a Remains,
    &'a <R as Resource>::Inputs,
) -> Pending<'a, StateOf<R>>;
type SetMark<R> = for<'a> fn(&'a Op<'a, R>, &'a <R as Resource>::Id, &'a Prior, &'a str) -> Pending<'a, ()>;
type Surveying<R> =
    for<'a> fn(&'a Op<'a, R>, &'a <R as Resource>::Id, &'a Past) -> Pending<'a, Option<Survey>>;
type Restore<R> = for<'a> fn(
    &'a Op<'a, R>,
    &'a <R as Resource>::Id,
    &'a Past,
    &'a Survey,
    &'a <R as Resource>::Inputs,
) -> Pending<'a, ()>;

/// The hooks of the traits above, for the lifecycle layer.
pub struct Roles<R: Resource> {
    pub(super) normalize_import: fn(&mut Object),
    pub(super) normalize_state: fn(&mut Prior, &Properties),
    pub(super) foresee: Pure<R, Object>,
    pub(super) grants: Pure<R, Vec<String>>,
    pub(super) standing: fn(&Facts, &Properties) -> Option<Standing>,
    pub(super) parent: Pure<R, Option<Parent>>,
    pub(super) parent_life: Option<ParentLife<R>>,
    pub(super) revive: Option<Revive<R>>,
    pub(super) recovery: Option<fn(&SettingsOf<R>) -> Recovery>,
    pub(super) set_mark: Option<SetMark<R>>,
    pub(super) restore: Option<(Surveying<R>, Restore<R>)>,
    pub(super) is_prerequisite: bool,
    pub(super) note_begun: fn(&mut Prior, &Properties),
}

impl<R: Resource> Roles<R> {
    pub const NONE: Self = Self {
        normalize_import: |_| (),
        normalize_state: |_, _| (),
        foresee: |_, _| Object::new(),
        grants: |_, _| Vec::new(),
        standing: |_, _| None,
        parent: |_, _| None,
        parent_life: None,
        revive: None,
        recovery: None,
        set_mark: None,
        restore: None,
        is_prerequisite: false,
        note_begun: |_, _| (),
    };

    /// It holds a [`Restorable`] object or lets the caller in, so `restore` makes it again for one that
    /// depends on it.
    pub const fn prerequisite(self) -> Self {
        Self { is_prerequisite: true, ..self }
    }
}

impl<R: Normalized> Roles<R> {
    pub const fn normalized(self) -> Self {
        Self {
            normalize_import: R::normalize_import,
            normalize_state: R::normalize_state,
            foresee: R::foresee,
            ..self
        }
    }
}

impl<R: Granting> Roles<R> {
    pub const fn granting(self) -> Self {
        Self { grants: R::grants, ..self }
    }
}

impl<R: HasDependents> Roles<R> {
    pub const fn has_dependents(self) -> Self {
        Self { standing: R::standing, ..self }
    }
}

impl<R: Dependent> Roles<R> {
    pub const fn dependent(self) -> Self {
        Self { parent: R::parent, parent_life: Some(|op, id| Box::pin(R::parent_life(op, id))), ..self }
    }
}

impl<R: Revivable> Roles<R> {
    pub const fn revivable(self) -> Self {
        Self { revive: Some(|op, id, remains, want| Box::pin(R::revive(op, id, remains, want))), ..self }
    }
}

impl<R: SoftDeleted> Roles<R> {
    pub const fn soft_deleted(self) -> Self {
        let set_mark: SetMark<R> = |op, id, prior, mark| Box::pin(R::set_mark(op, id, prior, mark));
        Self { recovery: Some(R::recovery), set_mark: Some(set_mark), ..self.revivable() }
    }
}

impl<R: Restorable> Roles<R> {
    pub const fn restorable(self) -> Self {
        let survey: Surveying<R> = |op, id, past| Box::pin(R::survey(op, id, past));
        let restore: Restore<R> = |op, id, past, survey, had| Box::pin(R::restore(op, id, past, survey, had));
        Self { restore: Some((survey, restore)), ..self }
    }
}

impl<R: Resumable> Roles<R> {
    pub const fn resumable(self) -> Self {
        Self { note_begun: R::note_begun, ..self }
    }
}
