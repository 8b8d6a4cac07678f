//! The choice between making an object, reviving what a delete left under its name, and refusing.

use super::ResourceCall;
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::net::Retry;
use crate::ownership;
use crate::resource::erased::RawState;
use crate::resource::{Recoverable, Recovery, Remains, Return, Scope};
use crate::value::Object;

impl ResourceCall<'_> {
    pub(super) async fn create_or_revive(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        want: &Object,
    ) -> Result<RawState> {
        let mut retry = Retry::default();
        loop {
            let name_taken = match self.create_marked_if_allowed(cx, scope, want).await {
                Ok(created) => return Ok(created),
                Err(error) => error,
            };
            let Some((id, remains)) = scope.take_remains() else { return Err(name_taken) };
            let recovery = self.resource.recovery();
            if let Some(recovery) = recovery.filter(|recovery| !self.may_revive(recovery.of, &remains)) {
                return Err(if remains.returned.is_some() {
                    name_taken
                } else {
                    refusal(recovery, &remains)
                });
            }
            match self.resource.revive(cx, scope, &id, &remains, want).await {
                // What held the name is being purged, or recovered by someone else.
                Err(error) if error.kind == Kind::NotVisibleYet && !scope.has_checkpoint() => {
                    retry.after(cx, error).await?
                }
                other => return other,
            }
        }
    }

    /// The mark is steady's own wish, so it does not fail a create.
    async fn create_marked_if_allowed(
        &self,
        cx: &Context,
        scope: &Scope<'_>,
        want: &Object,
    ) -> Result<RawState> {
        match self.resource.create(cx, scope, want).await {
            Err(refusal)
                if self.resource.refuses_marks(&refusal)
                    && !scope.has_checkpoint()
                    && scope.forgo_marks() =>
            {
                let created = self.resource.create(cx, scope, want).await?;
                self.report.warn(format!(
                    "{} was created without an owner mark, which was refused: {refusal}\n\
                     The setting `ownerMark: false` ends this warning.",
                    created.id
                ));
                Ok(created)
            }
            other => other,
        }
    }

    fn may_revive(&self, recoverable: Recoverable, remains: &Remains) -> bool {
        let is_ours = remains.mark.as_deref().map(|mark| ownership::is_for(mark, &self.urn));
        match (recoverable, remains.returned) {
            (Recoverable::Nothing, _) => false,
            // It has been live for a while, so anyone may have come to rely on an unmarked one.
            (_, Some(Return::EarlierRun)) => is_ours == Some(true),
            (Recoverable::All, _) => true,
            (Recoverable::Own, _) => is_ours != Some(false),
        }
    }
}

fn refusal(Recovery { setting, of }: Recovery, remains: &Remains) -> Error {
    let why = match of {
        Recoverable::Nothing => format!("`{setting}` is `never`"),
        _ => "it was another resource's".into(),
    };
    let way_out = match remains.deadline {
        _ if remains.purgeable => " Purging it frees the name, and loses what it holds.".into(),
        Some(deadline) => format!(" The name is free again after {deadline}."),
        None => String::new(),
    };
    Error::permanent(&remains.fate)
        .advise(format!("It was not recovered, because {why}."))
        .advise(format!("Choose another name, or set `{setting}` to `always`.{way_out}"))
}
