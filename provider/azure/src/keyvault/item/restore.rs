//! Recovers a secret or key as it was, with all its versions.

use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::resource::{Past, Survey};
use steady_core::value::Field;

use super::Item;
use crate::keyvault::reach::Grant;
use crate::tags;

const VERSION: Field<String> = Field::new("version");

impl Item<'_> {
    pub async fn survey(&self, cx: &Context, past: &Past) -> Result<Option<Survey>> {
        if let Some(live) = self.newest(cx, Grant::Awaited).await? {
            // A purge frees the name, and what has it now then lacks the export's version.
            let former = past
                .entry
                .outputs
                .get(VERSION)
                .filter(|it| it != self.version_of(&live) && past.was_deleted());
            if let Some(version) = former {
                let read = self.call(cx, self.about("read").below(&version), Grant::Established).await;
                if matches!(read.or_gone(), Ok(None)) {
                    return Ok(None);
                }
                cx.report.warn(format!(
                    "It has the export's version {version}, and a newer one that stays current."
                ));
            }
            return Ok(Some(Survey::of(tags::found(live, false))));
        }
        Ok(self.deleted(cx).await?.map(|deleted| Survey {
            due: Some("all its versions".into()),
            deadline: self.remains(deleted.clone()).deadline,
            ..Survey::of(tags::found(deleted, true))
        }))
    }

    pub async fn restore(&self, cx: &Context, past: &Past) -> Result<()> {
        self.begin_recovery(cx).await?;
        let newest = self.await_recovery(cx).await?;
        match tags::mark(&newest).and_then(|mark| past.mark_due(Some(&mark))) {
            Some(mark) => self.set_mark(cx, &tags::found(newest, false), mark).await,
            None => Ok(()),
        }
    }
}
