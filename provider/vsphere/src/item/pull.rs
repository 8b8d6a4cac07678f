//! Downloads that vCenter makes itself.

use std::sync::Mutex;

use serde_json::json;
use steady_core::context::{in_units, in_words};
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{Progress, wait_until};
use steady_core::sync::lock;
use tokio::time::Instant;
use url::Url;

use super::Inputs;
use super::session::{Session, checksum_info};
use crate::formats::{Checksum, Thumbprint};
use crate::source::{PackagePath, has_extension};
use crate::trust::Server;
use crate::wire::Transfer;

pub async fn pull(session: &Session<'_>, url: &Url, name: &str, want: &Inputs) -> Result<()> {
    let (checksum, declared) = (want.checksum.as_ref(), want.ssl_thumbprint.as_ref());
    let Some(server) = Server::source(session.api, session.cx, url, declared) else {
        return transfer(session, url, name, checksum, None).await;
    };
    let waived = server.waived().await;
    match transfer(session, url, name, checksum, declared.or(waived.as_ref())).await {
        Err(error) if error.kind != Kind::Gone && waived.is_none() => Err(server.explain(error).await),
        other => other,
    }
}

async fn transfer(
    session: &Session<'_>,
    url: &Url,
    name: &str,
    checksum: Option<&Checksum>,
    thumbprint: Option<&Thumbprint>,
) -> Result<()> {
    add(session, url, name, checksum, thumbprint).await?;
    // Only vCenter sees the descriptor, so it has to say which files go with it.
    if has_extension(name, "ovf") {
        watch(
            session,
            |transfers| async move { Ok(!transfers.is_empty() && transfers.iter().all(is_ready)) },
        )
        .await?;
        for href in session.missing_files().await? {
            add(session, &PackagePath::from_href(&href)?.beside(url), &href, None, thumbprint).await?;
        }
    }
    // The session stays active, however long one waits, until it is told that no more files come.
    session.complete().await?;
    watch(session, |_| session.is_done()).await
}

async fn add(
    session: &Session<'_>,
    url: &Url,
    name: &str,
    checksum: Option<&Checksum>,
    thumbprint: Option<&Thumbprint>,
) -> Result<()> {
    let source = json!({ "uri": url.as_str(), "ssl_certificate_thumbprint": thumbprint });
    let spec =
        json!({ "source_type": "PULL", "source_endpoint": source, "checksum_info": checksum_info(checksum) });
    session.add(name, spec).await.map(drop)
}

fn is_ready(transfer: &Transfer) -> bool {
    transfer.status.as_deref() == Some("READY")
}

/// Waits for as long as bytes keep arriving.
async fn watch<F>(session: &Session<'_>, is_over: impl Fn(Vec<Transfer>) -> F) -> Result<()>
where
    F: Future<Output = Result<bool>>,
{
    let last_move = Mutex::new((0, Instant::now()));
    let look = || async {
        let transfers = session.transfers().await?;
        let bytes =
            transfers.iter().filter_map(|transfer| transfer.bytes_transferred).fold(0, u64::saturating_add);
        let arrived = transfers.iter().all(|it| is_ready(it) || it.status.as_deref() == Some("VALIDATING"));
        if is_over(transfers).await? {
            return Ok(Progress::Done(()));
        }
        let mut last_move = lock(&last_move);
        if arrived || bytes != last_move.0 {
            *last_move = (bytes, Instant::now());
        }
        if last_move.1.elapsed() >= session.api.timeout {
            let (bytes, time) = (in_units(bytes), in_words(session.api.timeout));
            return Err(Error::permanent(format!("vCenter's download has stood at {bytes} for {time}")).advise(
                "vCenter uses its own network, proxy and trusted certificates. Without `pull`, steady fetches the file.",
            ));
        }
        Ok(Progress::Waiting(format!("vCenter's download, now at {}", in_units(bytes))))
    };
    wait_until(session.cx, look).await
}
