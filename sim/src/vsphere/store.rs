//! What vCenter holds.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize, Serializer};

use super::error::{Error, Result};
use super::sync::FirstSync;
use super::updates::Session;
use crate::table::{History, Table};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Snapshot {
    pub libraries: BTreeMap<String, Library>,
    pub items: BTreeMap<String, Item>,
    /// The item of each update session that is still active.
    #[serde(rename = "itemsBeingUpdated")]
    pub items_being_updated: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Library {
    pub name: String,
    pub description: String,
    /// A datastore's ID, or the URI of other storage.
    pub datastore: String,
    pub publication: Publication,
    pub subscription: Option<Subscription>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Authentication {
    #[default]
    None,
    Basic,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Publication {
    pub published: bool,
    pub authentication_method: Authentication,
    pub user_name: Option<String>,
    pub password: Option<String>,
    #[serde(skip_serializing)]
    pub(super) current_password: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub subscription_url: String,
    pub authentication_method: Authentication,
    pub automatic_sync_enabled: bool,
    pub on_demand: bool,
    pub user_name: Option<String>,
    pub password: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ssl_thumbprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Item {
    pub library: String,
    pub name: String,
    pub description: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(serialize_with = "sizes")]
    pub files: BTreeMap<String, Bytes>,
    /// Rises whenever the files change.
    #[serde(rename = "contentVersion")]
    pub content_version: u64,
    /// The published item that this is a copy of.
    pub source: Option<String>,
    /// False for a copy whose files have not arrived.
    pub cached: bool,
}

fn sizes<S: Serializer>(
    files: &BTreeMap<String, Bytes>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(files.iter().map(|(name, content)| (name, content.len())))
}

#[derive(Default)]
pub(super) struct Store {
    pub libraries: Table<String, Library>,
    pub items: Table<String, Item>,
    pub sessions: Table<String, Session>,
    pub syncs: Vec<FirstSync>,
    made: u64,
}

impl Store {
    pub fn new_id(&mut self) -> String {
        self.made += 1;
        format!("{:08x}-c15d-4a7e-9b1f-5eed0000cafe", self.made)
    }

    pub fn library(&self, id: &str) -> Result<&Library> {
        self.libraries.get(id).ok_or_else(|| Error::not_found("Library", id))
    }

    pub fn item(&self, id: &str) -> Result<&Item> {
        self.items.get(id).ok_or_else(|| Error::not_found("Library item", id))
    }

    pub fn each_table(&mut self, step: fn(&mut dyn History)) {
        step(&mut self.libraries);
        step(&mut self.items);
        step(&mut self.sessions);
    }

    pub fn snapshot(&self) -> Snapshot {
        let active = self.sessions.values().filter(|session| session.is_active());
        Snapshot {
            libraries: self.libraries.clone(),
            items: self.items.clone(),
            items_being_updated: active.map(|session| session.item.clone()).collect(),
        }
    }
}
