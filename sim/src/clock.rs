//! The simulated time of day.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// Runs with tokio's clock, paused or not, and can be moved ahead of it.
pub(crate) struct Clock {
    start: Timestamp,
    started: Instant,
    offset: Duration,
}

impl Clock {
    pub fn starting_at(start: Timestamp) -> Self {
        Self { start, started: Instant::now(), offset: Duration::ZERO }
    }

    pub fn now(&self) -> Timestamp {
        after(self.start, self.started.elapsed().saturating_add(self.offset))
    }

    pub fn advance(&mut self, by: Duration) {
        self.offset = self.offset.saturating_add(by);
    }
}

/// `time + delay`, stopping at the end of time.
pub(crate) fn after(time: Timestamp, delay: Duration) -> Timestamp {
    time.checked_add(delay).unwrap_or(Timestamp::MAX)
}
