//! What all of a run's calls to AWS share: configuration, credentials, account and signing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_config::SdkConfig;
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::header::{AUTHORIZATION, DATE};
use jiff::SignedDuration;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::machine::Clock;
use steady_core::net::{Effect, Network, Operation, Request, Response, TokenCache, sensitive};
use steady_core::resource::{Api, Designation};
use steady_core::run::{Run, Service};
use steady_core::sync::{Extensions, lock};
use steady_core::value::{Field, Properties};
use tokio::sync::OnceCell;

use super::auth::{Chain, system_time};
use super::endpoints::{Address, Product, address};
use super::formats::{ArnParts, AwsRegion};
use super::identity::Caller;
use super::{errors, protocol};
use crate::types::Settings;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// AWS refuses signatures from five minutes off.
const TOLERATED_SKEW: SignedDuration = SignedDuration::from_mins(4);

pub struct Aws {
    pub(super) chain: Chain,
    pub(super) settings: Arc<Settings>,
    pub(super) caller: OnceCell<Caller>,
    pub(super) extensions: Extensions,
    network: Arc<Network>,
    clock: Clock,
    configuration: OnceCell<SdkConfig>,
    credentials: TokenCache<Credentials>,
    /// How far AWS's clock is ahead of ours.
    skew: Mutex<SignedDuration>,
}

impl Service for Aws {
    fn start(run: &Run) -> Result<Self> {
        Ok(Self {
            chain: Chain::new(run)?,
            settings: run.settings::<Settings>()?,
            caller: OnceCell::new(),
            extensions: Extensions::default(),
            network: run.service()?,
            clock: run.platform.clock.clone(),
            configuration: OnceCell::new(),
            credentials: TokenCache::new(run.platform.clock.clone()),
            skew: Mutex::default(),
        })
    }
}

const ARN: Field<String> = Field::new("arn");

impl Api for Aws {
    type Settings = Settings;

    const IDS_ARE_PER_ACCOUNT: bool = true;
    const ALL_LABELS: Option<&'static str> = Some(super::tags::ALL);

    fn inherited_account(outputs: &Properties) -> Option<String> {
        let arn = outputs.get(ARN)?;
        ArnParts::of(&arn).filter(|arn| !arn.account.is_empty()).map(|arn| account_name(arn.account))
    }

    /// IAM ignores case, and the ID of a secret's version has the secret's name or its ARN.
    fn designation(token: &str, id: String, outputs: &Properties) -> Designation {
        if token.starts_with("steady:aws/iam:") {
            return id.to_ascii_lowercase().into();
        }
        match id.rsplit_once('|').and_then(|(_, version)| Some((outputs.get(ARN)?, version))) {
            Some((secret, version)) => format!("{secret}|{version}").into(),
            None => id.into(),
        }
    }

    fn refuses_marks(error: &Error) -> bool {
        super::optional::refuses_tags(error)
    }

    async fn account(&self, cx: &Context) -> Result<String> {
        Ok(account_name(&self.caller(cx).await?.account))
    }
}

fn account_name(number: &str) -> String {
    format!("AWS account {number}")
}

impl Aws {
    /// `given`, or else the provider's region.
    pub(super) async fn region(&self, cx: &Context, given: Option<&AwsRegion>) -> Result<AwsRegion> {
        if let Some(region) = given {
            return Ok(region.clone());
        }
        let region = self.configuration(cx).await?.region().ok_or_else(|| {
            Error::permanent("no AWS region is set").advise("Set `steady:awsRegion` or AWS_REGION.")
        })?;
        region
            .as_ref()
            .parse()
            .map_err(|problem| Error::permanent(format!("the region in AWS_REGION or the profile {problem}")))
    }

    pub(super) async fn address(
        &self,
        cx: &Context,
        product: Product,
        region: Option<&AwsRegion>,
    ) -> Result<Address> {
        let (configuration, region) = (self.configuration(cx).await?, self.region(cx, region).await?);
        let [fips, dual_stack] =
            [configuration.use_fips(), configuration.use_dual_stack()].map(|on| on == Some(true));
        Ok(match self.chain.custom_endpoint(configuration, product)? {
            Some(custom) => Address { url: custom.to_string(), signing_region: region.to_string() },
            None => address(product, &region, fips, dual_stack),
        })
    }

    /// Signs a request afresh and sends it once.
    pub(super) async fn exchange(
        &self,
        cx: &Context,
        product: Product,
        region: Option<&AwsRegion>,
        (action, effect): (&str, Effect),
        params: &Json,
    ) -> Result<Response> {
        let address = self.address(cx, product, region).await?;
        let credentials = self.credentials.get(cx, || Box::pin(self.chain.fetch(cx))).await?;
        cx.report.conceal([credentials.secret_access_key()].into_iter().chain(credentials.session_token()));
        let skew = *lock(&self.skew);
        let mut request =
            self.signed(&credentials, product, &address, skew, protocol::encode(product, action, params))?;
        request.extensions_mut().insert(Operation(action.into()));
        let response = self.network.send(cx, request, effect, REQUEST_TIMEOUT).await?;
        if response.status().is_success() {
            self.credentials.accepted();
            return Ok(response);
        }
        let error = errors::classify(&response, effect);
        Err(if errors::may_be_skew(&error) && self.corrects_skew(&response, skew) {
            error.with_kind(Kind::Transient).with_patience(REQUEST_TIMEOUT)
        } else if errors::is_expiry(&error) {
            self.credentials.refused(&credentials, error.advise("Renew the credentials."))
        } else {
            error
        })
    }

    async fn configuration(&self, cx: &Context) -> Result<&SdkConfig> {
        self.configuration.get_or_try_init(|| Box::pin(self.chain.configuration(cx))).await
    }

    fn signed(
        &self,
        credentials: &Credentials,
        product: Product,
        address: &Address,
        skew: SignedDuration,
        (headers, body): (Vec<(&'static str, String)>, String),
    ) -> Result<Request> {
        let (identity, now) = (credentials.clone().into(), (self.clock)());
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&address.signing_region)
            .name(product.name())
            .time(system_time(now.checked_add(skew).unwrap_or(now)))
            .settings(SigningSettings::default());
        let params = params.build().map_err(Error::bug)?.into();
        let pairs = headers.iter().map(|(name, value)| (*name, value.as_str()));
        let signable =
            SignableRequest::new("POST", &address.url, pairs.clone(), SignableBody::Bytes(body.as_bytes()));
        // aws-sigv4 panics on a credential that cannot be a header.
        sensitive([credentials.access_key_id(), credentials.session_token().unwrap_or_default()].concat())?;
        let (signature, _) =
            signable.and_then(|it| sign(it, &params)).map_err(Error::permanent)?.into_parts();

        let request = pairs
            .fold(http::Request::post(&address.url), |request, (name, value)| request.header(name, value));
        let mut request = request.body(body.into()).map_err(Error::permanent)?;
        signature.apply_to_request_http1x(&mut request);
        request.headers_mut().get_mut(AUTHORIZATION).into_iter().for_each(|value| value.set_sensitive(true));
        Ok(request)
    }

    /// Adopts AWS's time, if a request that was signed with the skew `used` was far from it.
    fn corrects_skew(&self, response: &Response, used: SignedDuration) -> bool {
        let date =
            response.headers().get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let skew = date.map(|date| date.duration_since((self.clock)()));
        skew.filter(|skew| (*skew - used).abs() > TOLERATED_SKEW)
            .map(|skew| *lock(&self.skew) = skew)
            .is_some()
    }
}
