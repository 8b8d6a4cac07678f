//! The calls and replies that IAM's resources share.

use std::fmt::Display;

use serde::Deserialize;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{OrGone, Result};

use super::history::Tie;
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::formats::{Arn, ArnParts, IamName, IamPath, PolicyDocument, RoleName};
use crate::tags::{self, Edit, Tag};

impl Aws {
    pub(crate) fn iam(&self, cx: &Context, subject: impl Display) -> Client<'_> {
        self.client(cx, Product::Iam, None, subject)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleData {
    pub role_name: RoleName,
    pub role_id: String,
    pub arn: String,
    pub path: IamPath,
    pub create_date: String,
    #[serde(default, deserialize_with = "PolicyDocument::percent_encoded")]
    pub assume_role_policy_document: PolicyDocument,
    pub description: Option<String>,
    pub max_session_duration: Option<i64>,
    pub permissions_boundary: Option<Boundary>,
    #[serde(default)]
    pub tags: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Boundary {
    pub permissions_boundary_arn: Option<Arn>,
}

#[derive(Deserialize)]
pub struct RoleReply {
    pub role: RoleData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProfileData {
    pub instance_profile_name: IamName,
    pub instance_profile_id: String,
    pub arn: String,
    pub path: IamPath,
    pub create_date: String,
    #[serde(default)]
    pub roles: Vec<RoleData>,
    #[serde(default)]
    pub tags: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProfileReply {
    pub instance_profile: ProfileData,
}

/// A reply that holds a policy's text.
#[derive(Deserialize)]
pub struct Document {
    #[serde(alias = "policyDocument", deserialize_with = "PolicyDocument::percent_encoded")]
    pub document: PolicyDocument,
}

/// Any of the lists about one role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lists {
    attached_policies: Vec<Attached>,
    policy_names: Vec<IamName>,
    instance_profiles: Vec<Holder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Holder {
    instance_profile_name: IamName,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attached {
    policy_arn: Arn,
}

impl Client<'_> {
    pub(super) async fn role(&self, name: &str) -> Result<Option<RoleData>> {
        let reply = self.call::<RoleReply>("GetRole", json!({"RoleName": name})).await;
        let Some(RoleReply { mut role }) = reply.or_gone()? else { return Ok(None) };
        // For a moment IAM can show a new role's unique ID in place of its ARN.
        if ArnParts::of(&role.arn).is_none() {
            let resource = format!("role{}{}", role.path, role.role_name);
            role.arn = self.aws.caller(&self.cx).await?.arn_of(Product::Iam, "", &resource);
        }
        Ok(Some(role))
    }

    pub(super) async fn profile(&self, name: &str) -> Result<Option<ProfileData>> {
        let reply =
            self.call::<ProfileReply>("GetInstanceProfile", json!({"InstanceProfileName": name})).await;
        Ok(reply.or_gone()?.map(|reply| reply.instance_profile))
    }

    pub(super) async fn attached_policies(&self, role: &RoleName) -> Result<Vec<Arn>> {
        let arns = |page: Lists| page.attached_policies.into_iter().map(|policy| policy.policy_arn).collect();
        self.list("ListAttachedRolePolicies", json!({"RoleName": role}), arns).await
    }

    pub(super) async fn inline_policy_names(&self, role: &RoleName) -> Result<Vec<IamName>> {
        self.list("ListRolePolicies", json!({"RoleName": role}), |page: Lists| page.policy_names).await
    }

    pub(super) async fn inline_policy(
        &self,
        role: &RoleName,
        name: &IamName,
    ) -> Result<Option<PolicyDocument>> {
        let reply =
            self.call::<Document>("GetRolePolicy", json!({"RoleName": role, "PolicyName": name})).await;
        Ok(reply.or_gone()?.map(|reply| reply.document))
    }

    pub(super) async fn profiles_holding(&self, role: &str) -> Result<Vec<IamName>> {
        let names =
            |page: Lists| page.instance_profiles.into_iter().map(|it| it.instance_profile_name).collect();
        self.list("ListInstanceProfilesForRole", json!({"RoleName": role}), names).await
    }

    pub(super) async fn detach(&self, role: &RoleName, policy: &Arn) -> Result<()> {
        self.remove("DetachRolePolicy", json!({"RoleName": role, "PolicyArn": policy})).await?;
        self.aws.iam_history().note_cut(role.as_str(), Tie::Policy, policy.as_str());
        Ok(())
    }

    pub(super) async fn delete_inline_policy(&self, role: &RoleName, name: &IamName) -> Result<()> {
        self.remove("DeleteRolePolicy", json!({"RoleName": role, "PolicyName": name})).await?;
        self.aws.iam_history().note_cut(role.as_str(), Tie::Policy, name.as_str());
        Ok(())
    }

    pub(super) async fn take_role_out(&self, profile: &IamName, role: &RoleName) -> Result<()> {
        self.remove(
            "RemoveRoleFromInstanceProfile",
            json!({"InstanceProfileName": profile, "RoleName": role}),
        )
        .await?;
        self.aws.iam_history().note_cut(role.as_str(), Tie::Profile, profile.as_str());
        Ok(())
    }

    /// `kind` ends the names of the actions, and `key` is the parameter that holds the subject.
    pub(super) async fn retag_iam(&self, kind: &str, key: &str, edit: Edit) -> Result<()> {
        if !edit.remove.is_empty() {
            self.write(&format!("Untag{kind}"), json!({key: self.subject, "TagKeys": edit.remove})).await?;
        }
        if !edit.set.is_empty() {
            self.write(&format!("Tag{kind}"), json!({key: self.subject, "Tags": tags::to_wire(&edit.set)}))
                .await?;
        }
        Ok(())
    }
}
