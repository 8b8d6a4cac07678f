//! Whether a replacement may happen, and in which order.

use steady_schema::Change;

use super::Call;
use super::compare::Difference;
use super::lineage::Lineage;
use super::revision::Comparison;
use crate::error::{Error, Result};
use crate::holds::View;
use crate::resource::{Phase, Prospect, Traits};
use crate::value::Properties;

impl Call<'_> {
    /// What a create never finished has not been given to the program, so nothing depends on it yet.
    pub(super) fn is_irreplaceable(&self, outputs: &Properties) -> bool {
        self.declared.language.steady.irreplaceable && !Lineage::of(outputs).never_finished
    }

    fn would_lose_the_irreplaceable(&self, comparison: &Comparison) -> bool {
        self.is_irreplaceable(&comparison.prior.outputs) && !comparison.verdict.abandons
    }

    /// What there is to say against a replacement. The loss of the irreplaceable never goes unsaid.
    pub(super) fn prospect_of_replacement(&self, comparison: &Comparison) -> Prospect {
        let mut prospect = comparison.verdict.replacement.clone();
        if prospect.warning.is_none() && self.would_lose_the_irreplaceable(comparison) {
            let id = &comparison.prior.id;
            prospect.warn(format!(
                "replacing this resource deletes {id}. The new one has none of its past contents"
            ));
        }
        prospect
    }

    /// Refuses a replacement that must not or cannot happen. Otherwise says whether the old
    /// object has to go first.
    pub(super) fn settle_replacement(
        &self,
        comparison: &Comparison,
        differences: &mut [Difference],
        phase: Phase,
    ) -> Result<bool> {
        let (prior, outlives) = (&comparison.prior, comparison.verdict.name_outlives_delete);
        let same_name = !comparison.fresh_name && self.keeps_its_name(differences);
        let is_refused_anyway = prior.is_inherited() || comparison.verdict.replacement.refusal.is_some();
        let must_go_first = same_name && self.would_lose_the_irreplaceable(comparison) && !is_refused_anyway;
        let paths = replacing(differences, false);

        // What outlives its delete gains nothing by going before its parent.
        let impossible = outlives && (same_name || (paths.is_empty() && phase != Phase::Plan));
        let stays = phase == Phase::Dependent && self.stays_while_its_parent_goes(comparison)?;
        if !(impossible || must_go_first || stays || prior.is_inherited()) {
            let replaces = differences.iter().any(|difference| difference.change.replaces());
            // The engine heeds it also in a replacement that only the program asks for.
            return Ok(comparison.verdict.successor_clashes || (same_name && replaces));
        }
        if paths.is_empty() || stays || phase == Phase::Refresh {
            // An unknown value will turn out the same or be refused; it never leads to a replacement.
            differences.iter_mut().for_each(|difference| difference.change = Change::Update);
            return Ok(false);
        }
        let id = &prior.id;
        if !impossible && !must_go_first {
            return Err(Error::permanent(format!(
                "changing {paths} would replace {id}, which another provider made, and a takeover never replaces"
            ))
            .advise("Nothing was touched. Undo the change, run `pulumi up` and `pulumi refresh`, then make it again."));
        }
        let why = match impossible {
            true => "no new object can be made under its name, even after a delete",
            false => "it holds what no program can make again, so it is not deleted to free its name",
        };
        Err(Error::permanent(format!("{paths} cannot change on {id}, and {why}"))
            .advise("Nothing was touched. Undo the change, or give the resource a new name to replace it."))
    }

    fn keeps_its_name(&self, differences: &[Difference]) -> bool {
        let Traits { unique_by, .. } = self.resource.traits();
        let mut inputs = self.declared.input_properties.values();
        let named_in_id = inputs.any(|input| input.rules().change == Change::Rename);
        let is_named = (named_in_id || !unique_by.is_empty()) && !self.declared.language.steady.unnamed;
        is_named && !differences.iter().any(|it| it.change == Change::Rename || it.is_among(unique_by))
    }

    /// The engine is about to delete something that this resource depends on. If the resource stays,
    /// its own Diff comes later, with what the inputs have become.
    fn stays_while_its_parent_goes(&self, comparison: &Comparison) -> Result<bool> {
        let unknown = || comparison.differences.iter().filter(|difference| !difference.certain);
        if unknown().next().is_none() {
            return Ok(false);
        }
        if !self.is_irreplaceable(&comparison.prior.outputs) {
            return self.holds()?.consult(View::next_delete_is_irreplaceable);
        }
        let inputs = &self.declared.input_properties;
        let is_container = |name: &&str| inputs.get(*name).is_some_and(|input| input.rules().container);
        let Some(container) = unknown().filter_map(|it| it.path.top()).find(is_container) else {
            return Ok(true);
        };
        Err(Error::permanent(format!(
            "what `{container}` names is to be deleted before it is replaced, and {} would be lost with it",
            comparison.prior.id
        ))
        .advise(
            "Nothing was touched. Undo the change. Or give what holds it a new name, without \
             `deleteBeforeReplace`, so that the new one is made first.",
        ))
    }
}

/// The inputs that replace the object, in words.
pub(super) fn replacing(differences: &[Difference], unknown_too: bool) -> String {
    let causes = differences.iter().filter(|it| it.change.replaces() && (it.certain || unknown_too));
    causes.map(|difference| format!("`{}`", difference.path)).collect::<Vec<_>>().join(" and ")
}
