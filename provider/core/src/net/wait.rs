//! The one waiter.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::retry::delays;
use crate::context::Context;
use crate::error::Result;

/// Jitter can double it.
const LONGEST_INTERVAL: Duration = Duration::from_secs(3);

pub enum Progress<T> {
    Done(T),
    /// Names what is awaited, for the status line.
    Waiting(String),
    /// The same, where the server has said how long to stay away.
    Deferred(String, Duration),
}

/// Looks at once, then ever less often, until `look` is satisfied or the operation stops.
pub async fn wait_until<T, F>(cx: &Context, mut look: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<Progress<T>>>,
{
    let mut intervals = delays(LONGEST_INTERVAL);
    loop {
        let (subject, least) = match look().await? {
            Progress::Done(value) => return Ok(value),
            Progress::Waiting(subject) => (subject, Duration::ZERO),
            Progress::Deferred(subject, pause) => (subject, pause),
        };
        cx.report.status(format!("waiting for {subject}"));
        cx.until_stopped(sleep(intervals.next().unwrap_or(LONGEST_INTERVAL).max(least))).await?;
    }
}

/// Believes a `doubtful` answer, such as not-found, only once it has held for `lag`: a read can
/// be older than the last write.
pub async fn confirm<T, F>(
    cx: &Context,
    lag: Duration,
    doubtful: impl Fn(&T) -> bool,
    mut look: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let (started, doubtful) = (Instant::now(), &doubtful);
    let mut looks = 0;
    wait_until(cx, || {
        looks += 1;
        let last = lag.is_zero() || (looks > 1 && started.elapsed() >= lag);
        let answer = look();
        async move {
            let answer = answer.await?;
            Ok(match last || !doubtful(&answer) {
                true => Progress::Done(answer),
                false => Progress::Waiting("another read to confirm the last".into()),
            })
        }
    })
    .await
}

/// Runs `beat` at every `interval` for as long as `work` takes.
pub async fn meanwhile<T, F: Future<Output = ()>>(
    work: impl Future<Output = T>,
    interval: Duration,
    beat: impl Fn() -> F,
) -> T {
    let beating = async {
        loop {
            sleep(interval).await;
            // One that hangs must not hold up the next.
            let _ = tokio::time::timeout(interval, beat()).await;
        }
    };
    tokio::select! {
        biased;
        output = work => output,
        never = beating => never,
    }
}
