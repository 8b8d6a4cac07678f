//! Access policies that no resource declares. They are no drift, so only a warning shows them.

use std::time::Duration;

use steady_core::error::Result;
use steady_core::net::confirm;
use steady_core::resource::Op;

use super::KeyVault;
use crate::ResourceId;
use crate::keyvault::policies::{self, Policy};

/// The engine refreshes resources side by side, and does not say which are still to come. So this is
/// how long after the last `AccessPolicy` of a vault another is expected.
const NEXT_READ_PATIENCE: Duration = Duration::from_secs(2);

/// `unlisted` are the policies that the vault's own inputs leave out.
pub async fn report(op: &Op<'_, KeyVault>, id: &ResourceId, mut unlisted: Vec<Policy>) -> Result<()> {
    let others = op.grants_of_others()?;
    let is_declared = |policy: &Policy| others.has(&policies::refreshed(&id.name(), &policy.principal()));
    while !unlisted.is_empty() {
        let look = || async { Ok(unlisted.iter().any(is_declared)) };
        if !confirm(op.cx, NEXT_READ_PATIENCE, |found| !found, look).await? {
            let holders: Vec<_> = unlisted.iter().map(holder).collect();
            op.cx.report.warn(format!(
                "{id} has access policies that no steady resource in this refresh declares: {}. They stay in \
                 force, and another provider or stack may manage them",
                holders.join(", ")
            ));
            break;
        }
        unlisted.retain(|policy| !is_declared(policy));
    }
    Ok(())
}

fn holder(policy: &Policy) -> String {
    let through =
        policy.application_id.as_ref().map(|application| format!(" with application {application}"));
    format!("object {}{}", policy.object_id, through.unwrap_or_default())
}
