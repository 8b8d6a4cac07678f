//! The `deletionPolicy` input that Google's resources share.

use steady_core::error::{Error, Result};
use steady_core::resource::{Api, Op, Prior, Resource, Review};
use steady_core::value::Field;

use crate::types::Settings;
use crate::types::gcp::DeletionPolicy;

/// Fails unless the policy lets the resource go. State from before the input existed follows the
/// setting.
fn unprotected(prior: &Prior, field: Field<DeletionPolicy>, settings: &Settings) -> Result<DeletionPolicy> {
    let stored = prior.outputs.get(field).filter(|policy| !policy.to_string().is_empty());
    match stored.unwrap_or_else(|| settings.gcp_deletion_policy.clone()) {
        policy @ (DeletionPolicy::Delete | DeletionPolicy::Abandon) => Ok(policy),
        policy => Err(Error::permanent(format!("{} has the `deletionPolicy` {policy}", prior.id))
            .advise("First set the policy to DELETE or ABANDON, in a `pulumi up` of its own.")),
    }
}

/// Whether a delete is to go ahead.
pub fn allows_delete<R: Resource<Api: Api<Settings = Settings>>>(
    op: &Op<'_, R>,
    prior: &Prior,
    field: Field<DeletionPolicy>,
) -> Result<bool> {
    let abandoned = unprotected(prior, field, op.settings())? == DeletionPolicy::Abandon;
    if abandoned {
        op.cx.report.info(format!("{} was left as it is, because its `deletionPolicy` is ABANDON", prior.id));
    }
    Ok(!abandoned)
}

/// Whether replacing the resource would delete its object.
fn destroys(prior: &Prior, field: Field<DeletionPolicy>) -> bool {
    prior.outputs.get(field) != Some(DeletionPolicy::Abandon)
}

/// A replacement whose delete the policy forbids could never be finished.
pub fn review_protection(review: &mut Review<'_>, settings: &Settings, field: Field<DeletionPolicy>) {
    let prior = review.prior;
    review.replacement().refuse(unprotected(prior, field, settings).err());
    if !destroys(prior, field) {
        review.retains_on_delete();
    }
}

pub fn review(review: &mut Review<'_>, settings: &Settings, field: Field<DeletionPolicy>, loss: &str) {
    review_protection(review, settings, field);
    if destroys(review.prior, field) {
        review.replacement().warn(loss);
    }
}
