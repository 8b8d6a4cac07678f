//! An update session: vCenter's transaction for the content of an item.

use std::time::Duration;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{Progress, meanwhile, retry, wait_until};

use crate::Vcenter;
use crate::call::VcenterCall;
use crate::errors::{INVALID_ARGUMENT, RESOURCE_BUSY};
use crate::formats::{Checksum, ContentId};
use crate::wire::{Transfer, UpdateSession, Validation};

/// A session expires after five idle minutes. A running upload keeps neither it nor the login alive.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_mins(1);

const SESSIONS: &str = "library/item/update-session";

pub struct Session<'a> {
    pub api: &'a Vcenter,
    pub cx: &'a Context,
    id: String,
}

pub fn checksum_info(checksum: Option<&Checksum>) -> Json {
    json!(
        checksum.map(|checksum| json!({ "algorithm": checksum.algorithm.name(), "checksum": checksum.hex }))
    )
}

impl<'a> Session<'a> {
    /// `item` must be this stack's, because its other sessions are cancelled.
    pub async fn open(api: &'a Vcenter, cx: &'a Context, item: &ContentId) -> Result<Self> {
        // No client token: after a long silence, it would bring back a session that has expired.
        let call = VcenterCall::content(Method::POST, SESSIONS, format!("begin the import into item {item}"))
            .body("create_spec", json!({ "library_item_id": item }));
        let attempt = || async {
            let opened = api.attempt(cx, &call).await;
            if opened.as_ref().is_err_and(|error| error.has_code(RESOURCE_BUSY)) {
                Self::cancel_leftovers(api, cx, item).await?;
            }
            opened
        };
        Ok(Self { api, cx, id: retry(cx, attempt).await? })
    }

    /// Those of a killed run or of a lost reply. vCenter lists only the user's own.
    async fn cancel_leftovers(api: &'a Vcenter, cx: &'a Context, item: &ContentId) -> Result<()> {
        let route = format!("{SESSIONS}?library_item_id={{}}");
        for id in api.list(cx, VcenterCall::content(Method::GET, &route, "list the imports").id(item)).await?
        {
            let leftover = Self { api, cx, id };
            if leftover
                .read()
                .await
                .or_gone()?
                .is_some_and(|it| it.is_active() && it.library_item_id == *item)
            {
                leftover.abandon(cx).await;
            }
        }
        Ok(())
    }

    pub async fn keeping_alive<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let call = self.action("keep-alive", "keep the import alive");
        let beat = || async {
            let attempt = || self.api.attempt::<IgnoredAny>(self.cx, &call);
            // A lapsed login fails the first attempt. Whether the session is lost, `work` finds out.
            if attempt().await.is_err() {
                let _ = attempt().await;
            }
        };
        meanwhile(work, KEEP_ALIVE_INTERVAL, beat).await.map_err(|error| match error.kind {
            Kind::Gone => {
                error.advise("The import expired or was deleted, or the user may not update files.")
            }
            _ => error,
        })
    }

    /// Adding a name again replaces the file, so this is safe to repeat.
    pub async fn add(&self, name: &str, mut spec: Json) -> Result<Transfer> {
        spec["name"] = name.into();
        let call = self.call(Method::POST, "/file", &format!("add {name}"), "/id:{}?~action=add");
        let added: Transfer = self.api.call(self.cx, call.body("file_spec", spec)).await?;
        added.problem().map_or(Ok(added), |problem| Err(refused(problem)))
    }

    /// The item keeps the file unless the session completes.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let call = self.call(Method::DELETE, "/file", &format!("remove {name}"), "/id:{}?~action=remove");
        match self.api.call::<IgnoredAny>(self.cx, call.of_file(name)).await {
            // The refusal of a repeat, whose first reply was lost.
            Err(error) if error.has_code(INVALID_ARGUMENT) => Ok(()),
            removed => removed.map(drop),
        }
    }

    /// Fails if one of them has.
    pub async fn transfers(&self) -> Result<Vec<Transfer>> {
        let call = self.call(Method::GET, "/file", "list the transfers", "?update_session_id={}");
        let transfers: Vec<Transfer> = self.api.list(self.cx, call).await?;
        transfers.iter().find_map(Transfer::problem).map_or(Ok(transfers), |problem| Err(refused(problem)))
    }

    /// The files that vCenter still expects. Fails if it finds fault with one that it has.
    pub async fn missing_files(&self) -> Result<Vec<String>> {
        let call =
            self.call(Method::POST, "/file?action=validate", "validate the files", "/id:{}?~action=validate");
        let verdict =
            self.api.call::<Option<Validation>>(self.cx, call.harmless()).await?.unwrap_or_default();
        match verdict.invalid_files.unwrap_or_default().first() {
            Some(file) => Err(refused(format!("{}: {}", file.name, file.error_message))),
            None => Ok(verdict.missing_files.unwrap_or_default()),
        }
    }

    pub async fn complete(&self) -> Result<()> {
        match self.api.call::<IgnoredAny>(self.cx, self.action("complete", "complete the import")).await {
            // The refusal may be of a repeat, whose first reply was lost.
            Err(error) if error.kind == Kind::Conflict && !self.read().await?.is_active() => Ok(()),
            completed => completed.map(drop),
        }
    }

    /// Whether the item has its content yet.
    pub async fn is_done(&self) -> Result<bool> {
        let session = self.read().await?;
        match (session.state.as_str(), session.error_message) {
            ("DONE", _) => Ok(true),
            ("ERROR", Some(message)) => Err(refused(message.to_string())),
            ("ERROR" | "CANCELED", _) => {
                Err(Error::permanent(format!("the import ended as {}", session.state)))
            }
            _ => Ok(false),
        }
    }

    pub async fn until_done(&self) -> Result<()> {
        let look = || async {
            Ok(match self.is_done().await? {
                true => Progress::Done(()),
                false => Progress::Waiting("vCenter to finish the import".into()),
            })
        };
        wait_until(self.cx, look).await
    }

    /// If this fails, the session has ended already or expires by itself.
    pub async fn abandon(&self, cx: &Context) {
        let _ = self.api.attempt::<IgnoredAny>(cx, &self.action("cancel", "cancel the import")).await;
    }

    async fn read(&self) -> Result<UpdateSession> {
        let call =
            VcenterCall::content(Method::GET, &format!("{SESSIONS}/{{}}"), "read the state of the import");
        self.api.call(self.cx, call.id(&self.id)).await
    }

    fn action(&self, name: &str, action: &str) -> VcenterCall {
        VcenterCall::content(Method::POST, &format!("{SESSIONS}/{{}}?action={name}"), action).id(&self.id)
    }

    /// A call about the session's files, whose routes differ between the dialects.
    fn call(&self, method: Method, api: &str, action: &str, rest: &str) -> VcenterCall {
        let call = VcenterCall::content(method, &format!("{SESSIONS}/{{}}{api}"), action);
        call.on_rest(&format!("library/item/updatesession/file{rest}")).id(&self.id)
    }
}

pub fn refused(problem: String) -> Error {
    Error::permanent(format!("vCenter failed the import: {problem}"))
}
