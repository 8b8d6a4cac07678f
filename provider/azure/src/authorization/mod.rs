//! Managed identities, and roles.

mod assignment;
mod credential;
mod definition;
mod holder;
mod identity;
mod roles;

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use http::Method;
use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::net::{confirm, retry};

pub use self::assignment::Assignment;
pub use self::credential::FederatedIdentityCredential;
pub use self::definition::RoleDefinition;
pub use self::identity::UserAssignedIdentity;
use crate::Azure;
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::not_visible_yet;
use crate::formats::Guid;

/// How long reads of a role or an assignment may go on showing what a write has changed.
const SPREAD: Duration = Duration::from_mins(3);

/// The GUID for a create with this nonce. It is the same in every attempt, and `recover` can work it out.
fn guid_of(nonce: &str) -> Guid {
    let hash = digest(&SHA256, nonce.as_bytes());
    let bytes = hash.as_ref().first_chunk().copied().unwrap_or_default();
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string().into()
}

/// The calls that roles and assignments share. Each takes the object's GET.
impl Azure {
    async fn fetch(&self, cx: &Context, get: AzureCall) -> Result<Option<Document>> {
        Ok(self.call(cx, &get.requiring("/properties")).await.or_gone()?.map(|reply| reply.body))
    }

    /// Waits until reads find what has just been made, so that the next run does too.
    async fn await_readable(&self, cx: &Context, get: AzureCall) -> Result<()> {
        self.recent.note(&get.path);
        retry(cx, || async { self.attempt(cx, &get).await.map(drop).map_err(not_visible_yet) }).await
    }

    /// Deletes, and gives reads time to agree, so that the next run can make the same again.
    async fn erase(&self, cx: &Context, get: AzureCall) -> Result<()> {
        let delete = get.clone().method(Method::DELETE);
        retry(cx, || self.attempt_write(cx, &delete)).await.or_gone()?;
        self.recent.note(&get.path);
        // The object is deleted, whatever becomes of these reads.
        let _ = confirm(cx, SPREAD, Option::is_some, || self.fetch(cx, get.clone())).await;
        Ok(())
    }
}
