//! What a simulated cloud provides to the core, and the list of clouds.

use jiff::Timestamp;
use serde::Serialize;

use crate::Settings;
use crate::aws::{self, Aws};
use crate::azure::{self, Azure};
use crate::google::{self, Google};
use crate::message::{Request, Response};
use crate::vsphere::{self, Vsphere};

/// What a request is, as far as the log and the faults care.
#[derive(Default)]
pub(crate) struct Description {
    pub service: &'static str,
    /// For APIs that have one path: the operation.
    pub action: Option<String>,
    pub write: bool,
    pub token_call: bool,
    pub reply_has_checksum: bool,
    pub principal: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Normal,
    /// Answer from the state before the latest write.
    Stale,
    /// The caller is an administrator: no token, permission or quota is checked.
    Outside,
}

pub(crate) struct Context<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub mode: Mode,
    /// Whether a rule may yet ask for a stale read, for a cloud to which the past is costly.
    pub expects_stale_read: bool,
}

/// Injected failures that each cloud words in its own way.
#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    Throttled,
    Forbidden,
    Internal,
}

pub(crate) trait Cloud {
    /// `None` if the request is for no route of this cloud. Only the path may decide, not the host.
    fn describe(&self, request: &Request) -> Option<Description>;
    /// Carries out whatever has come due by itself.
    fn catch_up(&mut self, now: Timestamp, settings: &Settings);
    /// Whether the request's host can be reached at all.
    fn resolves(&self, _request: &Request, _context: &Context) -> bool {
        true
    }
    fn answer(&mut self, request: &Request, context: &Context) -> Response;
    fn refuse(&self, request: &Request, refusal: Refusal) -> Response;
    /// Refuses the request's token until `restore_tokens`.
    fn revoke_token(&mut self, request: &Request);
    fn restore_tokens(&mut self);
    fn corrupt_checksum(&self, response: Response) -> Response;
}

#[derive(Default)]
pub(crate) struct Clouds {
    pub azure: Azure,
    pub aws: Aws,
    pub google: Google,
    pub vsphere: Vsphere,
}

impl Clouds {
    pub fn all(&mut self) -> [&mut dyn Cloud; 4] {
        [&mut self.aws, &mut self.google, &mut self.azure, &mut self.vsphere]
    }

    pub fn serving(&mut self, request: &Request) -> Option<(&mut dyn Cloud, Description)> {
        self.all()
            .into_iter()
            .find_map(|cloud| cloud.describe(request).map(|description| (cloud, description)))
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            azure: self.azure.snapshot(),
            aws: self.aws.snapshot(),
            google: self.google.snapshot(),
            vsphere: self.vsphere.snapshot(),
        }
    }
}

/// Everything that exists in the simulated clouds at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Snapshot {
    pub azure: azure::Snapshot,
    pub aws: aws::Snapshot,
    pub google: google::Snapshot,
    pub vsphere: vsphere::Snapshot,
}
