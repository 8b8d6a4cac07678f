//! Update sessions, through which content gets into an item.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{Error, Result, message};
use super::images::Images;
use super::store::Store;
use super::transfer::{self, SourceType, Transfer};
use super::{Env, trust};
use crate::clock::after;

const IDLE_LIMIT: Duration = Duration::from_mins(5);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    library_item_id: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Active,
    Done,
    Error,
    Canceled,
}

#[derive(Clone)]
pub(super) struct Session {
    pub item: String,
    state: State,
    /// `complete` was called, and downloads are still running.
    completing: bool,
    used: Timestamp,
    transfers: BTreeMap<String, Transfer>,
    /// The item's files that have not been removed. They stay, and count for a descriptor.
    kept: BTreeSet<String>,
}

fn is_signature(name: &str) -> bool {
    name.ends_with(".mf") || name.ends_with(".cert")
}

impl Session {
    pub fn is_active(&self) -> bool {
        self.state == State::Active
    }

    fn files(&self) -> BTreeMap<String, Bytes> {
        self.transfers.values().flat_map(Transfer::files).filter(|(name, _)| !is_signature(name)).collect()
    }

    fn missing(&self) -> Vec<String> {
        let files = self.files();
        let descriptors = files.iter().filter(|(name, _)| name.ends_with(".ovf"));
        let referenced = descriptors.flat_map(|(_, content)| transfer::references(content));
        let awaited =
            self.transfers.values().filter(|file| file.outcome.is_none() && !file.is_being_pulled());
        referenced
            .filter(|name| !files.contains_key(name) && !self.transfers.contains_key(name))
            .filter(|name| !self.kept.contains(name))
            .chain(awaited.map(|file| file.spec.name.clone()))
            .collect()
    }

    fn problem(&self) -> Option<String> {
        let missing = self.missing().first().map(|name| format!("{name} is missing."));
        self.transfers.values().find_map(Transfer::problem).map(String::from).or(missing)
    }
}

impl Store {
    pub fn open_session(&mut self, spec: Spec, env: Env) -> Result<Value> {
        let item = spec.library_item_id;
        let kept = self.item(&item)?.files.keys().cloned().collect();
        self.ensure_idle(&item)?;
        let id = format!("{}:{}", self.new_id(), self.new_id());
        let session = Session {
            item,
            state: State::Active,
            completing: false,
            used: env.now,
            transfers: BTreeMap::new(),
            kept,
        };
        self.sessions.put(id.clone(), session);
        Ok(id.into())
    }

    pub fn ensure_idle(&self, item: &str) -> Result<()> {
        match self.sessions.values().any(|session| session.item == item && session.is_active()) {
            true => Err(Error::new(500, "RESOURCE_BUSY", format!("Item {item} is being updated."))),
            false => Ok(()),
        }
    }

    pub fn sessions_of(&self, item: &str) -> Vec<String> {
        self.sessions.iter().filter(|(_, session)| session.item == item).map(|(id, _)| id.clone()).collect()
    }

    pub fn show_session(&self, id: &str) -> Result<Value> {
        let session = self.session(id)?;
        let mut shown = json!({ "library_item_id": session.item, "state": session.state });
        if let Some(problem) = session.problem().filter(|_| session.state == State::Error) {
            shown["error_message"] = message("com.vmware.transfer.error", &problem);
        }
        Ok(shown)
    }

    pub fn show_session_files(&self, id: &str, env: Env) -> Result<Value> {
        Ok(self.session(id)?.transfers.values().map(|file| file.show(&env.settings.upload_host)).collect())
    }

    pub fn keep_alive(&mut self, id: &str, env: Env) -> Result<Value> {
        self.act(id, env, |_| Ok(Value::Null))
    }

    pub fn cancel(&mut self, id: &str, env: Env) -> Result<Value> {
        self.act(id, env, |session| {
            session.state = State::Canceled;
            Ok(Value::Null)
        })
    }

    pub fn add_file(&mut self, id: &str, spec: transfer::Spec, env: Env) -> Result<Value> {
        if (spec.source_type == SourceType::Pull) != spec.source_endpoint.is_some() {
            return Err(Error::invalid("A source endpoint goes with PULL, and with nothing else."));
        }
        let transfer = Transfer { spec, added: env.now, slot: self.new_id(), outcome: None };
        self.act(id, env, |session| {
            let (name, shown) = (transfer.spec.name.clone(), transfer.show(&env.settings.upload_host));
            if is_signature(&name) && session.transfers.keys().any(|added| added.ends_with(".ovf")) {
                return Err(Error::wrong_state(format!("{name} cannot be added after the descriptor.")));
            }
            session.transfers.insert(name, transfer);
            Ok(shown)
        })
    }

