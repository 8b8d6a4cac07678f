//! The owner mark: a hash of the resource's URN and a nonce. The engine gives a provider no
//! idempotency key, so this is how a create recognises its own object after a lost reply.

use aws_lc_rs::{digest, rand};

use crate::error::{Error, Result};
use crate::format::hex;
use crate::urn::Urn;

/// The label or tag that holds the mark.
pub const OWNER_LABEL: &str = "steady-owner";

const HALF_BYTES: usize = 8;

pub fn new_mark(urn: &Urn) -> Result<String> {
    Ok(format!("{}-{}", short_hash(urn.as_str().as_bytes()), nonce()?))
}

/// The same mark, as if it had been made for another URN.
pub fn moved(mark: &str, urn: &Urn) -> String {
    format!("{}-{}", short_hash(urn.as_str().as_bytes()), nonce_of(mark))
}

/// Only the nonce counts, because a delete may have [`moved`] the mark.
pub fn is_same(one: &str, other: &str) -> bool {
    nonce_of(one) == nonce_of(other)
}

pub(crate) fn nonce_of(mark: &str) -> &str {
    mark.split_once('-').map_or(mark, |(_, nonce)| nonce)
}

pub fn is_for(mark: &str, urn: &Urn) -> bool {
    mark.split_once('-').is_some_and(|(hash, _)| hash == short_hash(urn.as_str().as_bytes()))
}

/// Sixteen hex digits.
pub fn short_hash(bytes: &[u8]) -> String {
    hex(&digest::digest(&digest::SHA256, bytes).as_ref()[..HALF_BYTES])
}

pub fn nonce() -> Result<String> {
    Ok(format!("{:016x}", u64::from_be_bytes(random_bytes()?)))
}

pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| Error::permanent("the system gave no random numbers"))?;
    Ok(bytes)
}
