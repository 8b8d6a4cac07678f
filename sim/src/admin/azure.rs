//! What tests do to Azure that its APIs do not offer.

use aws_lc_rs::digest;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::control::{Problem, read};
use crate::Simulator;
use crate::azure::{SUBSCRIPTION, TENANT};
use crate::message::Request;

pub struct Admin<'a>(pub(crate) &'a Simulator);

impl Simulator {
    /// The same for Azure.
    pub fn azure(&self) -> Admin<'_> {
        Admin(self)
    }
}

impl Admin<'_> {
    /// A federated assertion, such as a CI job or a pod is given.
    pub fn assertion(&self) -> String {
        let world = &mut *self.0.world();
        world.clouds.azure.entra.issue_assertion(world.clock.now(), &world.settings.azure)
    }

    /// An access token for a resource such as `https://vault.azure.net`.
    pub fn token(&self, resource: &str) -> String {
        let world = &mut *self.0.world();
        world.clouds.azure.entra.issue_token(resource, world.clock.now(), &world.settings.azure).0
    }

    /// Lets the application sign in with a certificate. Both arguments are DER.
    pub fn trust_certificate(&self, certificate: &[u8], public_key: &[u8]) {
        let thumbprint =
            BASE64_URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, certificate));
        self.0.world().clouds.azure.entra.certificates.insert(thumbprint, public_key.to_vec());
    }

    /// Makes the group, and in it the vaults `{prefix}0`, `{prefix}1`..., which use roles. Gives their IDs.
    pub fn seed_vaults(&self, group: &str, prefix: &str, count: usize) -> Result<Vec<String>, String> {
        let put = |id: String, version: &str, body: Value| match self.0.call(
            "PUT",
            &format!("{id}?api-version={version}"),
            body,
        ) {
            (200 | 201, _) => Ok(id),
            (_, refusal) => Err(refusal.to_string()),
        };
        let group = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}");
        let group = put(group, "2025-04-01", json!({ "location": "westeurope" }))?;
        let properties = json!({ "tenantId": TENANT, "sku": { "family": "A", "name": "standard" } });
        let vault = json!({ "location": "westeurope", "properties": properties });
        let id = |number| format!("{group}/providers/Microsoft.KeyVault/vaults/{prefix}{number}");
        (0..count).map(|number| put(id(number), "2026-02-01", vault.clone())).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Token {
    resource: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Certificate {
    certificate: String,
    public_key: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vaults {
    group: String,
    prefix: String,
    count: u16,
}

pub(super) fn control(admin: &Admin, action: &str, request: &Request) -> Result<Value, Problem> {
    match action {
        "assertion" => Ok(json!({ "assertion": admin.assertion() })),
        "token" => Ok(json!({ "token": admin.token(&read::<Token>(request)?.resource) })),
        "trustCertificate" => {
            let Certificate { certificate, public_key } = read(request)?;
            admin.trust_certificate(
                &BASE64_STANDARD.decode(certificate)?,
                &BASE64_STANDARD.decode(public_key)?,
            );
            Ok(json!({}))
        }
        "seedVaults" => {
            let Vaults { group, prefix, count } = read(request)?;
            Ok(json!({ "ids": admin.seed_vaults(&group, &prefix, count.into()).map_err(Problem::Invalid)? }))
        }
        _ => Err(Problem::NoSuchRoute),
    }
}
