//! Uploads from this machine.

use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::TryStreamExt;
use serde_json::json;
use steady_core::context::Meter;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;

use super::session::{Session, checksum_info, refused};
use crate::source::File;

/// An upload cannot resume, so each attempt may cost the whole file.
const MOST_BROKEN_UPLOADS: u32 = 5;

pub async fn push(session: &Session<'_>, files: &[File]) -> Result<()> {
    for file in files {
        let broken = AtomicU32::new(0);
        let attempt = || async {
            upload(session, file).await.map_err(|error| match error.kind {
                Kind::OutcomeUnknown if broken.fetch_add(1, Ordering::Relaxed) + 1 >= MOST_BROKEN_UPLOADS => {
                    error
                        .with_kind(Kind::Permanent)
                        .advise(format!("Gave up after {MOST_BROKEN_UPLOADS} attempts."))
                }
                _ => error,
            })
        };
        retry(session.cx, attempt).await?;
    }
    if let Some(name) = session.missing_files().await?.first() {
        return Err(refused(format!("{name} is missing")));
    }
    session.complete().await?;
    session.until_done().await
}

async fn upload(session: &Session<'_>, File { name, blob, checksum }: &File) -> Result<()> {
    let spec = json!({ "source_type": "PUSH", "size": blob.length, "checksum_info": checksum_info(checksum.as_ref()) });
    let endpoint = session.add(name, spec).await?.upload_endpoint;
    let endpoint =
        endpoint.ok_or_else(|| Error::permanent(format!("vCenter gave no upload address for {name}")))?;

    let mut meter = Meter::start(&session.cx.report, format!("uploading {name}"), Some(blob.length));
    // A chunk counts as sent when the next is asked for.
    let mut previous = 0;
    let content =
        blob.chunks().inspect_ok(move |chunk| meter.advance(std::mem::replace(&mut previous, chunk.len())));
    let sent = session.api.upload(session.cx, &endpoint.uri, blob.length, content).await;
    sent.map_err(|error| error.during(format!("cannot upload {name}")))
}
