//! Update: reads the object, and makes the changes that the preview showed.

use std::time::Duration;

use super::extent::CHANGING;
use super::revision::{Comparison, Revision};
use super::{Failure, ResourceCall, Saved};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::net::confirm;
use crate::resource::erased::RawState;
use crate::resource::{Change, Prior, Reading};
use crate::value::{Path, Properties};

impl ResourceCall<'_> {
    pub(super) async fn update(
        &self,
        revision: Revision,
        timeout: Option<Duration>,
        preview: bool,
    ) -> Result<Properties, Failure> {
        let comparison = self.read_revision(revision)?;
        if preview {
            return Ok(self.preview_update(&comparison));
        }
        let Comparison { prior, inputs, .. } = &comparison;
        let mut differing = comparison.differences.iter().filter_map(|difference| difference.path.top());
        if !differing.any(|name| self.is_stored(name)) && comparison.other_reason().is_none() {
            return Ok(self.echo_and_protect(prior.outputs.values.clone(), inputs));
        }

        let (cx, scope) = (self.context(timeout), self.scope());
        let doubtful = |live: &RawState| self.shows_outside_change(&comparison, &live.outputs);
        let parent_is_new = self.has_new_parent(&cx, &comparison).await?;
        let mut live = match self.left_by_old_parent(&cx, prior, parent_is_new).await? {
            Some(live) => live,
            None => {
                confirm(&cx, self.resource.timing().read_lag, doubtful, || self.still_ours(&cx, prior))
                    .await?
            }
        };
        let account = self.account_after(&cx, prior, &mut live).await?;
        let unseen_damage = live.facts.drift.take_if(|_| prior.repair().is_none());
        let extent = self.extent(&comparison, &live.outputs);
        let mut have = live.outputs.clone();
        self.copy_local(&prior.outputs.values, &mut have);
        // What was set outside may be as secret as what it replaced.
        let want =
            Properties { values: extent.sparing(comparison.want(&have)), secrets: inputs.secrets.clone() };
        let want = self.admit(want).values;
        self.warn_of_spared(&comparison, &extent.spared);

        let change = Change { want, declared: inputs, prior, parent_is_new, touched: &extent.touched };
        let updated = self.resource.update(&cx, &scope, live.clone(), change).await;
        let save = |mut state: RawState, unfinished: bool, inputs: &Properties| {
            state.facts.owner.clone_from(&prior.facts.owner);
            state.facts.notes.remove(CHANGING);
            let note = Self::note_of(&comparison, &extent).filter(|_| unfinished);
            state.facts.notes.extend(note.map(|note| (CHANGING.into(), note)));
            self.leave_to_refresh(&comparison, &extent, !unfinished, &mut state.outputs);
            self.outputs(state, &account, unfinished, inputs)
        };
        let error = match updated {
            Ok(mut state) => {
                // The next preview shows the repair, unless this write happened to make it.
                if unseen_damage.is_some() {
                    let seen = self.last_look(&scope, &prior.id, &save(state.clone(), false, inputs)?).await;
                    state.facts.drift = seen.map_or(unseen_damage, |seen| seen.facts.drift);
                    state.facts.drift.iter().for_each(|it| self.report.warn(format!("{}: {it}", prior.id)));
                }
                let mut outputs = save(state, false, inputs)?;
                self.link(&cx, &mut outputs).await;
                return Ok(outputs);
            }
            Err(error) if !cx.may_have_written() => return Err(error.into()),
            Err(error) => error,
        };

        // Part of the change may have happened. Record what is there, and that an update is still
        // due even if the program goes back to its old inputs.
        let mut either = inputs.clone();
        either.secrets.extend(&prior.outputs.secrets);
        self.copy_local(&prior.outputs.values, &mut either.values);
        let mut outputs = save(scope.take_checkpoint().unwrap_or(live), true, &either)?;
        if let Some(seen) = self.last_look(&scope, &prior.id, &outputs).await {
            outputs = save(seen, true, &either)?;
        }
        self.link_unfinished(&cx, prior, &mut outputs).await;
        Err(Failure {
            error,
            partial: Some(Box::new(Saved { id: prior.id.clone(), inputs: inputs.clone(), outputs })),
        })
    }

    fn warn_of_spared(&self, comparison: &Comparison, spared: &[Path]) {
        let mut parts: Vec<_> = spared.iter().map(|part| format!("`{}`", comparison.visible(part))).collect();
        parts.dedup();
        if !parts.is_empty() {
            self.report.warn(format!(
                "{} changed outside Pulumi, and this update leaves that as it is. `pulumi refresh` shows the \
                 change, and the `pulumi up` after it undoes it.",
                parts.join(" and ")
            ));
        }
    }

    async fn still_ours(&self, cx: &Context, prior: &Prior) -> Result<RawState> {
        let forget = "Run `pulumi up --refresh` to create it again.";
        let error = match self.observe(cx, &prior.id, Some(prior)).await? {
            Reading::Live(live) if prior.owns(&live.facts) => return Ok(live),
            Reading::Live(_) => {
                Error::permanent(format!("{} is no longer the object that this stack made", prior.id))
                    .advise("It was not touched. Forget it with `pulumi state delete`.")
            }
            Reading::Absent => Error::permanent(format!("{} no longer exists", prior.id)).advise(forget),
            Reading::Ended(remains) => Error::permanent(remains.fate).advise(forget),
        };
        self.ensure_same_account(cx, prior).await?;
        Err(error)
    }
}
