//! What vCenter answers. The field names are the same in both dialects.

use std::fmt::{self, Display};

use serde::Deserialize;
use steady_core::error::quote;
use steady_core::net::public_url;
use url::Url;

use super::formats::{ContentId, ItemType, PublisherUrl};
use crate::types::vsphere::AuthenticationMethod;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    default_message: String,
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.default_message))
    }
}

fn reason(message: Option<&Message>) -> String {
    message.map_or("no reason given".into(), Message::to_string)
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Library {
    pub name: String,
    pub description: Option<String>,
    pub storage_backings: Vec<Backing>,
    pub publish_info: Option<Publication>,
    pub subscription_info: Option<Subscription>,
}

impl Library {
    /// The IDs of its datastores, and the URIs of its file shares without their logins.
    pub fn storage(&self) -> Vec<String> {
        let public = |uri: &String| match Url::parse(uri) {
            Ok(url) if url.authority().contains('@') => public_url(&url),
            _ => uri.clone(),
        };
        let name = |it: &Backing| it.datastore_id.clone().or_else(|| it.storage_uri.as_ref().map(public));
        self.storage_backings.iter().filter_map(name).collect()
    }

    pub fn is_subscribed(&self) -> bool {
        self.subscription_info.is_some()
    }
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Backing {
    pub datastore_id: Option<String>,
    pub storage_uri: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Publication {
    pub published: bool,
    pub authentication_method: Option<AuthenticationMethod>,
    pub user_name: Option<String>,
    pub publish_url: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Subscription {
    pub subscription_url: PublisherUrl,
    pub authentication_method: Option<AuthenticationMethod>,
    pub user_name: Option<String>,
    #[serde(default)]
    pub on_demand: bool,
    #[serde(default)]
    pub automatic_sync_enabled: bool,
}

#[derive(Deserialize)]
pub struct Item {
    pub library_id: ContentId,
    pub name: String,
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<ItemType>,
    pub content_version: Option<String>,
    /// In a subscribed library: the published item, and whether its files have been copied.
    pub source_id: Option<String>,
    pub cached: Option<bool>,
}

#[derive(Deserialize)]
pub struct Probe {
    pub status: String,
    pub ssl_thumbprint: Option<String>,
}

#[derive(Deserialize)]
pub struct ItemFile {
    pub name: String,
}

#[derive(Deserialize)]
pub struct UpdateSession {
    pub library_item_id: ContentId,
    pub state: String,
    pub error_message: Option<Message>,
}

impl UpdateSession {
    pub fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }
}

#[derive(Deserialize)]
pub struct Transfer {
    pub name: String,
    pub status: Option<String>,
    pub bytes_transferred: Option<u64>,
    pub upload_endpoint: Option<UploadEndpoint>,
    pub error_message: Option<Message>,
}

impl Transfer {
    /// A failure can come inside a successful reply.
    pub fn problem(&self) -> Option<String> {
        let reason = reason(self.error_message.as_ref());
        (self.status.as_deref() == Some("ERROR")).then(|| format!("{}: {reason}", self.name))
    }
}

#[derive(Deserialize)]
pub struct UploadEndpoint {
    pub uri: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Validation {
    pub missing_files: Option<Vec<String>>,
    pub invalid_files: Option<Vec<InvalidFile>>,
}

#[derive(Deserialize)]
pub struct InvalidFile {
    pub name: String,
    pub error_message: Message,
}

#[derive(Deserialize)]
pub struct Capture {
    pub succeeded: bool,
    error: Option<CaptureReport>,
}

#[derive(Deserialize)]
struct CaptureReport {
    errors: Vec<CaptureError>,
}

/// Which part it has depends on its category.
#[derive(Deserialize)]
struct CaptureError {
    message: Option<Message>,
    error: Option<Messages>,
}

#[derive(Deserialize)]
struct Messages {
    messages: Vec<Message>,
}

impl Capture {
    pub fn problem(&self) -> String {
        let errors = self.error.iter().flat_map(|report| &report.errors);
        let mut messages =
            errors.flat_map(|it| it.message.iter().chain(it.error.iter().flat_map(|error| &error.messages)));
        reason(messages.next())
    }
}

#[derive(Deserialize)]
pub struct ManagedObject {
    pub value: String,
}

#[derive(Deserialize)]
pub struct Datacenter {
    pub datacenter: String,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Datastore {
    pub datastore: String,
    pub capacity: Option<u64>,
    pub free_space: Option<u64>,
}
