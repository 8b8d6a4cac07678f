//! Sorts the HTTP library's errors, by their types.

use std::error::Error;
use std::io;

use http::{StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use rustls::CertificateError;

use super::TransportError;
use super::client::CONNECT_TIMEOUT;
use super::proxy::Proxy;
use crate::context::in_words;

/// The library exports it under no name of its own.
type TunnelError = <Tunnel<HttpConnector> as tower_service::Service<Uri>>::Error;

pub fn classify(error: reqwest::Error) -> TransportError {
    let error = error.without_url();
    let cause = root_cause(&error);
    if error.is_builder() {
        return TransportError::Unusable(cause);
    }
    // Past the handshake the request may have been sent, whatever went wrong.
    if !error.is_connect() {
        return TransportError::Broken(cause);
    }
    match find(&error) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => TransportError::Unusable(
            "its certificate is from an unknown authority. If a proxy inspects TLS or the authority is \
             your own, name its certificate in `caBundle` or SSL_CERT_FILE."
                .into(),
        ),
        Some(rustls::Error::InvalidCertificate(problem)) => {
            TransportError::Unusable(format!("its certificate is not valid: {problem}"))
        }
        Some(rustls::Error::InvalidMessage(_)) => {
            TransportError::Unusable("the answer is not TLS. Check the scheme and the port.".into())
        }
        _ if error.is_timeout() => {
            TransportError::Unreachable(format!("no connection within {}", in_words(CONNECT_TIMEOUT)))
        }
        _ => TransportError::Unreachable(cause),
    }
}

pub fn wants_login(error: &reqwest::Error) -> bool {
    matches!(find(error), Some(TunnelError::ProxyAuthRequired))
}

pub fn refused_tunnel(error: &reqwest::Error) -> bool {
    matches!(find(error), Some(TunnelError::TunnelUnsuccessful))
}

pub fn proxy_refusal(proxy: &Proxy, status: StatusCode) -> TransportError {
    let origin = proxy.origin;
    match status.as_u16() {
        401 | 407 if proxy.login.is_some() => TransportError::Unusable(format!(
            "the proxy refused the login (HTTP {status}). Check the user and password in {origin}; only \
             Basic authentication is supported."
        )),
        401 | 407 => TransportError::Unusable(format!(
            "the proxy wants a login (HTTP {status}). Write {origin} as http://user:password@host:port."
        )),
        408 | 429 | 500.. => {
            TransportError::Unreachable(format!("the proxy could not reach it (HTTP {status})"))
        }
        _ => TransportError::Unusable(format!(
            "the proxy does not allow it (HTTP {status}). Have the host allowed, or list it in `noProxy` or \
             no_proxy."
        )),
    }
}

pub fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn find<T: Error + 'static>(error: &reqwest::Error) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |&error| {
        // The `source` of an I/O error skips the error that it wraps.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as _),
            None => error.source(),
        }
    })
}
