//! Lets the grants of one holder share the reads of its policy. A caller takes only a read that began
//! after it had asked, so sharing makes nothing older.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::retry;
use steady_core::run::{Run, Service};
use steady_core::sync::lock;
use tokio::time::{Instant, sleep_until};

use super::{Policy, PolicyApi};

/// How long a caller waits for others. The engine starts a call each time that it has stored a result.
const GATHERING: Duration = Duration::from_millis(100);

/// By the name of the policy's holder.
#[derive(Default)]
pub struct Reads(Mutex<HashMap<String, Arc<Shared>>>);

#[derive(Default)]
struct Shared {
    begun: AtomicU64,
    /// The last read that succeeded, and its number. Whoever is reading holds the lock.
    last: tokio::sync::Mutex<Option<(u64, Policy)>>,
}

impl Service for Reads {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Reads {
    /// A failure is not shared, because it may come from one caller's deadline or quote its secrets.
    pub async fn policy(&self, cx: &Context, api: &impl PolicyApi, holder: &str) -> Result<Policy> {
        let shared = &lock(&self.0).entry(holder.into()).or_default().clone();
        let (earlier, gathered) = (shared.begun.load(Ordering::Relaxed), Instant::now() + GATHERING);
        retry(cx, || async {
            let mut last = cx.until_stopped(shared.last.lock()).await?;
            if let Some((_, policy)) = last.as_ref().filter(|(number, _)| *number > earlier) {
                return Ok(policy.clone());
            }
            cx.until_stopped(sleep_until(gathered)).await?;
            let number = shared.begun.fetch_add(1, Ordering::Relaxed) + 1;
            Ok(last.insert((number, api.read_policy(cx, holder).await?)).1.clone())
        })
        .await
    }
}
