//! Which way a request goes: direct, or through a proxy.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex};

use http::Uri;
use url::Host;

use super::no_proxy::Entry;
use super::proxy::Proxy;
use crate::context::Reporter;
use crate::error::{Error, Result};
use crate::machine::Environment;
use crate::sync::lock;

const HTTPS_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const HTTP_VARIABLES: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
const LIST_VARIABLES: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// The extension that marks a request to the machine's metadata server. A proxy would ask its own
/// machine's, and get another identity.
#[derive(Clone, Copy)]
pub struct Metadata;

#[derive(Clone)]
pub enum Route {
    /// No proxy is set.
    Direct,
    Exempt(Arc<Exemption>),
    Metadata,
    Proxy(Arc<Proxy>),
}

pub struct Exemption {
    entry: Entry,
    text: String,
    origin: &'static str,
}

impl Route {
    pub fn proxy(&self) -> Option<&Proxy> {
        match self {
            Self::Proxy(proxy) => Some(proxy),
            _ => None,
        }
    }
}

impl Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct => write!(f, "direct, as no proxy is set"),
            Self::Exempt(exemption) => write!(f, "direct, as {} has `{}`", exemption.origin, exemption.text),
            Self::Metadata => write!(f, "direct, as it is a metadata server"),
            Self::Proxy(proxy) => write!(f, "through the proxy {proxy} from {}", proxy.origin),
        }
    }
}

pub struct Router {
    /// An unusable proxy fails the requests that would go through it, and no others.
    https: Option<Result<Arc<Proxy>>>,
    http: Option<Result<Arc<Proxy>>>,
    exemptions: Vec<Arc<Exemption>>,
    /// Given to the first call that the list matters to.
    warnings: Mutex<Vec<String>>,
}

impl Router {
    pub fn new(proxy: Option<&str>, no_proxy: Option<&str>, environment: &Environment) -> Self {
        let variable = |name: &'static str| Some((name, environment.get(name)?));
        let choose = |variables: [&'static str; 4]| {
            let setting = proxy.map(|text| ("`proxy`", text));
            let (origin, text) = setting.or_else(|| variables.into_iter().find_map(variable))?;
            Some(Proxy::parse(text, origin).map(Arc::new))
        };
        let lists = match no_proxy {
            Some(list) => vec![("`noProxy`", list)],
            None => LIST_VARIABLES.into_iter().filter_map(variable).collect(),
        };

        let (mut exemptions, mut warnings, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (origin, list) in lists {
            let texts = list.split(|c: char| c == ',' || c.is_whitespace());
            for text in texts.filter(|text| !text.is_empty() && seen.insert(*text)) {
                match Entry::parse(text) {
                    Some(entry) => exemptions.push(Arc::new(Exemption { entry, text: text.into(), origin })),
                    None => warnings.push(malformed(origin, text)),
                }
            }
        }
        Self {
            https: choose(HTTPS_VARIABLES),
            http: choose(HTTP_VARIABLES),
            exemptions,
            warnings: warnings.into(),
        }
    }

    pub fn route(&self, uri: &Uri, report: &Reporter) -> Result<Route> {
        let (proxy, usual_port) = match uri.scheme_str() {
            Some("http") => (&self.http, 80),
            _ => (&self.https, 443),
        };
        let Some(proxy) = proxy else { return Ok(Route::Direct) };
        lock(&self.warnings).drain(..).for_each(|warning| report.warn(warning));

        let host = Host::parse(uri.host().unwrap_or_default()).map_err(Error::permanent)?;
        let port = uri.port_u16().unwrap_or(usual_port);
        match self.exemptions.iter().find(|exemption| exemption.entry.covers(&host, port)) {
            Some(exemption) => Ok(Route::Exempt(exemption.clone())),
            None => proxy.clone().map(Route::Proxy),
        }
    }
}

fn malformed(origin: &str, entry: &str) -> String {
    // A proxy's URL in the wrong variable must not give its password away.
    let shown = entry.rsplit_once('@').map_or(entry.into(), |(_, host)| format!("...@{host}"));
    format!(
        "{origin} has `{}`, which is not a domain, an address or a range, and is ignored",
        shown.escape_debug()
    )
}
