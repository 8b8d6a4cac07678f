//! A small client, and a world with one ring in it.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use steady_sim::google::{ACCESS_TOKEN, Settings, VersionState};
use steady_sim::{Delivery, Simulator};

pub const LOCATION: &str = "projects/p/locations/europe-west1";
pub const RING: &str = "projects/p/locations/europe-west1/keyRings/r";
pub const KEY: &str = "projects/p/locations/europe-west1/keyRings/r/cryptoKeys/k";
pub const START: &str = "2030-01-01T00:00:00Z";
pub const DAY: Duration = Duration::from_hours(24);

pub fn version(number: u64) -> String {
    format!("{KEY}/cryptoKeyVersions/{number}")
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl From<Delivery> for Reply {
    fn from(delivery: Delivery) -> Self {
        let Delivery::Response(response) = delivery else { panic!("no whole response: {delivery:?}") };
        let text = String::from_utf8_lossy(response.body());
        Self {
            status: response.status().as_u16(),
            body: text.parse().unwrap_or_else(|_| text.as_ref().into()),
        }
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn fails(self, status: u16, code: &str, words: &str) -> Value {
        let error = &self.body["error"];
        assert_eq!(
            (self.status, &error["status"], &error["code"]),
            (status, &json!(code), &json!(status)),
            "{error}"
        );
        assert!(error["message"].as_str().unwrap().contains(words), "no '{words}' in {error}");
        error.clone()
    }

    #[track_caller]
    pub fn invalid(self, words: &str) -> Value {
        self.fails(400, "INVALID_ARGUMENT", words)
    }

    #[track_caller]
    pub fn premature(self, words: &str) -> Value {
        self.fails(400, "FAILED_PRECONDITION", words)
    }

    #[track_caller]
    pub fn missing(self, words: &str) -> Value {
        self.fails(404, "NOT_FOUND", words)
    }
}

pub fn request_with(token: &str, method: &str, name: &str, body: &Value) -> http::Request<Bytes> {
    http::Request::builder()
        .method(method)
        .uri(format!("https://cloudkms.googleapis.com/v1/{name}"))
        .header("authorization", format!("Bearer {token}"))
        .body(if body.is_null() { Bytes::new() } else { body.to_string().into() })
        .unwrap()
}

pub fn request(method: &str, name: &str) -> http::Request<Bytes> {
    request_with(ACCESS_TOKEN, method, name, &Value::Null)
}

pub fn with_ring() -> Simulator {
    let sim = Simulator::starting_at(START.parse().unwrap());
    sim.post(&format!("{LOCATION}/keyRings?keyRingId=r"), json!({})).ok();
    sim
}

pub fn with_key() -> Simulator {
    let sim = with_ring();
    sim.create_key(json!({ "purpose": "ENCRYPT_DECRYPT" })).ok();
    sim
}

pub fn with_key_for(purpose: &str, algorithm: &str) -> Simulator {
    let sim = with_ring();
    sim.create_key(json!({ "purpose": purpose, "versionTemplate": { "algorithm": algorithm } })).ok();
    sim
}

pub trait Client {
    fn sim(&self) -> &Simulator;

    fn outside(&self, method: &str, name: &str, body: Value) -> Reply {
        let (status, body) = self.sim().call(method, &format!("/v1/{name}"), body);
        Reply { status, body }
    }

    fn get(&self, name: &str) -> Reply {
        self.outside("GET", name, Value::Null)
    }

    fn delete(&self, name: &str) -> Reply {
        self.outside("DELETE", name, Value::Null)
    }

    fn post(&self, name: &str, body: Value) -> Reply {
        self.outside("POST", name, body)
    }

    fn verb(&self, name: &str, verb: &str, body: Value) -> Reply {
        self.post(&format!("{name}:{verb}"), body)
    }

    fn patch(&self, name: &str, mask: &str, body: Value) -> Reply {
        self.outside("PATCH", &format!("{name}?updateMask={mask}"), body)
    }

    fn create_key(&self, body: Value) -> Reply {
        self.post(&format!("{RING}/cryptoKeys?cryptoKeyId=k"), body)
    }

    fn add_version(&self, body: Value) -> Reply {
        self.post(&format!("{KEY}/cryptoKeyVersions"), body)
    }

    fn destroy(&self, number: u64) -> Reply {
        self.verb(&version(number), "destroy", json!({}))
    }

    fn states(&self) -> Vec<VersionState> {
        self.sim().google().key(KEY).unwrap().states()
    }

    fn set(&self, change: impl FnOnce(&mut Settings)) {
        self.sim().configure(|settings| change(&mut settings.google));
    }

    /// As a client with the static token, through the log and the faults.
    async fn send(&self, method: &str, name: &str) -> Reply {
        self.sim().handle(request(method, name)).await.into()
    }
}

impl Client for Simulator {
    fn sim(&self) -> &Simulator {
        self
    }
}
