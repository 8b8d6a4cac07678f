//! Merges the concurrent edits of one policy into few writes.
//!
//! Callers queue their edits, and one at a time leads: it reads the policy, applies the waiting
//! edits and writes it back, under its own deadline. An edit stays queued until it has a verdict,
//! so if the leader stops or is dropped, the next caller takes over. Every write carries the etag
//! that was read, which makes it harmless to repeat one, or to have read a stale policy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use steady_core::context::{Context, Reporter};
use steady_core::error::{Error, Kind, Result};
use steady_core::net::Retry;
use steady_core::run::{Run, Service};
use steady_core::sync::lock;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use super::edit::Amendment;
use super::ticket::Ticket;
use super::{Member, Policy, PolicyApi, Role};
use crate::errors::{FAILED_PRECONDITION, INVALID_ARGUMENT, is_refusal};
use crate::newcomers::Newcomer;

/// How long the first write waits for one more edit. It doubles with each write, because the
/// engine hands a long list of grants over in waves.
const FIRST_LULL: Duration = Duration::from_millis(150);

/// Cloud KMS allows 100 writes a minute, so a long run of writes loses nothing by this.
const LONGEST_LULL: Duration = Duration::from_millis(600);

/// How long an edit may wait while others keep arriving.
const LONGEST_GATHERING: Duration = Duration::from_secs(3);

/// How often the edits that wait for one newcomer are tried, all in one write.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);
const PROBE_LULL: Duration = Duration::from_millis(20);

/// How long past its own deadline a caller waits to learn what became of a write.
const VERDICT_OVERTIME: Duration = Duration::from_secs(5);

/// A run's queues, by the name of the policy's holder.
#[derive(Default)]
pub struct Queues(Mutex<HashMap<String, Arc<Queue>>>);

impl Service for Queues {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Queues {
    pub fn of(&self, holder: &str) -> Arc<Queue> {
        lock(&self.0).entry(holder.into()).or_default().clone()
    }
}

pub enum Verdict {
    InEffect(Outcome),
    /// The write was made, and the edit needs another. IAM may have left this member out.
    Unfinished(Option<Member>),
    /// IAM cannot see this part of the edit.
    Unseen(Newcomer, Error),
    Failed(Error),
}

pub struct Outcome {
    pub etag: String,
    /// False if nothing was written, so that it rests on a read, which may have been stale.
    pub certain: bool,
    /// See [`Amendment::spared`].
    pub spared: usize,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    lead: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Waiting {
    /// Oldest first.
    entries: Vec<Entry>,
    /// Why the last round failed, if that was no one edit's fault.
    setback: Option<Error>,
    /// Of every caller so far: what the API says about a policy can quote any of their secrets.
    reporters: Vec<Reporter>,
    batches: u64,
    /// For each newcomer, the batch of the edits that wait for it, and when that is next tried.
    probes: HashMap<Newcomer, (u64, Instant)>,
    writes: u32,
}

struct Entry {
    ticket: Arc<Ticket>,
    /// Entries are written together if this is the same. `None` is the batch open to newcomers.
    batch: Option<u64>,
    arrived: Instant,
    verdict: oneshot::Sender<Verdict>,
}

/// One edit's part in a write.
struct Part {
    ticket: Arc<Ticket>,
    amendment: Amendment,
}

impl Part {
    /// What a refusal says that IAM cannot see, of all that this edit adds.
    fn unseen_in(&self, refusal: &Error) -> Option<Newcomer> {
        let (message, mut added) = (&refusal.message, self.amendment.added.iter());
        let role = |role: &Role| {
            let is_named = message.contains(&format!("({role})")) && message.contains("does not exist");
            Some(Newcomer::Role(role.as_str().rsplit_once("/roles/").filter(|_| is_named)?.1.into()))
        };
        let member = |member: &Member| match member.pool() {
            Some(pool) => {
                message.contains("Identity Pool does not exist").then(|| Newcomer::Pool(pool.into()))
            }
            None => (member.is_service_account() && member.is_named_in(message))
                .then(|| Newcomer::Account(member.address().into())),
        };
        let unseen = added.find_map(member).or_else(|| role(&self.ticket.edit().slot.role));
        unseen.filter(|_| refusal.has_code(INVALID_ARGUMENT))
    }
}

impl Queue {
    /// Has an edit applied, or says why not. One that waits for something `unseen` is likely to be refused,
    /// so it goes only with its like. An error means that the caller's own operation stopped.
    pub async fn submit(
        &self,
        api: &impl PolicyApi,
        ticket: &Arc<Ticket>,
        unseen: Option<&Newcomer>,
    ) -> Result<Verdict> {
        let probe = unseen.map(|unseen| self.waiting().next_probe(unseen));
        if let Some((_, at)) = probe {
            ticket.cx.until_stopped(sleep_until(at)).await?;
        }
        let (cx, mut verdict) = (&ticket.cx, self.waiting().enter(ticket, probe.map(|(batch, _)| batch)));
        if probe.is_some() {
            cx.until_stopped(sleep(PROBE_LULL)).await?;
        }
        let lost = |_| Error::bug("an edit left its queue without a verdict");
        let turn = tokio::select! {
            biased;
            verdict = &mut verdict => return verdict.map_err(lost),
            turn = cx.until_stopped(self.lead.lock()) => turn,
        };
        match turn {
            Ok(_turn) => {
                let holder = ticket.edit().holder.clone();
                self.lead(cx, api, &holder, &mut verdict).await
            }
            Err(stopped) if ticket.may_have_applied() => cx
                .with_overtime(VERDICT_OVERTIME)
                .until_stopped(verdict)
                .await
                .map_err(|_| stopped)?
                .map_err(lost),
            Err(stopped) => Err(stopped),
        }
    }

