//! Some parents take one write to their children at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::sync::lock;
use tokio::sync::OwnedMutexGuard;

use crate::{Azure, ResourceId};

#[derive(Default)]
struct Turns(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Azure {
    /// Waits until this run is writing no sibling of `id`, and keeps them waiting while the guard lives.
    pub(crate) async fn turn_of(&self, cx: &Context, id: &ResourceId) -> Result<OwnedMutexGuard<()>> {
        let parent = id.parent().to_string();
        let queue = lock(&self.extensions.get::<Turns>().0).entry(parent.to_lowercase()).or_default().clone();
        if let Ok(turn) = queue.clone().try_lock_owned() {
            return Ok(turn);
        }
        cx.report.status(format!("waiting for another write to {parent}"));
        cx.until_stopped(queue.lock_owned()).await
    }
}
