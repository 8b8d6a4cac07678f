//! Reading, finding and deleting libraries and items.

use std::time::Duration;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::confirm;
use steady_core::resource::{Deletion, Facts, Timing};

use super::Vcenter;
use super::call::VcenterCall;
use super::errors::BARE_NOT_FOUND;
use super::formats::ContentId;
use super::wire::{Item, ItemFile, Library};

pub const READ_LAG: Duration = Timing::DEFAULT.read_lag;

pub fn parse_id(text: &str) -> Result<ContentId> {
    text.parse().map_err(|problem| Error::permanent(format!("the ID {problem}")))
}

/// vCenter never gives an ID out again, so it is the object's identity.
pub fn facts(id: &ContentId) -> Facts {
    Facts { identity: Some(id.to_string()), ..Facts::default() }
}

/// vCenter gives an empty text for one that was never set.
pub fn text(value: &Option<String>) -> Option<String> {
    value.clone().filter(|text| !text.is_empty())
}

/// The route that writes to a library of this kind.
pub fn library_route(subscribed: bool) -> &'static str {
    if subscribed { "subscribed-library" } else { "local-library" }
}

/// What a declared item holds like a grant, so that its library's delete cannot take it along.
pub fn use_of_library(library: &ContentId) -> String {
    format!("an item in vSphere library {library}")
}

/// `namesake` finds the library or item that has the name.
pub async fn ensure_free_for_rename<F>(
    cx: &Context,
    id: &ContentId,
    name: &str,
    namesake: impl FnMut() -> F,
) -> Result<()>
where
    F: Future<Output = Result<Option<ContentId>>>,
{
    match confirm(cx, READ_LAG, Option::is_some, namesake).await?.filter(|other| other != id) {
        Some(other) => Err(Error::permanent(format!(
            "{id} cannot be renamed to `{name}`, because {other} has that name"
        ))
        .advise("Nothing was touched. Choose another name, or free this one in an earlier `pulumi up`.")),
        None => Ok(()),
    }
}

fn all_libraries() -> VcenterCall {
    VcenterCall::content(Method::GET, "library", "list the libraries")
}

fn all_items() -> VcenterCall {
    VcenterCall::content(Method::POST, "library/item?action=find", "list the items").searching(json!({}))
}

impl Vcenter {
    pub(super) async fn library(&self, cx: &Context, id: &ContentId) -> Result<Option<Library>> {
        let call = VcenterCall::content(Method::GET, "library/{}", format!("read library {id}")).id(id);
        self.or_absent(cx, self.call(cx, call).await, id, all_libraries).await
    }

    pub(super) async fn item(&self, cx: &Context, id: &ContentId) -> Result<Option<Item>> {
        let call = VcenterCall::content(Method::GET, "library/item/{}", format!("read item {id}")).id(id);
        self.or_absent(cx, self.call(cx, call).await, id, all_items).await
    }

    pub(super) async fn delete_library(
        &self,
        cx: &Context,
        id: &ContentId,
        subscribed: bool,
    ) -> Result<Deletion> {
        let route = format!("{}/{{}}", library_route(subscribed));
        let call = VcenterCall::content(Method::DELETE, &route, format!("delete library {id}"));
        self.delete(cx, call.id(id), self.library(cx, id)).await
    }

    pub(super) async fn delete_item(&self, cx: &Context, id: &ContentId) -> Result<Deletion> {
        let call = VcenterCall::content(Method::DELETE, "library/item/{}", format!("delete item {id}"));
        self.delete(cx, call.id(id), self.item(cx, id)).await
    }

    /// Ignores case, as vCenter does.
    pub(super) async fn libraries_named(
        &self,
        cx: &Context,
        name: &str,
    ) -> Result<Vec<(ContentId, Library)>> {
        let call =
            VcenterCall::content(Method::POST, "library?action=find", format!("look for library `{name}`"));
        let mut found = Vec::new();
        for id in self.list(cx, call.searching(json!({ "name": name }))).await? {
            found.extend(self.library(cx, &id).await?.map(|library| (id, library)));
        }
        Ok(found)
    }

    /// Ignores case, as vCenter does.
    pub(super) async fn items_named(
        &self,
        cx: &Context,
        library: &ContentId,
        name: &str,
    ) -> Result<Vec<(ContentId, Item)>> {
        let call =
            VcenterCall::content(Method::POST, "library/item?action=find", format!("look for item `{name}`"));
        let mut found = Vec::new();
        for id in self.list(cx, call.searching(json!({ "library_id": library, "name": name }))).await? {
            found.extend(self.item(cx, &id).await?.map(|item| (id, item)));
        }
        Ok(found)
    }

    pub(super) async fn items_in(&self, cx: &Context, library: &ContentId) -> Result<Vec<ContentId>> {
        let action = format!("list the items of library {library}");
        self.list(cx, VcenterCall::content(Method::GET, "library/item?library_id={}", action).id(library))
            .await
    }

    pub(super) async fn files(&self, cx: &Context, item: &ContentId) -> Result<Vec<ItemFile>> {
        let call = VcenterCall::content(
            Method::GET,
            "library/item/{}/file",
            format!("list the files of item {item}"),
        );
        self.list(cx, call.on_rest("library/item/file?library_item_id={}").id(item)).await
    }

    pub(super) async fn has_files(&self, cx: &Context, item: &ContentId) -> Result<bool> {
        let look =
            || async { Ok(self.files(cx, item).await.or_gone()?.is_some_and(|files| !files.is_empty())) };
        confirm(cx, READ_LAG, |has_files| !has_files, look).await
    }

    /// A delete's not-found may be about something else, such as the datastore, so a read decides.
    async fn delete<T>(
        &self,
        cx: &Context,
        call: VcenterCall,
        read: impl Future<Output = Result<Option<T>>>,
    ) -> Result<Deletion> {
        match self.call::<IgnoredAny>(cx, call).await {
            Err(error) if error.kind == Kind::Gone || error.has_code(BARE_NOT_FOUND) => {
                read.await?.map_or(Ok(Deletion::Absent), |_| Err(error.maybe_lag(READ_LAG)))
            }
            deleted => deleted.map(|_| Deletion::Done),
        }
    }

    /// A not-found that lacks the API's own words counts only if the API's list agrees with it.
    async fn or_absent<T>(
        &self,
        cx: &Context,
        reply: Result<T>,
        id: &ContentId,
        everything: fn() -> VcenterCall,
    ) -> Result<Option<T>> {
        match reply {
            Err(error) if error.has_code(BARE_NOT_FOUND) => {
                match self.list::<ContentId>(cx, everything()).await {
                    Ok(listed) if !listed.contains(id) => Ok(None),
                    _ => Err(error),
                }
            }
            reply => reply.or_gone(),
        }
    }
}
