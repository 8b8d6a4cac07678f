//! The simulator's state, and the methods that tests steer it with.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::Value;

use crate::clock::Clock;
use crate::cloud::{Context, Mode};
use crate::clouds::Clouds;
use crate::log::Log;
use crate::message::{Request, Response, body_as_json, error_page};
use crate::{Fault, LogEntry, Rule, Selector, Settings, Snapshot};

/// One simulated world. Clones share it; separately made simulators share nothing.
#[derive(Clone)]
pub struct Simulator {
    world: Arc<Mutex<World>>,
}

pub(crate) struct World {
    pub clock: Clock,
    pub settings: Settings,
    pub clouds: Clouds,
    pub log: Log,
    pub rules: Vec<Rule>,
    pub hooks: Vec<Hook>,
    pub control_calls: usize,
}

pub(crate) type Action = Arc<Mutex<dyn FnMut(&Simulator, &LogEntry) + Send>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    Before,
    After,
}

pub(crate) struct Hook {
    pub when: Selector,
    pub moment: Moment,
    pub action: Action,
}

impl World {
    /// Brings every cloud up to the present, which it returns.
    pub fn catch_up(&mut self) -> Timestamp {
        let now = self.clock.now();
        for cloud in self.clouds.all() {
            cloud.catch_up(now, &self.settings);
        }
        now
    }

    pub fn resolves(&mut self, request: &Request) -> bool {
        let context = Context {
            now: self.catch_up(),
            settings: &self.settings,
            mode: Mode::Normal,
            expects_stale_read: false,
        };
        self.clouds.serving(request).is_none_or(|(cloud, _)| cloud.resolves(request, &context))
    }

    pub fn answer(&mut self, request: &Request, mode: Mode) -> Response {
        let expects_stale_read =
            self.rules.iter().any(|rule| rule.fault == Fault::StaleRead && rule.when.times != Some(0));
        let context = Context { now: self.catch_up(), settings: &self.settings, mode, expects_stale_read };
        match self.clouds.serving(request) {
            Some((cloud, _)) => cloud.answer(request, &context),
            None => error_page(StatusCode::NOT_FOUND),
        }
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new()
    }
}

impl Simulator {
    /// An empty world whose clock starts at the real time.
    pub fn new() -> Self {
        Self::starting_at(Timestamp::now())
    }

    pub fn starting_at(start: Timestamp) -> Self {
        let world = World {
            clock: Clock::starting_at(start),
            settings: Settings::default(),
            clouds: Clouds::default(),
            log: Log::default(),
            rules: Vec::new(),
            hooks: Vec::new(),
            control_calls: 0,
        };
        Self { world: Arc::new(Mutex::new(world)) }
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Timestamp {
        self.world().clock.now()
    }

    /// Moves the simulated time of day ahead. Tokio's clock stays where it is.
    pub fn advance(&self, by: Duration) {
        self.world().clock.advance(by);
    }

    pub fn settings(&self) -> Settings {
        self.world().settings.clone()
    }

    /// Changes the settings from now on. `change` must not call the simulator.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        let mut world = self.world();
        world.catch_up();
        change(&mut world.settings);
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut world = self.world();
        world.catch_up();
        world.clouds.snapshot()
    }

    /// Calls an API as an administrator would from elsewhere: at once, with no token, permission,
    /// quota, fault or hook, and unlogged. `path` includes the query; a null `body` is none.
    pub fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        match http::Request::builder().method(method).uri(path.replace(' ', "%20")).body(body) {
            Ok(request) => {
                let response = self.call_with(request);
                (response.status().as_u16(), body_as_json(response.body()))
            }
            Err(error) => (StatusCode::BAD_REQUEST.as_u16(), error.to_string().into()),
        }
    }

    /// The same for a request with headers or a raw body. AWS reads the signature's scope only.
    pub fn call_with(&self, request: http::Request<Bytes>) -> http::Response<Bytes> {
        self.world().answer(&request.into(), Mode::Outside)
    }

    pub fn requests(&self) -> Vec<LogEntry> {
        self.world().log.entries.clone()
    }

    /// The length of the log, which is the index that the next request gets.
    pub fn request_count(&self) -> usize {
        self.world().log.entries.len()
    }

    /// The most requests that were unanswered at once since the log was cleared.
    pub fn peak_in_flight(&self) -> usize {
        self.world().log.peak_in_flight
    }

    pub fn clear_requests(&self) {
        self.world().log.clear();
    }

    /// Adds a rule. A request meets the rules in order, until one picks it.
    pub fn inject(&self, when: Selector, fault: Fault) {
        self.world().rules.push(Rule { when, fault });
    }

    /// The rules, with what remains of their `skip` and `times`.
    pub fn faults(&self) -> Vec<Rule> {
        self.world().rules.clone()
    }

    /// Removes all rules and hooks, and accepts again the tokens that [`Fault::ExpiredToken`] hit.
    pub fn clear_faults(&self) {
        let mut world = self.world();
        world.rules.clear();
        world.hooks.clear();
        for cloud in world.clouds.all() {
            cloud.restore_tokens();
        }
    }

    /// Runs `action` just before each picked request is applied, or refused by a fault.
    pub fn before(&self, when: Selector, action: impl FnMut(&Simulator, &LogEntry) + Send + 'static) {
        self.world().hooks.push(Hook { when, moment: Moment::Before, action: Arc::new(Mutex::new(action)) });
    }

    /// Runs `action` just after that, before the reply leaves.
    pub fn after(&self, when: Selector, action: impl FnMut(&Simulator, &LogEntry) + Send + 'static) {
        self.world().hooks.push(Hook { when, moment: Moment::After, action: Arc::new(Mutex::new(action)) });
    }
}
