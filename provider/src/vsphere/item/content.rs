//! What is to go into an item, and the way that it takes.

use std::time::Duration;

use url::Url;

use super::session::Session;
use super::{Inputs, ItemOp, capture, pull, push};
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::vsphere::formats::{ContentId, ItemType, Place};
use crate::vsphere::source::{Fetcher, File, file_name};

/// How long a failed import may take to remove what it made, also after a deadline or Cancel.
const TIDYING_TIME: Duration = Duration::from_secs(20);

pub enum Content {
    /// On this machine, and verified.
    Push(Vec<File>),
    Pull {
        url: Url,
        name: String,
    },
    /// The ID of a virtual machine.
    Capture(String),
}

impl Content {
    /// Writes nothing to vCenter.
    pub async fn prepare(op: &ItemOp<'_>, want: &Inputs, item_name: &str) -> Result<Self> {
        let source = match (&want.file_url, &want.source_uuid) {
            (Some(source), _) => source,
            (None, Some(machine)) => return capture::find(&op.api, op.cx, machine).await.map(Self::Capture),
            (None, None) => return Err(no_source()),
        };
        let name = file_name(&source.place, &want.r#type, item_name);
        let fetcher = Fetcher::new(op.cx, op.run, source)?;
        Ok(match &source.place {
            Place::Web(url) | Place::Datastore(url) if want.pull == Some(true) => {
                Self::Pull { url: url.clone(), name }
            }
            _ if want.r#type == ItemType::Ovf => {
                Self::Push(fetcher.package(name, want.checksum.as_ref()).await?)
            }
            _ => Self::Push(vec![fetcher.file(name, want.checksum.as_ref()).await?]),
        })
    }

    pub fn was_fetched(&self) -> bool {
        matches!(self, Self::Push(_))
    }

    pub async fn import(&self, op: &ItemOp<'_>, item: &ContentId, want: &Inputs) -> Result<()> {
        let open = || Session::open(&op.api, op.cx, item);
        let (imported, session) = match self {
            Self::Capture(machine) => {
                return capture::capture(&op.api, op.cx, machine, &want.library_id, item).await;
            }
            Self::Push(files) => {
                let session = open().await?;
                (session.keeping_alive(push::push(&session, files)).await, session)
            }
            Self::Pull { url, name } => {
                let session = open().await?;
                (
                    session.keeping_alive(pull::pull(&session, url, name, want.checksum.as_ref())).await,
                    session,
                )
            }
        };
        let Err(error) = imported else { return Ok(()) };
        // A finished session expires too, perhaps before its last reply has been seen.
        if error.kind == Kind::Gone && op.api.has_files(op.cx, item).await? {
            return Ok(());
        }
        session.abandon(&tidying(op.cx)).await;
        Err(error)
    }
}

pub fn no_source() -> Error {
    Error::permanent("there is nothing to fill an item with").advise("Set `fileUrl` or `sourceUuid`.")
}

pub fn tidying(cx: &Context) -> Context {
    Context::new(TIDYING_TIME, Default::default(), cx.report.clone())
}
