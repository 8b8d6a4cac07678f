//! The model's state as `pulumi stack export --show-secrets` would print it, and back.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{Entry, Stack, Stored};
use crate::kit::values::{SECRET, SIGNATURE, is_secret, rewrite, secret};

/// A call that had not returned when its run was killed.
#[derive(Debug, Clone)]
pub struct Operation {
    pub kind: &'static str,
    pub entry: Entry,
    /// The date of the entry that a create was to replace.
    pub created: Json,
}

#[derive(Clone)]
pub struct Export {
    pub document: Json,
    pub at: Timestamp,
}

const PROVIDER: &str = "pulumi:providers:steady";

/// Stands for the time of its create, which the engine keeps through updates.
pub(super) fn created(entry: &Entry) -> Json {
    entry.stored.inputs["__nonce"].as_str().unwrap_or(&entry.stored.id).into()
}

impl Stack {
    pub fn export(&self) -> Export {
        let all = || self.entries.iter().chain(self.pending.iter().map(|operation| &operation.entry));
        let provider = |number| {
            let urn = self.urn(PROVIDER, &format!("p{number}"));
            json!({"urn": urn, "type": PROVIDER, "custom": true, "id": "id", "inputs": stored(&self.setup.config)})
        };
        let providers = (0..=all().map(|entry| entry.provider).max().unwrap_or(0)).map(provider);
        let urn_of = |name: &String| all().find(|entry| entry.name == *name).map(|entry| entry.urn.clone());
        let record = |entry: &Entry| {
            let sources = entry
                .dependencies
                .iter()
                .map(|(input, names)| (input, Json::from_iter(names.iter().filter_map(urn_of))));
            json!({
                "urn": entry.urn, "type": entry.token(), "custom": true, "id": entry.stored.id,
                "inputs": stored(&entry.stored.inputs), "outputs": stored(&entry.stored.outputs),
                "provider": format!("{}::id", self.urn(PROVIDER, &format!("p{}", entry.provider))),
                "propertyDependencies": Json::from_iter(sources), "created": created(entry),
                "delete": entry.condemned, "pendingReplacement": entry.pending_replacement,
                "initErrors": entry.init_failed.then_some(["failed"]),
            })
        };
        let pending = self.pending.iter().map(|Operation { kind, entry, created }| {
            let mut resource = record(entry);
            resource["created"] = created.clone();
            json!({"type": kind, "resource": resource})
        });
        // An entry comes after those that it depends on.
        let mut ordered: Vec<_> = self.entries.iter().collect();
        ordered.sort_by_key(|entry| (self.depth(entry), entry.condemned));
        let resources: Json = providers.chain(ordered.into_iter().map(record)).collect();
        let deployment = json!({"resources": resources, "pending_operations": Json::from_iter(pending)});
        Export { document: json!({"version": 3, "deployment": deployment}), at: self.setup.sim.now() }
    }

    fn depth(&self, entry: &Entry) -> usize {
        let sources = self.entries.iter().filter(|other| entry.depends_on(&other.name));
        sources.map(|source| self.depth(source) + 1).max().unwrap_or(0)
    }

    /// `pulumi stack import`, with its check that the records are in order.
    pub fn import_state(&mut self, document: &Json) {
        let name = |urn: &Json| urn.as_str().unwrap().splitn(4, "::").nth(3).unwrap().to_owned();
        self.pending.clear();
        self.entries.clear();
        for record in
            document["deployment"]["resources"].as_array().unwrap().iter().filter(|it| it["type"] != PROVIDER)
        {
            let is_known = |urn: &Json| self.entries.iter().any(|entry| entry.urn == *urn);
            assert!(
                !is_known(&record["urn"]) || record["delete"] == true,
                "{} is there twice",
                record["urn"]
            );
            let sources = record["propertyDependencies"].as_object().unwrap().iter().map(|(input, urns)| {
                assert!(urns.as_array().unwrap().iter().all(is_known), "{urns} comes too late");
                (input.clone(), urns.as_array().unwrap().iter().map(name).collect())
            });
            let id = record["id"].as_str().unwrap().into();
            let stored = Stored { id, inputs: sent(&record["inputs"]), outputs: sent(&record["outputs"]) };
            let entry = Entry {
                provider: name(&record["provider"])[1..].trim_end_matches("::id").parse().unwrap(),
                dependencies: sources.collect(),
                condemned: record["delete"] == true,
                pending_replacement: record["pendingReplacement"] == true,
                init_failed: !record["initErrors"].is_null(),
                ..Entry::new(&name(&record["urn"]), record["urn"].as_str().unwrap().into(), stored)
            };
            self.entries.push(entry);
        }
    }
}

fn stored(value: &Json) -> Json {
    rewrite(value, &|part| {
        is_secret(part).then(|| json!({SIGNATURE: SECRET, "plaintext": stored(&part["value"]).to_string()}))
    })
}

fn sent(value: &Json) -> Json {
    rewrite(value, &|part| {
        is_secret(part).then(|| secret(sent(&part["plaintext"].as_str().unwrap().parse().unwrap())))
    })
}
