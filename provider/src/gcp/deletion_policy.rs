//! The `deletionPolicy` input that Google's resources share.

use crate::error::{Error, Result};
use crate::resource::{Op, Prior, Resource};
use crate::types::gcp::DeletionPolicy;
use crate::value::Field;

/// Whether a delete is to go ahead. State from before the input existed follows the setting.
pub fn allows_delete<R: Resource>(
    op: &Op<'_, R>,
    prior: &Prior,
    field: Field<DeletionPolicy>,
) -> Result<bool> {
    let stored = prior.outputs.get(field).filter(|policy| !policy.to_string().is_empty());
    match stored.as_ref().unwrap_or(&op.settings().gcp_deletion_policy) {
        DeletionPolicy::Delete => Ok(true),
        DeletionPolicy::Abandon => {
            op.cx
                .report
                .info(format!("{} was left as it is, because its `deletionPolicy` is ABANDON", prior.id));
            Ok(false)
        }
        policy => Err(Error::permanent(format!("{} has the `deletionPolicy` {policy}", prior.id))
            .advise("To delete it, set the policy to DELETE and run `pulumi up` first.")),
    }
}

/// Whether replacing the resource would delete its object.
pub fn destroys(prior: &Prior, field: Field<DeletionPolicy>) -> bool {
    prior.outputs.get(field) != Some(DeletionPolicy::Abandon)
}
