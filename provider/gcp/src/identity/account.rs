//! A service account. For a minute or more after its creation, any call may find it missing or forbidden.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{confirm, create_once};
use steady_core::resource::{
    Change, Deletion, Facts, Found, HOW_TO_RESTORE, HasDependents, Lead, Normalized, Op, Past, Prior,
    Reading, Resource, Restorable, Review, Roles, Standing, State, StateOf, Survey, generated,
};
use steady_core::value::{Object, Properties, Value};

use crate::errors::{ALREADY_EXISTS, PERMISSION_DENIED};
use crate::formats::names::{ACCOUNT, ObjectName, account_email};
use crate::formats::{AccountRef, ProjectId};
use crate::newcomers::{NEWCOMER_PATIENCE, Newcomer};
use crate::rest::{Iam, unless_denied};
use crate::types::Settings;
use crate::types::gcp_serviceaccount::{AccountInputs as Inputs, AccountOutputs as Outputs};
use crate::{GcpCall, deletion_policy, project};

/// A note in the state: when the account was created.
const CREATED: &str = "createdAt";
/// For how long after that a later run takes an absence for lag.
const YOUTH: SignedDuration = SignedDuration::from_mins(3);
const WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Live {
    name: String,
    email: String,
    pub unique_id: String,
    display_name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    disabled: bool,
}

pub struct Account;

impl Resource for Account {
    type Inputs = Inputs;
    type Api = Iam;
    type Id = ObjectName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().has_dependents().restorable();

    fn parse_id(text: &str, settings: &Settings) -> Result<ObjectName> {
        text.parse::<AccountRef>()
            .map_err(|problem| Error::permanent(format!("the ID {problem}")))?
            .0
            .resolve(None, settings)
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        project::review(review);
        let loss = format!(
            "replacing this resource deletes {}. The new account has none of its grants or keys",
            review.prior.id
        );
        deletion_policy::review(review, settings, Inputs::DELETION_POLICY, &loss);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = &name(op, want).await?;
        let look = |cx| async move { Ok(unless_denied(op.api.get::<Live>(&cx, name).await)?.flatten()) };
        let before = look(op.cx.clone()).await?.map(|it| it.unique_id);
        let body = json!({"accountId": want.account_id, "serviceAccount": texts(want)});
        let call = &GcpCall::post(&op.api.endpoint, name.collection(), format!("create {name}"), body);
        let is_in_doubt = &AtomicBool::new(false);
        let send = || async {
            op.api.attempt::<Live>(op.cx, call).await.map_err(|error| {
                let was_in_doubt =
                    is_in_doubt.fetch_or(error.kind == Kind::OutcomeUnknown, Ordering::Relaxed);
                // The lost request has made it, and reads will show it later.
                let is_ours = was_in_doubt && before.is_none() && error.has_code(ALREADY_EXISTS);
                if is_ours { error.maybe_lag(NEWCOMER_PATIENCE) } else { error }
            })
        };
        let before = &before;
        let find =
            |cx| async move { Ok(look(cx).await?.filter(|it| Some(&it.unique_id) != before.as_ref())) };
        let made = match create_once(op.cx, name, Self::TIMING.read_lag, send, find).await {
            Err(error) if error.has_code(ALREADY_EXISTS) && want.create_ignore_already_exists => {
                op.cx.report.warn(format!(
                    "{name} exists, and is taken as `createIgnoreAlreadyExists` asks. A delete will delete it"
                ));
                patiently(op, &op.api.reading(name), NEWCOMER_PATIENCE).await?
            }
            Err(error) if error.has_code(ALREADY_EXISTS) && error.kind == Kind::Conflict => {
                return Err(op.name_taken(name, None));
            }
            other => other?,
        };
        let project = want.project.clone().unwrap_or_else(|| name.project.clone());
        let mut created = state(name, made, project, Some(op.run.now().to_string()))?;
        op.exists(&created)?;
        op.api.newcomers.note(&Newcomer::Account(name.id().into()))?;
        let has = &created.outputs;
        let due = [
            (&has.display_name, &has.description) != (&want.display_name, &want.description),
            has.disabled != want.disabled,
        ];
        write(op, &mut created, want, due, NEWCOMER_PATIENCE).await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let notes = [(CREATED.into(), op.run.now().to_string())].into();
        Ok(vec![Lead { notes, ..Lead::at(name(op, want).await?) }])
    }

