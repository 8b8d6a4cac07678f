//! Update: reads the object, and brings it to what the program declares.

use std::collections::BTreeSet;
use std::time::Duration;

use super::revision::{Comparison, Revision};
use super::{Call, Failure, Saved};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::resource::erased::RawState;
use crate::resource::{Change, Prior, Reading, Scope};
use crate::value::Properties;

impl Call<'_> {
    pub async fn update(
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
        let stored =
            |name: &&str| self.declared.input_properties.get(*name).is_some_and(|p| !p.rules().local);
        let differing = comparison.differences.iter().filter_map(|difference| difference.path.top());
        let mut touched: BTreeSet<String> = differing.filter(stored).map(String::from).collect();
        if touched.is_empty() && comparison.other_reason().is_none() {
            return Ok(self.echo_and_protect(prior.outputs.values.clone(), inputs));
        }

        let (cx, scope) = (self.context(timeout), Scope::new(&self.run, &self.urn));
        let mut live = self.still_ours(&cx, prior).await?;
        let account = self.account_after(&cx, prior, &mut live).await?;
        let mut have = live.outputs.clone();
        self.copy_local(&prior.outputs.values, &mut have);
        let drifted = self.differences(&comparison, &have);
        touched.extend(drifted.iter().filter_map(|difference| difference.path.top()).map(String::from));

        let change = Change { want: comparison.want(&have), declared: inputs, prior, touched: &touched };
        let updated = self.resource.update(&cx, &scope, live.clone(), change).await;
        let save = |mut state: RawState, unfinished, inputs: &Properties| {
            state.facts.owner.clone_from(&prior.facts.owner);
            self.outputs(state, &account, unfinished, inputs)
        };
        let error = match updated {
            Ok(state) => return Ok(save(state, false, inputs)?),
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
        Err(Failure {
            error,
            partial: Some(Box::new(Saved { id: prior.id.clone(), inputs: inputs.clone(), outputs })),
        })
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