    /// Takes every caller's secrets out of a text.
    pub fn scrub(&self, text: &str) -> String {
        self.waiting().scrub(text)
    }

    /// The queue, without the callers that have stopped waiting.
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        let mut waiting = lock(&self.waiting);
        waiting.entries.retain(|entry| !entry.verdict.is_closed());
        if waiting.entries.is_empty() {
            waiting.setback = None;
        }
        waiting
    }

    /// Serves the queue until the leader's own edit has its verdict.
    async fn lead(
        &self,
        cx: &Context,
        api: &impl PolicyApi,
        holder: &str,
        verdict: &mut oneshot::Receiver<Verdict>,
    ) -> Result<Verdict> {
        let mut retry = Retry::default();
        loop {
            if let Ok(verdict) = verdict.try_recv() {
                return Ok(verdict);
            }
            let setback = self.waiting().setback.clone();
            if let Some(setback) = setback {
                let pause = setback.retry_after.unwrap_or_default();
                match retry.after(cx, setback).await {
                    Ok(()) => {}
                    Err(error) if cx.time_left() <= pause => return Err(error),
                    Err(error) => {
                        self.waiting().fail_all(&error);
                        continue;
                    }
                }
            }
            while let Some(until) = self.gathering_until() {
                cx.until_stopped(sleep_until(until)).await?;
            }
            match self.round(cx, api, holder).await {
                Err(error) if cx.time_left().is_zero() => return Err(self.waiting().scrubbed(error)),
                result => self.waiting().record(result.err()),
            }
        }
    }

    /// `None` once it is time to write.
    fn gathering_until(&self) -> Option<Instant> {
        let waiting = self.waiting();
        let oldest = waiting.entries.first().filter(|oldest| oldest.batch.is_none())?;
        let newest = waiting.entries.iter().rfind(|entry| entry.batch.is_none())?;
        let lull = FIRST_LULL.saturating_mul(2_u32.saturating_pow(waiting.writes)).min(LONGEST_LULL);
        Some((newest.arrived + lull).min(oldest.arrived + LONGEST_GATHERING))
            .filter(|at| *at > Instant::now())
    }

    /// One read, and one write for the oldest batch. An error concerns the whole queue.
    async fn round(&self, cx: &Context, api: &impl PolicyApi, holder: &str) -> Result<()> {
        let mut policy = api.read_policy(cx, holder).await?;
        cx.ensure_running()?;
        let parts = self.waiting().apply_oldest_batch(&mut policy);
        let changing = || parts.iter().filter(|part| !part.amendment.changes_nothing());
        if changing().next().is_none() {
            self.waiting().conclude(&parts, &policy, None);
            return Ok(());
        }

        // Marked before the write, because the leader can be dropped in the middle of it.
        let newly_sent: Vec<_> = changing().filter(|part| part.ticket.note_write(&part.amendment)).collect();
        let error = match api.write_policy(cx, holder, &policy).await {
            Ok(written) => {
                self.waiting().conclude(&parts, &policy, Some(&written));
                return Ok(());
            }
            Err(error) if error.kind == Kind::OutcomeUnknown => return Err(error),
            Err(error) => error,
        };
        newly_sent.iter().for_each(|part| part.ticket.forget_writes());

        // An organisation policy and a stale etag can be refused under the same status.
        let outdated = match error.has_code(FAILED_PRECONDITION) {
            true => api.read_policy(cx, holder).await?.etag != policy.etag,
            false => error.kind == Kind::Conflict,
        };
        if outdated {
            return Err(error.with_kind(Kind::Transient));
        }
        if !is_refusal(&error) {
            return Err(error);
        }
        self.waiting().blame(&changing().collect::<Vec<_>>(), &error.with_kind(Kind::Permanent));
        Ok(())
    }
}

impl Waiting {
    fn enter(&mut self, ticket: &Arc<Ticket>, batch: Option<u64>) -> oneshot::Receiver<Verdict> {
        let (verdict, receiver) = oneshot::channel();
        self.reporters.push(ticket.cx.report.clone());
        self.entries.push(Entry { ticket: ticket.clone(), batch, arrived: Instant::now(), verdict });
        receiver
    }