    async fn read(
        op: &Op<'_, Self>,
        name: &ObjectName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = patiently(op, &op.api.reading(name), youth_left(op, prior)).await.or_gone()? else {
            return Ok(Reading::Absent);
        };
        let created = prior.and_then(|prior| prior.facts.notes.get(CREATED).cloned());
        state(name, live, project::shown(name, prior), created).map(Reading::Live)
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        if let Some(wanted) = change.want.project.as_ref().filter(|_| change.touches(Inputs::PROJECT)) {
            project::confirm(op.cx, &op.api, &live.id, &live.outputs.name, wanted).await?;
            live.outputs.project = wanted.clone();
        }
        let due = [
            change.touches(Inputs::DISPLAY_NAME) || change.touches(Inputs::DESCRIPTION),
            change.touches(Inputs::DISABLED),
        ];
        write(op, &mut live, &change.want, due, youth_left(op, Some(change.prior))).await?;
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, name: &ObjectName, prior: &Prior) -> Result<Option<Found>> {
        let live: Option<Live> =
            patiently(op, &op.api.reading(name), youth_left(op, Some(prior))).await.or_gone()?;
        Ok(live.map(|live| Found::live(identified(live.unique_id))))
    }

    async fn delete(op: &Op<'_, Self>, name: &ObjectName, prior: &Prior) -> Result<Deletion> {
        if !deletion_policy::allows_delete(op, prior, Inputs::DELETION_POLICY)? {
            return Ok(Deletion::Done);
        }
        let call = op.api.deleting(pinned(name, &prior.found.facts)?);
        // It has just been found, so it is missing only after a lost reply.
        patiently::<IgnoredAny>(op, &call, youth_left(op, Some(prior))).await.or_gone()?;
        let until = op.run.now().saturating_add(WINDOW).map_err(Error::bug)?.strftime("%Y-%m-%d %H:%M UTC");
        op.cx.report.warn(format!(
            "{name} is deleted. It can be restored with its grants until {until}, but not once an `up` has made another of that name. {HOW_TO_RESTORE}"
        ));
        Ok(Deletion::Done)
    }
}

impl Normalized for Account {
    fn foresee(inputs: &Properties, settings: &Settings) -> Object {
        let project = if inputs.is_unset(Inputs::PROJECT) {
            settings.gcp_project.clone()
        } else {
            inputs.get(Inputs::PROJECT)
        };
        let email = inputs
            .get(Inputs::ACCOUNT_ID)
            .zip(project.filter(|it| !it.is_number()))
            .map(|(id, project)| account_email(id, &project));
        let both = |email: String| {
            [(Outputs::MEMBER.name, format!("serviceAccount:{email}")), (Outputs::EMAIL.name, email)]
        };
        email.into_iter().flat_map(both).map(|(name, text)| (name.into(), Value::String(text))).collect()
    }
}

impl HasDependents for Account {
    fn standing(facts: &Facts, _: &Properties) -> Option<Standing> {
        Standing::by_identity(facts)
    }
}

/// No call shows a deleted account, so only the attempt tells whether it can still be undeleted.
impl Restorable for Account {
    async fn survey(op: &Op<'_, Self>, name: &ObjectName, past: &Past) -> Result<Option<Survey>> {
        let Some(identity) = past.entry.facts.identity.clone() else { return Ok(None) };
        let is_stale = |it: &Option<Live>| past.holder.is_none() == it.is_some();
        let holder =
            confirm(op.cx, Self::TIMING.read_lag, is_stale, || op.api.get::<Live>(op.cx, name)).await?;
        let ended = Survey::of(Found { ended: true, ..Found::live(identified(identity.clone())) });
        Ok(Some(match holder {
            Some(live) if live.unique_id == identity => Survey::of(Found::live(identified(identity))),
            Some(_) => Survey {
                lost: Some(format!(
                    "another account has the address of {name}. Delete that one, and restore again"
                )),
                ..ended
            },
            None => Survey {
                due: Some("the account with its grants, if it was deleted within 30 days".into()),
                ..ended
            },
        }))
    }

    async fn restore(
        op: &Op<'_, Self>,
        name: &ObjectName,
        past: &Past,
        _: &Survey,
        _: &Inputs,
    ) -> Result<()> {
        let call = &op.api.verb(pinned(name, &past.entry.facts)?, "undelete", json!({}));
        let send = || async { op.api.attempt::<IgnoredAny>(op.cx, call).await.map(drop) };
        let find =
            |cx| async move { Ok(unless_denied(op.api.get::<Live>(&cx, name).await)?.flatten().map(drop)) };
        let undeleted = create_once(op.cx, name, YOUTH.unsigned_abs(), send, find).await.or_gone()?;
        undeleted.ok_or_else(|| {
            Error::permanent(format!("{name} is past saving: Google keeps a deleted account for 30 days"))
        })?;
        patiently::<IgnoredAny>(op, &op.api.reading(name), NEWCOMER_PATIENCE).await.map(drop)
    }
}

