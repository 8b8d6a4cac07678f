//! What every step of one operation shares: its deadline, its cancellation and its voice.

mod meter;
mod reporter;
mod wording;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::meter::{Meter, in_units};
pub use self::reporter::{Message, Reporter, Severity};
use crate::error::{Error, Result};

/// Longer than any operation, and short enough to add to an `Instant`.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone)]
pub struct Context {
    pub report: Reporter,
    operation: Arc<Operation>,
    overtime: Duration,
}

struct Operation {
    timeout: Duration,
    deadline: Instant,
    cancel: CancellationToken,
    cancelled_at: OnceLock<Instant>,
    wrote: AtomicBool,
}

impl Context {
    pub fn new(timeout: Duration, cancel: CancellationToken, report: Reporter) -> Self {
        let timeout = timeout.min(LONGEST_TIMEOUT);
        let operation = Operation {
            timeout,
            deadline: Instant::now() + timeout,
            cancel,
            cancelled_at: OnceLock::new(),
            wrote: AtomicBool::new(false),
        };
        Self { report, operation: Arc::new(operation), overtime: Duration::ZERO }
    }

    /// The same operation, allowed to run this long past its deadline or cancellation in order
    /// to learn what became of a write.
    pub fn with_overtime(&self, overtime: Duration) -> Self {
        Self { overtime: overtime.max(self.overtime), ..self.clone() }
    }

    pub fn time_left(&self) -> Duration {
        self.end().saturating_duration_since(Instant::now())
    }

    pub fn ensure_running(&self) -> Result<()> {
        if self.time_left().is_zero() { Err(self.stop_error()) } else { Ok(()) }
    }

    /// Awaits `work` until the operation is cancelled or out of time.
    pub async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let stopped = async {
            let _ = tokio::time::timeout_at(self.operation.deadline, self.operation.cancel.cancelled()).await;
            sleep_until(self.end()).await;
        };
        tokio::select! {
            biased;
            output = work => Ok(output),
            () = stopped => Err(self.stop_error()),
        }
    }

    pub fn note_write(&self) {
        self.operation.wrote.store(true, Ordering::Relaxed);
    }

    /// Whether any request that could change something has been sent.
    pub fn may_have_written(&self) -> bool {
        self.operation.wrote.load(Ordering::Relaxed)
    }

    fn end(&self) -> Instant {
        let Operation { deadline, cancel, cancelled_at, .. } = &*self.operation;
        let cancelled_at = cancel.is_cancelled().then(|| *cancelled_at.get_or_init(Instant::now));
        cancelled_at.map_or(*deadline, |at| at.min(*deadline)) + self.overtime
    }

    fn stop_error(&self) -> Error {
        let last = self.report.last_status().map(|status| format!(" ({status})")).unwrap_or_default();
        if self.operation.cancel.is_cancelled() {
            return Error::permanent(format!("cancelled{last}")).advise("Run the command again to finish.");
        }
        Error::permanent(format!("timed out after {}{last}", in_words(self.operation.timeout)))
            .advise("Run the command again to finish, or allow more time with the `customTimeouts` option.")
    }
}

/// A duration as people write it, such as `1m 30s`.
pub fn in_words(duration: Duration) -> String {
    let rounded = match duration.as_secs() {
        0 => SignedDuration::from_millis(duration.subsec_millis().into()),
        seconds => SignedDuration::from_secs(seconds.try_into().unwrap_or(i64::MAX)),
    };
    format!("{rounded:#}")
}
