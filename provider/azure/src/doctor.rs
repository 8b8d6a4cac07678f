//! What `doctor` checks for Azure.

use secrecy::{ExposeSecret, SecretString};
use steady_core::context::in_words;
use steady_core::error::Result;
use steady_core::examination::Examination;
use steady_core::jwt;

use super::call::AzureCall;
use super::cloud::Audience;
use super::errors::AUTHORIZATION_FAILED;
use super::{Azure, ids};
use crate::document::Document;

/// Not just any setting: CI systems set the OIDC variables for every job.
pub fn is_configured(exam: &Examination) -> bool {
    ["azureSubscriptionId", "azureTenantId", "azureClient", "azureUse"]
        .into_iter()
        .any(|prefix| exam.has_setting(prefix))
}

pub async fn examine(exam: &mut Examination) -> Result<()> {
    let (azure, cx) = (exam.run.service::<Azure>()?, exam.cx.clone());
    let cloud = azure.cloud(&cx).await?;
    let mut signed_in = exam.check("credentials", azure.credentials.source().map(ToString::to_string));
    for audience in [Audience::Arm, Audience::Vaults] {
        if signed_in {
            let issued = azure.credentials.fetch(&cx, cloud, audience).await;
            if let (Audience::Arm, Ok(issued)) = (audience, &issued) {
                exam.note("identity", identity(&issued.token));
            }
            let lifetime = issued.map(|issued| issued.lifetime);
            let lasting = |lifetime: Option<_>| lifetime.map_or("an unknown time".into(), in_words);
            let outcome = lifetime.map(|lifetime| {
                format!("issued for {}, for {}", lasting(lifetime), cloud.resource(audience))
            });
            signed_in = exam.check("token", outcome);
        }
    }
    exam.note("endpoint", &cloud.arm);
    if !(exam.connect(&cloud.arm).await? && signed_in) {
        return Ok(());
    }
    let subscription = azure.credentials.subscription(&cx).await?;
    let action = format!("list resources in subscription {subscription}");
    let call = AzureCall::arm(
        &subscription,
        format!("/subscriptions/{subscription}/resources"),
        ids::GROUP.api_version,
        &action,
    );
    let access = match azure.attempt(&cx, &call.query("$top", Some(1))).await {
        Ok(_) => Ok(format!("may {action}")),
        // No resource needs that permission.
        Err(error) if error.has_code(AUTHORIZATION_FAILED) => Ok(format!("signed in, but {error}")),
        Err(error) => Err(error),
    };
    exam.check("access", access);
    Ok(())
}

fn identity(token: &SecretString) -> String {
    let claims = Document(jwt::claims(token.expose_secret()));
    match claims.optional::<String>("/oid").zip(claims.optional::<String>("/tid")) {
        Some((object, tenant)) => format!("object {object} in tenant {tenant}"),
        None => "not named in the token".into(),
    }
}
