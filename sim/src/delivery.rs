//! The path of one request: log, latency, hooks, fault, cloud, reply.

use std::sync::PoisonError;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::{CONTENT_LENGTH, RETRY_AFTER};
use serde::de::IgnoredAny;

use crate::admin::control;
use crate::cloud::{Mode, Refusal};
use crate::message::{self, HTML, JSON, Request, Response, error_page};
use crate::simulator::{Action, Moment, World};
use crate::{Fault, LogEntry, Simulator};

/// What the client gets for a request.
#[derive(Debug)]
pub enum Delivery {
    Response(http::Response<Bytes>),
    /// The host does not resolve. The attempt is not logged, since nothing arrives.
    Unreachable,
    /// The connection closed before any reply.
    Dropped,
    /// The connection closed after this much. `Content-Length` still promises the whole body.
    Truncated(http::Response<Bytes>),
}

impl Simulator {
    /// Answers a request to any host. If a fault withholds the answer, this never resolves.
    pub async fn handle(&self, request: http::Request<Bytes>) -> Delivery {
        let request = Request::from(request);
        if let Some(route) = request.path.strip_prefix(control::PREFIX) {
            return Delivery::Response(control::answer(self, route, &request));
        }

        if !self.world().resolves(&request) {
            return Delivery::Unreachable;
        }

        let mut flight = Flight::begin(self, &request);
        pause(flight.latency).await;
        flight.run_hooks(Moment::Before);
        let response = self.world().respond(&request, flight.entry.fault.as_ref());
        if let Some(response) = &response {
            flight.record_reply(response);
        }
        flight.run_hooks(Moment::After);

        match (&flight.entry.fault, response) {
            (Some(Fault::NoAnswer | Fault::AppliedThenNoAnswer), _) => std::future::pending().await,
            (_, None) => Delivery::Dropped,
            (Some(Fault::AppliedThenTruncated), Some(response)) => Delivery::Truncated(truncate(response)),
            (Some(Fault::Delayed { by }), Some(response)) => {
                pause(*by).await;
                Delivery::Response(response)
            }
            (_, Some(response)) => Delivery::Response(response),
        }
    }
}

/// Even a sleep of zero waits for the timer's next tick.
async fn pause(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}

fn truncate(mut response: Response) -> Response {
    let length = response.body().len();
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response.body_mut().truncate(length / 2);
    response
}

impl World {
    /// Applies the request if the fault lets it through, and gives the reply if there is one.
    fn respond(&mut self, request: &Request, fault: Option<&Fault>) -> Option<Response> {
        let Some(fault) = fault else { return Some(self.answer(request, Mode::Normal)) };
        Some(match fault {
            Fault::Throttled => self.refuse(request, Refusal::Throttled),
            Fault::RetryAfter { seconds } => {
                let mut response = self.refuse(request, Refusal::Throttled);
                response.headers_mut().insert(RETRY_AFTER, (*seconds).into());
                response
            }
            Fault::Unavailable => error_page(StatusCode::SERVICE_UNAVAILABLE),
            Fault::Forbidden => self.refuse(request, Refusal::Forbidden),
            Fault::Reply { status, body } => {
                let content_type = if serde_json::from_str::<IgnoredAny>(body).is_ok() { JSON } else { HTML };
                message::response(*status, content_type, body.clone())
            }
            Fault::Dropped | Fault::NoAnswer => return None,
            Fault::AppliedThenError => {
                self.answer(request, Mode::Normal);
                self.refuse(request, Refusal::Internal)
            }
            Fault::AppliedThenDropped | Fault::AppliedThenNoAnswer => {
                self.answer(request, Mode::Normal);
                return None;
            }
            Fault::AppliedThenTruncated | Fault::Delayed { .. } => self.answer(request, Mode::Normal),
            Fault::ExpiredToken => {
                if let Some((cloud, _)) = self.clouds.serving(request) {
                    cloud.revoke_token(request);
                }
                self.answer(request, Mode::Normal)
            }
            Fault::StaleRead => self.answer(request, Mode::Stale),
            Fault::CorruptChecksum => {
                let response = self.answer(request, Mode::Normal);
                match self.clouds.serving(request) {
                    Some((cloud, _)) => cloud.corrupt_checksum(response),
                    None => response,
                }
            }
        })
    }

    fn refuse(&mut self, request: &Request, refusal: Refusal) -> Response {
        match (self.clouds.serving(request), refusal) {
            (Some((cloud, _)), _) => cloud.refuse(request, refusal),
            (None, Refusal::Throttled) => error_page(StatusCode::TOO_MANY_REQUESTS),
            (None, Refusal::Forbidden) => error_page(StatusCode::FORBIDDEN),
            (None, Refusal::Internal) => error_page(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}

/// A request from its arrival until it is answered or its client gives up.
struct Flight<'a> {
    sim: &'a Simulator,
    entry: LogEntry,
    log_generation: u64,
    latency: Duration,
    hooks: Vec<(Moment, Action)>,
}

impl<'a> Flight<'a> {
    fn begin(sim: &'a Simulator, request: &Request) -> Self {
        let world = &mut *sim.world();
        let description =
            world.clouds.serving(request).map(|(_, description)| description).unwrap_or_default();
        let mut entry = LogEntry::new(world.log.entries.len(), world.clock.now(), request, &description);
        entry.fault = world.rules.iter_mut().find_map(|rule| {
            (rule.fault.can_affect(request, &description) && rule.when.picks(&entry))
                .then(|| rule.fault.clone())
        });
        let hooks = world
            .hooks
            .iter_mut()
            .filter_map(|hook| hook.when.picks(&entry).then(|| (hook.moment, hook.action.clone())))
            .collect();

        let log = &mut world.log;
        log.entries.push(entry.clone());
        log.in_flight += 1;
        log.peak_in_flight = log.peak_in_flight.max(log.in_flight);
        Self { sim, entry, log_generation: log.generation, latency: world.settings.latency, hooks }
    }

    /// Runs with the world unlocked, so that a hook can call the simulator.
    fn run_hooks(&self, now: Moment) {
        for (_, action) in self.hooks.iter().filter(|(moment, _)| *moment == now) {
            action.lock().unwrap_or_else(PoisonError::into_inner)(self.sim, &self.entry);
        }
    }

    fn record_reply(&mut self, response: &Response) {
        self.entry.record_reply(response);
        let log = &mut self.sim.world().log;
        if log.generation == self.log_generation
            && let Some(entry) = log.entries.get_mut(self.entry.index)
        {
            entry.record_reply(response);
        }
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.sim.world().log.in_flight -= 1;
    }
}
