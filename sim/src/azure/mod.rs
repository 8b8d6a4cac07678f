//! Azure: Entra, Resource Manager, managed identities, roles, Key Vault and Compute.

mod arm;
mod entra;
mod error;
mod jwt;
mod limits;
mod settings;
mod shape;
mod spelling;
mod store;
mod vault;

use std::net::SocketAddr;

use aws_lc_rs::digest;
use entra::Entra;
use error::{Error, Result};
use http::{Method, StatusCode};
use jiff::Timestamp;
use limits::Limits;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
pub use settings::{OperationForm, Settings, Variations};
use store::Store;
pub use store::{Item, ItemState, Snapshot};

use crate::cloud::{Cloud, Context, Description, Mode, Refusal};
use crate::message::{Request, Response, error_page, json_response};

pub const TENANT: &str = "11111111-1111-4111-8111-111111111111";
/// The subscription that the binary announces. Every other one exists too.
pub const SUBSCRIPTION: &str = "22222222-2222-4222-8222-222222222222";
/// The one application, which every kind of credential signs in as.
pub const CLIENT_ID: &str = "33333333-3333-4333-8333-333333333333";
/// Its service principal, for access policies.
pub const OBJECT_ID: &str = "44444444-4444-4444-8444-444444444444";
/// A user and a group of the tenant.
pub const USER_ID: &str = "55555555-5555-4555-8555-555555555555";
pub const GROUP_ID: &str = "66666666-6666-4666-8666-666666666666";
pub const CLIENT_SECRET: &str = "steady-sim-secret";
/// What a CI job shows to get an assertion, and an App Service to get a token.
pub const REQUEST_TOKEN: &str = "steady-sim-request-token";

/// The names under which the simulator answers on loopback.
pub(crate) const LOOPBACK_VAULTS: &str = "vault.localhost";

/// The credentials. They suit any cloud's real host names, for a client in memory.
pub const CREDENTIALS: [(&str, &str); 4] = [
    ("ARM_TENANT_ID", TENANT),
    ("ARM_SUBSCRIPTION_ID", SUBSCRIPTION),
    ("ARM_CLIENT_ID", CLIENT_ID),
    ("ARM_CLIENT_SECRET", CLIENT_SECRET),
];

pub(crate) fn environment(address: SocketAddr) -> impl Iterator<Item = (&'static str, String)> {
    CREDENTIALS.into_iter().map(|(name, value)| (name, value.to_owned())).chain([
        ("ARM_METADATA_HOSTNAME", address.to_string()),
        ("ARM_MSI_ENDPOINT", format!("http://{address}{}", entra::MACHINE_PATH)),
        ("ARM_USE_CLI", "false".to_owned()),
    ])
}

#[derive(Default)]
pub(crate) struct Azure {
    pub entra: Entra,
    limits: Limits,
    store: Store,
}

/// One request, and the moment and settings under which it is answered.
struct AzureCall<'a> {
    request: &'a Request,
    /// The path's segments, decoded, as they were spelt.
    segments: Vec<String>,
    now: Timestamp,
    settings: &'a Settings,
    /// Whether tokens, permissions, limits and lags are left out.
    outside: bool,
}

impl AzureCall<'_> {
    fn method(&self) -> &str {
        self.request.method.as_str()
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.request.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn denies(&self, permission: &str) -> bool {
        !self.outside && self.settings.denied.iter().any(|denied| denied.eq_ignore_ascii_case(permission))
    }

    fn is_unsupported(&self, permission: &str) -> bool {
        !self.outside && self.settings.unsupported.iter().any(|it| it.eq_ignore_ascii_case(permission))
    }

    /// One page of `items`, whose link to the next begins with `origin`.
    fn page(&self, origin: &str, items: Vec<Value>, size: usize) -> Response {
        let start = self.parameter("$skiptoken").and_then(|token| token.parse().ok()).unwrap_or(0_usize);
        let size = size.min(self.settings.max_page_size).max(1);
        // Lists often end with an empty page, and those of vaults always do.
        let least = if self.request.path.ends_with("/vaults") { 1 } else { size };
        let next = (start.saturating_add(least) <= items.len()).then(|| {
            let kept = self.request.query.iter().filter(|(name, _)| name != "$skiptoken");
            let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish();
            format!("{origin}{}?{query}&$skiptoken={}", self.request.path, start + size)
        });
        let value: Vec<_> = items.into_iter().skip(start).take(size).collect();
        let mut page = json!({ "value": value, "nextLink": next });
        if next.is_none() && Service::of(self.request) == Some(Service::Arm) {
            shape::take(&mut page, "nextLink");
        }
        json_response(200, &page)
    }
}

fn segments(request: &Request) -> Vec<String> {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    request.path.trim_matches('/').split('/').map(decode).collect()
}

