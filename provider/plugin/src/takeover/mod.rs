//! Rewrites an exported stack, so that steady manages resources that an established provider made.
//!
//! The engine routes a call by an entry's provider, so only providers change. With types and URNs
//! as they were, the program finds its resources whether it has been switched or not.

mod choice;
mod plan;
mod providers;
mod report;

use steady_core::error::Result;
use steady_core::lifecycle::Schema;

pub use self::choice::Selection;
use self::plan::{Plan, Split};
use crate::export::{self, Export};

pub struct Outcome {
    /// For `pulumi stack import`.
    pub export: String,
    /// What moved, what stayed and why, and what to do next. It quotes no value.
    pub report: String,
}

pub fn rewrite(export: &[u8], selection: &Selection) -> Result<Outcome> {
    let (schema, text) = (Schema::of(crate::catalog())?, export::decode(export)?);
    let mut export = Export::parse(&text)?;
    let entries = export.entries()?;
    let sources = providers::sources(schema, &entries);
    let choice = choice::choose(schema, &entries, &sources, selection)?;
    let split = match (export.survives_a_new_provider(), selection.split) {
        (true, _) => Split::Safe,
        (false, true) => Split::Forced,
        (false, false) => Split::Refused,
    };
    let plan = Plan::new(&entries, &sources, choice, split);
    plan.apply(schema, &entries, &mut export)?;
    Ok(Outcome { export: export.to_json()?, report: report::write(&plan, &entries, &sources) })
}
