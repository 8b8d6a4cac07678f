//! AWS: moto, behind a front (in `front/`) that adds lag and corrects what moto gets wrong.

mod moto;
mod settings;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::moto::Moto;
pub use self::moto::{MotoGuard, install_moto};
pub use self::settings::Settings;
use crate::cloud::{Cloud, Context, Description, Mode, Refusal};
use crate::message::{Request, Response, body_as_json};

pub const ACCOUNT: &str = "123456789012";
pub const REGION: &str = "us-east-1";
/// The key of the user `developer`, which does not expire.
pub const ACCESS_KEY: &str = "AKIASTEADYSIMULATOR0";
pub const SECRET_KEY: &str = "steady-sim-secret";
/// An x86 image of Amazon's.
pub const IMAGE: &str = "ami-0000000000000a001";
/// The path at which a container's agent hands out temporary credentials.
pub const CONTAINER_CREDENTIALS: &str = "/aws/container-credentials";

const SERVICES: [&str; 6] = ["autoscaling", "ec2", "iam", "kms", "secretsmanager", "sts"];

/// Every live object of the default account, under names such as `role/app`.
pub type Snapshot = BTreeMap<String, Value>;

/// Credentials that need no request, and no way to a real metadata service.
pub const CREDENTIALS: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
    ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
    ("AWS_REGION", REGION),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

pub(crate) fn environment(address: SocketAddr) -> impl Iterator<Item = (&'static str, String)> {
    let credentials = CREDENTIALS.into_iter().map(|(name, value)| (name, value.to_owned()));
    credentials.chain([("AWS_ENDPOINT_URL", format!("http://{address}"))])
}

#[derive(Default)]
pub(crate) struct Aws {
    moto: RefCell<Moto>,
    now: Timestamp,
    settings: Settings,
    revoked: BTreeSet<String>,
}

impl Aws {
    pub fn snapshot(&self) -> Snapshot {
        if !self.moto.borrow().is_started() {
            return Snapshot::new();
        }
        // A failure must not look like an empty account.
        let reply = self.ask(json!({"ask": "objects"}));
        serde_json::from_slice(reply.body())
            .unwrap_or_else(|_| [("broken".into(), body_as_json(reply.body()))].into())
    }

    pub fn ask(&self, mut question: Value) -> Response {
        question["now"] = json!(self.now.as_duration().as_secs_f64());
        question["settings"] = json!(self.settings);
        self.moto.borrow_mut().ask(&question)
    }
}

/// The access key and the service in a request's signature.
fn signer(request: &Request) -> Option<(&str, &str)> {
    let scope = request.header("authorization")?.strip_prefix("AWS4-HMAC-SHA256 Credential=")?;
    let mut parts = scope.split('/');
    Some((parts.next()?, parts.nth(2)?))
}

/// The service and the action of an API call.
pub(crate) fn operation(request: &Request) -> Option<(&'static str, String)> {
    let action = match request.header("x-amz-target") {
        Some(target) => {
            target.strip_prefix("TrentService.").or(target.strip_prefix("secretsmanager."))?.to_owned()
        }
        None => request.form()?.into_iter().find(|(name, _)| name == "Action")?.1,
    };
    let named = signer(request).map_or("sts", |(_, service)| service);
    Some((SERVICES.into_iter().find(|service| *service == named && request.path == "/")?, action))
}

fn is_metadata(request: &Request) -> bool {
    request.path == CONTAINER_CREDENTIALS
        || request.path == "/latest/api/token"
        || request.path.starts_with("/latest/meta-data/iam/security-credentials/")
}

pub(crate) fn is_write(action: &str) -> bool {
    !["Describe", "Get", "List", "AssumeRole"].iter().any(|verb| action.starts_with(verb))
}

impl<S: AsRef<Settings>> Cloud<S> for Aws {
    fn describe(&self, request: &Request) -> Option<Description> {
        if is_metadata(request) {
            return Some(Description { service: "aws-metadata", token_call: true, ..Description::default() });
        }
        let (service, action) = operation(request)?;
        Some(Description {
            service,
            write: is_write(&action),
            token_call: action.starts_with("AssumeRole"),
            principal: signer(request).map(|(key, _)| key.to_owned()),
            action: Some(action),
            ..Description::default()
        })
    }

    fn catch_up(&mut self, now: Timestamp, settings: &S) {
        self.now = now;
        self.settings.clone_from(settings.as_ref());
    }

    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response {
        let Some((service, action)) = operation(request) else {
            return self.ask(json!({"ask": "metadata", "path": request.path}));
        };
        let headers =
            request.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let mut headers: BTreeMap<_, _> = headers.collect();
        headers.insert("host", &request.host);
        self.ask(json!({
            "ask": "request",
            "service": service,
            "write": is_write(&action),
            "action": action,
            "headers": headers,
            "body": String::from_utf8_lossy(&request.body),
            "remember": context.expects_stale_read,
            "stale": context.mode == Mode::Stale,
            "trusted": context.mode == Mode::Outside,
            "revoked": signer(request).is_some_and(|(key, _)| self.revoked.contains(key)),
        }))
    }

    fn refuse(&self, request: &Request, refusal: Refusal) -> Response {
        let refusal = match refusal {
            Refusal::Throttled => "throttled",
            Refusal::Forbidden => "forbidden",
            Refusal::Internal => "internal",
        };
        // The metadata routes have no wording of their own, and EC2's has telling statuses.
        let service = operation(request).map_or("ec2", |(service, _)| service);
        self.ask(json!({"ask": "refusal", "service": service, "refusal": refusal}))
    }

    fn revoke_token(&mut self, request: &Request) {
        self.revoked.extend(signer(request).map(|(key, _)| key.to_owned()));
    }

    fn restore_tokens(&mut self) {
        self.revoked.clear();
    }

    fn corrupt_checksum(&self, response: Response) -> Response {
        response
    }
}
