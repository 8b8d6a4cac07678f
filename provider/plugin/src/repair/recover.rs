//! Settles the operations that a killed run has left pending. It only reads the clouds.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use serde_json::Value as Json;
use steady_core::error::Result;
use steady_core::lifecycle::{Ending, ResourceCall, Trace};
use steady_core::resource::shell_quote;

use super::record::{DELETE, PENDING_REPLACEMENT, Record};
use super::{Finding, Outcome, PARALLEL, Providers, State};

const CREATING: &str = "creating";
const UPDATING: &str = "updating";
const DELETING: &str = "deleting";

/// What the clouds say about one operation.
enum Answer {
    Create(Trace),
    /// With the entry that it was about.
    Change(Record, Ending),
    NotOurs,
    Harmless,
}

/// Changes `state` to what the clouds hold. It must not be stored if a finding is a failure, because
/// Pulumi would drop the operation that could not be settled. `stack` is for the commands to offer.
pub async fn recover(state: &mut State, providers: &mut Providers, stack: &str) -> Vec<Finding> {
    providers.add_those_of(state);
    let (before, providers) = (&state.clone(), &*providers);
    let operations = operations(before);
    let questions = operations.iter().map(|(kind, record)| async move {
        match before.steady_provider_of(record) {
            Some(_) => providers.ask(record, async |call| ask(call, before, kind, record).await).await.0,
            None if record.is("custom")
                && !record.is_provider()
                && [CREATING, UPDATING, DELETING].contains(&&**kind) =>
            {
                Ok(Answer::NotOurs)
            }
            None => Ok(Answer::Harmless),
        }
    });
    let answers: Vec<_> = stream::iter(questions).buffered(PARALLEL).collect().await;

    let mut settlement = Settlement { state, stack, offered: HashSet::new() };
    let settle = |((kind, record), answer): (&(String, Record), Result<Answer>)| {
        let finding = answer.and_then(|answer| settlement.settle(kind, record, answer));
        finding.unwrap_or_else(|error| Finding::new(Outcome::Fail, record, error))
    };
    let findings = operations.iter().zip(answers).map(settle).collect();
    state.pending.clear();
    findings
}

/// Older engines flag all that a replacement deletes first, before any delete has begun.
fn operations(state: &State) -> Vec<(String, Record)> {
    let is_pending = |entry: &Record| state.pending.iter().any(|(_, record)| record.urn == entry.urn);
    let flagged = state.records.iter().filter(|entry| {
        entry.is(PENDING_REPLACEMENT) && !is_pending(entry) && state.steady_provider_of(entry).is_some()
    });
    let flagged = flagged.filter(|_| !state.pending.is_empty()).map(|entry| (DELETING.into(), entry.clone()));
    state.pending.iter().cloned().chain(flagged).collect()
}

async fn ask(call: &ResourceCall<'_>, state: &State, kind: &str, record: &Record) -> Result<Answer> {
    match (kind, subject(state, kind, record)) {
        (CREATING, replaced) => {
            let alike = state
                .records
                .iter()
                .filter(|it| it.urn.token == record.urn.token && !it.is(PENDING_REPLACEMENT));
            let held =
                alike.filter(|it| !it.is("external")).map(Record::saved).collect::<Result<Vec<_>>>()?;
            let replaced = replaced.map(Record::saved).transpose()?;
            let trace = call.trace_create(&record.properties("inputs")?, replaced.as_ref(), &held).await?;
            if matches!(trace, Trace::Nothing(_)) {
                ensure_same_account(call, state, record).await?;
            }
            Ok(Answer::Create(trace))
        }
        (UPDATING, Some(entry)) => {
            match call.trace_update(&entry.saved()?, &record.properties("inputs")?).await? {
                // No update ends an object, so that is for a refresh to find.
                Ending::Gone(_) => Ok(Answer::Harmless),
                live => Ok(Answer::Change(entry.clone(), live)),
            }
        }
        (DELETING, Some(entry)) => {
            Ok(Answer::Change(entry.clone(), call.trace_delete(&entry.saved()?).await?))
        }
        _ => Ok(Answer::Harmless),
    }
}

/// The entry that an operation was to replace, update or delete.
fn subject<'a>(state: &'a State, kind: &str, record: &Record) -> Option<&'a Record> {
    if kind == DELETING {
        let alike =
            state.records.iter().filter(|it| it.urn == record.urn && it.get("id") == record.get("id"));
        return alike.max_by_key(|it| it.get("outputs") == record.get("outputs"));
    }
    let aliases = record.get("aliases").as_array().into_iter().flatten().filter_map(Json::as_str);
    let entry = [record.urn.as_str()].into_iter().chain(aliases).find_map(|urn| state.find(urn))?;
    // A replacement starts with the old entry's date. Another date is that of a later run's create.
    (kind != CREATING || entry.get("created") == record.get("created")).then_some(entry)
}

/// A pending create does not say where it was sent, but the same provider's other entries do.
async fn ensure_same_account(call: &ResourceCall<'_>, state: &State, record: &Record) -> Result<()> {
    let cloud = |it: &Record| it.urn.token.split(['/', ':']).take(2).map(String::from).collect::<Vec<_>>();
    let mut siblings =
        state.records.iter().filter(|it| it.is_current() && it.get("provider") == record.get("provider"));
    match siblings.find(|it| cloud(it) == cloud(record)) {
        Some(sibling) => call.ensure_account_of(&sibling.saved()?).await,
        None => Ok(()),
    }
}