    pub fn remove_file(&mut self, id: &str, name: &str, env: Env) -> Result<Value> {
        self.act(id, env, |session| match (session.kept.remove(name), session.transfers.remove(name)) {
            (false, None) => Err(Error::invalid(format!("The item has no file {name}."))),
            _ => Ok(Value::Null),
        })
    }

    /// The session that awaits an upload to this address, and the file.
    pub fn upload_slot(&self, slot: &str) -> Result<(String, Transfer)> {
        let found = self.sessions.iter().find_map(|(id, session)| {
            Some((id.clone(), session.transfers.values().find(|file| file.slot == slot)?.clone()))
        });
        found.ok_or_else(|| Error::not_found("Upload", slot))
    }

    pub fn store_upload(&mut self, id: &str, transfer: Transfer, env: Env) -> Result<Value> {
        self.act(id, env, |session| {
            session.transfers.insert(transfer.spec.name.clone(), transfer);
            Ok(Value::Null)
        })
    }

    pub fn validate(&self, id: &str) -> Result<Value> {
        let session = self.session(id)?;
        let invalid = session.transfers.iter().filter_map(|(name, file)| {
            Some(json!({ "name": name, "error_message": message("com.vmware.transfer.error", file.problem()?) }))
        });
        Ok(json!({
            "has_errors": session.problem().is_some(),
            "missing_files": session.missing(),
            "invalid_files": invalid.collect::<Value>(),
        }))
    }

    pub fn complete(&mut self, id: &str, env: Env) -> Result<Value> {
        self.act(id, env, |session| {
            if session.transfers.is_empty() || session.problem().is_some() {
                return Err(Error::wrong_state("The session has missing or invalid files.")
                    .with_id("com.vmware.vdcs.cls-main.session_has_missing_or_invalid_files"));
            }
            session.completing = true;
            Ok(Value::Null)
        })?;
        self.settle(id, self.session(id)?.clone(), env);
        Ok(Value::Null)
    }

    /// Finishes the downloads that are due, and deletes idle sessions.
    pub fn catch_up(&mut self, images: &Images, env: Env) {
        for (id, mut session) in self.sessions.clone() {
            if after(session.used, IDLE_LIMIT) <= env.now {
                self.sessions.delete(&id);
                continue;
            }
            for file in session.transfers.values_mut().filter(|file| file.is_being_pulled()) {
                let Some(source) = &file.spec.source_endpoint else { continue };
                let objection =
                    trust::objection(&source.uri, source.ssl_certificate_thumbprint.as_ref(), env.settings);
                match objection.map_or_else(|| images.fetch(&source.uri).ok_or("404"), Err) {
                    _ if env.now < after(file.added, env.settings.pull_time) => {}
                    Ok(content) => file.receive(content),
                    Err(reason) => {
                        file.outcome =
                            Some(Err(format!("Error transferring file {}: {reason}", file.spec.name)))
                    }
                }
            }
            self.settle(&id, session, env);
        }
    }

    fn settle(&mut self, id: &str, mut session: Session, env: Env) {
        if session.is_active()
            && session.completing
            && !session.transfers.values().any(Transfer::is_being_pulled)
        {
            session.state = if session.problem().is_some() { State::Error } else { State::Done };
            if let Some(mut item) = self.items.get(&session.item).cloned()
                && session.state == State::Done
            {
                item.files.retain(|name, _| session.kept.contains(name));
                item.files.extend(session.files().into_iter().filter(|_| !env.settings.loses_files));
                item.content_version += 1;
                self.items.put(session.item.clone(), item);
            }
        }
        self.sessions.put(id.into(), session);
    }

    fn session(&self, id: &str) -> Result<&Session> {
        self.sessions.get(id).ok_or_else(|| Error::not_found("Update session", id))
    }

    fn act(
        &mut self,
        id: &str,
        env: Env,
        action: impl FnOnce(&mut Session) -> Result<Value>,
    ) -> Result<Value> {
        let mut session = Session { used: env.now, ..self.session(id)?.clone() };
        if !session.is_active() {
            return Err(Error::wrong_state(format!("Update session {id} is not active.")));
        }
        let result = action(&mut session)?;
        self.sessions.put(id.into(), session);
        Ok(result)
    }
}
