//! A user who runs `recover` after a killed run, and `restore` after a mistake.

use std::collections::BTreeSet;

use steady_provider::repair::{Finding, Outcome as Fate};

use super::advice::STILL_ASSIGNED;
use super::census::Object;
use super::draft::Resource;
use super::history::Strike;
use super::player::Player;
use super::pulumi::Pulumi;
use crate::kit::engine::{Export, Outcome};

pub struct Kept {
    export: Export,
    program: Vec<Resource>,
    /// The live objects in the export that steady promises to restore.
    restorable: BTreeSet<Object>,
}

impl<P: Pulumi> Player<'_, P> {
    pub async fn recover(&mut self) {
        let Some(stack) = self.pulumi.model().filter(|stack| !stack.pending.is_empty()) else { return };
        let findings = stack.recover().await.expect("recover succeeds without a fault");
        let unproven = findings.iter().filter(|it| it.outcome == Fate::Unproven);
        self.unproven
            .extend(unproven.filter_map(|it| Some((it.urn.rsplit("::").next()?.into(), it.id.clone()?))));
        self.note("recover", &findings);
    }

    pub async fn export(&mut self) -> Result<(), String> {
        if self.is_refresh_due {
            self.refresh().await?;
        }
        self.begin(None);
        self.log.push("export".into());
        let census = self.end(&Outcome::default()).await;
        let Some(stack) = self.pulumi.model() else { return Ok(()) };
        let is_restorable = |(kind, id): &Object| {
            let (case, mut entries) = (&self.history.family[*kind], stack.entries.iter());
            // A version is erased with its secret.
            let parent = kind.checked_sub(1).map(|kind| &self.history.family[kind]);
            let may_be_erased =
                parent.is_some_and(|it| it.declared().language.steady.irreplaceable && !it.is_restorable());
            case.is_restorable()
                && !may_be_erased
                && entries.any(|it| {
                    it.token() == case.token
                        && (case.object_id)(&it.stored.id) == id
                        && !it.condemned
                        && !it.pending_replacement
                })
        };
        let restorable = census.live.into_keys().filter(is_restorable).collect();
        self.kept = Some(Kept { export: stack.export(), program: self.draft.resources.clone(), restorable });
        Ok(())
    }

    pub async fn restore(&mut self, mut fault: Option<&Strike>) -> Result<(), String> {
        let Some(Kept { export, program, restorable }) = self.kept.take() else { return Ok(()) };
        let (census, findings) = loop {
            self.begin(fault);
            let stack = self.pulumi.model().expect("only the model exports");
            let (state, findings) =
                stack.restore_without_storing(&export).await.map_err(|error| error.message)?;
            stack.import_state(&state.to_json());
            self.note("restore", &findings);
            let census = self.end(&Outcome::default()).await;
            self.oracle.judge_harmless(&census)?;
            match (findings.iter().find(|it| it.outcome == Fate::Fail), fault.take()) {
                (None, _) => break (census, findings),
                (Some(failure), None) => return Err(format!("a restore fails: {failure}")),
                (Some(_), Some(_)) => {}
            }
        };
        let listed = self.pulumi.list().await;
        for object @ (kind, id) in &restorable {
            let is_held =
                listed.iter().any(|it| (self.history.family[*kind].object_id)(&it.id) == id && !it.condemned);
            // Where a newer object can stand in for it, that one keeps its place.
            let case = &self.history.family[*kind];
            let is_superseded = !case.declared().language.steady.irreplaceable
                && listed
                    .iter()
                    .any(|it| census.live.contains_key(&(*kind, (case.object_id)(&it.id).into())));
            // Another of the export's objects has taken back the URN under which this one was in use.
            let is_released =
                findings.iter().any(|it| it.outcome == Fate::Release && it.id.as_ref() == Some(id));
            if !(is_superseded || ((is_held || is_released) && census.live.contains_key(object))) {
                return Err(format!("{id} was in the export, and has not been restored"));
            }
        }
        self.oracle.note_restore();
        self.draft.revert(&program, true);
        Ok(())
    }

    /// A group is rightly not deleted around a vault, a secret around a version, or a role under an assignment,
    /// that a command has left to the user.
    pub fn holds_the_released(&self, error: &str) -> bool {
        let held = error.split_once("still holds ").or(error.split_once(STILL_ASSIGNED));
        let held = held.and_then(|(_, rest)| rest.split_once(". "));
        let enabled = error.split_once("does not hold: ").and_then(|(_, rest)| rest.split(['.', ',']).next());
        let ids = held.map(|(ids, _)| ids.to_owned()).or(enabled.map(|number| format!("/versions/{number}")));
        ids.is_some_and(|ids| ids.split(", ").all(|id| self.errors.contains(&format!("{id} may exist"))))
    }

    /// What a command leaves out of the state counts as named.
    fn note(&mut self, command: &str, findings: &[Finding]) {
        self.log.push(command.into());
        for finding in findings {
            self.log.push(format!("  {:?} {} {}", finding.outcome, finding.urn, finding.details[0]));
            let Some(id) =
                finding.id.as_ref().filter(|_| matches!(finding.outcome, Fate::Unproven | Fate::Release))
            else {
                continue;
            };
            for case in
                self.history.family.iter().filter(|case| finding.urn.contains(&format!("::{}::", case.token)))
            {
                self.errors += &format!("{} may exist", (case.object_id)(case.id_in_state(id)));
            }
        }
    }
}
