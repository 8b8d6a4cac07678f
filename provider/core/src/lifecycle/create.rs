//! Create: an object that exists is in the state, however the call ends.

use std::time::Duration;

use super::{Failure, ResourceCall, Saved};
use crate::error::Result;
use crate::resource::erased::RawState;
use crate::value::Properties;

impl ResourceCall<'_> {
    pub(super) async fn create(
        &self,
        inputs: Properties,
        timeout: Option<Duration>,
        preview: bool,
    ) -> Result<Saved, Failure> {
        let (wanted, problems) = self.conform(inputs.clone());
        problems.into_result()?;
        if preview {
            self.announce_previewed(&wanted)?;
            return Ok(Saved { id: String::new(), outputs: self.preview_create(&wanted), inputs });
        }

        let (cx, scope) = (self.context(timeout), self.scope().creating(&inputs));
        let account = self.resource.account(&cx, &self.run).await?;
        let save = |state: RawState, unfinished| -> Result<Saved> {
            let id = state.id.clone();
            Ok(Saved {
                id,
                outputs: self.outputs(state, &account, unfinished, &wanted)?,
                inputs: self.admit(inputs),
            })
        };
        match (self.create_or_revive(&cx, &scope, &wanted.values).await, scope.take_checkpoint()) {
            (Ok(state), _) => {
                let mut created = save(state, false)?;
                self.announce_created(&created, &wanted);
                self.link(&cx, &mut created.outputs).await;
                Ok(created)
            }
            (Err(error), None) => Err(error.into()),
            (Err(error), Some(state)) => {
                let mut partial = save(state, true)?;
                if let Some(seen) = self.last_look(&scope, &partial.id, &partial.outputs).await {
                    partial.outputs = self.outputs(seen, &account, true, &wanted)?;
                }
                self.link(&cx, &mut partial.outputs).await;
                let advice = format!("{} is in the stack, and the next `pulumi up` finishes it.", partial.id);
                Err(Failure { error: error.advise(advice), partial: Some(Box::new(partial)) })
            }
        }
    }
}
