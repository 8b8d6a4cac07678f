//! Finding datacenters, datastores, libraries and items by name.

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use super::call::VcenterCall;
use super::errors::is_unavailable;
use super::sync::synced_items;
use super::{Vcenter, wire};
use crate::types::Settings;
use crate::types::vsphere::{
    GetContentLibraryArgs, GetContentLibraryItemArgs, GetContentLibraryItemResult, GetContentLibraryResult,
    GetDatacenterArgs, GetDatacenterResult, GetDatastoreArgs, GetDatastoreResult,
};

pub struct GetDatacenter;

impl Function for GetDatacenter {
    type Args = GetDatacenterArgs;
    type Api = Vcenter;

    async fn call(
        cx: &Context,
        api: &Vcenter,
        _: &Settings,
        args: GetDatacenterArgs,
    ) -> Result<GetDatacenterResult> {
        let name = args.name.as_deref().map(last_part);
        let found = api
            .list(cx, VcenterCall::inventory("datacenter", &[("names", name)], "look for the datacenter"))
            .await?;
        let sought = name.map_or("datacenter".into(), |name| format!("datacenter `{name}`"));
        let found: wire::Datacenter = only(found, &sought, "Give a `name` that only one has.")?;
        Ok(GetDatacenterResult { id: found.datacenter, name: args.name.unwrap_or(found.name) })
    }
}

pub struct GetDatastore;

impl Function for GetDatastore {
    type Args = GetDatastoreArgs;
    type Api = Vcenter;

    async fn call(
        cx: &Context,
        api: &Vcenter,
        _: &Settings,
        args: GetDatastoreArgs,
    ) -> Result<GetDatastoreResult> {
        let name = last_part(&args.name);
        let filters = [("names", Some(name)), ("datacenters", args.datacenter_id.as_deref())];
        let found =
            api.list(cx, VcenterCall::inventory("datastore", &filters, "look for the datastore")).await?;
        let found: wire::Datastore = only(found, &format!("datastore `{name}`"), "Give a `datacenterId`.")?;
        let stats = [("capacity", found.capacity), ("free", found.free_space)].into_iter();
        Ok(GetDatastoreResult {
            id: found.datastore,
            stats: stats.filter_map(|(name, bytes)| Some((name.into(), bytes?.to_string()))).collect(),
            name: args.name,
            datacenter_id: args.datacenter_id,
        })
    }
}

pub struct GetContentLibrary;

impl Function for GetContentLibrary {
    type Args = GetContentLibraryArgs;
    type Api = Vcenter;

    async fn call(
        cx: &Context,
        api: &Vcenter,
        _: &Settings,
        args: GetContentLibraryArgs,
    ) -> Result<GetContentLibraryResult> {
        let found =
            best(api.libraries_named(cx, &args.name).await?, |(_, library)| library.name == args.name);
        let (id, _) =
            only(found, &format!("library `{}`", args.name), "Use the ID of the one that you mean.")?;
        Ok(GetContentLibraryResult { id: id.to_string(), name: args.name })
    }
}

pub struct GetContentLibraryItem;

impl Function for GetContentLibraryItem {
    type Args = GetContentLibraryItemArgs;
    type Api = Vcenter;

    async fn call(
        cx: &Context,
        api: &Vcenter,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetContentLibraryItemResult> {
        let GetContentLibraryItemArgs { name, library_id, .. } = args;
        let library = match api.library(cx, &library_id).await {
            Err(error) if is_unavailable(&error) => None,
            library => library?,
        };
        let found = match library.and_then(|library| library.subscription_info) {
            Some(subscription) => synced_items(cx, api, &library_id, &name, subscription.on_demand).await?,
            None => api.items_named(cx, &library_id, &name).await?,
        };
        let found = best(found, |(_, item)| item.name == name);
        let sought = format!("item `{name}` in library {library_id}");
        let (id, item) = only(found, &sought, "Spell the name in the case of the one that you mean.")?;
        let r#type = item.kind.unwrap_or_default().to_string();
        Ok(GetContentLibraryItemResult { id: id.to_string(), r#type, name, library_id })
    }
}

/// The REST API searches by name, not by inventory path.
fn last_part(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}

/// The exact matches, if there are any.
fn best<T>(mut found: Vec<T>, exact: impl Fn(&T) -> bool) -> Vec<T> {
    if found.iter().any(&exact) {
        found.retain(exact);
    }
    found
}

fn only<T>(mut found: Vec<T>, sought: &str, if_several: &str) -> Result<T> {
    if found.len() > 1 {
        return Err(Error::permanent(format!("there is more than one {sought}")).advise(if_several));
    }
    let advice = "Check the name, and that the user may see the object.";
    found.pop().ok_or_else(|| Error::permanent(format!("there is no {sought}")).advise(advice))
}
