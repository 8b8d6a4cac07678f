//! Whether a replacement may happen, and in which order.

use steady_schema::Change;

use super::ResourceCall;
use super::compare::Difference;
use super::lineage::Lineage;
use super::revision::Comparison;
use crate::error::{Error, Result};
use crate::holds::View;
use crate::resource::{Objections, Phase};
use crate::value::{Object, Properties, Value};

/// Why an object is not replaced, although its inputs call for it.
#[derive(Clone, Copy)]
enum Obstacle {
    /// The replacement needs the same name, which no delete frees.
    NameOutlivesDelete,
    /// The replacement needs the same name, so the object would have to be deleted first.
    Irreplaceable,
    /// Another provider wrote the state.
    Takeover,
}

impl Obstacle {
    fn refusal(self, causes: &str, id: &str) -> Error {
        let why = match self {
            Self::NameOutlivesDelete => "no new object can be made under its name, even after a delete",
            Self::Irreplaceable => {
                "it holds what no program can make again, so it is not deleted to free its name"
            }
            Self::Takeover => {
                return Error::permanent(format!(
                    "changing {causes} would replace {id}, which another provider made, and a takeover never replaces"
                ))
                .advise("Nothing was touched. Undo the change, run `pulumi up` and `pulumi refresh`, then make it again.");
            }
        };
        Error::permanent(format!("{causes} cannot change on {id}, and {why}"))
            .advise("Nothing was touched. Undo the change, or give the resource a new name to replace it.")
    }
}

impl ResourceCall<'_> {
    /// What a create never finished has not been given to the program, so nothing depends on it yet.
    pub(super) fn is_irreplaceable(&self, outputs: &Properties) -> bool {
        self.declared.language.steady.irreplaceable && !Lineage::of(outputs).never_finished
    }

    fn would_lose_the_irreplaceable(&self, comparison: &Comparison) -> bool {
        self.is_irreplaceable(&comparison.prior.outputs) && !comparison.verdict.retains_on_delete
    }

    /// What there is to say against a replacement. The loss of the irreplaceable never goes unsaid.
    pub(super) fn objections_to_replacement(&self, comparison: &Comparison) -> Objections {
        let mut objections = comparison.verdict.replacement.clone();
        if objections.warning.is_none() && self.would_lose_the_irreplaceable(comparison) {
            let id = &comparison.prior.id;
            objections.warn(format!(
                "replacing this resource deletes {id}. The new one has none of its past contents"
            ));
        }
        objections
    }

    /// Refuses a replacement that must not or cannot happen. Otherwise says whether the old
    /// object has to go first.
    pub(super) fn settle_replacement(
        &self,
        comparison: &Comparison,
        differences: &mut [Difference],
        phase: Phase,
    ) -> Result<bool> {
        let same_name = !comparison.fresh_name && self.keeps_its_name(differences);
        let causes = replacing(differences, false);
        let (obstacle, is_certain) = (self.obstacle(comparison, same_name), !causes.is_empty());
        let outlives = self.declared.language.steady.name_outlives_delete;
        let is_update = match phase {
            Phase::Dependent if self.stays_while_its_parent_goes(comparison)? => true,
            // Deleting it ahead of its parent would free nothing.
            Phase::Dependent | Phase::Refresh if outlives && !is_certain => true,
            Phase::Refresh => obstacle.is_some(),
            // An unknown value will turn out the same, or be refused then.
            Phase::Dependent | Phase::Plan => obstacle.is_some() && !is_certain,
        };
        if is_update {
            differences.iter_mut().for_each(|difference| difference.change = Change::Update);
            return Ok(false);
        }
        if let Some(obstacle) = obstacle {
            return Err(obstacle.refusal(&causes, &comparison.prior.id));
        }
        let replaces = differences.iter().any(|difference| difference.change.replaces());
        // The engine heeds it also in a replacement that only the program asks for.
        let must_make_way =
            self.keeps_an_exclusive_value(comparison) || self.keeps_what_is_unique(differences);
        Ok(must_make_way || (same_name && replaces))
    }

    fn obstacle(&self, comparison: &Comparison, same_name: bool) -> Option<Obstacle> {
        let is_refused_anyway = comparison.verdict.replacement.refusal.is_some();
        if same_name && self.declared.language.steady.name_outlives_delete {
            Some(Obstacle::NameOutlivesDelete)
        } else if comparison.prior.is_inherited() {
            Some(Obstacle::Takeover)
        } else {
            let must_go_first = same_name && self.would_lose_the_irreplaceable(comparison);
            (must_go_first && !is_refused_anyway).then_some(Obstacle::Irreplaceable)
        }
    }

    fn keeps_an_exclusive_value(&self, comparison: &Comparison) -> bool {
        let have = &comparison.prior.outputs.values;
        let texts = |side: &Object, name| -> Vec<String> {
            let parts = side.get(name).into_iter().flat_map(Value::descendants);
            parts.filter_map(Value::as_str).filter(|text| !text.is_empty()).map(String::from).collect()
        };
        let (exclusive, want) = (self.declared.having(|rules| rules.exclusive), comparison.want(have));
        exclusive
            .into_iter()
            .any(|name| texts(&want, name).iter().any(|text| texts(have, name).contains(text)))
    }

    fn is_named_in_id(&self) -> bool {
        self.declared.input_properties.values().any(|input| input.rules().change == Change::Rename)
    }

    /// An object whose ID has no name goes by its `unique` inputs.
    fn keeps_its_name(&self, differences: &[Difference]) -> bool {
        let unique_by = &self.declared.having(|rules| rules.unique);
        let keeps = match self.is_named_in_id() {
            true => differences.iter().all(|it| it.change != Change::Rename),
            false => !unique_by.is_empty() && !differences.iter().any(|it| it.is_among(unique_by)),
        };
        keeps && !self.declared.language.steady.unnamed
    }

    /// Whether the new object would clash with the old one even under another name.
    fn keeps_what_is_unique(&self, differences: &[Difference]) -> bool {
        let unique_by = &self.declared.having(|rules| rules.unique);
        self.is_named_in_id() && !unique_by.is_empty() && !differences.iter().any(|it| it.is_among(unique_by))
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
