//! The Rust types that the build generates from the schema.

use crate::aws::formats::*;
use crate::azure::formats::*;
use crate::format::{Base64, Endpoint, Format, Timeout};
use crate::gcp::formats::*;
use crate::resource::Declared;
use crate::value::Field;
use crate::vsphere::formats::*;

include!(concat!(env!("OUT_DIR"), "/types.rs"));
