//! Look-ups of a group, and of the provider's own identity.

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use crate::types::Settings;
use crate::types::azure_core::*;
use crate::{Azure, tags};

pub struct GetResourceGroup;

impl Function for GetResourceGroup {
    type Args = GetResourceGroupArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetResourceGroupResult> {
        let id = azure.group(cx, &args.name).await?;
        let live = azure.look_up(cx, &id).await?;
        Ok(GetResourceGroupResult {
            id: id.to_string(),
            name: args.name.to_string(),
            location: live.word("/location"),
            managed_by: live.word("/managedBy"),
            tags: tags::shown(&live),
        })
    }
}

pub struct GetClientConfig;

impl Function for GetClientConfig {
    type Args = GetClientConfigArgs;
    type Api = Azure;

    async fn call(cx: &Context, azure: &Azure, _: &Settings, _: Self::Args) -> Result<GetClientConfigResult> {
        let claims = azure.claims(cx).await?;
        let (object_id, tenant_id): (String, String) = (claims.optional("/oid").zip(claims.optional("/tid")))
            .ok_or_else(|| Error::permanent("the access token does not say whose it is"))?;
        let client_id: String = claims.optional("/appid").unwrap_or_else(|| claims.word("/azp"));
        let subscription_id = azure.credentials.subscription(cx).await?.to_string();
        let id = format!("{tenant_id}/{subscription_id}/{client_id}/{object_id}");
        Ok(GetClientConfigResult { id, client_id, object_id, subscription_id, tenant_id })
    }
}
