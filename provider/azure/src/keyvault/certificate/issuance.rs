//! Asks for a certificate once, and waits for it. Every request that arrives issues another.

use std::time::Duration;

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, OrGone, Result, quote};
use steady_core::net::{Progress, confirm, create_once, retry, retry_after, wait_until};

use super::policy::{self, Policy};
use crate::READ_LAG;
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::{self, not_visible_yet};
use crate::keyvault::item::{Item, NewVersion};
use crate::keyvault::reach::{Grant, passing};
use crate::tags::Tags;
use crate::types::azure_keyvault::CertificateCertificate as File;

const REQUEST: &str = "/request_id";
/// How long reads may go on missing a version that has been issued.
const VERSION_LAG: Duration = Duration::from_mins(1);

pub fn generation(item: &Item, policy: &Policy, tags: &Tags) -> NewVersion {
    let body = Document::body(json!({ "policy": policy::wire(policy), "tags": tags }));
    NewVersion { call: item.about("generate").below("create"), method: Method::POST, body }
}

pub fn import(item: &Item, cx: &Context, file: &File, policy: Option<&Policy>, tags: &Tags) -> NewVersion {
    let contents = file.contents.to_string();
    cx.report.conceal(contents.lines());
    // Without a policy, Key Vault takes any file for a PFX.
    let of_pem = file
        .contents
        .is_pem()
        .then(|| json!({ "secret_props": { "contentType": "application/x-pem-file" } }));
    let body = json!({ "value": contents, "pwd": file.password, "policy": policy.map(policy::wire).or(of_pem), "tags": tags });
    NewVersion {
        call: item.about("import").below("import"),
        method: Method::POST,
        body: Document::body(body),
    }
}

fn about_request(item: &Item, verb: &str) -> AzureCall {
    item.about(verb).below("pending")
}

/// The latest request for a version, however it ended.
pub async fn latest(item: &Item<'_>, cx: &Context) -> Result<Option<Document>> {
    item.call(cx, about_request(item, "read the request for").requiring("/status"), Grant::Awaited)
        .await
        .or_gone()
}

pub fn is_in_progress(request: &Document) -> bool {
    request.is("/status", "inProgress")
}

pub fn has_failed(request: &Document) -> bool {
    !is_in_progress(request) && !request.is("/status", "completed")
}

fn needs_a_merge(request: &Document) -> bool {
    is_in_progress(request) && request.is("/issuer/name", "Unknown")
}

/// Ends a request that is in the way of a new version. One that nobody may ever answer is withdrawn.
pub async fn make_way(item: &Item<'_>, cx: &Context, latest: Option<&Document>) -> Result<()> {
    match latest {
        Some(request) if needs_a_merge(request) => {
            let call = about_request(item, "withdraw the request for").method(Method::DELETE);
            item.call(cx, call, Grant::Awaited).await.or_gone().map(drop)
        }
        Some(request) if is_in_progress(request) => end_of(item, cx, request).await.map(drop),
        _ => Ok(()),
    }
}

/// Requests a later version. Until that is issued, only the request shows that it has arrived.
pub async fn request(
    item: &Item<'_>,
    cx: &Context,
    write: &NewVersion,
    latest: Option<&Document>,
) -> Result<Document> {
    let call = &write.call.clone().send(write.method.clone(), write.body.clone()).requiring("/status");
    let send = || async {
        Ok(item.azure.attempt_vault(cx, &item.vault, call, Grant::Awaited).await.map_err(passing)?.body)
    };
    let is_new = |request: &Document| latest.is_none_or(|old| old.at(REQUEST) != request.at(REQUEST));
    let find = |cx: Context| async move { Ok(self::latest(item, &cx).await?.filter(is_new)) };
    create_once(cx, format!("a new version of {item}"), READ_LAG, send, find).await
}

/// Follows a request, or without its ID the latest one, as far as waiting can bring it.
async fn end_of(item: &Item<'_>, cx: &Context, request: &Document) -> Result<Document> {
    let call = &about_request(item, "follow the request for")
        .query("request_id", request.optional::<String>(REQUEST))
        .requiring("/status");
    wait_until(cx, || async {
        let read = || async {
            item.azure.attempt_vault(cx, &item.vault, call, Grant::Awaited).await.map_err(not_visible_yet)
        };
        let reply = retry(cx, read).await?;
        let subject = format!("the issuer `{}` to sign {item}", quote(reply.body.text("/issuer/name")));
        Ok(match is_in_progress(&reply.body) && !needs_a_merge(&reply.body) {
            true => Progress::Deferred(subject, retry_after(&reply.headers).unwrap_or_default()),
            false => Progress::Done(reply.body),
        })
    })
    .await
}

/// Waits for a request, and gives the newest version. `superseded` is the one that it is to follow.
pub async fn issued(
    item: &Item<'_>,
    cx: &Context,
    request: &Document,
    superseded: Option<&str>,
) -> Result<Document> {
    let ended = end_of(item, cx, request).await?;
    if has_failed(&ended) {
        let reason = ended
            .part("/error")
            .map_or_else(|| quote(ended.text("/status_details")), |it| errors::describe(&it));
        let [status, id] = ["/status", REQUEST].map(|at| quote(ended.text(at)));
        let problem = format!("{item} was not issued, as request {id} ended as {status}: {reason}");
        return Err(Error::permanent(problem)
            .advise("Mend the policy or the issuer. The next `pulumi up` asks again."));
    }
    let merges = needs_a_merge(&ended);
    if merges {
        cx.report.info(format!("{item} waits for you to have its request signed, and to merge the certificate. A refresh then shows it"));
    }
    let is_stale = |live: &Option<Document>| match live {
        Some(live) if merges => !live.is("/policy/issuer/name", "Unknown"),
        Some(live) => !live.has("/cer") || Some(item.version_of(live)) == superseded,
        None => true,
    };
    let live = confirm(cx, VERSION_LAG, is_stale, || item.newest(cx, Grant::Awaited)).await?;
    live.ok_or_else(|| Error::permanent(format!("{item} was requested, but cannot be read")))
}
