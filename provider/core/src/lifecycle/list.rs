//! List: finds objects to import, one page at a time.

use std::pin::pin;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::invoke::TIMEOUT;
use super::{Provider, unsupported};
use crate::context::{Context, Reporter};
use crate::error::{Error, Result};
use crate::format::Base64;
use crate::net::{Page, PageRequest, paged};
use crate::resource::Listed;
use crate::value::{Properties, Value};

const LARGEST_PAGE: u64 = 1000;

/// Which part of a list is wanted.
pub struct Window {
    /// How many results at most, over all pages.
    pub limit: Option<u64>,
    pub page_size: Option<u64>,
    pub continuation: Option<String>,
}

/// What a continuation token holds.
#[derive(Serialize, Deserialize)]
struct Position {
    page: String,
    /// What is left of the limit, which a client may repeat unchanged.
    left: Option<u64>,
}

impl Provider {
    /// `None` if the query holds unknown values.
    pub async fn list(
        &self,
        token: &str,
        query: Properties,
        window: Window,
        report: Reporter,
    ) -> Result<Option<Page<Listed>>> {
        let (schema, run) = (self.schema_for(token, &report)?, self.run(&report)?);
        let resource = schema.package.resources.get(token).ok_or_else(|| unsupported("resource", token))?;
        let found = resource.list_inputs.as_ref().zip(self.catalog.list(token));
        let (declared, list) =
            found.ok_or_else(|| Error::permanent(format!("`{token}` cannot be listed")))?;
        let (query, problems) = schema.conform_arguments(declared, query, &run, &report);
        problems.into_result()?;
        if !query.values.values().all(Value::is_known) {
            return Ok(None);
        }

        let position = window.continuation.as_deref().map(Position::decode).transpose()?;
        let (start, left) = position.map_or((None, None), |position| (Some(position.page), position.left));
        let limit = window.limit.into_iter().chain(left).min();
        let size = limit.into_iter().chain(window.page_size).fold(LARGEST_PAGE, u64::min);

        let cx = Context::new(TIMEOUT, run.cancel.clone(), report);
        let fetch = |token: Option<String>| async {
            let token = token.or_else(|| start.clone());
            let page = list.page(&cx, &run, &query.values, PageRequest { size, token }).await?;
            Ok(Page { next: page.next.clone(), items: vec![page] })
        };
        let mut pages = pin!(paged(fetch));
        let mut page = Page { items: Vec::new(), next: None };
        while page.items.is_empty()
            && let Some(next) = pages.try_next().await?
        {
            page = next;
        }

        let next = page.next.filter(|next| !next.is_empty());
        let count = u64::try_from(page.items.len()).unwrap_or(u64::MAX);
        if count > size || (next.is_some() && next == start) {
            return Err(Error::permanent("the server does not page this list as it was asked to"));
        }
        let left = limit.map(|limit| limit - count);
        let next = next.filter(|_| left != Some(0)).map(|page| Position { page, left }.encode());
        Ok(Some(Page { items: page.items, next }))
    }
}

impl Position {
    fn encode(&self) -> String {
        Base64(serde_json::json!(self).to_string().into()).to_string()
    }

    fn decode(token: &str) -> Result<Self> {
        let position = token.parse().ok().and_then(|Base64(json)| serde_json::from_slice(&json).ok());
        position.ok_or_else(|| Error::permanent("the continuation token is not one that steady gave"))
    }
}
