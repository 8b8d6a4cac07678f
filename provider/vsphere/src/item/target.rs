//! The item that an import fills, and how to tell that it has been.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::confirm;

use crate::Vcenter;
use crate::api::READ_LAG;
use crate::formats::ContentId;

pub struct Target<'a> {
    pub item: &'a ContentId,
    pub library: &'a ContentId,
    pub holds: Holds,
}

pub enum Holds {
    Nothing,
    /// Content of this version, which stays until the import has succeeded.
    Content(Option<String>),
}

impl Target<'_> {
    /// For when the import's own reply is lost.
    pub async fn has_new_content(&self, api: &Vcenter, cx: &Context) -> Result<bool> {
        match &self.holds {
            Holds::Nothing => api.has_files(cx, self.item).await,
            Holds::Content(old) => {
                let new = content_version(api, cx, self.item).await?;
                Ok(old.as_ref().zip(new).is_some_and(|(old, new)| *old != new))
            }
        }
    }
}

/// It rises with each import. No answer shows that it is stale, so every one is confirmed.
pub async fn content_version(api: &Vcenter, cx: &Context, item: &ContentId) -> Result<Option<String>> {
    let item = confirm(cx, READ_LAG, |_| true, || api.item(cx, item)).await?;
    Ok(item.and_then(|item| item.content_version))
}
