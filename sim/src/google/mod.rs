//! Google Cloud: KMS, and the endpoints that issue tokens for it.

mod auth;
mod enums;
pub(crate) mod error;
pub(crate) mod kms;
mod pem;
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
pub use kms::policy::{AuditConfig, AuditLogConfig, Binding, Condition, Policy};
use kms::{Kms, Route};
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

pub(crate) fn environment(address: SocketAddr) -> [(&'static str, String); 5] {
    let api = format!("http://{address}/v1/");
    [
        ("GOOGLE_KMS_CUSTOM_ENDPOINT", api.clone()),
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
}

/// The moment and the settings under which something happens.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
}

impl Google {
    pub fn snapshot(&self) -> Snapshot {
        self.kms.store.snapshot()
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
        self.kms.answer(route, request, env, mode == Mode::Stale)
    }
}

impl<S: AsRef<Settings>> Cloud<S> for Google {
    fn describe(&self, request: &Request) -> Option<Description> {
        Some(Description { principal: self.auth.principal(request), ..Service::of(request)?.describe() })
    }

    fn catch_up(&mut self, now: Timestamp, settings: &S) {
        self.kms.store.catch_up(Env { now, settings: settings.as_ref() });
    }

    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response {
        let env = Env { now: context.now, settings: context.settings.as_ref() };
        let answer = match Service::of(request) {
            None => return error_page(StatusCode::NOT_FOUND),
            Some(Service::Tokens(endpoint)) => return self.auth.answer(&endpoint, request, env),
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
        for field in ["/ciphertextCrc32c", "/plaintextCrc32c", "/pemCrc32c", "/publicKey/crc32cChecksum"] {
            if let Some(value) = body.pointer_mut(field)
                && let Some(checksum) = value.as_str().and_then(|text| text.parse::<u32>().ok())
            {
                *value = (checksum ^ 1).to_string().into();
            }
        }
        json_response(response.status().as_u16(), &body)
    }
}
