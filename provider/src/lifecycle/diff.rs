//! Diff: decides between no change, an update, a replacement and a refusal. It uses no network.

use steady_schema::Change;

use super::compare::{Difference, Edit};
use super::revision::{Comparison, Revision};
use super::{Call, naming};
use crate::error::{Error, Result};
use crate::resource::{Phase, Prior, Traits, Verdict};
use crate::value::{Path, SecretPaths, Value};

pub struct Plan {
    /// True also when an update is due although no input differs.
    pub changed: bool,
    pub differences: Vec<Difference>,
    pub delete_first: bool,
}

impl Call<'_> {
    pub fn diff(&self, revision: Revision) -> Result<Plan> {
        let fresh_name = self.declared.input_properties.iter().any(|(name, property)| {
            property.rules().auto_name.is_some() && naming::is_generated(&revision.new_inputs.values, name)
        });
        let encrypted = revision.old_outputs.secrets.clone();
        let comparison = self.read_revision(revision)?;
        let phase = self.ledger()?.phase(&self.urn);

        let mut differences = comparison.differences.clone();
        let delete_first = self.settle_replacement(&comparison, &mut differences, fresh_name, phase)?;
        if phase != Phase::Refresh {
            differences.extend(self.newly_secret(&comparison, &encrypted));
            self.heed_review(&comparison, &differences, phase)?;
        }
        if phase == Phase::Plan && !differences.iter().any(|difference| difference.change.replaces()) {
            let Prior { id, outputs, facts, .. } = &comparison.prior;
            self.ledger()?.note_kept(&self.urn, self.scoped_id(id, &outputs.values), facts);
            self.ledger()?.note_claims(&self.urn, self.claims_with_names(&comparison));
        }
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
        let changed = !differences.is_empty() || comparison.other_reason().is_some();
        Ok(Plan { changed, differences, delete_first })
    }

    /// Check cannot know a name that the resource made from a prefix.
    fn claims_with_names(&self, comparison: &Comparison) -> Vec<String> {
        let mut inputs = comparison.inputs.clone();
        for (name, property) in &self.declared.input_properties {
            if property.rules().name_from.is_some() {
                Path::of(name).copy(&comparison.prior.outputs.values, &mut inputs.values);
            }
        }
        self.resource.claims(&inputs, &self.run.settings)
    }

    /// Passes on what the resource has to say against the update or the replacement.
    fn heed_review(&self, comparison: &Comparison, differences: &[Difference], phase: Phase) -> Result<()> {
        let Verdict { update, replacement, .. } = &comparison.verdict;
        let replaces = differences.iter().any(|difference| difference.change.replaces());
        let prospect = if replaces { replacement } else { update };
        // The engine deletes a dependent on a mere "may replace".
        let causes = replacing(differences, phase == Phase::Dependent);
        match prospect.refusal.clone() {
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
        prospect.warning.iter().for_each(|text| self.report.warn(text));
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

    /// Refuses a replacement that must not or cannot happen. Otherwise says whether the old
    /// object has to go first.
    fn settle_replacement(
        &self,
        comparison: &Comparison,
        differences: &mut [Difference],
        fresh_name: bool,
        phase: Phase,
    ) -> Result<bool> {
        let (prior, outlives) = (&comparison.prior, comparison.verdict.name_outlives_delete);
        let Traits { unique_by, id_scope, .. } = self.resource.traits();
        // A region alone names nothing: the cloud gives the new object an ID of its own.
        let named_in_id = self.declared.input_properties.iter().any(|(name, property)| {
            property.rules().change == Change::Rename && Some(name.as_str()) != id_scope
        });
        let renames = |d: &Difference| d.change == Change::Rename || d.is_among(unique_by);
        let same_name =
            (named_in_id || !unique_by.is_empty()) && !fresh_name && !differences.iter().any(renames);
        let paths = replacing(differences, false);

        // What outlives its delete gains nothing by going before its parent, and would lose its
        // contents for an ID that may well stay the same. Its own Diff comes later.
        let impossible = outlives && (same_name || (paths.is_empty() && phase != Phase::Plan));
        if !impossible && !prior.is_inherited() {
            let replaces = differences.iter().any(|difference| difference.change.replaces());
            // The engine heeds it also in a replacement that only the program asks for.
            return Ok(comparison.verdict.successor_clashes || (same_name && replaces));
        }
        if paths.is_empty() || phase == Phase::Refresh {
            // An unknown value will turn out the same or be refused; it never leads to a replacement.
            differences.iter_mut().for_each(|difference| difference.change = Change::Update);
            return Ok(false);
        }
        let id = &prior.id;
        Err(match impossible {
            true => Error::permanent(format!(
                "{paths} cannot change on {id}, and no new object can be made under its name, even after a delete"
            ))
            .advise("Nothing was touched. Undo the change, or give the resource a new name to replace it."),
            false => Error::permanent(format!(
                "changing {paths} would replace {id}, which another provider made, and a takeover never replaces"
            ))
            .advise("Nothing was touched. Undo the change, run `pulumi up` and `pulumi refresh`, then make it again."),
        })
    }
}

/// The inputs that replace the object, in words.
fn replacing(differences: &[Difference], unknown_too: bool) -> String {
    let causes = differences.iter().filter(|it| it.change.replaces() && (it.certain || unknown_too));
    causes.map(|difference| format!("`{}`", difference.path)).collect::<Vec<_>>().join(" and ")
}
