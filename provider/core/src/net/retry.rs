//! The one retry policy.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use http::HeaderMap;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use tokio::time::{Instant, sleep};

use crate::context::{Context, in_words};
use crate::error::{Error, Kind, Result};

const FIRST_DELAY: Duration = Duration::from_millis(200);

/// Jitter can double it.
const LONGEST_DELAY: Duration = Duration::from_secs(15);

/// After a prompt error the pause is this share of the time waited so far, so success comes
/// within a tenth of the lag, or within a second of a short one.
const LAG_SHARE: f64 = 0.08;
const LAG_DELAYS: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));

/// Jittered delays that double up to `longest`, without end.
pub(super) fn delays(longest: Duration) -> ExponentialBackoff {
    let delays = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_delay(longest);
    delays.with_jitter().without_max_times().build()
}

/// The failures of one request so far.
pub struct Retry {
    delays: ExponentialBackoff,
    /// When the present run of failures with limited patience began.
    suspect_since: Option<Instant>,
    /// When the first prompt error came.
    lagging_since: Option<Instant>,
}

impl Default for Retry {
    fn default() -> Self {
        Self { delays: delays(LONGEST_DELAY), suspect_since: None, lagging_since: None }
    }
}

impl Retry {
    /// Returns when it is time for another attempt. An error that was waited for comes back as
    /// permanent, so that no outer loop waits for it again.
    pub async fn after(&mut self, cx: &Context, error: Error) -> Result<()> {
        if !error.kind.may_pass() {
            return Err(error);
        }
        if cx.time_left().is_zero() {
            return Err(error.with_kind(Kind::Permanent));
        }
        let mut delay = match error.prompt {
            true => {
                let waited = self.lagging_since.get_or_insert_with(Instant::now).elapsed();
                waited.mul_f64(LAG_SHARE).clamp(LAG_DELAYS.0, LAG_DELAYS.1)
            }
            false => self.delays.next().unwrap_or(LONGEST_DELAY),
        };
        self.suspect_since = error.patience.map(|_| self.suspect_since.unwrap_or_else(Instant::now));
        if let Some((patience, since)) = error.patience.zip(self.suspect_since) {
            let left = patience.saturating_sub(since.elapsed());
            if left.is_zero() {
                return Err(error.with_kind(Kind::Permanent));
            }
            delay = delay.min(left);
        }
        if let Some(asked) = error.retry_after {
            if asked > cx.time_left() {
                let advice = format!(
                    "The server asks for a pause of {}, past this operation's deadline.",
                    in_words(asked)
                );
                return Err(error.with_kind(Kind::Permanent).advise(advice));
            }
            delay = delay.max(asked);
        }
        cx.report.retrying(&error);
        cx.until_stopped(sleep(delay)).await
    }
}

/// Repeats an attempt that is safe to repeat, until it succeeds or waiting is of no use.
pub async fn retry<T, F: Future<Output = Result<T>>>(
    cx: &Context,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let mut failures: Option<Retry> = None;
    loop {
        match attempt().await {
            Ok(value) => {
                if failures.is_some() {
                    cx.report.clear_status();
                }
                return Ok(value);
            }
            Err(error) => failures.get_or_insert_default().after(cx, error).await?,
        }
    }
}

/// Reads `Retry-After`, in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |text: &str| DateTimeParser::new().parse_timestamp(text).ok();
    let asked = text(http::header::RETRY_AFTER)?;
    asked.parse().map(Duration::from_secs).ok().or_else(|| {
        // The server's own clock, where given, cancels out any skew.
        let now = text(http::header::DATE).and_then(date).unwrap_or_else(Timestamp::now);
        date(asked)?.duration_since(now).try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Reporter;

    #[tokio::test(start_paused = true)]
    async fn lag_is_overshot_by_a_second_or_a_tenth_at_most() {
        for lag in [1, 7, 11, 40, 137, 600, 3000].map(Duration::from_secs) {
            let cx = Context::new(lag * 2, Default::default(), Reporter::new().0);
            let (started, mut attempts) = (Instant::now(), 0);
            let attempt = || {
                attempts += 1;
                let seen = (started.elapsed() >= lag).then_some(());
                std::future::ready(seen.ok_or_else(|| Error::new(Kind::NotVisibleYet, "not yet").promptly()))
            };
            retry(&cx, attempt).await.unwrap();
            assert!(started.elapsed() - lag <= Duration::from_secs(1).max(lag / 10), "{lag:?}");
            assert!(attempts < 200, "{attempts} attempts for {lag:?}");
        }
    }
}
