//! Pacing that all of a run's calls share: published limits are kept to, what a cloud says is left
//! of them is heeded, and one refusal slows every call to the scope that gave it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::context::{Context, in_words};
use crate::error::{Error, Result};
use crate::sync::lock;

/// The pause after a refusal that names none. It doubles with each refusal in a row.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);

/// Bounds what a server can ask for, so that it can be added to an `Instant`.
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_hours(24);

/// The spacing of calls after a refusal. It doubles with the next, and shrinks with each answer.
const FIRST_GAP: Duration = Duration::from_millis(50);
const WIDEST_GAP: Duration = Duration::from_secs(1);
const GAP_DECAY: f64 = 0.98;

/// The part of a bucket that is left to others, and all that is assumed of it before the first reply.
const RESERVE: f64 = 0.1;

/// A refusal halves the part of a window that is used, down to this. Each answer wins a little back.
const LEAST_SHARE: f64 = 0.125;
const REGAINED_REQUESTS: f64 = 0.05;

/// The server's window begins when a request arrives, which is later than when it leaves.
const WINDOW_MARGIN: f64 = 1.03;

#[derive(Clone, Copy)]
pub enum Limit {
    /// Holds `size` requests, and gains one every `refill`.
    Bucket { size: u32, refill: Duration },
    /// At most `size` requests in any span of `length`.
    Window { size: usize, length: Duration },
}

/// Requests whose quotas have the same name draw on the same allowance.
pub struct Quota {
    pub name: String,
    pub limit: Limit,
}

#[derive(Default)]
pub struct Pacer(Mutex<State>);

#[derive(Default)]
struct State {
    brakes: HashMap<String, Brake>,
    meters: HashMap<String, Meter>,
    /// Calls that wait for the same things go in the order in which they came.
    queues: HashMap<Vec<String>, Arc<tokio::sync::Mutex<()>>>,
}

/// What refusals have done to one scope.
#[derive(Default)]
struct Brake {
    next: Option<Instant>,
    gap: Duration,
    pause: Duration,
    /// Counts slowdowns, so that requests that were under way together cause only one.
    round: u64,
}

struct Meter {
    limit: Limit,
    in_flight: u32,
    /// Of a bucket: what it held at that time.
    level: (f64, Instant),
    /// Of a window: when each request stops counting.
    counted: VecDeque<Instant>,
    /// Of a window: the part that others seem to leave.
    share: f64,
}

impl Meter {
    fn new(limit: Limit) -> Self {
        let level = match limit {
            Limit::Bucket { size, .. } => f64::from(size) * RESERVE,
            Limit::Window { .. } => 0.0,
        };
        Self { limit, in_flight: 0, level: (level, Instant::now()), counted: VecDeque::new(), share: 1.0 }
    }

    /// How long to wait before asking again; zero if a request may go now.
    fn delay(&mut self, now: Instant) -> Duration {
        match self.limit {
            Limit::Bucket { size, refill } => {
                let gained = (now - self.level.1).div_duration_f64(refill);
                self.level = ((self.level.0 + gained).min(f64::from(size) * (1.0 - RESERVE)), now);
                // No longer than one refill, because a reply may show that there is more.
                refill.mul_f64((1.0 - self.level.0).clamp(0.0, 1.0))
            }
            Limit::Window { size, .. } => {
                while self.counted.pop_front_if(|end| *end <= now).is_some() {}
                self.counted
                    .front()
                    .filter(|_| self.counted.len() as f64 >= size as f64 * self.share)
                    .map_or(Duration::ZERO, |end| *end - now)
            }
        }
    }

    fn spend(&mut self, now: Instant) {
        self.in_flight += 1;
        match self.limit {
            Limit::Bucket { .. } => self.level.0 -= 1.0,
            Limit::Window { length, .. } => self.counted.push_back(now + length.mul_f64(WINDOW_MARGIN)),
        }
    }
}

impl Pacer {
    /// Waits until a request may go to `scope`, whose name completes "the rate limit of". The first
    /// quota is the scope's own.
    pub async fn admit<'a>(&'a self, cx: &Context, scope: &'a str, quotas: &'a [Quota]) -> Result<Pass<'a>> {
        let names = quotas.iter().map(|quota| quota.name.clone()).chain([scope.to_owned()]);
        let queue = lock(&self.0).queues.entry(names.collect()).or_default().clone();
        let announce = || cx.report.status(format!("waiting for the rate limit of {scope}"));
        let _turn = match queue.try_lock() {
            Ok(turn) => turn,
            Err(_) => {
                announce();
                cx.until_stopped(queue.lock()).await?
            }
        };
        loop {
            let delay = match self.try_admit(scope, quotas) {
                Ok(round) => return Ok(Pass { pacer: self, scope, quotas, round }),
                Err(delay) => delay,
            };
            cx.ensure_running()?;
            if delay > cx.time_left().max(LONGEST_PAUSE) {
                let pause = in_words(delay);
                return Err(Error::permanent(format!(
                    "{scope} asks for a pause of {pause}, past this operation's deadline"
                )));
            }
            announce();
            cx.until_stopped(sleep(delay)).await?;
        }
    }

    fn try_admit(&self, scope: &str, quotas: &[Quota]) -> Result<u64, Duration> {
        let (State { brakes, meters, .. }, now) = (&mut *lock(&self.0), Instant::now());
        let brake = brakes.entry(scope.to_owned()).or_default();
        let mut delay = brake.next.map_or(Duration::ZERO, |next| next - now);
        for Quota { name, limit } in quotas {
            delay = delay.max(meters.entry(name.clone()).or_insert_with(|| Meter::new(*limit)).delay(now));
        }
        if !delay.is_zero() {
            return Err(delay);
        }
        for quota in quotas {
            meters.entry(quota.name.clone()).and_modify(|meter| meter.spend(now));
        }
        brake.next = Some(now + brake.gap);
        Ok(brake.round)
    }
}

