//! Reads of the key that is a client's subject.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::{OrGone, Result};

use crate::client::Client;
use crate::formats::PolicyDocument;
use crate::tags::{Tag, Tags};

/// The only name that a key policy can have.
pub const POLICY_NAME: &str = "default";

const DEFAULT_ROTATION_DAYS: i64 = 365;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub key_id: String,
    pub arn: String,
    pub enabled: bool,
    #[serde(default)]
    pub description: String,
    pub key_usage: String,
    pub key_spec: String,
    #[serde(default)]
    pub multi_region: bool,
    pub creation_date: f64,
    pub deletion_date: Option<f64>,
    pub key_manager: Option<String>,
    key_state: String,
    origin: Option<String>,
}

impl Metadata {
    pub fn is_ending(&self) -> bool {
        matches!(self.key_state.as_str(), "PendingDeletion" | "PendingReplicaDeletion")
    }

    pub fn can_rotate(&self) -> bool {
        self.key_spec == "SYMMETRIC_DEFAULT"
            && self.origin.as_deref().is_none_or(|origin| origin == "AWS_KMS")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Described {
    pub key_metadata: Metadata,
}

pub async fn describe(kms: &Client<'_>) -> Result<Option<Metadata>> {
    let reply = kms.call::<Described>("DescribeKey", json!({"KeyId": kms.subject})).await;
    Ok(reply.or_gone()?.map(|reply| reply.key_metadata))
}

pub async fn tags(kms: &Client<'_>) -> Result<Vec<Tag>> {
    #[derive(Deserialize)]
    struct Page {
        #[serde(default)]
        tags: Vec<Tag>,
    }
    kms.list("ListResourceTags", json!({"KeyId": kms.subject}), |page: Page| page.tags).await
}

pub async fn policy(kms: &Client<'_>) -> Result<PolicyDocument> {
    #[derive(Deserialize)]
    struct Reply {
        policy: PolicyDocument,
    }
    Ok(kms
        .call::<Reply>("GetKeyPolicy", json!({"KeyId": kms.subject, "PolicyName": POLICY_NAME}))
        .await?
        .policy)
}

/// The days between rotations, if rotation is on.
pub async fn rotation(kms: &Client<'_>) -> Result<Option<i64>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        key_rotation_enabled: bool,
        rotation_period_in_days: Option<i64>,
    }
    let reply: Reply = kms.call("GetKeyRotationStatus", json!({"KeyId": kms.subject})).await?;
    Ok(reply.key_rotation_enabled.then(|| reply.rotation_period_in_days.unwrap_or(DEFAULT_ROTATION_DAYS)))
}

pub fn wire_tags(tags: &Tags) -> Vec<Json> {
    tags.iter().map(|(key, value)| json!({"TagKey": key, "TagValue": value})).collect()
}
