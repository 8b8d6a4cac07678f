//! Tells the user what a plan does, and what has to follow.

use std::collections::{BTreeMap, HashSet};

use steady_core::lifecycle::Equivalent;
use steady_core::urn::Urn;

use super::choice::has_moved;
use super::plan::{Plan, Route};
use super::providers::{Source, Sources};
use crate::export::Entry;

const NEXT_STEPS: &str = "\
Next, load the rewritten export with `pulumi stack import --file FILE`. From then on
  - `pulumi destroy` and `pulumi refresh` go to steady;
  - `pulumi up` keeps with steady the resources whose constructors you have switched, and gives the
    others back to their old provider.";

const ONE_WAY: &str = "\
Next, load the rewritten export with `pulumi stack import --file FILE`. Then run `pulumi destroy`, or
switch the program, with a steady provider of the old one's name and parent, and run `pulumi up`.
Before Pulumi 3.151, `up` with the unchanged program REPLACES the resources of explicit providers.
Importing the original export undoes the move.";

pub fn write(plan: &Plan, entries: &[Entry], sources: &Sources) -> String {
    let (moving, held) = (&plan.choice.moving, &plan.choice.held);
    let staying = entries.iter().filter(|entry| !has_moved(entry, sources));
    let mut sections = vec![
        section("Moved to steady", moving.iter().map(ToString::to_string)),
        section("Not moved", held.iter().map(|(urn, reason)| format!("{urn}\n    {reason}"))),
        section("Of types that steady lacks or that were not selected", others(plan, staying)),
    ];
    if moving.is_empty() {
        sections.push(Some("Nothing was moved.".into()));
    } else {
        let providers = plan.routes.values();
        sections.extend(
            providers.map(|(source, route)| Some(provider(source, route, &entries[source.index].urn))),
        );
        sections.push(section(
            "`pulumi stack import` forgets pending operations, so check in the cloud how these ended",
            entries.iter().filter(|entry| entry.pending).map(|entry| entry.urn.to_string()),
        ));
        sections.push(Some(if plan.is_one_way() { ONE_WAY } else { NEXT_STEPS }.into()));
    }
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| format!("{title}:\n  {}", lines.join("\n  ")))
}

/// Counts what other providers keep.
fn others<'e>(plan: &Plan, entries: impl Iterator<Item = &'e Entry<'e>>) -> impl Iterator<Item = String> {
    let mut by_type: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
    for Entry { urn, .. } in entries.filter(|entry| !entry.provider.is_empty() && !entry.id.is_empty()) {
        if !plan.choice.moving.contains(urn.as_str()) && !plan.choice.held.contains_key(urn.as_str()) {
            by_type.entry(&urn.token).or_default().insert(urn.as_str());
        }
    }
    by_type.into_iter().map(|(token, urns)| format!("{} of {token}", urns.len()))
}

fn provider(source: &Source, route: &Route, old: &Urn) -> String {
    let (package, name) = (&source.package, &old.name);
    let mut text = match route {
        Route::Twin(twin) => {
            format!("The steady provider `{}` joins the {package} provider `{name}`.", twin.name)
        }
        Route::Lent => format!("The {package} provider `{name}` is served by steady until the next `up`."),
    };
    let carried = source.carried.iter();
    let advice = if old.is_default_provider() {
        section(
            "Its settings are in the state, where `destroy` and `refresh` read them. For a switched program, copy them \
             with `pulumi-resource-steady copy-settings`, or by hand",
            carried.map(|carried| carried.counterpart.copy_command(carried.secret)),
        )
    } else {
        text += "\nA switched program must declare a steady provider in its place.";
        if let Route::Lent = route {
            text += &format!(
                "\nBefore Pulumi 3.151, that needs the same name and parent, and an alias of the type `{}`.",
                old.token
            );
        }
        section("Give it these arguments", carried.map(|carried| carried.counterpart.as_argument()))
    };
    text.extend(advice.map(|advice| format!("\n{advice}")));
    let line = if old.is_default_provider() { Equivalent::command } else { Equivalent::as_argument };
    let optional = section(
        "These were not carried over. They count from the first `up` that has them",
        source.equivalents.iter().map(line),
    );
    text.extend(optional.map(|optional| format!("\n{optional}")));
    if !source.dropped.is_empty() {
        text += &format!("\nsteady has no counterpart of {}.", source.dropped.join(", "));
    }
    text
}
