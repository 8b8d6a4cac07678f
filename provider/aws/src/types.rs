//! The Rust types that the build generates from `schema/aws`.

use crate::formats::*;

include!(concat!(env!("OUT_DIR"), "/types.rs"));
