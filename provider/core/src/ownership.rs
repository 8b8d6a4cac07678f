//! The owner mark: a hash of the resource's URN and a nonce. The engine gives a provider no
//! idempotency key, so this is how a create recognises its own object after a lost reply, and how
//! `recover` does after a killed run.

use aws_lc_rs::{digest, rand};

use crate::error::{Error, Result};
use crate::urn::Urn;
use crate::value::Field;

/// The label or tag that holds the mark.
pub const OWNER_LABEL: &str = "steady-owner";

/// Check adds it to the inputs of a create, which the engine stores before it calls Create.
pub const NONCE: Field<String> = Field::new("__nonce");

pub fn mark(urn: &Urn, nonce: &str) -> String {
    format!("{}-{nonce}", short_hash(urn.as_str().as_bytes()))
}

/// The same mark, as if it had been made for another URN.
pub fn moved(mark: &str, urn: &Urn) -> String {
    self::mark(urn, nonce_of(mark))
}

/// Only the nonce counts, because a delete may have [`moved`] the mark.
pub fn is_same(one: &str, other: &str) -> bool {
    nonce_of(one) == nonce_of(other)
}

pub(crate) fn nonce_of(mark: &str) -> &str {
    mark.split_once('-').map_or(mark, |(_, nonce)| nonce)
}

/// A resource may have added to the mark, after another dash.
pub(crate) fn has_nonce(mark: &str, nonce: &str) -> bool {
    mark.split('-').nth(1) == Some(nonce)
}

pub fn is_for(mark: &str, urn: &Urn) -> bool {
    mark.split_once('-').is_some_and(|(hash, _)| hash == short_hash(urn.as_str().as_bytes()))
}

/// Sixteen hex digits.
pub fn short_hash(bytes: &[u8]) -> String {
    format!("{:016x}", short_digest(bytes))
}

pub(crate) fn short_digest(bytes: &[u8]) -> u64 {
    digest::digest(&digest::SHA256, bytes).as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes)
}

pub fn nonce() -> Result<String> {
    Ok(format!("{:016x}", u64::from_be_bytes(random_bytes()?)))
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| Error::permanent("the system gave no random numbers"))?;
    Ok(bytes)
}
