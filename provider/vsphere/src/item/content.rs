//! What is to go into an item, and the way that it takes.

use std::pin::Pin;
use std::time::Duration;

use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use url::Url;

use super::session::Session;
use super::target::{Holds, Target};
use super::{Inputs, ItemOp, capture, pull, push};
use crate::formats::{ItemType, Place};
use crate::source::{Fetcher, File, file_name};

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

    pub async fn import(&self, op: &ItemOp<'_>, target: &Target<'_>, want: &Inputs) -> Result<()> {
        let open = || Session::open(&op.api, op.cx, target.item);
        let (imported, session) = match self {
            Self::Capture(machine) => return capture::capture(&op.api, op.cx, machine, target).await,
            Self::Push(files) => {
                let session = open().await?;
                let names: Vec<_> = files.iter().map(|file| &file.name).collect();
                (fill(&session, target, &names, Box::pin(push::push(&session, files))).await, session)
            }
            Self::Pull { url, name } => {
                let session = open().await?;
                let transfer = Box::pin(pull::pull(&session, url, name, want));
                (fill(&session, target, &[name], transfer).await, session)
            }
        };
        let Err(error) = imported else { return Ok(()) };
        // A finished session expires too, perhaps before its last reply has been seen.
        if error.kind == Kind::Gone && target.has_new_content(&op.api, op.cx).await? {
            return Ok(());
        }
        session.abandon(&tidying(op.cx)).await;
        Err(error)
    }
}

/// Old files under other names than the `arriving` ones would stay, or pass for a new descriptor's disks.
async fn fill(
    session: &Session<'_>,
    target: &Target<'_>,
    arriving: &[&String],
    // Boxed, because each layer below would hold another copy of it on the stack.
    transfer: Pin<Box<impl Future<Output = Result<()>>>>,
) -> Result<()> {
    let work = async {
        if let Holds::Content(_) = target.holds {
            let old = session.api.files(session.cx, target.item).await?;
            for file in old.iter().filter(|file| !arriving.contains(&&file.name)) {
                session.remove(&file.name).await?;
            }
        }
        transfer.await
    };
    session.keeping_alive(work).await
}

pub fn no_source() -> Error {
    Error::permanent("there is nothing to fill an item with").advise("Set `fileUrl` or `sourceUuid`.")
}

pub fn tidying(cx: &Context) -> Context {
    Context::new(TIDYING_TIME, Default::default(), cx.report.clone())
}
