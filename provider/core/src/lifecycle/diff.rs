//! Diff: decides between no change, an update, a replacement and a refusal. It uses the network
//! only to see whether an object that the program has gone back to is still there.

use steady_schema::Change;

use super::ResourceCall;
use super::compare::{Difference, Edit};
use super::replacement::replacing;
use super::revision::{Comparison, Revision};
use super::succession::Outgoing;
use crate::error::Result;
use crate::holds::Event;
use crate::resource::{LastCall, Phase};
use crate::value::{Path, SecretPaths, Value};

pub struct Plan {
    /// True also when an update is due although no input differs.
    pub changed: bool,
    pub differences: Vec<Difference>,
    pub delete_first: bool,
}

impl ResourceCall<'_> {
    pub async fn diff(&self, revision: Revision) -> Result<Plan> {
        let reverted = self.reverted_inputs(&revision).await?;
        let encrypted = revision.old_outputs.secrets.clone();
        let comparison = self.read_revision(self.with_names_in_use(revision))?;
        let phase = self.phase(&comparison.inputs)?;

        let mut differences = comparison.differences.clone();
        differences.retain(|difference| !reverted.iter().any(|it| it.path.top() == difference.path.top()));
        differences.extend(reverted);
        let delete_first = self.settle_replacement(&comparison, &mut differences, phase)?;
        if phase != Phase::Refresh {
            differences.extend(self.newly_secret(&comparison, &encrypted));
            self.heed_review(&comparison, &differences, phase)?;
        }
        let (exact, changed) =
            (differences.clone(), !differences.is_empty() || comparison.other_reason().is_some());
        for difference in &mut differences {
            let path = comparison
                .prior
                .outputs
                .secrets
                .visible(&comparison.inputs.secrets.visible(&difference.path));
            if path != difference.path {
                (difference.path, difference.edit) = (path, Edit::Update);
            }
        }
        self.note_fate(comparison, &exact, changed, phase)?;
        Ok(Plan { changed, differences, delete_first })
    }

    /// Tells the rest of the deployment what the answer means for the object.
    fn note_fate(
        &self,
        comparison: Comparison,
        differences: &[Difference],
        changed: bool,
        phase: Phase,
    ) -> Result<()> {
        let replaces = differences.iter().any(|difference| difference.change.replaces());
        let (ledger, object) = (self.ledger()?, self.object_name(&comparison.prior));
        let is_import = ledger.last_call(&self.urn) == Some(LastCall::CheckOfImport);
        if phase == Phase::Plan {
            ledger.note(&self.urn, LastCall::Diff);
        }
        match phase {
            // Older engines fail an import that differs, and newer ones go on to an update.
            Phase::Plan if is_import && changed => {
                return self.holds()?.note(Event::Differs { urn: self.urn.to_string() });
            }
            Phase::Plan if replaces => {
                self.holds()?.note(Event::Replaces { urn: self.urn.to_string(), object })?
            }
            Phase::Plan => {
                self.reserve_name(&comparison.inputs, false)?;
                self.note_kept(&comparison.prior, &comparison.inputs)?;
            }
            Phase::Dependent if replaces => self.holds()?.note(Event::Doomed { object })?,
            Phase::Dependent | Phase::Refresh => return Ok(()),
        }
        self.note_outgoing(changed.then(|| Outgoing {
            replacement: self.objections_to_replacement(&comparison),
            retains_on_delete: comparison.verdict.retains_on_delete,
            differences:
                differences.iter().filter(|it| it.certain || phase == Phase::Plan).cloned().collect(),
            is_replaced_by_its_diff: replaces,
            prior: comparison.prior,
        }))
    }

    /// Passes on what the resource has to say against the update or the replacement.
    fn heed_review(&self, comparison: &Comparison, differences: &[Difference], phase: Phase) -> Result<()> {
        let replaces = differences.iter().any(|difference| difference.change.replaces());
        let objections = if replaces {
            self.objections_to_replacement(comparison)
        } else {
            comparison.verdict.update.clone()
        };
        // The engine deletes a dependent on a mere "may replace".
        let causes = replacing(differences, phase == Phase::Dependent);
        match objections.refusal {
            Some(refusal) if !replaces => return Err(refusal.advise("Nothing was touched.")),
            Some(refusal) if !causes.is_empty() => {
                let id = &comparison.prior.id;
                return Err(refusal
                    .during(format!("changing {causes} needs a replacement, and {id} was not touched")));
            }
            _ => {}
        }
        if let Some(reason) = comparison.other_reason().filter(|_| differences.is_empty()) {
            self.report.info(format!("an update is due: {reason}"));
        }
        objections.warning.iter().for_each(|text| self.report.warn(text));
        Ok(())
    }

    /// What the program or the schema makes secret, and the stored outputs hold in clear. Only an
    /// update rewrites the outputs.
    fn newly_secret(&self, comparison: &Comparison, encrypted: &SecretPaths) -> Vec<Difference> {
        let stored = &comparison.prior.outputs.values;
        let mut secrets = comparison.inputs.secrets.clone();
        self.schema.find_secrets(&self.declared.properties, stored, &Path::default(), &mut secrets);
        secrets.extend(&super::secrecy::repeating_settings(stored, &self.run.configuration.values));
        let exposed = |path: &&Path| {
            // The established providers store an empty string for what is unset.
            let is_set = |value: &Value| *value != Value::Null && value.as_str() != Some("");
            let listed = comparison.differences.iter().any(|difference| difference.path.top() == path.top());
            path.find(stored).is_some_and(is_set) && !listed && encrypted.enclosing(path).is_none()
        };
        let update = |path: &Path| Difference {
            path: path.clone(),
            edit: Edit::Update,
            change: Change::Update,
            certain: true,
        };
        secrets.iter().filter(exposed).map(update).collect()
    }
}
