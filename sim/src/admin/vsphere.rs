//! Puts files on the image host.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::control::{Problem, read};
use crate::Simulator;
use crate::message::Request;
use crate::vsphere::images::Entry;

pub struct Admin<'a>(pub(crate) &'a Simulator);

impl Simulator {
    pub fn vsphere(&self) -> Admin<'_> {
        Admin(self)
    }
}

impl Admin<'_> {
    /// Serves `content` at `/images/{name}`, on any host.
    pub fn host_image(&self, name: &str, content: impl Into<Bytes>) {
        self.put(name, Entry::File(content.into()));
    }

    pub fn redirect_image(&self, name: &str, location: &str) {
        self.put(name, Entry::Redirect(location.into()));
    }

    fn put(&self, name: &str, entry: Entry) {
        self.0.world().clouds.vsphere.images.0.insert(name.into(), entry);
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Image {
    name: String,
    base64: String,
}

pub(super) fn control(admin: &Admin, action: &str, request: &Request) -> Result<Value, Problem> {
    if action != "hostImage" {
        return Err(Problem::NoSuchRoute);
    }
    let Image { name, base64 } = read(request)?;
    admin.host_image(&name, BASE64_STANDARD.decode(base64)?);
    Ok(json!({}))
}
