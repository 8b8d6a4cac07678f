//! The list of clouds.

use serde::Serialize;

use crate::Settings;
use crate::aws::{self, Aws};
use crate::azure::{self, Azure};
use crate::cloud::{Cloud, Description};
use crate::google::{self, Google};
use crate::message::Request;
use crate::vsphere::{self, Vsphere};

#[derive(Default)]
pub(crate) struct Clouds {
    pub azure: Azure,
    pub aws: Aws,
    pub google: Google,
    pub vsphere: Vsphere,
}

impl Clouds {
    pub fn all(&mut self) -> [&mut dyn Cloud<Settings>; 4] {
        [&mut self.aws, &mut self.google, &mut self.azure, &mut self.vsphere]
    }

    pub fn serving(&mut self, request: &Request) -> Option<(&mut dyn Cloud<Settings>, Description)> {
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
