//! A simulator that follows a recording, and the names that things have in it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::Value as Json;
use steady_sim::Simulator;

use super::cloud::Cloud;
use super::exchange::{items, text};
use crate::kit::values::rewrite;
use crate::replay::recording::Exchange;

pub const POLLING_HEADERS: [&str; 2] = ["location", "azure-asyncoperation"];

/// How the names end of the members that the cloud chooses, and that later calls repeat.
const CHOSEN: [&str; 7] = ["id", "arn", "etag", "uri", "url", "ciphertext", "ciphertextcrc32c"];
/// Longer than any of the simulator's delays.
const PAUSE: Duration = Duration::from_secs(10);
/// A shorter ID could be part of anything.
const SHORTEST_ID: usize = 5;

#[derive(Default)]
pub struct Stage {
    pub sim: Simulator,
    /// That of the entry which is being prepared.
    pub cloud: Option<&'static dyn Cloud>,
    /// The simulator's IDs for those that the cloud chose.
    pub renames: BTreeMap<String, String>,
    /// Each recorded polling URL, with the simulator's.
    pub polls: Vec<(String, String)>,
    /// What the simulator has been given. Giving it again would hide that it was lost.
    pub met: BTreeSet<String>,
    /// The recording from this entry on, which tells what an older object is like.
    pub ahead: VecDeque<Exchange>,
    /// Takes the simulator's place for one entry.
    pub aside: Option<Box<Stage>>,
}

impl Stage {
    pub fn new(sim: Simulator) -> Self {
        Self { sim, ..Self::default() }
    }

    /// True the first time.
    pub fn meet(&mut self, name: &str) -> bool {
        self.met.insert(name.to_lowercase())
    }

    /// Makes an object when it is first met. After a failure, later entries go unchecked in the same way.
    pub fn once(
        &mut self,
        name: &str,
        make: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        if !self.meet(name) {
            return Ok(());
        }
        make(self).inspect_err(|_| _ = self.met.remove(&name.to_lowercase()))
    }

    pub fn pause(&self) {
        self.sim.advance(PAUSE);
    }

    /// The call with the simulator's reply.
    pub fn send(&self, call: &Exchange) -> Exchange {
        let request = rewrite(&call.request, &|part| Some(self.renamed(part.as_str()?).into()));
        if let Some(action) = &call.action {
            let (status, response) = self.sim.aws().call_as_recorded(action, &request);
            return Exchange { status, response, ..call.clone() };
        }
        let url = call.url.as_deref().unwrap_or_default();
        let is_own = self.polls.iter().any(|(_, simulated)| simulated == url);
        let url = if is_own { url.into() } else { self.renamed(url) };
        let body = if request.is_null() { String::new() } else { request.to_string() };
        let Ok(request) = http::Request::builder().method(&*call.method).uri(url).body(body.into()) else {
            return Exchange { status: 400, response: "the URL is malformed".into(), ..call.clone() };
        };
        let (head, body) = self.sim.call_with(request).into_parts();
        let page = |_| if body.is_empty() { Json::Null } else { String::from_utf8_lossy(&body).into() };
        let header = |name: &str| Some((name.into(), head.headers.get(name)?.to_str().ok()?.into()));
        Exchange {
            status: head.status.as_u16(),
            headers: POLLING_HEADERS.into_iter().filter_map(header).collect(),
            response: serde_json::from_slice(&body).unwrap_or_else(page),
            ..call.clone()
        }
    }

    /// Makes a call that only prepares the state, and lets it take effect.
    pub fn seed(&self, call: &Exchange) -> Result<Json, String> {
        let reply = self.send(call);
        self.pause();
        if reply.succeeded() {
            return Ok(reply.response);
        }
        let why = self.cloud.map(|cloud| cloud.refusal(&reply).message).unwrap_or_default();
        Err(format!("the simulator cannot be brought into that state: {why}"))
    }

    pub fn follow(&mut self, real: &Exchange, simulated: &Exchange) {
        self.learn(&real.response, &simulated.response);
        let both = |name| Some((real.headers.get(name)?.clone(), simulated.headers.get(name)?.clone()));
        self.polls.extend(POLLING_HEADERS.into_iter().filter_map(both));
    }

    /// Notes the IDs that stand at the same place in two replies.
    pub fn learn(&mut self, real: &Json, simulated: &Json) {
        // vCenter answers a create with a bare ID.
        self.pair(text(real), text(simulated));
        // Items may come in any order, so only an only one and a named disk can be told.
        let (ours, theirs) = (items(real), items(simulated));
        for item in ours {
            let is_it = |other: &&Json| {
                ours.len() + theirs.len() == 2
                    || item.get("DeviceName").is_some_and(|name| other["DeviceName"] == *name)
            };
            self.learn(item, theirs.iter().find(is_it).unwrap_or(&Json::Null));
        }
        for (name, member) in real.as_object().into_iter().flatten() {
            let is_id = CHOSEN.iter().any(|end| name.to_lowercase().ends_with(end));
            if is_id || !member.is_string() {
                self.learn(member, &simulated[name]);
            }
        }
    }

    fn pair(&mut self, real: &str, simulated: &str) {
        if real.len() >= SHORTEST_ID && !simulated.is_empty() {
            // A later call may spell the rest of a URL in another way.
            let ends = real.rsplit_once('/').zip(simulated.rsplit_once('/'));
            let version =
                ends.filter(|((_, ours), (_, theirs))| ours.len() >= 32 && ours.len() == theirs.len());
            let (real, simulated) = version.map_or((real, simulated), |(ours, theirs)| (ours.1, theirs.1));
            self.renames.insert(real.into(), simulated.into());
        }
    }

    /// In one pass, because one object's new name may be another's old one.
    fn renamed(&self, mut rest: &str) -> String {
        let mut done = String::new();
        while let Some(next) = rest.chars().next() {
            let known = self.renames.iter().filter(|(real, _)| rest.starts_with(*real));
            let (old, new) = match known.max_by_key(|(real, _)| real.len()) {
                Some((real, simulated)) => (real.len(), simulated.as_str()),
                None => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            done.push_str(new);
            rest = &rest[old..];
        }
        done
    }
}
