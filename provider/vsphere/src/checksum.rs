//! Digests of files.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::str::FromStr;

use aws_lc_rs::digest;
use steady_core::format::Text;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
}

impl Algorithm {
    const ALL: [Self; 3] = [Self::Sha1, Self::Sha256, Self::Sha512];

    /// As vCenter spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "SHA1",
            Self::Sha256 => "SHA256",
            Self::Sha512 => "SHA512",
        }
    }

    fn implementation(self) -> &'static digest::Algorithm {
        match self {
            Self::Sha1 => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            Self::Sha256 => &digest::SHA256,
            Self::Sha512 => &digest::SHA512,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
}

impl Checksum {
    /// Without a `label` such as `SHA256`, `sha-256` or `SHA2-256`, the length decides.
    pub fn new(label: Option<&str>, hex: &str) -> Option<Self> {
        let label =
            label.map(|label| label.trim().to_ascii_uppercase().replace("SHA2-", "SHA").replace('-', ""));
        let hex = hex.trim().to_ascii_lowercase();
        let algorithm = Algorithm::ALL.into_iter().find(|algorithm| {
            hex.len() == 2 * algorithm.implementation().output_len()
                && label.as_ref().is_none_or(|label| label == algorithm.name())
        })?;
        hex.chars().all(|c| c.is_ascii_hexdigit()).then_some(Self { algorithm, hex })
    }
}

impl Text for Checksum {}

impl FromStr for Checksum {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (label, hex) = text.split_once(':').map_or((None, text), |(label, hex)| (Some(label), hex));
        Self::new(label, hex)
            .ok_or("must be a SHA-1, SHA-256 or SHA-512 digest in hex, such as `sha256:9f86…`".into())
    }
}

impl Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.algorithm.name().to_ascii_lowercase(), self.hex)
    }
}

pub struct Hasher(Algorithm, digest::Context);

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        Self(algorithm, digest::Context::new(algorithm.implementation()))
    }

    pub fn finish(self) -> Checksum {
        Checksum { algorithm: self.0, hex: steady_core::format::hex(self.1.finish().as_ref()) }
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