/// Leave to send one request, through which its reply is reported.
pub struct Pass<'a> {
    pacer: &'a Pacer,
    scope: &'a str,
    quotas: &'a [Quota],
    round: u64,
}

impl Pass<'_> {
    /// The request was refused for its rate.
    pub fn throttled(&self, retry_after: Option<Duration>) {
        self.report(|brake, meter| {
            if brake.round == self.round {
                brake.round += 1;
                brake.gap = (brake.gap * 2).clamp(FIRST_GAP, WIDEST_GAP);
                brake.pause = (brake.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
                meter.into_iter().for_each(|meter| meter.share = (meter.share / 2.0).max(LEAST_SHARE));
            }
            let pause = retry_after.unwrap_or(brake.pause).min(LONGEST_REQUESTED_PAUSE);
            brake.next = brake.next.max(Some(Instant::now() + pause));
        });
    }

    /// The request got any other answer.
    pub fn answered(&self) {
        self.report(|brake, meter| {
            if brake.round == self.round {
                let gap = brake.gap.mul_f64(GAP_DECAY);
                brake.gap = if gap < FIRST_GAP / 10 { Duration::ZERO } else { gap };
                brake.pause = Duration::ZERO;
                if let Some(Meter { limit: Limit::Window { size, .. }, share, .. }) = meter {
                    *share = (*share + REGAINED_REQUESTS / *size as f64).min(1.0);
                }
            }
        });
    }

    fn report(&self, change: impl FnOnce(&mut Brake, Option<&mut Meter>)) {
        let State { brakes, meters, .. } = &mut *lock(&self.pacer.0);
        let own = self.quotas.first().and_then(|quota| meters.get_mut(&quota.name));
        change(brakes.entry(self.scope.to_owned()).or_default(), own);
    }

    /// The reply says how many requests a bucket has left.
    pub fn remaining(&self, quota: &Quota, remaining: u32) {
        lock(&self.pacer.0).meters.entry(quota.name.clone()).and_modify(|meter| {
            if let Limit::Bucket { size, .. } = meter.limit {
                let spoken_for = f64::from(size) * RESERVE + f64::from(meter.in_flight.saturating_sub(1));
                meter.level = (f64::from(remaining) - spoken_for, Instant::now());
            }
        });
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let meters = &mut lock(&self.pacer.0).meters;
        for quota in self.quotas {
            meters.entry(quota.name.clone()).and_modify(|meter| meter.in_flight -= 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Reporter;

    fn context() -> Context {
        Context::new(Duration::from_secs(600), Default::default(), Reporter::new().0)
    }

    async fn seconds_until_admitted(pacer: &Pacer, scope: &str, quotas: &[Quota]) -> u64 {
        let started = Instant::now();
        pacer.admit(&context(), scope, quotas).await.unwrap();
        started.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_pauses_its_own_scope_and_a_wave_of_them_counts_once() {
        let (pacer, cx) = (Pacer::default(), context());
        let wave = [pacer.admit(&cx, "a", &[]).await.unwrap(), pacer.admit(&cx, "a", &[]).await.unwrap()];
        wave.iter().for_each(|pass| pass.throttled(None));
        assert_eq!(seconds_until_admitted(&pacer, "b", &[]).await, 0);
        assert_eq!(seconds_until_admitted(&pacer, "a", &[]).await, 1);
        pacer.admit(&cx, "a", &[]).await.unwrap().throttled(None);
        assert_eq!(seconds_until_admitted(&pacer, "a", &[]).await, 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_past_the_deadline_fails_at_once() {
        let (pacer, cx) = (Pacer::default(), context());
        pacer.admit(&cx, "a", &[]).await.unwrap().throttled(Some(Duration::MAX));
        assert!(
            pacer
                .admit(&cx, "a", &[])
                .await
                .err()
                .unwrap()
                .message
                .contains("past this operation's deadline")
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_bucket_that_is_said_to_be_low_is_left_to_refill() {
        let (pacer, limit) = (Pacer::default(), Limit::Bucket { size: 100, refill: Duration::from_secs(1) });
        let quotas = [Quota { name: "reads".into(), limit }];
        pacer.admit(&context(), "a", &quotas).await.unwrap().remaining(&quotas[0], 4);
        assert_eq!(seconds_until_admitted(&pacer, "a", &quotas).await, 7);
    }
}
