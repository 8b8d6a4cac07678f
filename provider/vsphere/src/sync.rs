//! Waits for a subscribed library's sync, which goes on after the library has been created.

use std::sync::Mutex;
use std::time::Duration;

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::{Progress, wait_until};
use steady_core::sync::lock;
use tokio::time::Instant;

use super::Vcenter;
use super::errors::is_unavailable;
use super::formats::{ContentId, ItemType};
use super::wire::Item;

/// vCenter does not say when a sync has ended, and a typo looks like an item that is still to come.
const LONGEST_LULL: Duration = Duration::from_mins(1);

/// The items with this name, once they can be used. A library that copies files on demand only lists
/// them, and fetches them for the first deployment.
pub async fn synced_items(
    cx: &Context,
    api: &Vcenter,
    library: &ContentId,
    name: &str,
    on_demand: bool,
) -> Result<Vec<(ContentId, Item)>> {
    let last_move = Mutex::new((0, Instant::now()));
    let look = || async {
        let (found, files) =
            (api.items_named(cx, library, name).await?, format!("the files of item `{name}`"));
        if !on_demand && found.iter().any(|(_, item)| item.cached == Some(false)) {
            return Ok(Progress::Waiting(format!("the library's sync to copy {files}")));
        }
        if !found.is_empty() && list_their_files(cx, api, &found).await? {
            return Ok(Progress::Done(found));
        }
        let count = api.items_in(cx, library).await?.len();
        let mut last_move = lock(&last_move);
        if count != last_move.0 {
            *last_move = (count, Instant::now());
        }
        if last_move.1.elapsed() < LONGEST_LULL {
            return Ok(Progress::Waiting(format!("the library's sync to bring {files}")));
        }
        if found.is_empty() {
            return Err(Error::permanent(format!("there is no item `{name}` in library {library}"))
                .advise("Check the name. If the publisher has the item, sync the library in vCenter."));
        }
        cx.report.warn(format!("item `{name}` lists no files, and may need a sync before it can be used"));
        Ok(Progress::Done(found))
    };
    wait_until(cx, look).await
}

async fn list_their_files(cx: &Context, api: &Vcenter, items: &[(ContentId, Item)]) -> Result<bool> {
    for (id, item) in items {
        let is_empty = match api.files(cx, id).await {
            Err(error) if is_unavailable(&error) => false,
            files => files?.is_empty(),
        };
        // The content of a VM template is a machine in the inventory.
        if is_empty && item.kind != Some(ItemType::VmTemplate) {
            return Ok(false);
        }
    }
    Ok(true)
}
