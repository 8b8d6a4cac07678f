//! Permanent deletion, its operations, and the names that it retires.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::model::{VersionId, location_of};
use super::store::{Store, below};
use super::{Kms, KmsCall, render};
use crate::clock::after;
use crate::google::VersionState::{Destroyed, GenerationFailed, ImportFailed};
use crate::google::error::{Error, Result};

const RING_NAME_HOLD: Duration = Duration::from_mins(10);

pub struct Operation {
    metadata: Value,
    done_at: Timestamp,
}

fn refuse_if(too_early: bool, why: &str, call: &KmsCall) -> Result<()> {
    if !too_early {
        return Ok(());
    }
    let message = format!("{} cannot be deleted: {why}.", call.name);
    Err(Error::new(call.env.settings.variations.deletion_refused_status, message).guessed())
}

fn metadata(message: &str) -> Value {
    json!({ "@type": format!("type.googleapis.com/google.cloud.kms.v1.{message}") })
}

impl Kms {
    pub(super) fn delete_version(&mut self, call: &KmsCall) -> Result<Value> {
        call.input.no_body()?;
        let version = self.store.version(&VersionId::parse(call.name)?)?;
        let is_over = matches!(version.state, Destroyed | GenerationFailed | ImportFailed);
        refuse_if(!is_over, &format!("its state is {}", version.state), call)?;
        refuse_if(version.import_time.is_some(), "it was imported", call)?;
        self.erase(call.name)?;
        Ok(self.start_operation(metadata("DeleteCryptoKeyVersionMetadata"), call))
    }

    pub(super) fn delete_key(&mut self, call: &KmsCall) -> Result<Value> {
        call.input.no_body()?;
        refuse_if(self.store.key(call.name)?.next_rotation_time.is_some(), "a rotation is scheduled", call)?;
        refuse_if(self.store.versions_of(call.name).next().is_some(), "it still has versions", call)?;
        self.erase(call.name)?;
        let mut metadata = metadata("DeleteCryptoKeyMetadata");
        metadata["retiredResource"] = self.store.retire(call.name, call.env.now).into();
        Ok(self.start_operation(metadata, call))
    }

    pub(super) fn delete_ring(&mut self, call: &KmsCall) -> Result<Value> {
        call.input.no_body()?;
        refuse_if(below(&self.store.keys, call.name).next().is_some(), "it still has keys", call)?;
        self.erase(call.name)?;
        self.store.held_ring_names.insert(call.name.to_owned(), after(call.env.now, RING_NAME_HOLD));
        Ok(self.start_operation(metadata("DeleteKeyRingMetadata"), call))
    }

    fn start_operation(&mut self, metadata: Value, call: &KmsCall) -> Value {
        let name = format!("{}/operations/{}", location_of(call.name), self.store.next_uuid());
        let reply = json!({ "name": name, "metadata": metadata });
        let done_at = after(call.env.now, call.env.settings.operation_time);
        self.operations.insert(name, Operation { metadata, done_at });
        reply
    }

    pub(super) fn get_operation(&self, call: &KmsCall) -> Result<Value> {
        call.input.no_body()?;
        let operation =
            self.operations.get(call.name).ok_or_else(|| Error::not_found("Operation", call.name))?;
        let done = operation.done_at <= call.env.now;
        let response = done.then(|| json!({ "@type": "type.googleapis.com/google.protobuf.Empty" }));
        Ok(json!({ "name": call.name, "metadata": operation.metadata, "done": done, "response": response }))
    }
}

pub fn get_retired(store: &Store, call: &KmsCall) -> Result<Value> {
    call.input.no_body()?;
    let found = below(&store.retired, location_of(call.name)).find(|(_, record)| record.name == call.name);
    let (key, record) = found.ok_or_else(|| Error::not_found("RetiredResource", call.name))?;
    Ok(render::retired(key, record))
}
