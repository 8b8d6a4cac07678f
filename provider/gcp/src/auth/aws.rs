//! An AWS identity as the subject token: a signed request for that identity, which Google's STS sends on.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::is_made_of;
use steady_core::issuer::Issuer;
use steady_core::net::sensitive;
use url::Url;

use super::external::download;

pub struct AwsSource {
    /// Where the instance metadata service has the zone, the roles, and a session for asking it.
    pub region_url: Option<Url>,
    pub roles_url: Option<Url>,
    pub session_url: Option<Url>,
    /// With `{region}` in it.
    pub verification_url: String,
}

impl AwsSource {
    pub async fn subject_token(&self, cx: &Context, issuer: &Issuer, audience: &str) -> Result<String> {
        let (region, credentials) = (self.region(cx, issuer).await?, self.credentials(cx, issuer).await?);
        cx.report.conceal([credentials.secret_access_key()].into_iter().chain(credentials.session_token()));
        // aws-sigv4 panics on a credential that cannot be a header.
        sensitive([credentials.access_key_id(), credentials.session_token().unwrap_or_default()].concat())?;
        let url = Url::parse(&self.verification_url.replace("{region}", &region));
        let url = url.map_err(|_| Error::permanent("`regional_cred_verification_url` is not a URL"))?;

        let identity = credentials.into();
        let params = SigningParams::builder().identity(&identity).region(&region).name("sts");
        let params = params
            .time(SystemTime::UNIX_EPOCH + (issuer.clock)().as_duration().unsigned_abs())
            .settings(SigningSettings::default())
            .build()
            .map_err(Error::bug)?
            .into();
        let headers = [("host", url.authority()), ("x-goog-cloud-target-resource", audience)];
        let request =
            SignableRequest::new("POST", url.as_str(), headers.into_iter(), SignableBody::Bytes(&[]));
        let (signature, _) = request.and_then(|it| sign(it, &params)).map_err(Error::permanent)?.into_parts();
        let header = |(key, value)| json!({"key": if key == "authorization" { "Authorization" } else { key }, "value": value});
        let request = json!({"url": url.as_str(), "method": "POST", "headers": Json::from_iter(signature.headers().chain(headers).map(header))});
        Ok(utf8_percent_encode(&request.to_string(), NON_ALPHANUMERIC).to_string())
    }

    async fn region(&self, cx: &Context, issuer: &Issuer) -> Result<String> {
        let region =
            match issuer.environment.get("AWS_REGION").or(issuer.environment.get("AWS_DEFAULT_REGION")) {
                Some(region) => region.to_owned(),
                None => {
                    let url = self.region_url.as_ref().ok_or_else(|| {
                        Error::permanent("AWS_REGION is not set, and there is no `region_url`")
                    })?;
                    let zone =
                        download(cx, issuer, Method::GET, url, &self.session(cx, issuer).await?).await?;
                    zone.trim().trim_end_matches(char::is_alphabetic).to_owned()
                }
            };
        Some(region)
            .filter(|it| is_made_of(it, 63, "-"))
            .ok_or_else(|| Error::permanent("the AWS region is not the name of one"))
    }

    async fn credentials(&self, cx: &Context, issuer: &Issuer) -> Result<Credentials> {
        let variable = |name| issuer.environment.get(name);
        if let Some((id, secret)) = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")) {
            return Ok(Credentials::new(
                id,
                secret,
                variable("AWS_SESSION_TOKEN").map(String::from),
                None,
                "environment",
            ));
        }
        let mut url = self
            .roles_url
            .clone()
            .ok_or_else(|| Error::permanent("AWS_ACCESS_KEY_ID is not set, and there is no `url`"))?;
        let session = &self.session(cx, issuer).await?;
        url.path_segments_mut().iter_mut().for_each(|path| _ = path.pop_if_empty().push(""));
        let role = download(cx, issuer, Method::GET, &url, session).await?;
        url.path_segments_mut().iter_mut().for_each(|path| _ = path.pop_if_empty().push(role.trim()));
        let reply: Json = serde_json::from_str(&download(cx, issuer, Method::GET, &url, session).await?)
            .unwrap_or_default();
        let keys = reply["AccessKeyId"].as_str().zip(reply["SecretAccessKey"].as_str());
        let (id, secret) =
            keys.ok_or_else(|| Error::permanent("the instance metadata service gives no credentials"))?;
        Ok(Credentials::new(id, secret, reply["Token"].as_str().map(String::from), None, "instance"))
    }

    /// The headers that the instance metadata service asks for.
    async fn session(&self, cx: &Context, issuer: &Issuer) -> Result<HeaderMap> {
        let (mut asking, mut session) = (HeaderMap::new(), HeaderMap::new());
        if let Some(url) = &self.session_url {
            asking.insert("x-aws-ec2-metadata-token-ttl-seconds", HeaderValue::from(300));
            session.insert(
                "x-aws-ec2-metadata-token",
                sensitive(download(cx, issuer, Method::PUT, url, &asking).await?.trim().into())?,
            );
        }
        Ok(session)
    }
}
