//! The Rust types that the build generates from the schema.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::aws::formats::*;
use crate::azure::formats::*;
use crate::format::{Base64, Endpoint, Format, Timeout};
use crate::gcp::formats::*;
use crate::value::Field;
use crate::vsphere::formats::*;

/// The inputs of a resource, or the arguments of a function.
pub trait Declared: DeserializeOwned + Send + Sync + 'static {
    const TOKEN: &'static str;
    type Outputs: Serialize + DeserializeOwned + Send + Sync;
}

include!(concat!(env!("OUT_DIR"), "/types.rs"));
