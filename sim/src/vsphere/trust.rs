//! Whether vCenter trusts the servers that it fetches from.

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Settings;
use super::transfer::Endpoint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Publisher {
    subscription_url: String,
    ssl_thumbprint: Option<String>,
    #[serde(rename = "authentication_method")]
    _authentication_method: Option<String>,
}

/// The thumbprint of the server at `url`, if vCenter does not trust it.
fn distrusted<'a>(url: &str, pinned: Option<&String>, settings: &'a Settings) -> Option<&'a String> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    settings.private_certificates.get(url.host_str()?).filter(|actual| pinned != Some(actual))
}

/// Why vCenter will not fetch from `url`.
pub(super) fn objection(url: &str, pinned: Option<&String>, settings: &Settings) -> Option<&'static str> {
    distrusted(url, pinned, settings).map(|_| match settings.names_certificates {
        true => "HTTP request error: cannot authenticate SSL certificate for host.",
        false => "The connection failed.",
    })
}

fn probe(url: &str, pinned: Option<&String>, settings: &Settings) -> Value {
    match distrusted(url, pinned, settings) {
        Some(actual) => {
            json!({ "status": "CERTIFICATE_ERROR", "ssl_thumbprint": actual, "error_messages": [] })
        }
        None => json!({ "status": "SUCCESS", "error_messages": [] }),
    }
}

pub(super) fn probe_publisher(publisher: Publisher, settings: &Settings) -> Value {
    probe(&publisher.subscription_url, publisher.ssl_thumbprint.as_ref(), settings)
}

pub(super) fn probe_source(source: Endpoint, settings: &Settings) -> Value {
    probe(&source.uri, source.ssl_certificate_thumbprint.as_ref(), settings)
}
