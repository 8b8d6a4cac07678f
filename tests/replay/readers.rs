//! Puts recorded objects and errors through the provider, with the recording in place of the cloud.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value as Json;
use steady_core::net::{Request, Response};
use steady_proto::pulumirpc::diff_response::DiffChanges;
use steady_sim::Simulator;

use super::cloud::{Cloud, Entry, Object};
use super::exchange::remove;
use super::shape::PAGING;
use super::{Part, Report, Verdict};
use crate::kit::engine::{Session, Setup, Stored};
use crate::kit::values::with;
use crate::replay::recording::Exchange;

/// Ends the retries of an error that never goes away.
const TIMEOUT: Duration = Duration::from_mins(2);
/// steady shortens a long message.
const QUOTED_CHARACTERS: usize = 60;

pub struct Readers<'a> {
    /// Signs the provider in, and translates for AWS.
    sim: Simulator,
    entries: &'a [Entry],
    reads: Arc<Vec<(usize, Exchange)>>,
}

impl<'a> Readers<'a> {
    pub fn new(sim: Simulator, entries: &'a [Entry]) -> Self {
        let reads = entries.iter().filter(|it| it.exchange.succeeded() && it.cloud.is_read(&it.exchange));
        Self { sim, entries, reads: Arc::new(reads.map(|it| (it.index, it.exchange.clone())).collect()) }
    }

    pub async fn check(&self, report: &mut Report) {
        let mut seen = BTreeSet::new();
        for entry in self.entries {
            if !entry.exchange.succeeded() {
                report.note(Part::Errors, entry.index, self.check_error(entry).await);
                continue;
            }
            for object in entry.cloud.objects(&entry.exchange) {
                if seen.insert((object.token.clone(), object.id.clone(), object.replies[0].1.to_string())) {
                    report.note(Part::Objects, entry.index, self.check_object(entry, &object).await);
                }
            }
        }
    }

    /// Those of these parts of `reply` without which an import comes out otherwise. `None` if the
    /// reply shows nothing to import.
    pub async fn read_parts(
        &self,
        entry: &Entry,
        reply: &Json,
        pointers: Vec<String>,
    ) -> Option<Vec<String>> {
        let without = async |pointers: &[String]| {
            let mut exchange = Exchange { response: reply.clone(), ..entry.exchange.clone() };
            pointers.iter().rev().for_each(|pointer| remove(&mut exchange.response, pointer));
            let mut imports = Vec::new();
            for object in entry.cloud.objects(&exchange) {
                let import = self.import(entry, &object).await;
                imports.push(import.ok().and_then(|(_, stored)| stored.ok()));
            }
            imports
        };
        if pointers.is_empty() {
            return Some(pointers);
        }
        let (whole, mut read) = (without(&[]).await, Vec::new());
        whole.first()?;
        if without(&pointers).await != whole {
            for pointer in pointers {
                if without(std::slice::from_ref(&pointer)).await != whole {
                    read.push(pointer);
                }
            }
        }
        Some(read)
    }

    async fn check_object(&self, entry: &Entry, object: &Object) -> Verdict {
        let problem = match self.import(entry, object).await {
            Err(why) => return Verdict::Unchecked(why),
            Ok((_, Ok(None))) if object.ending => None,
            Ok((_, Ok(None))) => Some("steady takes it for gone".into()),
            Ok((_, Err(message))) => Some(format!("the import fails: {message}")),
            Ok((session, Ok(Some(stored)))) => {
                let declared = with(&stored.inputs, &serde_json::json!({"__imported": null}));
                // Check excuses what an object has already, but the cloud has shown that it allows it.
                let as_new = session.check(&urn(object), &serde_json::json!({}), &declared).await;
                match as_new {
                    Ok(_) => preview(&session, &urn(object), &stored, &declared, &[]).await.err(),
                    Err(refusal) => Some(format!("Check refuses its inputs for a new object: {refusal}")),
                }
            }
        };
        problem.map_or(Verdict::Agrees, |what| {
            Verdict::Differs(format!("{} {}: {what}", object.token, object.id))
        })
    }

    async fn check_error(&self, entry: &Entry) -> Verdict {
        let refusal = entry.cloud.refusal(&entry.exchange);
        let Some(object) = entry.cloud.subject(&entry.exchange) else {
            return Verdict::Unchecked("it is about nothing that steady imports".into());
        };
        let letters = |text: &str| text.split_whitespace().collect::<String>();
        let quoted = letters(&refusal.message.chars().take(QUOTED_CHARACTERS).collect::<String>());
        let problem =
            match (self.import(entry, &object).await.map(|(_, stored)| stored), refusal.is_not_found) {
                (Err(why), _) => return Verdict::Unchecked(why),
                (Ok(Ok(None)), true) => return Verdict::Agrees,
                (Ok(Err(message)), false) if letters(&message).contains(&quoted) => return Verdict::Agrees,
                (Ok(Ok(None)), false) => "is no definite not-found, but steady takes it for gone".into(),
                (Ok(Ok(Some(_))), _) => "is overlooked".into(),
                (Ok(Err(message)), true) => format!("is a definite not-found, but steady fails: {message}"),
                (Ok(Err(message)), false) => format!("loses the cloud's message: {message}"),
            };
        Verdict::Differs(format!("{} {} {problem}", entry.exchange.status, refusal.code))
    }

