//! The OAuth token endpoint and the STS token exchange.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Auth, CLOUD_PLATFORM};
use crate::google::Env;
use crate::google::wire::camel_case;
use crate::message::{Request, Response, json_response};

const CLIENT_ID: &str = "steady-sim.apps.example.com";
const CLIENT_SECRET: &str = "steady-sim-client-secret";
const TOKEN_TYPE_PREFIX: &str = "urn:ietf:params:oauth:token-type:";
const SUBJECT_TOKEN_TYPES: [&str; 4] = ["jwt", "id_token", "access_token", "saml2"];
const AWS_TOKEN_TYPE: &str = "urn:ietf:params:aws:token-type:aws4_request";

/// An error in the form of RFC 6749.
pub(super) struct Rejection {
    error: &'static str,
    description: String,
}

pub(super) fn reject<T>(error: &'static str, description: impl Into<String>) -> Result<T, Rejection> {
    Err(Rejection { error, description: description.into() })
}

pub(super) fn respond(outcome: Result<Value, Rejection>) -> Response {
    match outcome {
        Ok(body) => json_response(200, &body),
        Err(Rejection { error, description }) => {
            let status = if error == "invalid_client" { 401 } else { 400 };
            json_response(status, &json!({ "error": error, "error_description": description }))
        }
    }
}

/// The fields of a form or a JSON object, which both endpoints take, in either spelling.
struct Fields(BTreeMap<String, String>);

impl Fields {
    fn of(request: &Request) -> Result<Self, Rejection> {
        let json =
            || serde_json::from_slice::<BTreeMap<String, String>>(&request.body).ok().map(Vec::from_iter);
        let Some(fields) = request.form().or_else(json) else {
            return reject("invalid_request", "The body is neither a form nor a JSON object of strings.");
        };
        Ok(Self(fields.into_iter().map(|(name, value)| (camel_case(&name), value)).collect()))
    }

    fn optional(&mut self, name: &str) -> Option<String> {
        self.0.remove(&camel_case(name))
    }

    fn required(&mut self, name: &str) -> Result<String, Rejection> {
        match self.optional(name) {
            Some(value) if !value.is_empty() => Ok(value),
            _ => reject("invalid_request", format!("Missing required parameter: {name}")),
        }
    }

    fn finish(self) -> Result<(), Rejection> {
        self.0
            .keys()
            .next()
            .map_or(Ok(()), |name| reject("invalid_request", format!("Unknown parameter: {name}")))
    }
}

impl Auth {
    pub fn mint_user_file(&mut self, email: &str) -> Value {
        let token = format!("steady-sim-refresh-{}", self.refresh_tokens.len() + 1);
        self.refresh_tokens.insert(token.clone(), email.to_owned());
        json!({
            "type": "authorized_user",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
            "refresh_token": token,
        })
    }

    pub fn mint_subject_token(&mut self, principal: &str) -> String {
        let token = format!("steady-sim-subject-{}", self.subject_tokens.len() + 1);
        self.subject_tokens.insert(token.clone(), principal.to_owned());
        token
    }

    pub(super) fn grant_token(&mut self, request: &Request, env: Env) -> Result<Value, Rejection> {
        let mut fields = Fields::of(request)?;
        let (principal, scopes) = match fields.required("grant_type")?.as_str() {
            "urn:ietf:params:oauth:grant-type:jwt-bearer" => {
                self.verify_assertion(&fields.required("assertion")?, env)?
            }
            "refresh_token" => {
                if fields.required("client_id")? != CLIENT_ID
                    || fields.required("client_secret")? != CLIENT_SECRET
                {
                    return reject("invalid_client", "The OAuth client was not found.");
                }
                let Some(user) = self.refresh_tokens.get(&fields.required("refresh_token")?) else {
                    return reject("invalid_grant", "Token has been expired or revoked.");
                };
                (user.clone(), fields.optional("scope").unwrap_or_else(|| CLOUD_PLATFORM.to_owned()))
            }
            other => return reject("unsupported_grant_type", format!("Invalid grant_type: {other}")),
        };
        fields.finish()?;
        Ok(self.token_reply(&principal, &scopes, env))
    }

    pub(super) fn exchange_token(&mut self, request: &Request, env: Env) -> Result<Value, Rejection> {
        let mut fields = Fields::of(request)?;
        if fields.required("grant_type")? != "urn:ietf:params:oauth:grant-type:token-exchange" {
            return reject("unsupported_grant_type", "The grant_type must be that of a token exchange.");
        }
        let audience = fields.required("audience")?;
        if !audience.starts_with("//iam.googleapis.com/") {
            return reject("invalid_target", "The audience must be the full name of an identity provider.");
        }
        let requested = fields.required("requested_token_type")?;
        if requested.strip_prefix(TOKEN_TYPE_PREFIX) != Some("access_token") {
            return reject("invalid_request", format!("Invalid requested_token_type: {requested}"));
        }
        let given = fields.required("subject_token_type")?;
        let standard =
            given.strip_prefix(TOKEN_TYPE_PREFIX).is_some_and(|kind| SUBJECT_TOKEN_TYPES.contains(&kind));
        if !standard && given != AWS_TOKEN_TYPE {
            return reject("invalid_request", format!("Invalid subject_token_type: {given}"));
        }
        let token = fields.required("subject_token")?;
        let signer = || aws_signer(&token, &audience).filter(|_| given == AWS_TOKEN_TYPE);
        let Some(principal) = self.subject_tokens.get(&token).cloned().or_else(signer) else {
            return reject("invalid_grant", "The subject token is not valid.");
        };
        let scopes = fields.required("scope")?;
        fields.optional("options");
        fields.finish()?;

        let mut reply = self.token_reply(&principal, &scopes, env);
        reply["issued_token_type"] = requested.into();
        Ok(reply)
    }
}

/// The access key that has signed a request for its own identity. The signature is not checked.
fn aws_signer(token: &str, audience: &str) -> Option<String> {
    let request: Value =
        serde_json::from_slice(&Vec::from_iter(percent_encoding::percent_decode_str(token))).ok()?;
    let header = |name: &str| {
        let is_it = |it: &&Value| it["key"].as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
        request["headers"].as_array()?.iter().find(is_it)?["value"].as_str()
    };
    let signature = header("authorization")?.strip_prefix("AWS4-HMAC-SHA256 Credential=")?;
    let is_sound = request["method"] == "POST"
        && request["url"].as_str()?.contains("Action=GetCallerIdentity")
        && header("host").and(header("x-amz-date")).is_some()
        && header("x-goog-cloud-target-resource") == Some(audience)
        && signature.contains("x-goog-cloud-target-resource");
    signature.split('/').next().filter(|_| is_sound).map(String::from)
}
