//! Tells the user what a plan does, and what has to follow.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;

use super::export::Entry;
use super::plan::{Plan, Twin};
use crate::lifecycle::{Equivalent, Schema, package_of};

const NEXT_STEPS: &str = "\
Next, load the rewritten export with `pulumi stack import --file FILE`. Then either
  - run `pulumi destroy`, with the program as it is; or
  - switch these resources' constructors to steady's, and run `pulumi up`.
Do not run `pulumi up` before they are switched: Pulumi would create each resource anew with the old
provider and then DELETE the one that moved. Importing the original export undoes the move.";

pub fn write(schema: Schema, plan: &Plan, entries: &[Entry]) -> String {
    let (moving, held) = (&plan.choice.moving, &plan.choice.held);
    let mut sections = vec![
        section("Moved to steady", moving.keys().map(ToString::to_string)),
        section("Not moved", held.iter().map(|(urn, reason)| format!("{urn}\n    {reason}"))),
        section("Of types that steady lacks or that were not selected", others(schema, plan, entries)),
    ];
    if moving.is_empty() {
        sections.push(Some("Nothing was moved.".into()));
    } else {
        let providers: IndexSet<_> = plan.twins.values().map(|twin| provider(twin, entries)).collect();
        sections.extend(providers.into_iter().map(Some));
        sections.push(section(
            "`pulumi stack import` forgets pending operations, so check in the cloud how these ended",
            entries.iter().filter(|entry| entry.pending).map(|entry| entry.urn.to_string()),
        ));
        sections.push(Some(NEXT_STEPS.into()));
    }
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| format!("{title}:\n  {}", lines.join("\n  ")))
}

/// Counts what else the established providers keep.
fn others(schema: Schema, plan: &Plan, entries: &[Entry]) -> impl Iterator<Item = String> {
    let aliases = schema.package.resources.values().flat_map(|declared| &declared.aliases);
    let packages: HashSet<_> = aliases.map(|alias| package_of(&alias.token)).collect();
    let mut by_type: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
    for Entry { urn, .. } in entries.iter().filter(|entry| packages.contains(package_of(&entry.urn.token))) {
        if !plan.choice.moving.contains_key(urn.as_str()) && !plan.choice.held.contains_key(urn.as_str()) {
            by_type.entry(&urn.token).or_default().insert(urn.as_str());
        }
    }
    by_type.into_iter().map(|(token, urns)| format!("{} of {token}", urns.len()))
}

fn provider(twin: &Twin, entries: &[Entry]) -> String {
    let (source, old) = (twin.source, &entries[twin.source.index].urn);
    let (package, name) = (&source.package, &twin.urn.name);
    let mut text = match twin.replaces {
        true => format!("The steady provider `{name}` replaces the {package} provider `{}`.", old.name),
        false => {
            format!("The steady provider `{name}` joins the {package} provider `{}`, which stays.", old.name)
        }
    };
    let carried = source.carried.iter();
    let advice = if old.is_default_provider() {
        section(
            "Its settings are in the state, where `destroy` and `refresh` read them. For `up`, copy them",
            carried.map(|carried| carried.counterpart.copy_command(carried.secret)),
        )
    } else {
        text +=
            &format!("\nA switched program must declare a steady provider `{name}`, with the same parent.");
        section("Give it these arguments", carried.map(|carried| carried.counterpart.as_argument()))
    };
    text.extend(advice.map(|advice| format!("\n{advice}")));
    let line = if old.is_default_provider() { Equivalent::command } else { Equivalent::as_argument };
    let optional = section(
        "These were not carried over. They count from the first `up` that has them",
        source.equivalents.iter().copied().map(line),
    );
    text.extend(optional.map(|optional| format!("\n{optional}")));
    if !source.dropped.is_empty() {
        text += &format!("\nsteady has no counterpart of {}.", source.dropped.join(", "));
    }
    text
}
