//! One token for all of a run's calls to a cloud.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::timeout;

use super::retry;
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::machine::Clock;
use crate::sync::lock;

/// Metadata servers repeat their own cached token until about five minutes are left.
const RENEWAL_MARGIN: Duration = Duration::from_secs(180);

/// The pause after an early renewal that failed.
const RENEWAL_PAUSE: Duration = Duration::from_secs(15);

/// How long a call waits for another's fetch before its status line says so.
const QUIET_WAIT: Duration = Duration::from_secs(2);

/// When this many tokens in a row are refused, the credential behind them is at fault.
const MOST_REFUSALS: u32 = 3;

/// Ends the retries of a call that is refused while other calls are accepted.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(30);

pub struct Issued<T> {
    pub token: T,
    /// `None` if it is good until refused.
    pub lifetime: Option<Duration>,
}

pub struct TokenCache<T> {
    /// The wall clock, because tokens also expire while the machine sleeps.
    clock: Clock,
    state: Mutex<State<T>>,
    /// Held by the call that fetches. If that call ends early, the next in line takes over.
    turn: tokio::sync::Mutex<()>,
}

struct State<T> {
    held: Option<Held<T>>,
    refusals: u32,
    /// Counts failed fetches, so that a call can tell one that it waited for from an older one.
    failures: u64,
    last_failure: Option<Error>,
}

struct Held<T> {
    token: Arc<T>,
    renew_at: Timestamp,
    expires_at: Timestamp,
}

impl<T> TokenCache<T> {
    pub fn new(clock: Clock) -> Self {
        let state = State { held: None, refusals: 0, failures: 0, last_failure: None };
        Self { clock, state: Mutex::new(state), turn: tokio::sync::Mutex::default() }
    }

    /// A live token. `fetch` makes a single attempt.
    pub async fn get<F>(&self, cx: &Context, mut fetch: impl FnMut() -> F) -> Result<Arc<T>>
    where
        F: Future<Output = Result<Issued<T>>>,
    {
        // The old token still works, so nobody waits for this renewal or fails with it.
        if let Ok(_turn) = self.turn.try_lock()
            && self.renewal_is_due()
        {
            match fetch().await {
                Ok(issued) => return Ok(self.keep(issued)),
                Err(error) => self.postpone_renewal(&error),
            }
        }
        if let Some(token) = self.live() {
            return Ok(token);
        }

        let failures = lock(&self.state).failures;
        let _turn = cx.until_stopped(self.wait_for_turn(cx)).await?;
        if let Some(token) = self.live() {
            return Ok(token);
        }
        if let Some(error) = self.failure_after(failures) {
            return Err(error);
        }
        match retry(cx, fetch).await {
            Ok(issued) => Ok(self.keep(issued)),
            // This call's deadline is not that of the others.
            Err(error) if cx.time_left().is_zero() => Err(error),
            Err(error) => {
                let message = cx.report.redact(&error);
                let error = error.with_message(message);
                let mut state = lock(&self.state);
                state.failures += 1;
                Err(state.last_failure.insert(error).clone())
            }
        }
    }

    /// Takes note that the cloud took a token.
    pub fn accepted(&self) {
        lock(&self.state).refusals = 0;
    }

    /// Has the next call fetch a new token, and go on with this one if that fails.
    pub fn renew_early(&self) {
        if let Some(held) = &mut lock(&self.state).held {
            held.renew_at = (self.clock)();
        }
    }

    /// Drops a token that the cloud refused, and says in `error` whether a new one can help.
    pub fn refused(&self, token: &Arc<T>, error: Error) -> Error {
        let mut state = lock(&self.state);
        if state.held.take_if(|held| Arc::ptr_eq(&held.token, token)).is_some() {
            state.refusals = state.refusals.saturating_add(1);
        }
        match state.refusals < MOST_REFUSALS {
            true => error.with_kind(Kind::Transient).with_patience(REFUSAL_PATIENCE),
            false => error.with_kind(Kind::Permanent),
        }
    }

    async fn wait_for_turn(&self, cx: &Context) -> tokio::sync::MutexGuard<'_, ()> {
        let mut turn = pin!(self.turn.lock());
        if let Ok(turn) = timeout(QUIET_WAIT, &mut turn).await {
            return turn;
        }
        cx.report.status("waiting for an access token");
        turn.await
    }

    /// The token in hand, without fetching one.
    pub fn live(&self) -> Option<Arc<T>> {
        let now = (self.clock)();
        lock(&self.state).held.as_ref().filter(|held| now < held.expires_at).map(|held| held.token.clone())
    }

    fn renewal_is_due(&self) -> bool {
        let now = (self.clock)();
        lock(&self.state).held.as_ref().is_some_and(|held| (held.renew_at..held.expires_at).contains(&now))
    }

    fn postpone_renewal(&self, error: &Error) {
        let next = self.after(error.retry_after.unwrap_or_default().max(RENEWAL_PAUSE));
        if let Some(held) = &mut lock(&self.state).held {
            held.renew_at = next;
        }
    }

    fn failure_after(&self, failures: u64) -> Option<Error> {
        let state = lock(&self.state);
        state.last_failure.clone().filter(|_| state.failures > failures)
    }

    fn keep(&self, issued: Issued<T>) -> Arc<T> {
        let (token, lifetime) = (Arc::new(issued.token), issued.lifetime.unwrap_or(Duration::MAX));
        let renew_at = self.after(lifetime - RENEWAL_MARGIN.min(lifetime / 2));
        let held = Held { token: token.clone(), renew_at, expires_at: self.after(lifetime) };
        lock(&self.state).held = Some(held);
        token
    }

    fn after(&self, duration: Duration) -> Timestamp {
        (self.clock)().checked_add(duration).unwrap_or(Timestamp::MAX)
    }
}
