//! Rewrites an exported stack, so that steady manages resources that an established provider made.
//!
//! Inputs and outputs stay in the established provider's shape, which the lifecycle layer reads.
//! Only types, URNs and providers change. What moves, and to what, follows from the schema.

mod choice;
mod export;
mod json;
mod plan;
mod providers;
mod references;
mod report;

pub use self::choice::Selection;
use self::export::Export;
use self::plan::Plan;
use crate::error::Result;
use crate::lifecycle::Schema;

pub struct Outcome {
    /// For `pulumi stack import`.
    pub export: String,
    /// What moved, what stayed and why, and what to do next. It quotes no value.
    pub report: String,
}

pub fn rewrite(export: &[u8], selection: &Selection) -> Result<Outcome> {
    let (schema, text) = (Schema::own()?, export::decode(export)?);
    let mut export = Export::parse(&text)?;
    let entries = export.entries()?;
    let sources = providers::sources(schema, &entries);
    let choice = choice::choose(schema, &entries, &sources, selection)?;
    let plan = Plan::new(&entries, &sources, choice);
    references::apply(schema, &plan, &entries, &mut export)?;
    Ok(Outcome { export: export.to_json()?, report: report::write(schema, &plan, &entries) })
}
