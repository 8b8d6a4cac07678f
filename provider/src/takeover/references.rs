//! Carries a plan out: rewrites every place where an export names a resource.

use std::collections::HashMap;

use super::export::{Entry, Export};
use super::json::{Members, Node};
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::grpc::wire::{RESOURCE_REFERENCE, SIGNATURE};
use crate::lifecycle::Schema;

/// Fields that hold a URN, or lists or maps of them.
const URN_FIELDS: [&str; 8] = [
    "urn",
    "parent",
    "dependencies",
    "propertyDependencies",
    "deletedWith",
    "replaceWith",
    "viewOf",
    "aliases",
];

/// Fields that hold property values. A string in them is data, even if it is a URN.
const VALUE_FIELDS: [&str; 3] = ["inputs", "outputs", "replacementTrigger"];

/// Bounds recursion, far above real values.
const DEEPEST: usize = 128;

pub fn apply(schema: Schema, plan: &Plan, entries: &[Entry], export: &mut Export) -> Result<()> {
    export.edit(|index, record| {
        let entry = &entries[index];
        plan.rewrite_record(entry, record).map_err(|error| error.during(&entry.urn))
    })?;
    for snippet in export.section("snippets").map(Node::children).unwrap_or_default() {
        snippet.member("references").map(|references| plan.rewrite_urns(references, DEEPEST)).transpose()?;
    }

    let Some(resources) = export.resources() else { return Ok(()) };
    let twins: HashMap<_, _> = plan.twins.values().map(|twin| (twin.source.index, twin)).collect();
    for (index, resource) in std::mem::take(resources).into_iter().enumerate() {
        let Some(twin) = twins.get(&index) else {
            resources.push(resource);
            continue;
        };
        let mut copy = resource.clone();
        resources.extend((!twin.replaces).then_some(resource));
        if let Some(record) = copy.members().filter(|_| !twin.exists) {
            twin.source.convert(schema, record, twin.urn.as_str());
            resources.push(copy);
        }
    }
    Ok(())
}

impl Plan<'_> {
    fn rewrite_record(&self, entry: &Entry, record: &mut Members) -> Result<()> {
        for (name, field) in record.iter_mut() {
            match name.as_str() {
                "type" => *field = Node::Text(self.urn_after(&entry.urn).token.clone()),
                "provider" => self.provider_after(entry).into_iter().for_each(|new| *field = Node::Text(new)),
                name if URN_FIELDS.contains(&name) => self.rewrite_urns(field, DEEPEST)?,
                name if VALUE_FIELDS.contains(&name) => drop(self.rewrite_value(field, DEEPEST)?),
                _ => {}
            }
        }
        Ok(())
    }

    /// A provider's URN also changes when one of its ancestors moves.
    fn provider_after(&self, entry: &Entry) -> Option<String> {
        let (old, id) = entry.provider.rsplit_once("::")?;
        let urn = match self.choice.moving.contains_key(entry.urn.as_str()) {
            true => self.urn_after(&self.twins.get(&entry.provider)?.urn),
            false => &self.renamed.get(old)?.urn,
        };
        Some(format!("{urn}::{id}"))
    }

    fn rewrite_urns(&self, node: &mut Node, depth: usize) -> Result<()> {
        let depth = deeper(depth)?;
        node.children().into_iter().try_for_each(|child| self.rewrite_urns(child, depth))?;
        if let Node::Unopened(_) = node
            && let Some(renamed) = node.read::<String>().and_then(|urn| self.renamed.get(urn.as_str()))
        {
            *node = Node::Text(renamed.urn.to_string());
        }
        Ok(())
    }

    /// Says whether anything changed.
    fn rewrite_value(&self, value: &mut Node, depth: usize) -> Result<bool> {
        if !value.may_contain(RESOURCE_REFERENCE) {
            return Ok(false);
        }
        let (depth, mut changed) = (deeper(depth)?, false);
        let text = |value: &mut Node, name| value.member(name).and_then(|member| member.read::<String>());
        match text(value, SIGNATURE) {
            Some(signature) if signature == RESOURCE_REFERENCE => {
                let renamed = text(value, "urn").and_then(|urn| self.renamed.get(urn.as_str()));
                if let Some((renamed, reference)) = renamed.zip(value.members()) {
                    reference.insert("urn".into(), Node::Text(renamed.urn.to_string()));
                    if renamed.urn.token != renamed.old.token {
                        reference.insert("packageVersion".into(), Node::Text(crate::VERSION.into()));
                    }
                    changed = true;
                }
            }
            // `--show-secrets` writes a secret's value as JSON inside a string.
            Some(_) => {
                if let Some(plaintext) = text(value, "plaintext")
                    && let Ok(mut inner) = serde_json::from_str(&plaintext)
                    && self.rewrite_value(&mut inner, depth)?
                    && let Some(member) = value.member("plaintext")
                {
                    *member = Node::Text(serde_json::to_string(&inner).map_err(Error::bug)?);
                    changed = true;
                }
            }
            None => {
                for child in value.children() {
                    changed |= self.rewrite_value(child, depth)?;
                }
            }
        }
        Ok(changed)
    }
}

fn deeper(depth: usize) -> Result<usize> {
    depth
        .checked_sub(1)
        .ok_or_else(|| Error::permanent(format!("a value is more than {DEEPEST} levels deep")))
}