    fn next_probe(&mut self, unseen: &Newcomer) -> (u64, Instant) {
        let (fresh, now) = (self.new_batch(), Instant::now());
        let probe = self.probes.entry(unseen.clone()).or_insert((fresh, now));
        if probe.1 <= now {
            probe.1 = now + PROBE_INTERVAL;
        }
        *probe
    }

    fn new_batch(&mut self) -> u64 {
        self.batches += 1;
        self.batches
    }

    fn apply_oldest_batch(&self, policy: &mut Policy) -> Vec<Part> {
        let oldest = self.entries.first().map(|entry| entry.batch);
        let apply = |Entry { ticket, .. }: &Entry| {
            let amendment = ticket.edit().apply(policy);
            Part { ticket: ticket.clone(), amendment }
        };
        self.entries.iter().filter(|entry| Some(entry.batch) == oldest).map(apply).collect()
    }

    /// Judges each edit by the policy as the API has it.
    fn conclude(&mut self, parts: &[Part], policy: &Policy, written: Option<&Policy>) {
        self.writes = self.writes.saturating_add(written.is_some().into());
        for Part { ticket, amendment } in parts {
            let mut rest = written.map(|written| ticket.edit().review(policy, written)).unwrap_or_default();
            let verdict = match rest.added.is_empty() && !rest.probes() {
                true => Verdict::InEffect(Outcome {
                    etag: written.unwrap_or(policy).etag.clone(),
                    certain: written.is_some(),
                    spared: amendment.spared,
                }),
                false => Verdict::Unfinished(rest.added.pop_first()),
            };
            self.deliver(ticket, verdict);
        }
    }

    /// One bad member fails a whole write. Finds its edit by the message, or else by halving.
    fn blame(&mut self, parts: &[&Part], refusal: &Error) {
        let is_named = |part: &Part| {
            part.amendment.added.iter().any(|it| it.is_named_in(&refusal.message))
                || part.unseen_in(refusal).is_some()
        };
        let culprits: Vec<_> = parts.iter().filter(|part| parts.len() == 1 || is_named(part)).collect();
        for part in &culprits {
            let error = self.scrubbed(refusal.clone());
            let verdict = match part.unseen_in(refusal) {
                Some(unseen) => Verdict::Unseen(unseen, error),
                None => Verdict::Failed(error),
            };
            self.deliver(&part.ticket, verdict);
        }
        if culprits.is_empty() {
            for half in parts.chunks(parts.len().div_ceil(2).max(1)) {
                let batch = Some(self.new_batch());
                let in_half =
                    |entry: &&mut Entry| half.iter().any(|part| Arc::ptr_eq(&part.ticket, &entry.ticket));
                self.entries.iter_mut().filter(in_half).for_each(|entry| entry.batch = batch);
            }
        }
    }

    fn record(&mut self, setback: Option<Error>) {
        self.setback = setback.map(|error| self.scrubbed(error));
        if let Some(error) = self.setback.as_ref().filter(|error| error.kind.may_pass()) {
            self.entries.iter().for_each(|entry| entry.ticket.cx.report.retrying(error));
        }
    }

    fn fail_all(&mut self, error: &Error) {
        for entry in self.entries.drain(..) {
            let _ = entry.verdict.send(Verdict::Failed(error.clone()));
        }
    }

    fn deliver(&mut self, ticket: &Arc<Ticket>, verdict: Verdict) {
        if let Some(index) = self.entries.iter().position(|entry| Arc::ptr_eq(&entry.ticket, ticket)) {
            // It fails only if the caller has stopped waiting.
            let _ = self.entries.remove(index).verdict.send(verdict);
        }
    }

    fn scrub(&self, text: &str) -> String {
        self.reporters.iter().fold(text.into(), |text, report| report.redact(text))
    }

    fn scrubbed(&self, error: Error) -> Error {
        let message = self.scrub(&error.message);
        error.with_message(message)
    }
}
