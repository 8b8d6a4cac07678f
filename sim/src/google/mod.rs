//! Google Cloud: KMS, identities, secrets, and the endpoints that issue tokens for them.

mod auth;
mod enablement;
mod enums;
pub(crate) mod error;
mod identity;
pub(crate) mod kms;
mod pem;
mod policy;
mod router;
mod settings;
mod wire;

use std::net::SocketAddr;

use auth::Auth;
pub use enums::{ProtectionLevel, Purpose, VersionState};
pub use error::Code;
use error::Error;
use http::StatusCode;
use jiff::Timestamp;
pub use kms::model::{CryptoKey, ExternalOptions, KeyRing, KeySnapshot, RetiredKey, Snapshot, Version};
use kms::{Kms, Route};
pub use policy::{AuditConfig, AuditLogConfig, Binding, Condition, Policy};
use router::Service;
pub use settings::{Account, ApiState, Paging, Settings, Variations};

use crate::cloud::{Cloud, Context, Description, Mode, Refusal};
use crate::message::{Request, Response, body_as_json, error_page, json_response};

/// The access token that needs no token call and does not expire.
pub const ACCESS_TOKEN: &str = "steady-sim-token";
/// Whom [`ACCESS_TOKEN`] belongs to.
pub const ACCESS_TOKEN_PRINCIPAL: &str = "developer@example.com";
/// The project that the binary announces. Every other project exists too.
pub const PROJECT: &str = "steady-sim";
/// Another name of [`PROJECT`].
pub const PROJECT_NUMBER: &str = "123456789012";
/// The real token endpoint, which a client in memory reaches under its own name.
pub const TOKEN_URI: &str = "https://oauth2.googleapis.com/token";

pub(crate) fn environment(address: SocketAddr) -> [(&'static str, String); 9] {
    let api = format!("http://{address}/v1/");
    [
        ("GOOGLE_KMS_CUSTOM_ENDPOINT", api.clone()),
        ("GOOGLE_IAM_BETA_CUSTOM_ENDPOINT", api.clone()),
        ("GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT", api.clone()),
        ("GOOGLE_SECRET_MANAGER_CUSTOM_ENDPOINT", api.clone()),
        ("GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT", api.clone()),
        ("GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT", api),
        ("GOOGLE_OAUTH_ACCESS_TOKEN", ACCESS_TOKEN.to_owned()),
        ("GOOGLE_PROJECT", PROJECT.to_owned()),
        ("GCE_METADATA_HOST", address.to_string()),
    ]
}

#[derive(Default)]
pub(crate) struct Google {
    pub auth: Auth,
    pub kms: Kms,
    pub identity: identity::Identity,
}

/// The moment and the settings under which something happens.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
}

impl Google {
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.kms.store.snapshot();
        self.identity.store.add_to(&mut snapshot);
        snapshot
    }

    /// Turns the grants of an account that the API does not hold into `deleted:` members.
    pub fn mark_account_deleted(&mut self, email: &str) {
        let unique_id = format!("1{:020}", self.kms.store.next_serial());
        self.respell_member(&policy::spellings(email, &unique_id));
    }

    fn respell_member(&mut self, spellings: &[String; 2]) {
        self.kms.store.respell_member(spellings);
        self.identity.store.respell_member(spellings);
    }

    fn call_identity(
        &mut self,
        route: &identity::Route,
        request: &Request,
        env: Env,
        mode: Mode,
    ) -> Result<Response, Error> {
        if mode != Mode::Outside {
            self.auth.authenticate(request, route.service(), env.now)?;
            self.identity.gate.admit(route, env)?;
        }
        let response = self.identity.answer(route, request, env, mode)?;
        if let Some(spellings) = self.identity.store.respelt.take() {
            self.kms.store.respell_member(&spellings);
        }
        Ok(response)
    }

    fn call_kms(
        &mut self,
        route: &Route,
        request: &Request,
        env: Env,
        mode: Mode,
    ) -> Result<Response, Error> {
        if mode != Mode::Outside {
            self.auth.authenticate(request, "cloudkms", env.now)?;
            self.kms.gate.admit(route, request, env)?;
        }
        self.kms.answer(route, request, &self.identity.store, env, mode == Mode::Stale)
    }
}

impl<S: AsRef<Settings>> Cloud<S> for Google {
    fn describe(&self, request: &Request) -> Option<Description> {
        Some(Description { principal: self.auth.principal(request), ..Service::of(request)?.describe() })
    }

    fn catch_up(&mut self, now: Timestamp, settings: &S) {
        self.kms.store.catch_up(Env { now, settings: settings.as_ref() });
        self.identity.store.catch_up(now);
    }

    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response {
        let env = Env { now: context.now, settings: context.settings.as_ref() };
        let answer = match Service::of(request) {
            None => return error_page(StatusCode::NOT_FOUND),
            Some(Service::Tokens(endpoint)) => return self.auth.answer(&endpoint, request, env),
            Some(Service::Identity(route)) => {
                let answer = self.call_identity(&route, request, env, context.mode);
                return answer.unwrap_or_else(|error| error.under(env.settings).response());
            }
            Some(Service::Kms(route)) => self.call_kms(&route, request, env, context.mode),
        };
        let response = answer.unwrap_or_else(|error| error.under(env.settings).response());
        match env.settings.variations.names_by_number {
            true => response.map(|body| {
                let [id, number] = [PROJECT, PROJECT_NUMBER].map(|project| format!("projects/{project}/"));
                String::from_utf8_lossy(&body).replace(&id, &number).into()
            }),
            false => response,
        }
    }

    fn refuse(&self, request: &Request, refusal: Refusal) -> Response {
        match (refusal, Service::of(request)) {
            (Refusal::Throttled, Some(service)) => service.throttled().response(),
            (Refusal::Forbidden, Some(service)) => service.forbidden().response(),
            (Refusal::Internal, _) | (_, None) => Error::internal().response(),
        }
    }

    fn revoke_token(&mut self, request: &Request) {
        self.auth.revoked.extend(request.bearer_token().map(str::to_owned));
    }

    fn restore_tokens(&mut self) {
        self.auth.revoked.clear();
    }

    fn corrupt_checksum(&self, response: Response) -> Response {
        let mut body = body_as_json(response.body());
        for field in [
            "/ciphertextCrc32c",
            "/plaintextCrc32c",
            "/pemCrc32c",
            "/publicKey/crc32cChecksum",
            "/payload/dataCrc32c",
        ] {
            if let Some(value) = body.pointer_mut(field)
                && let Some(checksum) = value.as_str().and_then(|text| text.parse::<u32>().ok())
            {
                *value = (checksum ^ 1).to_string().into();
            }
        }
        json_response(response.status().as_u16(), &body)
    }
}