/// The suffix of the vaults that go with a Resource Manager host.
fn vault_suffix(host: &str) -> String {
    match (host, host.rsplit_once(':')) {
        (_, Some((_, port))) => format!("{LOOPBACK_VAULTS}:{port}"),
        ("management.usgovcloudapi.net", _) => "vault.usgovcloudapi.net".into(),
        ("management.chinacloudapi.cn", _) => "vault.azure.cn".into(),
        _ => "vault.azure.net".into(),
    }
}

/// Thirty-two hex digits that look random, and follow from `seed`.
fn scrambled(seed: u64) -> String {
    let hash = digest::digest(&digest::SHA256, &seed.to_be_bytes());
    hash.as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

fn guid(seed: u64) -> String {
    let digits = scrambled(seed);
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}

fn with_header(mut response: Response, name: &'static str, value: impl ToString) -> Response {
    response
        .headers_mut()
        .extend(value.to_string().parse().ok().map(|value| (http::HeaderName::from_static(name), value)));
    response
}

fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

#[derive(Clone, Copy, PartialEq)]
enum Service {
    Entra(entra::Endpoint),
    Arm,
    Vault,
}

impl Service {
    fn of(request: &Request) -> Option<Self> {
        let first = request.path.split('/').nth(1)?.to_ascii_lowercase();
        match first.as_str() {
            "subscriptions" | "providers" => Some(Self::Arm),
            "secrets"
            | "deletedsecrets"
            | "keys"
            | "deletedkeys"
            | "certificates"
            | "deletedcertificates" => Some(Self::Vault),
            _ => entra::Endpoint::of(&request.path).map(Self::Entra),
        }
    }
}

impl Azure {
    pub fn snapshot(&self) -> Snapshot {
        self.store.snapshot()
    }

    fn dispatch(&mut self, service: Service, call: &AzureCall) -> Result<Response> {
        match service {
            Service::Entra(endpoint) => Ok(self.entra.answer(endpoint, call)),
            Service::Arm => arm::answer(self, call),
            Service::Vault => vault::answer(self, call),
        }
    }
}

impl<S: AsRef<Settings>> Cloud<S> for Azure {
    fn describe(&self, request: &Request) -> Option<Description> {
        let (service, token_call) = match Service::of(request)? {
            Service::Entra(_) => ("entra", true),
            Service::Arm => ("arm", false),
            Service::Vault => ("keyvault", false),
        };
        let reads = matches!(request.method, Method::GET | Method::HEAD)
            || request.path.ends_with("/checkNameAvailability");
        let principal = self.entra.knows(request).then(|| OBJECT_ID.to_owned());
        Some(Description {
            service,
            write: !token_call && !reads,
            token_call,
            principal,
            ..Description::default()
        })
    }

    fn catch_up(&mut self, now: Timestamp, settings: &S) {
        self.store.catch_up(now, settings.as_ref());
    }

    fn resolves(&self, request: &Request, context: &Context<S>) -> bool {
        Service::of(request) != Some(Service::Vault)
            || vault::resolves(&self.store, &request.host, context.now, context.settings.as_ref())
    }

    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response {
        let Some(service) = Service::of(request) else { return error_page(StatusCode::NOT_FOUND) };
        let call = AzureCall {
            request,
            segments: segments(request),
            now: context.now,
            settings: context.settings.as_ref(),
            outside: context.mode == Mode::Outside,
        };
        let stale = context.mode == Mode::Stale;
        if stale {
            self.store.flip();
        }
        let response = self.dispatch(service, &call).unwrap_or_else(Error::response);
        if stale {
            self.store.flip();
        }
        let wrote = request.method != Method::GET && !matches!(service, Service::Entra(_));
        if wrote && response.status().is_success() {
            self.store.commit();
        }
        with_header(response, "x-ms-request-id", scrambled(self.store.serial()))
    }

    fn refuse(&self, request: &Request, refusal: Refusal) -> Response {
        match (Service::of(request), refusal) {
            (Some(Service::Entra(_)), _) => entra::refusal(refusal),
            (_, Refusal::Internal) => Error::new(500, "InternalServerError", "Please try again.").response(),
            (Some(Service::Vault), Refusal::Throttled) => limits::vault_throttled().response(),
            (Some(Service::Vault), Refusal::Forbidden) => vault::no_role("this action").response(),
            (_, Refusal::Throttled) => limits::arm_throttled().response(),
            (_, Refusal::Forbidden) => arm::unauthorized("this action", &request.path).response(),
        }
    }

    fn revoke_token(&mut self, request: &Request) {
        self.entra.revoked.extend(request.bearer_token().map(str::to_owned));
    }

    fn restore_tokens(&mut self) {
        self.entra.revoked.clear();
    }

    fn corrupt_checksum(&self, response: Response) -> Response {
        response
    }
}
