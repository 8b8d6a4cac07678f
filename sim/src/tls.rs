//! TLS on loopback, under a certificate authority that lives as long as one server.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

use crate::Authority;
use crate::azure::LOOPBACK_VAULTS;

/// The first byte of a TLS connection, which no HTTP request begins with.
pub(crate) const HANDSHAKE: u8 = 0x16;

pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    authority: NamedTempFile,
}

impl Tls {
    pub fn new() -> io::Result<Self> {
        // The authority's key is dropped here, so trusting it trusts this one certificate only.
        let issuer = Authority::new("steady-sim authority").map_err(io::Error::other)?;
        let hosts = vec!["127.0.0.1".into(), "localhost".into(), format!("*.{LOOPBACK_VAULTS}")];
        let mut authority = tempfile::Builder::new().prefix("steady-sim-ca-").suffix(".pem").tempfile()?;
        authority.write_all(issuer.pem().as_bytes())?;
        Ok(Self { acceptor: issuer.acceptor(hosts).map_err(io::Error::other)?, authority })
    }

    pub fn authority_file(&self) -> &Path {
        self.authority.path()
    }
}
