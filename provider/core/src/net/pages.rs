//! Paged lists as streams.

use std::collections::HashSet;
use std::hash::BuildHasher;

use async_stream::try_stream;
use futures_util::Stream;

use crate::error::{Error, Result};

/// Far above any real list; it stops a server that invents tokens for ever.
const MAX_PAGES: usize = 100_000;

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

pub struct PageRequest {
    /// How many items at most.
    pub size: u64,
    pub token: Option<String>,
}

/// Follows page tokens to the end, also past short and empty pages.
pub fn paged<T, F>(mut fetch: impl FnMut(Option<String>) -> F) -> impl Stream<Item = Result<T>>
where
    F: Future<Output = Result<Page<T>>>,
{
    try_stream! {
        let (mut token, mut seen) = (None, HashSet::new());
        loop {
            let page = fetch(token).await?;
            for item in page.items {
                yield item;
            }
            let Some(next) = page.next.filter(|next| !next.is_empty()) else { break };
            if !seen.insert(seen.hasher().hash_one(&next)) {
                Err(Error::permanent("the server repeated a page token, so the list would never end"))?;
            }
            if seen.len() >= MAX_PAGES {
                Err(Error::permanent(format!("the list has more than {MAX_PAGES} pages")))?;
            }
            token = Some(next);
        }
    }
}
