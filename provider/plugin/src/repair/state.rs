//! A stack's state, with its secrets in clear. It is held in memory only.

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};

use super::order;
use super::record::{DELETE, Record};
use crate::export::{self, Export, not_an_export};

const DEPLOYMENT: &str = "deployment";

#[derive(Clone)]
pub struct State {
    /// All else that the export holds.
    frame: Json,
    pub(super) records: Vec<Record>,
    /// Each with its kind, such as `creating`.
    pub(super) pending: Vec<(String, Record)>,
}

impl State {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::of(document(bytes)?)
    }

    pub(super) fn of(mut frame: Json) -> Result<Self> {
        Export::parse(&frame.to_string())?.entries()?;
        let mut take = |section| {
            let list = frame[DEPLOYMENT].as_object_mut().and_then(|it| it.shift_remove(section));
            if let Some(Json::Array(items)) = list { items } else { Vec::new() }
        };
        let record = |json: Json| {
            let Json::Object(fields) = json else { return Err(not_an_export("a resource is not an object")) };
            Ok(Record { urn: fields.get("urn").and_then(Json::as_str).unwrap_or_default().parse()?, fields })
        };
        let operation = |mut it: Json| {
            Ok((it["type"].as_str().unwrap_or_default().into(), record(it["resource"].take())?))
        };
        let records = take("resources").into_iter().map(record).collect::<Result<_>>()?;
        let pending = take("pending_operations").into_iter().map(operation).collect::<Result<_>>()?;
        Ok(Self { frame, records, pending })
    }

    /// For `pulumi stack import`, with no pending operations.
    pub fn to_json(&self) -> Json {
        let mut whole = self.frame.clone();
        let records = order::arranged(&self.records).into_iter().map(|record| Json::Object(record.fields));
        whole[DEPLOYMENT]["resources"] = records.collect();
        whole
    }

    /// When Pulumi wrote it.
    pub(super) fn saved_at(&self) -> Option<Timestamp> {
        self.frame[DEPLOYMENT]["manifest"]["time"].as_str()?.parse().ok()
    }

    /// A new stack may not have chosen how to encrypt yet.
    pub(super) fn complete_from(&mut self, earlier: &Self) {
        for member in ["manifest", "secrets_providers"] {
            if self.frame[DEPLOYMENT][member].is_null() && !earlier.frame[DEPLOYMENT][member].is_null() {
                self.frame[DEPLOYMENT][member] = earlier.frame[DEPLOYMENT][member].clone();
            }
        }
    }

    /// The record that the engine would compare a program's resource with.
    pub(super) fn position(&self, urn: &str) -> Option<usize> {
        self.records.iter().position(|record| record.urn.as_str() == urn && !record.is(DELETE))
    }

    pub(super) fn find(&self, urn: &str) -> Option<&Record> {
        self.records.get(self.position(urn)?)
    }

    /// The provider of a record, if steady's plugin serves it.
    pub(super) fn steady_provider_of(&self, record: &Record) -> Option<&Record> {
        let mut providers = self.records.iter().filter(|it| it.is_provider() && it.is_served_by_steady());
        providers.find(|provider| provider.reference() == record.text("provider"))
    }
}

/// What `pulumi stack export` prints. A backend's own checkpoint holds the same, in another wrapper.
pub(super) fn document(bytes: &[u8]) -> Result<Json> {
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return Err(Error::permanent("the file is compressed").advise("Unpack it with `gunzip` first."));
    }
    let mut whole: Json = serde_json::from_str(&export::decode(bytes)?)
        .map_err(|error| not_an_export(format!("it is not JSON: {error}")))?;
    if let Some(checkpoint) = whole.get_mut("checkpoint") {
        let latest = checkpoint.get_mut("latest").map(Json::take);
        whole = json!({ "version": whole["version"], DEPLOYMENT: latest });
    }
    // A stack that has never been deployed.
    if let Some(empty) = whole.get_mut(DEPLOYMENT).filter(|it| it.is_null()) {
        *empty = json!({});
    }
    Ok(whole)
}
