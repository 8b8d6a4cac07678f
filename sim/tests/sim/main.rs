//! The simulator's own behaviour, through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod control;
mod crypto;
mod deletion;
mod faults;
mod iam;
mod keys;
mod lists;
mod loopback;
mod support;
mod tokens;
mod versions;
mod vsphere;
