//! Undeletes a pool, a provider or a role, for a create or for `restore`.

use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::net::{confirm, retry};
use steady_core::resource::{
    Op, Past, Prior, Recoverable, Recovery, Remains, Resource, Restorable, Revivable, SoftDeleted, StateOf,
    Survey,
};

use super::undeletable::{Undeletable, UndeletableInputs, WRITE_LAG, deadline, found, is_deleted};
use crate::formats::names::ObjectName;
use crate::iam::PolicyApi;
use crate::newcomers::Newcomer;
use crate::rest::Projects;
use crate::types::Settings;
use crate::types::gcp::RecoveryPolicy;

impl<I: UndeletableInputs> Revivable for Undeletable<I> {
    async fn revive(
        op: &Op<'_, Self>,
        name: &ObjectName,
        remains: &Remains,
        want: &I,
    ) -> Result<StateOf<Self>> {
        let (held, want) = (remains.seen.get::<Json>()?, &json!(want));
        let before = Self::state(name, held.clone(), want, name.project.clone())?;
        let had = json!(before.outputs);
        if let Some((input, _)) = I::fixed(want).filter(|wanted| Some(*wanted) != I::fixed(&had)) {
            let advice = format!(
                "Its `{input}` differs from the program's, and cannot change. Declare the same, or choose another name."
            );
            return Err(Error::permanent(&remains.fate).advise(advice));
        }
        let hold = || op.exists(&before);
        if is_deleted(held) {
            Self::undelete(op, name, hold).await?;
            op.cx.report.info(format!("{name} was deleted, and has been undeleted"));
        }
        hold()?;
        // What is omitted is cleared, but only where the old object has it.
        Self::write(op, name, want, &|input| !(want[input].is_null() && had[input].is_null())).await?;
        Self::as_declared(name, want, had["name"].as_str().unwrap_or_default())
    }
}

impl<I: UndeletableInputs> SoftDeleted for Undeletable<I> {
    fn recovery(settings: &Settings) -> Recovery {
        let of = match settings.gcp_recover_soft_deleted {
            RecoveryPolicy::Always => Recoverable::All,
            RecoveryPolicy::Own => Recoverable::Own,
            _ => Recoverable::Nothing,
        };
        Recovery { setting: "gcpRecoverSoftDeleted", of }
    }

    async fn set_mark(_: &Op<'_, Self>, name: &ObjectName, _: &Prior, _: &str) -> Result<()> {
        Err(Error::bug(format!("{name} takes no mark")))
    }
}

impl<I: UndeletableInputs> Restorable for Undeletable<I> {
    async fn survey(op: &Op<'_, Self>, name: &ObjectName, past: &Past) -> Result<Option<Survey>> {
        // A stale read of what has just been deleted would leave it counting down.
        let is_live =
            |it: &Option<Json>| past.holder.is_none() && it.as_ref().is_some_and(|it| !is_deleted(it));
        let live = confirm(op.cx, Self::TIMING.read_lag, is_live, || I::fetch(op.cx, &op.api, name)).await?;
        Ok(live.map(|live| Survey {
            due: is_deleted(&live).then(|| "the object with its settings".into()),
            deadline: deadline(&live),
            ..Survey::of(found(live))
        }))
    }

    async fn restore(op: &Op<'_, Self>, name: &ObjectName, _: &Past, _: &Survey, _: &I) -> Result<()> {
        Self::undelete(op, name, || Ok(())).await
    }
}

impl<I: UndeletableInputs> Undeletable<I> {
    /// `hold` is called if the object may be live again.
    async fn undelete(
        op: &Op<'_, Self>,
        name: &ObjectName,
        hold: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        let (api, call) = (&*op.api, &op.api.verb(name, "undelete", json!({})));
        let is_live =
            |cx| async move { Ok(I::fetch(&cx, api, name).await?.is_some_and(|it| !is_deleted(&it))) };
        let newcomer = I::newcomer(name);
        if let Some(Newcomer::Pool(id)) = &newcomer {
            api.newcomers.note(&Newcomer::UndeletedPool(id.clone()))?;
        }
        Self::once(op, call, &format!("undelete {name}"), is_live, &hold).await?;
        hold()?;
        Self::await_live(op, name).await?;
        let companions = I::companions(op.cx, api, name).await?;
        if !companions.is_empty() {
            let names = companions.join(", ");
            op.cx.report.warn(format!(
                "{name} came back with {names}. What the program does not declare stays in force as it was"
            ));
        }
        if let Some(newcomer) = &newcomer {
            op.cx.report.warn(match grants_naming(op, name, newcomer).await {
                Some(grants) if !grants.is_empty() => {
                    format!("the old grants that name {name} are in force again. In its project's policy they are: {}", grants.join(", "))
                }
                _ => format!("any old grants that name {name} are in force again"),
            });
        }
        Ok(())
    }
}

/// `None` if the policy cannot be read, which is no reason to fail.
async fn grants_naming<I: UndeletableInputs>(
    op: &Op<'_, Undeletable<I>>,
    name: &ObjectName,
    subject: &Newcomer,
) -> Option<Vec<String>> {
    let (projects, project) = (op.run.service::<Projects>().ok()?, format!("projects/{}", name.project));
    let look = || async {
        projects.read_policy(op.cx, &project).await.map_err(|error| error.with_patience(WRITE_LAG))
    };
    let policy = retry(op.cx, look).await.ok()?;
    let names_it = |role: &str, member: &str| match subject {
        Newcomer::Pool(id) => member.contains(&format!("/workloadIdentityPools/{id}/")),
        _ => role.starts_with("projects/") && role.ends_with(&format!("/roles/{}", name.id())),
    };
    let grants =
        policy.bindings.iter().flat_map(|it| it.members.iter().map(move |member| (&it.role, member)));
    Some(
        grants
            .filter(|(role, member)| names_it(role, member))
            .map(|(role, member)| format!("{role} for {member}"))
            .collect(),
    )
}
