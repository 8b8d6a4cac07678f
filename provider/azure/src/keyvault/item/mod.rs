//! What secrets, keys and certificates share: their addresses, their versions and their soft deletion.

mod create;
mod delete;
mod id;
mod restore;

use std::fmt::{self, Display};
use std::time::Duration;

use futures_util::TryStreamExt;
use http::Method;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{confirm, create_once, paged};
use steady_core::resource::{Prior, Reading, Remains};
use url::Url;

pub use self::id::ItemId;
use super::reach::{Grant, VAULT_GONE, passing};
use super::recovery;
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::is_withheld;
use crate::formats::{AzureDate, VaultItemName};
use crate::tags::{self, MOST_IN_VAULTS, Tags};
use crate::{Azure, READ_LAG, ResourceId};

/// How long an object that is being recovered may go on being missed.
const RECOVERY_LAG: Duration = Duration::from_mins(1);

pub struct Collection {
    /// As in URLs.
    pub name: &'static str,
    /// Where a version's bundle has its URL.
    pub id_at: &'static str,
}

/// A secret, key or certificate in a known vault.
pub struct Item<'a> {
    pub azure: &'a Azure,
    pub collection: &'static Collection,
    pub vault: ResourceId,
    pub name: VaultItemName,
    /// The vault's.
    url: Url,
}

/// The outputs that say where a version is.
pub struct Addresses {
    pub version: String,
    pub versioned_id: String,
    pub versionless_id: String,
    pub resource_id: String,
    pub resource_versionless_id: String,
}

impl Display for Item<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", self.url, self.collection.name, self.name)
    }
}

impl<'a> Item<'a> {
    pub async fn new(
        azure: &'a Azure,
        cx: &Context,
        collection: &'static Collection,
        vault: &ResourceId,
        name: &VaultItemName,
    ) -> Result<Self> {
        let url = azure.cloud(cx).await?.vault(&vault.name())?;
        Ok(Self { azure, collection, vault: vault.clone(), name: name.clone(), url })
    }

