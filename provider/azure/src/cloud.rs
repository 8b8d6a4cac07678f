//! Which Azure to talk to.

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::issuer::Issuer;
use steady_core::net::{Effect, retry};
use url::Url;

use super::call::garbled;
use super::document::Document;
use super::formats::VaultName;

/// The names of each cloud, and its hosts for signing in, for Resource Manager and for vaults.
const CLOUDS: [(&[&str], [&str; 3]); 3] = [
    (
        &["public", "global", "AzureCloud", "AzurePublicCloud"],
        ["login.microsoftonline.com", "management.azure.com", "vault.azure.net"],
    ),
    (
        &["usgovernment", "AzureUSGovernment", "AzureUSGovernmentCloud"],
        ["login.microsoftonline.us", "management.usgovcloudapi.net", "vault.usgovcloudapi.net"],
    ),
    (
        &["china", "AzureChinaCloud"],
        ["login.chinacloudapi.cn", "management.chinacloudapi.cn", "vault.azure.cn"],
    ),
];

/// What a token is for.
#[derive(Clone, Copy)]
pub enum Audience {
    Arm,
    Vaults,
}

pub struct Cloud {
    pub login: Url,
    pub arm: Url,
    /// Each vault's host is below this one.
    vaults: Url,
}

impl Cloud {
    pub fn named(name: Option<&str>) -> Result<Self> {
        let name = name.unwrap_or("public").trim();
        let found =
            CLOUDS.iter().find(|(names, _)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        let (_, hosts) = found.ok_or_else(|| {
            Error::permanent("`azureEnvironment` must be `public`, `usgovernment` or `china`")
        })?;
        Self::at(*hosts)
    }

    pub async fn discover(cx: &Context, issuer: &Issuer, host: &str) -> Result<Self> {
        let mut url = https(host).map_err(|error| error.during("`azureMetadataHost`"))?;
        url.set_path("/metadata/endpoints");
        url.set_query(Some("api-version=2022-09-01"));
        let ask = async || {
            let reply = Document(issuer.ask(cx, http::Request::get(url.as_str()), String::new()).await?);
            if reply.has("/resourceManager") { Ok(reply) } else { Err(garbled(Effect::Read)) }
        };
        let cloud = retry(cx, ask).await.and_then(|reply| {
            Self::at(
                ["/authentication/loginEndpoint", "/resourceManager", "/suffixes/keyVaultDns"]
                    .map(|at| reply.text(at)),
            )
        });
        cloud.map_err(|error| error.during(format!("cannot learn the cloud's endpoints from {host}")))
    }

    fn at([login, arm, vaults]: [&str; 3]) -> Result<Self> {
        Ok(Self { login: https(login)?, arm: https(arm)?, vaults: https(vaults.trim_start_matches('.'))? })
    }

    /// The name under which Entra knows an audience.
    pub fn resource(&self, audience: Audience) -> String {
        let url = match audience {
            Audience::Arm => &self.arm,
            Audience::Vaults => &self.vaults,
        };
        url.origin().ascii_serialization()
    }

    pub fn vault(&self, name: &VaultName) -> Result<Url> {
        https(&format!("{name}.{}", self.vaults.authority()))
    }
}

/// Credentials travel over TLS only.
fn https(address: &str) -> Result<Url> {
    let address = address.trim();
    let url =
        Url::parse(&if address.contains("://") { address.into() } else { format!("https://{address}") }).ok();
    url.filter(|url| url.scheme() == "https" && !url.authority().contains('@'))
        .ok_or_else(|| Error::permanent("an endpoint must be a host, perhaps with a port, that serves HTTPS"))
}
