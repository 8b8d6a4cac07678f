//! The certificates of the servers that vCenter fetches from: publishers, and the sources of pulls.

use std::time::Duration;

use http::Method;
use serde::de::DeserializeOwned;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;
use url::Url;

use super::Vcenter;
use super::call::VcenterCall;
use super::errors::RESOURCE_INACCESSIBLE;
use super::formats::Thumbprint;
use super::wire::Probe;
use crate::types::vsphere::{AuthenticationMethod, ContentLibrarySubscription as Subscription};

/// A vCenter that lacks a probe can answer like one that is in trouble.
const PROBE_PATIENCE: Duration = Duration::from_secs(5);

const CERTIFICATE_WORDS: [&str; 4] = ["certificate", "thumbprint", "peer not authenticated", "pkix"];

pub struct Server<'a> {
    api: &'a Vcenter,
    cx: &'a Context,
    host: String,
    declared: Option<&'a Thumbprint>,
    /// The input that declares a thumbprint.
    input: &'static str,
    probe: VcenterCall,
}

impl<'a> Server<'a> {
    /// `None` if the source has no certificate.
    pub fn source(
        api: &'a Vcenter,
        cx: &'a Context,
        url: &Url,
        declared: Option<&'a Thumbprint>,
    ) -> Option<Self> {
        let endpoint = json!({ "uri": url.as_str(), "ssl_certificate_thumbprint": declared });
        let probe = VcenterCall::content(
            Method::POST,
            "library/item/updatesession/file?action=probe",
            "probe the source",
        );
        let probe = probe.only_on_rest().probing("source_endpoint", endpoint);
        Some(Self { api, cx, host: secure_host(url)?, declared, input: "sslThumbprint", probe })
    }

    fn publisher(api: &'a Vcenter, cx: &'a Context, subscription: &'a Subscription) -> Option<Self> {
        let (url, declared) = (subscription.subscription_url.as_str(), subscription.ssl_thumbprint.as_ref());
        // No password goes to a server that is not trusted yet.
        let info = json!({
            "subscription_url": url,
            "authentication_method": AuthenticationMethod::None,
            "ssl_thumbprint": declared,
        });
        let probe =
            VcenterCall::content(Method::POST, "subscribed-library?action=probe", "probe the publisher");
        let (host, probe) = (secure_host(&url.parse().ok()?)?, probe.probing("subscription_info", info));
        Some(Self { api, cx, host, declared, input: "subscription.sslThumbprint", probe })
    }

    /// Where the user has turned verification off and declared no thumbprint, the one that vCenter needs.
    pub async fn waived(&self) -> Option<Thumbprint> {
        if !self.api.unverified || self.declared.is_some() {
            return None;
        }
        let seen = self.distrusted().await.ok()??;
        self.cx.report.warn(format!(
            "vCenter is told to trust the certificate of {}, with the thumbprint {seen}, because \
             `vsphereAllowUnverifiedSsl` is set. To trust no other, set `{}`",
            self.host, self.input
        ));
        Some(seen)
    }

    /// Adds the way out to a failure that the certificate has caused, or may have.
    pub async fn explain(&self, error: Error) -> Error {
        let Self { host, input, .. } = self;
        let hint = format!(
            "If vCenter does not trust the certificate of {host}, set `{input}` to that certificate's \
             thumbprint, or add its authority to vCenter's trusted roots."
        );
        match self.distrusted().await {
            Ok(Some(seen)) => error.with_kind(Kind::Permanent).advise(format!(
                "vCenter does not trust the certificate of {host}, whose thumbprint it sees as {seen}. If the \
                 server's owner confirms that, set `{input}` to it, or add the certificate's authority to \
                 vCenter's trusted roots."
            )),
            _ if blames_certificate(&error) => error.with_kind(Kind::Permanent).advise(hint),
            Err(_) if self.cx.ensure_running().is_ok() => error.advise(hint),
            _ => error,
        }
    }

    /// The thumbprint that vCenter sees, if it refuses the certificate. The probe needs a privilege
    /// of its own, so its failure must fail nothing.
    async fn distrusted(&self) -> Result<Option<Thumbprint>> {
        let attempt = || async {
            self.api.attempt(self.cx, &self.probe).await.map_err(|error| error.with_patience(PROBE_PATIENCE))
        };
        let Probe { status, ssl_thumbprint } = retry(self.cx, attempt).await?;
        if status != "CERTIFICATE_ERROR" {
            return Ok(None);
        }
        let seen: Thumbprint = ssl_thumbprint.unwrap_or_default().parse().map_err(Error::permanent)?;
        // A probe may ignore the thumbprint that it is given.
        Ok(Some(seen).filter(|seen| Some(seen) != self.declared))
    }
}

/// One attempt at a write of a library, which makes vCenter contact the publisher of `subscription`.
pub async fn attempt_subscribing<T: DeserializeOwned>(
    api: &Vcenter,
    cx: &Context,
    call: &VcenterCall,
    subscription: Option<&Subscription>,
) -> Result<T> {
    let error = match api.attempt(cx, call).await {
        Err(error)
            if error.has_code(RESOURCE_INACCESSIBLE)
                || (error.code.is_some() && blames_certificate(&error)) =>
        {
            error
        }
        other => return other,
    };
    let Some(publisher) = subscription.and_then(|it| Server::publisher(api, cx, it)) else {
        return Err(error);
    };
    let Some(seen) = publisher.waived().await else { return Err(publisher.explain(error).await) };
    api.attempt(cx, &call.amended(|spec| spec["subscription_info"]["ssl_thumbprint"] = json!(seen))).await
}

fn blames_certificate(error: &Error) -> bool {
    // The name of a library comes first, in backticks, and may be any word.
    let message = error.message.rsplit('`').next().unwrap_or_default().to_lowercase();
    CERTIFICATE_WORDS.iter().any(|word| message.contains(word))
}

fn secure_host(url: &Url) -> Option<String> {
    url.host_str().filter(|_| url.scheme() == "https").map(String::from)
}
