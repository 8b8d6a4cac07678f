//! The certificate authorities that are trusted besides the system's.

use std::path::Path;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::machine::{Environment, files};

const BUNDLE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "AWS_CA_BUNDLE"];

/// With either of these set, the TLS library no longer loads the system's roots on Linux.
const REPLACING_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

pub type Certificates = Vec<CertificateDer<'static>>;

pub struct Trust {
    ca_bundle: Option<String>,
    environment: Environment,
}

impl Trust {
    pub fn new(ca_bundle: Option<String>, environment: Environment) -> Self {
        Self { ca_bundle, environment }
    }

    pub fn extra_roots(&self) -> Result<Certificates, String> {
        let replaced = cfg!(all(unix, not(target_vendor = "apple")))
            && REPLACING_VARIABLES.iter().any(|name| self.environment.has(name));
        let mut roots = match replaced {
            true => openssl_probe::candidate_cert_dirs().flat_map(in_folder).collect(),
            false => Vec::new(),
        };
        let setting = self.ca_bundle.as_deref().map(|bundle| ("`caBundle`", bundle));
        let variables =
            BUNDLE_VARIABLES.into_iter().filter_map(|name| Some((name, self.environment.get(name)?)));
        for (origin, bundle) in setting.into_iter().chain(variables) {
            roots.extend(self.load(origin, bundle)?);
        }
        tracing::debug!("trusting {} certificates besides those that the TLS library finds", roots.len());
        Ok(roots)
    }

    fn load(&self, origin: &str, bundle: &str) -> Result<Certificates, String> {
        if bundle.contains("-----BEGIN") {
            return parse(bundle).map_err(|problem| format!("{origin} {problem}"));
        }
        let path = files::expand(bundle, &self.environment);
        let text = files::read_text(&path).map_err(|error| format!("cannot be read: {error}"));
        text.and_then(|text| parse(&text))
            .map_err(|problem| format!("the file {} from {origin} {problem}", path.display()))
    }
}

fn in_folder(folder: &Path) -> impl Iterator<Item = CertificateDer<'static>> {
    rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs.into_iter().filter(is_usable)
}

fn parse(text: &str) -> Result<Certificates, String> {
    // Indentation comes with pasting, and byte order marks with joining files.
    let lines: Vec<_> = text.split(['\n', '\r', '\u{feff}']).map(str::trim).collect();
    let found: Result<Certificates, _> =
        CertificateDer::pem_slice_iter(lines.join("\n").as_bytes()).collect();
    let found = found.map_err(|_| "has a PEM block that is damaged or cut short")?;
    if found.is_empty() {
        return Err("holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)".into());
    }
    match found.iter().position(|certificate| !is_usable(certificate)) {
        Some(index) => Err(format!("has a damaged certificate: number {}", index + 1)),
        None => Ok(found),
    }
}

fn is_usable(certificate: &CertificateDer<'_>) -> bool {
    RootCertStore::empty().add(certificate.clone()).is_ok()
}
