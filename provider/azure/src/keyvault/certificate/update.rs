//! Brings a certificate that exists to what is declared, with at most one new version.

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::confirm;
use steady_core::resource::Op;

use super::policy::{self, Policy};
use super::{Certificate, Inputs, issuance};
use crate::READ_LAG;
use crate::document::Document;
use crate::keyvault::item::{self, Item};
use crate::keyvault::reach::Grant;
use crate::tags::{self, MOST_IN_VAULTS};

/// What an update or a revival has to do.
pub struct Plan<'a> {
    pub want: &'a Inputs,
    /// The policy that the program declared last.
    pub before: Option<Policy>,
    pub mark: Option<&'a str>,
    pub sets_tags: bool,
    pub sets_actions: bool,
    pub version: Version<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version<'a> {
    /// The newest will do, once any request for it has succeeded.
    Requested,
    Kept,
    /// One is due after this, unless a run that was cut off has asked for it.
    After(&'a str),
    /// The newest will do if it is valid and as declared.
    IfFit,
}

impl Plan<'_> {
    /// Gives the newest version.
    pub async fn apply(&self, op: &Op<'_, Certificate>, item: &Item<'_>) -> Result<Document> {
        let (cx, want) = (op.cx, self.want);
        op.api.verify_vault(cx, &item.vault).await?;
        let (live, request) = self.look(cx, item).await?;
        let mut live = live.ok_or_else(|| Error::permanent(format!("{item} no longer exists")))?;
        let (held, version) =
            (policy::read(&live.part("/policy").unwrap_or_default()), item.version_of(&live).to_owned());
        let before = if self.version == Version::IfFit { Some(&held) } else { self.before.as_ref() };
        let wanted = want.certificate_policy.as_ref().map(|it| policy::completed(it, before, &held));
        let tags = tags::marked(&want.tags, self.mark, MOST_IN_VAULTS);

        let pending = request.as_ref().filter(|it| issuance::is_in_progress(it));
        let is_alike = wanted.as_ref().is_none_or(|wanted| policy::issue_alike(wanted, &held));
        let is_valid = live.flag("/attributes/enabled")
            && item::date(&live, "/attributes/exp").is_some_and(|it| it.time() > op.run.now());
        let has_failed = request.as_ref().is_some_and(issuance::has_failed);
        let is_due = match (self.version, &want.certificate) {
            (Version::Kept, _) | (Version::Requested, Some(_)) => false,
            (_, Some(_)) => true,
            (Version::Requested, None) => has_failed,
            (Version::After(old), None) => !is_alike || has_failed || (pending.is_none() && old == version),
            (Version::IfFit, None) => !is_alike || (pending.is_none() && !is_valid),
        };
        // An import brings its own tags. A mark on the version before would pass for it after a kill.
        if self.sets_tags && !(is_due && want.certificate.is_some()) {
            live = item.edit(cx, &version, json!({ "tags": tags })).await?;
        }
        if is_due {
            issuance::make_way(item, cx, request.as_ref()).await?;
            return match (&want.certificate, &wanted) {
                (Some(file), _) => {
                    let write = issuance::import(item, cx, file, want.certificate_policy.as_ref(), &tags);
                    item.add_version(cx, &write, Some(&version)).await
                }
                (None, wanted) => {
                    let write = issuance::generation(item, wanted.as_ref().unwrap_or(&held), &tags);
                    let request = issuance::request(item, cx, &write, request.as_ref()).await?;
                    issuance::issued(item, cx, &request, Some(&version)).await
                }
            };
        }
        if let Some(pending) = pending.filter(|_| !policy::is_signed_elsewhere(&held)) {
            live = issuance::issued(item, cx, pending, live.has("/cer").then_some(&version)).await?;
            if self.sets_tags {
                live = item.edit(cx, item.version_of(&live), json!({ "tags": tags })).await?;
            }
        }
        if let Some(wanted) = wanted.filter(|_| self.sets_actions) {
            let body = Document::body(json!({ "lifetime_actions": policy::actions(&wanted) }));
            let call = item.about("change the policy of").below("policy").send(Method::PATCH, body);
            live.0["policy"] = item.call(cx, call.requiring("/issuer"), Grant::Awaited).await?.0;
        }
        Ok(live)
    }

    /// The newest version, and the latest request if that matters.
    async fn look(&self, cx: &Context, item: &Item<'_>) -> Result<(Option<Document>, Option<Document>)> {
        let newest = || item.newest(cx, Grant::Awaited);
        if self.version == Version::Kept {
            return Ok((confirm(cx, READ_LAG, Option::is_none, newest).await?, None));
        }
        // A stale read would hide the version that a run has added, and so add a second.
        let mut live = confirm(cx, READ_LAG, |_| true, newest).await?;
        let request = issuance::latest(item, cx).await?;
        if newest().await?.map(|it| it.0).as_ref() != live.as_ref().map(|it| &it.0) {
            live = newest().await?;
        }
        Ok((live, request))
    }
}
