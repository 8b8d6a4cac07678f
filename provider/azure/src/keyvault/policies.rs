//! Access policies. They are written one principal at a time, so that no write can lose another's.

use std::collections::HashMap;

use http::Method;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::{Progress, retry, wait_until};
use steady_core::ownership::short_hash;
use steady_core::value::{Properties, Value};

use crate::call::{AzureCall, Reply};
use crate::document::Document;
use crate::formats::{Guid, VaultName};
pub use crate::types::azure_keyvault::KeyVaultAccessPolicy as Policy;
use crate::types::azure_keyvault::KeyVaultInputs;
use crate::{Azure, ResourceId};

pub const POLICIES: &str = "/properties/accessPolicies";

/// Names a principal without showing its IDs, which a program may keep secret.
pub fn principal(object: &Guid, application: Option<&Guid>) -> String {
    short_hash(format!("{object}/{}", application.map_or("", Guid::as_str)).as_bytes())
}

/// Names a principal's policy, whichever resource declares it.
pub fn grant_key(vault: &VaultName, principal: &str) -> String {
    format!("{}/{principal}", vault.as_str().to_lowercase())
}

/// The name under which a refresh says that a resource of its own declares the policy.
pub fn refreshed(vault: &VaultName, principal: &str) -> String {
    format!("refreshed {}", grant_key(vault, principal))
}

/// The principals in a vault's `accessPolicies`, as far as they are known.
pub fn declared_in(inputs: &Properties) -> Option<Vec<String>> {
    let entries = inputs.values.get(KeyVaultInputs::ACCESS_POLICIES.name)?.as_list()?;
    let known = entries.iter().filter_map(Value::to_json).map(Document);
    Some(known.map(|entry| Policy::read(&entry).principal()).collect())
}

impl Policy {
    fn read(entry: &Document) -> Self {
        Self {
            tenant_id: entry.word("/tenantId"),
            object_id: entry.word("/objectId"),
            application_id: entry.optional("/applicationId"),
            certificate_permissions: entry.words("/permissions/certificates"),
            key_permissions: entry.words("/permissions/keys"),
            secret_permissions: entry.words("/permissions/secrets"),
            storage_permissions: entry.words("/permissions/storage"),
        }
    }

    pub(super) fn principal(&self) -> String {
        principal(&self.object_id, self.application_id.as_ref())
    }

    pub(super) fn wire(&self) -> Json {
        json!({
            "tenantId": self.tenant_id, "objectId": self.object_id, "applicationId": self.application_id,
            "permissions": {
                "certificates": self.certificate_permissions, "keys": self.key_permissions,
                "secrets": self.secret_permissions, "storage": self.storage_permissions,
            },
        })
    }

    fn extend(&mut self, other: Self) {
        fn join<T: PartialEq>(words: &mut Vec<T>, mut more: Vec<T>) {
            more.retain(|word| !words.contains(word));
            words.extend(more);
        }
        join(&mut self.certificate_permissions, other.certificate_permissions);
        join(&mut self.key_permissions, other.key_permissions);
        join(&mut self.secret_permissions, other.secret_permissions);
        join(&mut self.storage_permissions, other.storage_permissions);
    }

    fn grants_the_same(&self, other: &Self) -> bool {
        fn same<T: PartialEq>(a: &[T], b: &[T]) -> bool {
            a.iter().all(|word| b.contains(word)) && b.iter().all(|word| a.contains(word))
        }
        same(&self.certificate_permissions, &other.certificate_permissions)
            && same(&self.key_permissions, &other.key_permissions)
            && same(&self.secret_permissions, &other.secret_permissions)
            && same(&self.storage_permissions, &other.storage_permissions)
    }
}

/// A vault can have several entries for one principal, who may then do what any of them allows.
pub fn all(vault: &Document) -> Vec<Policy> {
    let (mut policies, mut places) = (Vec::<Policy>::new(), HashMap::new());
    for policy in vault.items(POLICIES).map(|entry| Policy::read(&entry)) {
        let place = *places.entry(policy.principal()).or_insert(policies.len());
        match policies.get_mut(place) {
            Some(earlier) => earlier.extend(policy),
            None => policies.push(policy),
        }
    }
    policies
}

pub fn find(vault: &Document, principal: &str) -> Option<Policy> {
    all(vault).into_iter().find(|policy| policy.principal() == principal)
}

/// One attempt. `how` is `add`, `replace` or `remove`.
pub async fn write(
    azure: &Azure,
    cx: &Context,
    vault: &ResourceId,
    how: &str,
    entries: &[Json],
) -> Result<Reply> {
    let body = Document::body(json!({ "properties": { "accessPolicies": entries } }));
    let call =
        AzureCall::about(vault, &format!("{how} access policies of")).below(format!("accessPolicies/{how}"));
    if how != "remove" {
        azure.vault_state(vault).note_new_grants();
    }
    azure.write(cx, vault, &call.send(Method::PUT, body)).await
}

/// Policies to bring about in a vault.
pub struct Plan<'a> {
    pub grant: &'a [Policy],
    /// Whether a principal that is not in `grant` is to lose its policy.
    pub revoke: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Plan<'_> {
    /// Gives the vault as it is once a read shows the plan fulfilled.
    pub async fn apply(&self, azure: &Azure, cx: &Context, id: &ResourceId) -> Result<Document> {
        let vault = azure.vault_state(id);
        let _turn = cx.until_stopped(vault.writing.lock()).await?;
        // The first read may be old, so its saying that a policy is right counts for nothing.
        self.correct(azure, cx, id, true).await?;
        self.verify(azure, cx, id).await
    }

    pub async fn verify(&self, azure: &Azure, cx: &Context, id: &ResourceId) -> Result<Document> {
        wait_until(cx, || self.correct(azure, cx, id, false)).await
    }

    async fn correct(
        &self,
        azure: &Azure,
        cx: &Context,
        id: &ResourceId,
        regardless: bool,
    ) -> Result<Progress<Document>> {
        let live = azure.expect(cx, id).await?;
        let (mut add, mut replace, mut afresh) = (Vec::new(), Vec::new(), Vec::new());
        let entries = |principal: &str| {
            live.items(POLICIES).filter(|it| Policy::read(it).principal() == principal).count()
        };
        for wanted in self.grant {
            match find(&live, &wanted.principal()) {
                None => add.push(wanted.wire()),
                // A replacement may reach only one of several entries. They go, and the next round adds one.
                Some(held) if !held.grants_the_same(wanted) && entries(&held.principal()) > 1 => {
                    afresh.push(held.principal());
                }
                Some(held) if regardless || !held.grants_the_same(wanted) => replace.push(wanted.wire()),
                Some(_) => {}
            }
        }
        // Permissions are taken away only as they are spelt, so an entry goes back as it came.
        let unwanted = |entry: &Document| {
            let principal = Policy::read(entry).principal();
            afresh.contains(&principal)
                || (self.grant.iter().all(|wanted| wanted.principal() != principal)
                    && (self.revoke)(&principal))
        };
        let remove: Vec<_> = live.items(POLICIES).filter(unwanted).map(|entry| entry.0).collect();

        let mut progress = Progress::Done(live);
        for (how, entries) in [("add", add), ("replace", replace), ("remove", remove)] {
            if !entries.is_empty() {
                retry(cx, || write(azure, cx, id, how, &entries)).await?;
                progress = Progress::Waiting("the vault to show its new access policies".into());
            }
        }
        Ok(progress)
    }
}
