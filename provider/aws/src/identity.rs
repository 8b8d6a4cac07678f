//! Whose credentials the provider uses.

use serde::Deserialize;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use super::Aws;
use super::client::Client;
use super::endpoints::Product;
use super::formats::ArnParts;
use crate::types::Settings;
use crate::types::aws::{GetCallerIdentityArgs, GetCallerIdentityResult};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub account: String,
    pub arn: String,
    user_id: String,
}

impl Caller {
    /// The ARN of something in the caller's account. IAM's have no region.
    pub fn arn_of(&self, product: Product, region: &str, resource: &str) -> String {
        let partition = ArnParts::of(&self.arn).map_or("aws", |arn| arn.partition);
        format!("arn:{partition}:{}:{region}:{}:{resource}", product.name(), self.account)
    }
}

impl Aws {
    pub(super) fn sts(&self, cx: &Context) -> Client<'_> {
        self.client(cx, Product::Sts, None, "the provider's credentials")
    }

    /// Asked once in a run. Fails for an account that the settings rule out.
    pub(super) async fn caller(&self, cx: &Context) -> Result<&Caller> {
        let ask = || async { self.sts(cx).call("GetCallerIdentity", json!({})).await };
        let caller = cx.until_stopped(self.caller.get_or_try_init(ask)).await??;
        self.ensure_allowed(caller).map(|()| caller)
    }

    pub(super) fn ensure_allowed(&self, caller: &Caller) -> Result<()> {
        let lists = |accounts: &[String]| accounts.iter().any(|account| account.trim() == caller.account);
        let allowed = &self.settings.aws_allowed_account_ids;
        let setting = match () {
            () if !allowed.is_empty() && !lists(allowed) => "awsAllowedAccountIds",
            () if lists(&self.settings.aws_forbidden_account_ids) => "awsForbiddenAccountIds",
            () => return Ok(()),
        };
        Err(Error::permanent(format!(
            "the credentials are for account {}, which `{setting}` rules out",
            caller.account
        ))
        .advise("Nothing was touched."))
    }
}

pub struct GetCallerIdentity;

impl Function for GetCallerIdentity {
    type Args = GetCallerIdentityArgs;
    type Api = Aws;

    async fn call(cx: &Context, aws: &Aws, _: &Settings, _: Self::Args) -> Result<GetCallerIdentityResult> {
        let Caller { account, arn, user_id } = aws.caller(cx).await?;
        let (id, arn, user_id) = (account.clone(), arn.clone(), user_id.clone());
        Ok(GetCallerIdentityResult { account_id: id.clone(), id, arn, user_id })
    }
}
