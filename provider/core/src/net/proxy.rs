//! A proxy's address and login.

use std::fmt::{self, Display};

use http::{HeaderValue, Uri};
use percent_encoding::percent_decode_str;
use url::Url;

use super::basic_login;
use crate::error::{Error, Result};

pub struct Proxy {
    /// Without the login.
    pub url: Url,
    pub login: Option<HeaderValue>,
    /// The setting or variable that names it.
    pub origin: &'static str,
}

impl Proxy {
    /// No error quotes `text`, which may hold a password.
    pub fn parse(text: &str, origin: &'static str) -> Result<Self> {
        let unusable = |problem: &str| {
            Error::permanent(format!("{origin} does not name a usable proxy: {problem}"))
                .advise("Write it as http://[user:password@]host:port.")
        };
        let text = text.trim();
        let (scheme, rest) =
            text.split_once("://").filter(|(scheme, _)| !scheme.contains(':')).unwrap_or(("http", text));
        if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            return Err(unusable("only http and https proxies are supported"));
        }
        // People do not escape their passwords, so only the last `@` can be trusted.
        let (login, address) = rest.rsplit_once('@').unwrap_or(("", rest));
        let url =
            Url::parse(&format!("{scheme}://{address}")).map_err(|error| unusable(&error.to_string()))?;
        if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
            return Err(unusable("something follows the host and port"));
        }
        // The HTTP library goes direct if it cannot read a proxy's address, such as `${HOST}:3128`.
        if url.as_str().parse::<Uri>().is_err() {
            return Err(unusable("the host has characters that no host name has"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let decoded = |text| percent_decode_str(text).collect::<Vec<u8>>();
        let login =
            (!login.is_empty()).then(|| basic_login(&decoded(user), &decoded(password))).transpose()?;
        Ok(Self { url, login, origin })
    }
}

impl Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.url.host_str(), self.url.port_or_known_default());
        write!(f, "{}:{}", host.unwrap_or_default(), port.unwrap_or_default())
    }
}