struct Settlement<'a> {
    state: &'a mut State,
    stack: &'a str,
    /// The unproven objects that have been offered to a resource.
    offered: HashSet<String>,
}

impl Settlement<'_> {
    fn settle(&mut self, kind: &str, record: &Record, answer: Answer) -> Result<Finding> {
        match answer {
            Answer::Create(trace) => self.settle_create(record, trace),
            Answer::Change(entry, ending) => self.settle_change(kind, &entry, ending),
            Answer::Harmless => Ok(Finding::new(Outcome::Clear, record, "It has left nothing to record")),
            Answer::NotOurs if kind == CREATING => {
                let detail = "Another provider was creating it. Look in the cloud, and if it is there, import it by its ID";
                Ok(Finding::new(Outcome::Skip, record, detail).importing(
                    record,
                    &record.urn.name,
                    "ID",
                    self.stack,
                ))
            }
            Answer::NotOurs => {
                let finding = Finding::new(
                    Outcome::Skip,
                    record,
                    format!("Another provider was {kind} it. Refresh it"),
                );
                let words = ["pulumi", "refresh", "--stack", self.stack, "--target", record.urn.as_str()];
                Ok(Finding { command: Some(words.map(shell_quote).join(" ")), ..finding })
            }
        }
    }

    fn settle_create(&mut self, record: &Record, trace: Trace) -> Result<Finding> {
        let unproven = |id: &str, advice: &str| {
            let detail = format!("It exists, and nothing proves that the killed run made it. {advice}");
            Finding { id: Some(id.into()), ..Finding::new(Outcome::Unproven, record, detail) }
        };
        Ok(match trace {
            Trace::Made(saved) => self.enter(record, record.holding(saved)?),
            Trace::Held => Finding::new(Outcome::Clear, record, "The state has its object already"),
            Trace::Nothing(account) => {
                Finding::new(Outcome::Clear, record, format!("The create left nothing in {account}"))
            }
            Trace::Shared(id) => Finding {
                command: Some(format!("pulumi up --stack {}", shell_quote(self.stack))),
                ..unproven(&id, "The next `up` takes it as it is")
            },
            Trace::Unproven(ids) => match ids.into_iter().find(|id| self.offered.insert(id.clone())) {
                None => Finding::new(Outcome::Clear, record, "The create left nothing of its own"),
                Some(id) if self.state.find(record.urn.as_str()).is_some() => unproven(
                    &id,
                    "Only if no stack holds it, give the resource the `import` option with this ID",
                ),
                Some(id) => unproven(&id, "Only if no stack holds it, import it").importing(
                    record,
                    &record.urn.name,
                    &id,
                    self.stack,
                ),
            },
        })
    }

    fn enter(&mut self, pending: &Record, mut made: Record) -> Finding {
        let is_replaced = subject(self.state, CREATING, pending).is_some_and(|it| it.urn == made.urn);
        let mut detail = "The killed run made it, and the next `up` finishes it";
        if let Some(index) = self.state.position(made.urn.as_str()) {
            match &mut self.state.records[index] {
                entry if entry.is(PENDING_REPLACEMENT) || entry.is("external") => {
                    drop(self.state.records.remove(index))
                }
                entry if is_replaced => {
                    entry.set(DELETE, true);
                    detail = "The killed run made it as a replacement. The next `up` finishes it, and deletes the old one";
                }
                _ => {
                    made.set(DELETE, true);
                    detail = "The killed run made it, and a later run made another. The next `up` deletes this spare one";
                }
            }
        }
        let finding = Finding::new(Outcome::Record, &made, detail);
        self.state.records.push(made);
        finding
    }

    fn settle_change(&mut self, kind: &str, entry: &Record, ending: Ending) -> Result<Finding> {
        let records = &mut self.state.records;
        let is_it = |it: &Record| {
            (&it.urn, it.get("id"), it.get("outputs")) == (&entry.urn, entry.get("id"), entry.get("outputs"))
        };
        let Some(index) = records.iter().position(is_it) else {
            return Ok(Finding::new(Outcome::Clear, entry, "Its entry has been settled"));
        };
        let fate = match ending {
            Ending::Gone(fate) => fate,
            Ending::Live(outputs) => {
                records[index].set_outputs(outputs)?;
                records[index].unset(PENDING_REPLACEMENT);
                let detail = match kind {
                    UPDATING => "The state now says how far the update came, and the next `up` finishes it",
                    _ => "It is still there. Running the killed command again deletes it",
                };
                return Ok(Finding::new(Outcome::Keep, entry, detail));
            }
        };
        // What depends on it needs an entry until its replacement has been made.
        let is_needed =
            !entry.is(DELETE) && records.iter().any(|it| it.sources().any(|urn| urn == entry.urn.as_str()));
        match is_needed {
            true => records[index].set(PENDING_REPLACEMENT, true),
            false => drop(records.remove(index)),
        }
        Ok(Finding::new(Outcome::Drop, entry, fate))
    }
}
