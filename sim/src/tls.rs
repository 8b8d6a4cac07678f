//! TLS on loopback, under a certificate authority that lives as long as one server.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::azure::LOOPBACK_VAULTS;

/// The first byte of a TLS connection, which no HTTP request begins with.
pub(crate) const HANDSHAKE: u8 = 0x16;

pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    authority: NamedTempFile,
}

impl Tls {
    pub fn new() -> io::Result<Self> {
        let (pem, config) = issue().map_err(io::Error::other)?;
        let mut authority = tempfile::Builder::new().prefix("steady-sim-ca-").suffix(".pem").tempfile()?;
        authority.write_all(pem.as_bytes())?;
        Ok(Self { acceptor: Arc::new(config).into(), authority })
    }

    pub fn authority_file(&self) -> &Path {
        self.authority.path()
    }
}

/// The authority's key is dropped here, so trusting it trusts this one certificate only.
fn issue() -> Result<(String, ServerConfig), Box<dyn std::error::Error + Send + Sync>> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "steady-sim authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut server =
        CertificateParams::new(["127.0.0.1".into(), "localhost".into(), format!("*.{LOOPBACK_VAULTS}")])?;
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let chain = vec![server.signed_by(&key, &authority)?.der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?;
    Ok((authority.pem(), config.with_no_client_auth().with_single_cert(chain, key)?))
}
