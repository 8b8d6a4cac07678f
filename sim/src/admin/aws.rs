//! Calls to AWS from outside the stack.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::control::{Problem, read};
use crate::Simulator;
use crate::aws::{REGION, is_write};
use crate::message::{Request, Response, body_as_json};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AwsCall {
    service: String,
    action: String,
    params: Value,
    #[serde(default = "default_region")]
    region: String,
}

fn default_region() -> String {
    REGION.to_owned()
}

/// AWS as an administrator elsewhere sees it: with no lag, fault or log entry.
pub struct Admin<'a> {
    sim: &'a Simulator,
    pub(super) region: String,
}

impl Simulator {
    pub fn aws(&self) -> Admin<'_> {
        Admin { sim: self, region: default_region() }
    }
}

impl Admin<'_> {
    #[must_use]
    pub fn in_region(self, region: &str) -> Self {
        Self { region: region.to_owned(), ..self }
    }

    /// Parameters and result are as in boto3. A refusal has `Code` and `Message`.
    pub fn call(&self, service: &str, action: &str, params: Value) -> Result<Value, Value> {
        let call =
            AwsCall { service: service.into(), action: action.into(), params, region: self.region.clone() };
        self.ask(json!({"ask": "call", "write": is_write(action), "call": call}))
    }

    /// The `url` and `signingRegion` that botocore's rules give a service in this region.
    pub fn endpoint(&self, service: &str, fips: bool, dual_stack: bool) -> Result<Value, Value> {
        self.ask(json!({"ask": "endpoint", "arguments": [service, self.region, fips, dual_stack]}))
    }

    pub(super) fn send(&self, question: Value) -> Response {
        let mut world = self.sim.world();
        world.catch_up();
        world.clouds.aws.ask(question)
    }

    pub(super) fn ask(&self, question: Value) -> Result<Value, Value> {
        let reply = self.send(question);
        if reply.status().is_success() {
            Ok(body_as_json(reply.body()))
        } else {
            Err(body_as_json(reply.body()))
        }
    }
}

pub(super) fn control(sim: &Simulator, route: &str, request: &Request) -> Result<Value, Problem> {
    if route != "call" {
        return Err(Problem::NoSuchRoute);
    }
    let AwsCall { service, action, params, region } = read(request)?;
    sim.aws()
        .in_region(&region)
        .call(&service, &action, params)
        .map_err(|why| Problem::Invalid(why.to_string()))
}
