//! What exists, and what happens to it by itself as time passes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::Settings;
use super::shape::text;
use crate::clock::after;
use crate::table::{History, Table};

pub const VAULT_TYPE: &str = "Microsoft.KeyVault/vaults";

/// A resource of Resource Manager.
#[derive(Clone, Default)]
pub struct Resource {
    pub body: Value,
    pub created: Timestamp,
    /// The operation that is running on it.
    pub operation: Option<u64>,
    /// Of an image version, by region.
    pub replicas: BTreeMap<String, Replica>,
    /// Of a vault: its access policies, each set with the time at which it was written.
    pub grants: Vec<(Timestamp, Value)>,
    /// Of a vault: whom its network admits, in the same way.
    pub firewalls: Vec<(Timestamp, Value)>,
    /// Of an identity or a scale set: until when it refuses writes to its children.
    pub busy_until: Timestamp,
    /// Of an extension: the error that its operation will end with.
    pub failure: Option<Value>,
    /// Of a role: when it was last changed, and what it was before.
    pub former: Option<(Timestamp, Value)>,
}

impl Resource {
    pub fn state(&self) -> &str {
        text(&self.body["properties"]["provisioningState"])
    }

    pub fn set_state(&mut self, state: &str) {
        self.body["properties"]["provisioningState"] = state.into();
    }

    /// How long a vault keeps what is deleted, itself included.
    pub fn retention(&self) -> Duration {
        Duration::from_hours(24 * self.body["properties"]["softDeleteRetentionInDays"].as_u64().unwrap_or(90))
    }

    pub fn has_soft_delete(&self) -> bool {
        self.body["properties"]["enableSoftDelete"] == true
    }

    pub fn is_purge_protected(&self) -> bool {
        self.body["properties"]["enablePurgeProtection"] == true
    }
}

#[derive(Clone)]
pub struct Replica {
    pub started: Timestamp,
    pub ends: Timestamp,
    pub fails: bool,
}

#[derive(Clone)]
pub struct DeletedVault {
    pub vault: Resource,
    pub deleted: Timestamp,
    pub purging: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ItemState {
    Live,
    Deleting,
    Deleted,
    Recovering,
    Purging,
}

/// A secret, a key or a certificate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// As it was first spelt.
    pub name: String,
    pub state: ItemState,
    /// Oldest first. Each is the API's bundle without its URL, and with a `version`.
    pub versions: Vec<Value>,
    pub rotation_policy: Option<Value>,
    /// Of a certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Value>,
    #[serde(skip)]
    pub(super) request: Option<Request>,
    pub deleted: Option<Timestamp>,
    pub purge_date: Option<Timestamp>,
    #[serde(skip)]
    pub(super) due: Option<Timestamp>,
}

/// The latest request for a version of a certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub body: Value,
    pub ends: Timestamp,
    /// The version that it will make, unless it is to fail.
    pub outcome: Option<Value>,
}

pub struct Operation {
    pub started: Timestamp,
    pub ends: Timestamp,
    pub status: &'static str,
    pub error: Option<Value>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// The operation on this resource ends.
    Finish(String, u64),
    PurgeVault(String, Timestamp, Option<u64>),
    Item(String),
    /// The issuer answers the request for this certificate.
    Issue(String),
}

/// Everything in Azure. Keys are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Bodies by ID.
    pub resources: BTreeMap<String, Value>,
    /// Bodies by name.
    pub deleted_vaults: BTreeMap<String, Value>,
    /// By `{vault}/{collection}/{name}`.
    pub items: BTreeMap<String, Item>,
}

/// Keys are in lower case.
#[derive(Default)]
pub struct Store {
    pub resources: Table<String, Resource>,
    /// The IDs of live vaults, by name.
    pub vault_ids: Table<String, String>,
    pub deleted_vaults: Table<String, DeletedVault>,
    pub items: Table<String, Item>,
    pub operations: BTreeMap<u64, Operation>,
    /// Deleted resources, and until when Resource Manager still counts them.
    pub lingering: BTreeMap<String, (Timestamp, Value)>,
    pub registered: BTreeSet<String>,
    events: BTreeSet<(Timestamp, Event)>,
    serial: u64,
}

/// The rows whose keys continue `parent` after a slash.
pub fn below<'a, V>(
    rows: &'a BTreeMap<String, V>,
    parent: &str,
) -> impl Iterator<Item = (&'a String, &'a V)> + use<'a, V> {
    rows.range(format!("{parent}/")..format!("{parent}0"))
}