    /// Fails if the recording cannot answer the provider.
    async fn import(&self, entry: &Entry, object: &Object) -> Result<(Session, Imported), String> {
        let tape = Arc::new(Tape {
            sim: self.sim.clone(),
            reads: self.reads.clone(),
            index: entry.index,
            status: if entry.exchange.succeeded() { 200 } else { entry.exchange.status },
            object: object.clone(),
            unanswered: Mutex::default(),
        });
        let (mut setup, player) = (Setup::new(&self.sim), tape.clone());
        setup.config = object.config.clone();
        setup.intercept = Some(Arc::new(move |request| player.play(request)));
        let mut session = Session::start(&setup).await.map_err(|rejection| rejection.message)?;
        session.timeout = Some(TIMEOUT);
        let stored = session.import(&urn(object), &object.id).await.map_err(|rejection| rejection.message);
        self.sim.clear_requests();
        let unanswered = tape.unanswered.lock().unwrap().take();
        unanswered.map_or(Ok((session, stored)), Err)
    }
}

type Imported = Result<Option<Stored>, String>;

fn urn(object: &Object) -> String {
    Session::urn(&object.token, "recorded")
}

/// Fails unless a program that declares these inputs leaves the resource as it is.
pub async fn preview(
    session: &Session,
    urn: &str,
    stored: &Stored,
    declared: &Json,
    ignored: &[String],
) -> Result<(), String> {
    let checked = session.check(urn, &stored.inputs, declared).await;
    let checked = checked.map_err(|refusal| format!("Check refuses: {refusal}"))?;
    let diff = session.diff(urn, stored, &checked, ignored).await;
    match diff.map_err(|refusal| format!("Diff refuses: {refusal}"))? {
        diff if !diff.replaces.is_empty() => Err(format!("a preview replaces it for {:?}", diff.replaces)),
        diff if diff.changes() != DiffChanges::DiffNone => Err(format!("a preview updates {:?}", diff.diffs)),
        _ => Ok(()),
    }
}

/// Answers the provider's reads of one object.
struct Tape {
    sim: Simulator,
    reads: Arc<Vec<(usize, Exchange)>>,
    /// Of the entry that the object is from.
    index: usize,
    status: u16,
    object: Object,
    unanswered: Mutex<Option<String>>,
}

impl Tape {
    fn play(&self, request: &Request) -> Option<Response> {
        let call = match self.sim.aws().parse_request(request) {
            Some((action, params)) => Exchange::of_action(&action, params.unwrap_or_default()),
            None => {
                let body = serde_json::from_slice(request.body()).unwrap_or_default();
                Exchange::to(request.method().as_str(), request.uri().to_string(), body)
            }
        };
        let cloud = super::clouds::of(&call)?;
        let reply =
            self.answer(cloud, &call).ok_or_else(|| format!("nothing answers {}", cloud.route(&call)));
        let reply = reply.and_then(|(status, mut body)| {
            PAGING.iter().for_each(|name| remove(&mut body, &format!("/{name}")));
            Ok(match (&call.action, body) {
                (Some(action), body) => (status, self.sim.aws().write_reply(action, status, &body)?),
                (None, Json::Null) => (status, Default::default()),
                (None, Json::String(page)) => (status, page.into()),
                (None, body) => (status, body.to_string().into()),
            })
        });
        let (status, body) = reply.unwrap_or_else(|why| {
            self.unanswered.lock().unwrap().get_or_insert(why);
            (501, Default::default())
        });
        Some(http::Response::builder().status(status).body(body).expect("the status is valid"))
    }

    /// The object itself, or else the nearest recording of the same call, or else the emptiest reply.
    fn answer(&self, cloud: &dyn Cloud, call: &Exchange) -> Option<(u16, Json)> {
        let route = cloud.route(call);
        if let Some(position) = self.object.replies.iter().position(|(known, _)| *known == route) {
            let status = if position == 0 { self.status } else { 200 };
            return Some((status, self.object.replies[position].1.clone()));
        }
        let same =
            |read: &Exchange| cloud.owns(read) && read.request == call.request && cloud.route(read) == route;
        let recorded = self.reads.iter().filter(|(_, read)| same(read));
        let nearest = recorded.min_by_key(|(index, _)| index.abs_diff(self.index));
        nearest
            .map(|(_, read)| (read.status, read.response.clone()))
            .or_else(|| cloud.emptiest(call, &self.object))
    }
}
