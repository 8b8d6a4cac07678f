//! The list of clouds.

use super::aws::Aws;
use super::azure::Azure;
use super::cloud::Cloud;
use super::gcp::Gcp;
use super::vsphere::Vsphere;
use crate::replay::recording::Exchange;

pub fn of(call: &Exchange) -> Option<&'static dyn Cloud> {
    let clouds: [&dyn Cloud; 4] = [&Aws, &Azure, &Gcp, &Vsphere];
    clouds.into_iter().find(|cloud| cloud.owns(call))
}
