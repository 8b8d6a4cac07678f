//! The PEM text form of keys.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Makes a line of 64 characters.
const BYTES_PER_LINE: usize = 48;

pub fn encode(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(BYTES_PER_LINE).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}