    pub fn version_of<'b>(&self, bundle: &'b Document) -> &'b str {
        bundle.text(self.collection.id_at).split('/').nth(5).unwrap_or_default()
    }

    pub fn addresses(&self, bundle: &Document) -> Addresses {
        let version = self.version_of(bundle).to_owned();
        let resource_versionless_id = format!("{}/{}/{}", self.vault, self.collection.name, self.name);
        let resource_id = format!("{resource_versionless_id}/versions/{version}");
        let versioned_id = format!("{self}/{version}");
        Addresses {
            version,
            versioned_id,
            versionless_id: self.to_string(),
            resource_id,
            resource_versionless_id,
        }
    }

    /// A GET of the item. `verb` is for messages.
    pub fn about(&self, verb: &str) -> AzureCall {
        AzureCall::vault(
            &self.vault,
            format!("/{}/{}", self.collection.name, self.name),
            format!("{verb} {self}"),
        )
    }

    fn about_deleted(&self, verb: &str) -> AzureCall {
        AzureCall::vault(
            &self.vault,
            format!("/deleted{}/{}", self.collection.name, self.name),
            format!("{verb} the deleted {self}"),
        )
    }

    pub async fn call(&self, cx: &Context, call: AzureCall, grant: Grant) -> Result<Document> {
        Ok(self.azure.call_vault(cx, &self.vault, &call, grant).await?.body)
    }

    /// The newest version. A disabled one may show only in the list of versions, without its value or material.
    pub async fn newest(&self, cx: &Context, grant: Grant) -> Result<Option<Document>> {
        match self.call(cx, self.about("read").requiring(self.collection.id_at), grant).await {
            Err(error) if error.has_code("SecretDisabled") || error.has_code("KeyDisabled") => {
                let versions =
                    list(self.azure, cx, &self.vault, self.about("list the versions of").below("versions"))
                        .await?;
                let disabled = versions.into_iter().filter(|version| !version.flag("/attributes/enabled"));
                let mut newest =
                    disabled.max_by_key(|version| version.get::<i64>("/attributes/created")).ok_or(error)?;
                if let Some(kid) = newest.part("/kid") {
                    newest.0["key"] = json!({ "kid": kid.0 });
                }
                Ok(Some(newest))
            }
            other => other.or_gone(),
        }
    }

    async fn deleted(&self, cx: &Context) -> Result<Option<Document>> {
        self.call(cx, self.about_deleted("read").requiring(self.collection.id_at), Grant::Established)
            .await
            .or_gone()
    }

    /// The newest version, whichever version an ID names, or else the soft-deleted remains.
    async fn trace(&self, cx: &Context, prior: Option<&Prior>) -> Result<Trace> {
        let recovering = prior.is_some_and(|prior| prior.facts.is_reviving());
        let lag = if recovering { RECOVERY_LAG } else { Duration::ZERO };
        if let Some(live) = confirm(cx, lag, Option::is_none, || self.newest(cx, Grant::Established)).await? {
            return Ok(Trace::Live(live));
        }
        if prior.is_none() {
            return Ok(Trace::None);
        }
        Ok(match self.deleted(cx).await {
            Ok(Some(deleted)) => Trace::Deleted(deleted),
            Err(error) if !is_withheld(&error) => return Err(error),
            _ => Trace::None,
        })
    }

    pub async fn read(&self, cx: &Context, prior: Option<&Prior>) -> Result<Reading<Document>> {
        Ok(match self.trace(cx, prior).await? {
            Trace::Live(live) => Reading::Live(live),
            Trace::Deleted(deleted) => Reading::Ended(self.remains(deleted)),
            Trace::None => Reading::Absent,
        })
    }

    fn remains(&self, deleted: Document) -> Remains {
        let until = date(&deleted, "/scheduledPurgeDate");
        let purgeable = deleted.text("/attributes/recoveryLevel").contains("Purgeable");
        recovery::remains(self, deleted, until, purgeable)
    }

    /// Adds one version, whatever becomes of the reply. `after` is the newest so far, if any. On a
    /// free name, conflicts are the caller's: whatever is in the way may be another's.
    pub async fn add_version(
        &self,
        cx: &Context,
        write: &NewVersion,
        after: Option<&str>,
    ) -> Result<Document> {
        let call = &write
            .call
            .clone()
            .send(write.method.clone(), write.body.clone())
            .requiring(self.collection.id_at);
        let mut sent = false;
        let send = || {
            let again = std::mem::replace(&mut sent, true);
            async move {
                if again && after.is_none() && self.newest(cx, Grant::Awaited).await?.is_some() {
                    return Err(Error::new(Kind::Conflict, format!("{self} has appeared meanwhile")));
                }
                match self.azure.attempt_vault(cx, &self.vault, call, Grant::Awaited).await {
                    Err(error) if error.has_code(VAULT_GONE) => Err(error.maybe_lag(READ_LAG)),
                    Err(error) if after.is_some() => Err(passing(error)),
                    other => other.map(|reply| reply.body),
                }
            }
        };
        let hides_value =
            write.body.at("/attributes/enabled") == false || self.collection.name == "certificates";
        let is_ours = &|live: &Document| {
            Some(self.version_of(live)) != after
                && tags::mark(live) == tags::mark(&write.body)
                && (live.at("/value") == write.body.at("/value") || hides_value)
        };
        let find =
            |cx: Context| async move { Ok(self.newest(&cx, Grant::Established).await?.filter(is_ours)) };
        create_once(cx, format!("a new version of {self}"), READ_LAG, send, find).await
    }

    /// Changes a version in place.
    pub async fn edit(&self, cx: &Context, version: &str, body: Json) -> Result<Document> {
        let call = self.about("update").below(version).send(Method::PATCH, Document::body(body));
        self.call(cx, call.requiring(self.collection.id_at), Grant::Awaited).await
    }
}

enum Trace {
    Live(Document),
    Deleted(Document),
    None,
}

/// The request that adds a version.
pub struct NewVersion {
    pub call: AzureCall,
    pub method: Method,
    pub body: Document,
}

pub async fn list(azure: &Azure, cx: &Context, vault: &ResourceId, call: AzureCall) -> Result<Vec<Document>> {
    let fetch = |link| {
        let call = call.clone().at_link(link).requiring("/value");
        async move { Ok(azure.call_vault(cx, vault, &call, Grant::Awaited).await?.page()) }
    };
    paged(fetch).try_collect().await
}

pub fn date(bundle: &Document, pointer: &str) -> Option<AzureDate> {
    AzureDate::from_second(bundle.get(pointer)?)
}

/// When a version becomes valid, and when it expires.
pub type Dates = [Option<AzureDate>; 2];

pub fn dates(bundle: &Document) -> Dates {
    ["/attributes/nbf", "/attributes/exp"].map(|pointer| date(bundle, pointer))
}

/// Only a new version can be without a date that the last one has.
pub fn sheds_a_date(had: Dates, wanted: Dates) -> bool {
    had.iter().zip(wanted).any(|(had, wanted)| had.is_some() && wanted.is_none())
}

/// The members of a write that secrets and keys share.
pub fn metadata(declared: &Tags, mark: Option<&str>, dates: Dates) -> Json {
    let [nbf, exp] = dates.map(|date| date.map(AzureDate::as_second));
    json!({ "tags": tags::marked(declared, mark, MOST_IN_VAULTS), "attributes": { "nbf": nbf, "exp": exp } })
}
