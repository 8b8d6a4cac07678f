//! One file on its way into an item.

use std::collections::BTreeMap;
use std::io::Read;

use aws_lc_rs::digest;
use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::message;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    pub name: String,
    pub source_type: SourceType,
    pub source_endpoint: Option<Endpoint>,
    size: Option<usize>,
    checksum_info: Option<Checksum>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum SourceType {
    Push,
    Pull,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Endpoint {
    pub uri: String,
    pub ssl_certificate_thumbprint: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Checksum {
    algorithm: Algorithm,
    checksum: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
}

#[derive(Clone)]
pub(super) struct Transfer {
    pub spec: Spec,
    pub added: Timestamp,
    /// Names the file in its upload address.
    pub slot: String,
    /// The content, or what is wrong with it; `None` until it has arrived.
    pub outcome: Option<Result<Bytes, String>>,
}

pub(super) fn hash(algorithm: &'static digest::Algorithm, content: &[u8]) -> String {
    digest::digest(algorithm, content).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Transfer {
    pub fn receive(&mut self, content: Bytes) {
        let matches = |Checksum { algorithm, checksum }: &Checksum| {
            let algorithm = match algorithm {
                Algorithm::Sha1 => &digest::SHA1_FOR_LEGACY_USE_ONLY,
                Algorithm::Sha256 => &digest::SHA256,
                Algorithm::Sha512 => &digest::SHA512,
            };
            hash(algorithm, &content) == *checksum
        };
        self.outcome = Some(if self.spec.size.is_some_and(|size| size != content.len()) {
            Err(format!("The size of {} is not the one declared.", self.spec.name))
        } else if !self.spec.checksum_info.as_ref().is_none_or(matches) {
            Err(format!("The checksum of {} is not the one declared.", self.spec.name))
        } else {
            Ok(content)
        });
    }

    pub fn is_being_pulled(&self) -> bool {
        self.spec.source_type == SourceType::Pull && self.outcome.is_none()
    }

    pub fn problem(&self) -> Option<&str> {
        self.outcome.as_ref()?.as_ref().err().map(String::as_str)
    }

    /// What the file adds to an item: itself, or the members of an OVA.
    pub fn files(&self) -> BTreeMap<String, Bytes> {
        let Some(Ok(content)) = &self.outcome else { return BTreeMap::new() };
        if !self.spec.name.ends_with(".ova") {
            return [(self.spec.name.clone(), content.clone())].into();
        }
        let mut archive = tar::Archive::new(&content[..]);
        let members = archive.entries().into_iter().flatten().flatten().filter_map(|mut entry| {
            let mut content = Vec::new();
            entry.read_to_end(&mut content).ok()?;
            Some((String::from_utf8_lossy(&entry.path_bytes()).into_owned(), content.into()))
        });
        members.collect()
    }

    pub fn show(&self, upload_host: &str) -> Value {
        let (status, bytes) = match &self.outcome {
            None if self.is_being_pulled() => ("TRANSFERRING", 0),
            None => ("WAITING_FOR_TRANSFER", 0),
            Some(Ok(content)) => ("READY", content.len()),
            Some(Err(_)) => ("ERROR", 0),
        };
        let mut shown = json!({ "name": self.spec.name, "status": status, "bytes_transferred": bytes });
        if let Some(problem) = self.problem() {
            shown["error_message"] = message("com.vmware.transfer.error", problem);
        }
        if self.spec.source_type == SourceType::Push {
            let uri = format!("https://{upload_host}/cls/data/{}/{}", self.slot, self.spec.name);
            shown["upload_endpoint"] = json!({ "uri": uri });
        }
        shown
    }
}

/// The files that an OVF descriptor refers to.
pub(super) fn references(descriptor: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(descriptor);
    let values = text.split(":href=").skip(1).filter_map(|rest| rest.split(['"', '\'']).nth(1));
    values.map(|href| href.replace("&amp;", "&")).collect()
}