/// The address has the project's ID in it.
async fn name(op: &Op<'_, Account>, want: &Inputs) -> Result<ObjectName> {
    let mut project = ProjectId::or_default(want.project.as_ref(), op.settings())?;
    if project.is_number() {
        project = super::project::describe(op.cx, &*op.run.service()?, &project).await?.project_id;
    }
    let email = account_email(generated(&want.account_id)?, &project);
    Ok(ObjectName::new(project, ACCOUNT, [email]))
}

/// The name that no later namesake has.
fn pinned(name: &ObjectName, facts: &Facts) -> Result<ObjectName> {
    let number = facts.identity.as_ref().filter(|it| it.parse::<u128>().is_ok());
    let number = number.ok_or_else(|| Error::permanent(format!("the unique ID of {name} is not known")))?;
    Ok(ObjectName::new(name.project.clone(), ACCOUNT, [number]))
}

fn identified(unique_id: String) -> Facts {
    Facts { identity: Some(unique_id), ..Facts::default() }
}

fn youth_left(op: &Op<'_, Account>, prior: Option<&Prior>) -> Duration {
    let created = prior.and_then(|prior| prior.facts.notes.get(CREATED)?.parse::<Timestamp>().ok());
    let left: Option<Duration> =
        created.and_then(|created| (YOUTH - op.run.now().duration_since(created).abs()).try_into().ok());
    // The last look after a deadline has only seconds, and has to come to a verdict.
    left.unwrap_or_default().min(op.cx.time_left() / 2)
}

pub fn may_be_lag(error: &Error) -> bool {
    error.kind == Kind::Gone || error.has_code(PERMISSION_DENIED)
}

/// Believes that the account is missing or forbidden only after `patience`.
async fn patiently<T: DeserializeOwned>(
    op: &Op<'_, Account>,
    call: &GcpCall,
    patience: Duration,
) -> Result<T> {
    let is_doubtful = |result: &Result<T>| result.as_ref().is_err_and(may_be_lag);
    confirm(op.cx, patience, is_doubtful, || async { Ok(op.api.call(op.cx, call).await) }).await?
}

fn texts(want: &Inputs) -> serde_json::Value {
    json!({"displayName": want.display_name.as_deref().unwrap_or_default(), "description": want.description.as_deref().unwrap_or_default()})
}

async fn write(
    op: &Op<'_, Account>,
    live: &mut StateOf<Account>,
    want: &Inputs,
    [sets_texts, switches]: [bool; 2],
    patience: Duration,
) -> Result<()> {
    let name = &pinned(&live.id, &live.facts)?;
    if sets_texts {
        let body = json!({"serviceAccount": texts(want), "updateMask": "displayName,description"});
        patiently::<IgnoredAny>(op, &op.api.patching(name, body), patience).await?;
        (live.outputs.display_name, live.outputs.description) =
            (want.display_name.clone(), want.description.clone());
    }
    if switches {
        patiently::<IgnoredAny>(
            op,
            &op.api.verb(name, if want.disabled { "disable" } else { "enable" }, json!({})),
            patience,
        )
        .await?;
        live.outputs.disabled = want.disabled;
    }
    Ok(())
}

fn state(
    name: &ObjectName,
    live: Live,
    project: ProjectId,
    created: Option<String>,
) -> Result<StateOf<Account>> {
    let account_id = live.email.split('@').next().unwrap_or_default().parse();
    let facts = Facts {
        notes: created.map(|time| (CREATED.into(), time)).into_iter().collect(),
        ..identified(live.unique_id.clone())
    };
    let outputs = Outputs {
        account_id: account_id
            .map_err(|_| Error::permanent(format!("{} is an account that Google manages", live.email)))?,
        project,
        display_name: live.display_name,
        description: live.description,
        disabled: live.disabled,
        member: format!("serviceAccount:{}", live.email),
        name: live.name,
        unique_id: live.unique_id,
        email: live.email.clone(),
    };
    Ok(State { id: ObjectName::new(name.project.clone(), ACCOUNT, [live.email]), outputs, facts })
}