impl Store {
    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// A toss that holds for one request.
    pub fn heads(&self) -> bool {
        super::scrambled(self.serial).as_str() < "8"
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            resources: self
                .resources
                .iter()
                .map(|(id, resource)| (id.clone(), resource.body.clone()))
                .collect(),
            deleted_vaults: self
                .deleted_vaults
                .iter()
                .map(|(name, gone)| (name.clone(), gone.vault.body.clone()))
                .collect(),
            items: self.items.clone(),
        }
    }

    fn tables(&mut self) -> [&mut dyn History; 4] {
        [&mut self.resources, &mut self.vault_ids, &mut self.deleted_vaults, &mut self.items]
    }

    pub fn commit(&mut self) {
        self.tables().into_iter().for_each(History::commit);
    }

    pub fn flip(&mut self) {
        self.tables().into_iter().for_each(History::flip);
    }

    pub fn vault(&self, name: &str) -> Option<&Resource> {
        self.resources.get(self.vault_ids.get(name)?)
    }

    pub fn open_operation(&mut self, started: Timestamp, ends: Timestamp) -> u64 {
        let number = self.serial();
        self.operations.insert(number, Operation { started, ends, status: "InProgress", error: None });
        number
    }

    /// Stores a resource with an operation running on it, which supersedes any other.
    pub fn begin(
        &mut self,
        id: &str,
        mut resource: Resource,
        state: &str,
        [now, ends]: [Timestamp; 2],
    ) -> u64 {
        let number = self.open_operation(now, ends);
        let preempted =
            json!({ "code": "OperationPreempted", "message": "A more recent operation took over." });
        self.close(resource.operation.replace(number), "Canceled", Some(preempted));
        resource.set_state(state);
        self.resources.put(id.to_owned(), resource);
        self.schedule(ends, Event::Finish(id.to_owned(), number));
        number
    }

    pub fn schedule(&mut self, at: Timestamp, event: Event) {
        self.events.insert((at, event));
    }

    /// Stores an item in a state that ends by itself at `due`.
    pub fn put_passing(&mut self, key: &str, item: Item, state: ItemState, due: Timestamp) {
        self.items.put(key.to_owned(), Item { state, due: Some(due), ..item });
        self.schedule(due, Event::Item(key.to_owned()));
    }

    /// Deletes a resource and all inside it. Vaults become soft-deleted.
    pub fn remove(&mut self, id: &str, now: Timestamp, settings: &Settings) {
        let inside = below(&self.resources, id).map(|(id, _)| id.clone());
        for id in inside.chain([id.to_owned()]).collect::<Vec<_>>() {
            let Some(resource) = self.resources.get(&id).cloned() else { continue };
            self.resources.delete(&id);
            self.lingering.insert(id, (after(now, settings.linger), resource.body.clone()));
            if resource.body["type"] == VAULT_TYPE {
                let name = text(&resource.body["name"]).to_lowercase();
                self.vault_ids.delete(&name);
                let kept = if resource.has_soft_delete() { resource.retention() } else { Duration::ZERO };
                self.schedule(after(now, kept), Event::PurgeVault(name.clone(), now, None));
                self.deleted_vaults.put(name, DeletedVault { vault: resource, deleted: now, purging: false });
            }
        }
    }

    pub fn catch_up(&mut self, now: Timestamp, settings: &Settings) {
        while self.events.first().is_some_and(|(at, _)| *at <= now)
            && let Some((at, event)) = self.events.pop_first()
        {
            match event {
                Event::Finish(id, operation) => self.finish(&id, operation, at, settings),
                Event::PurgeVault(name, deleted, operation) => {
                    self.purge_vault(&name, deleted);
                    self.close(operation, "Succeeded", None);
                }
                Event::Item(key) => self.move_item(&key, at),
                Event::Issue(key) => self.issue(key, at),
            }
        }
        self.lingering.retain(|_, (until, _)| *until > now);
        self.tables().into_iter().for_each(History::discard);
    }

    fn close(&mut self, number: Option<u64>, status: &'static str, error: Option<Value>) {
        let operation = number.and_then(|number| self.operations.get_mut(&number));
        if let Some(operation) = operation.filter(|operation| operation.status == "InProgress") {
            (operation.status, operation.error) = (status, error);
        }
    }

    fn finish(&mut self, id: &str, operation: u64, at: Timestamp, settings: &Settings) {
        let running = self.resources.get(id).filter(|resource| resource.operation == Some(operation));
        let Some(mut resource) = running.cloned() else {
            return self.close(Some(operation), "Canceled", None);
        };
        if resource.state() == "Deleting" {
            self.remove(id, at, settings);
            return self.close(Some(operation), "Succeeded", None);
        }
        if let Some(error) = resource.failure.take() {
            self.close(resource.operation.take(), "Failed", Some(error));
            resource.set_state("Succeeded");
            return self.resources.put(id.to_owned(), resource);
        }
        let failed = resource.replicas.values().any(|replica| replica.fails);
        let status = if failed { "Failed" } else { "Succeeded" };
        let error = json!({ "code": "GalleryImageVersionReplicationFailed", "message": "Replication failed in one or more regions." });
        self.close(resource.operation.take(), status, failed.then_some(error));
        resource.set_state(status);
        self.resources.put(id.to_owned(), resource);
    }

    fn purge_vault(&mut self, name: &String, deleted: Timestamp) {
        if self.deleted_vaults.get(name).is_some_and(|gone| gone.deleted == deleted) {
            self.deleted_vaults.delete(name);
            for key in below(&self.items, name).map(|(key, _)| key.clone()).collect::<Vec<_>>() {
                self.items.delete(&key);
            }
        }
    }

    fn issue(&mut self, key: String, at: Timestamp) {
        let Some(mut item) = self.items.get(&key).cloned() else { return };
        let Some(request) =
            item.request.as_mut().filter(|it| it.ends == at && it.body["status"] == "inProgress")
        else {
            return;
        };
        match request.outcome.take() {
            Some(bundle) => {
                request.body["status"] = "completed".into();
                item.versions.retain(|it| it["version"] != bundle["version"]);
                item.versions.push(bundle);
            }
            None => {
                request.body["status"] = "failed".into();
                request.body["error"] =
                    json!({ "code": "Denied", "message": "The issuer turned the request down." });
            }
        }
        self.items.put(key, item);
    }

    fn move_item(&mut self, key: &String, at: Timestamp) {
        let Some(item) = self.items.get(key).filter(|item| item.due == Some(at)).cloned() else { return };
        match (item.state, item.purge_date) {
            (ItemState::Deleting, Some(purge_date)) => {
                self.put_passing(key, item, ItemState::Deleted, purge_date)
            }
            (ItemState::Recovering, _) => {
                let live =
                    Item { state: ItemState::Live, due: None, deleted: None, purge_date: None, ..item };
                self.items.put(key.clone(), live);
            }
            _ => self.items.delete(key),
        }
    }
}
