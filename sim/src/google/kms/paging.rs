//! Order, page sizes and page tokens.

use std::borrow::Cow;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::KmsCall;
use super::filter::Filter;
use crate::google::Paging;
use crate::google::error::{Error, Result};

/// What items are sorted by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Position<'a> {
    Number(u64),
    Text(Cow<'a, str>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Token<'a> {
    /// A checksum of the parent, filter and order, which must not change between pages.
    list: u32,
    last: Option<Position<'a>>,
    served: usize,
    follows_empty_page: bool,
}

impl Token<'_> {
    fn encode(&self) -> String {
        BASE64_URL_SAFE.encode(json!(self).to_string())
    }

    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE.decode(text).ok()?).ok()
    }
}

pub struct Listing<'a> {
    filter: Option<Filter>,
    descending: bool,
    size: usize,
    token: Token<'a>,
    paging: &'a Paging,
}

pub struct Page {
    pub items: Vec<Value>,
    pub next_token: Option<String>,
    /// Zero under a filter.
    pub total: usize,
}

impl<'a> Listing<'a> {
    /// For a list that takes neither `filter` nor `orderBy`.
    pub fn plain(call: &mut KmsCall<'a>) -> Result<Self> {
        Self::new(call, "")
    }

    pub fn filtered(call: &mut KmsCall<'a>, fields: &str) -> Result<Self> {
        let (filter, order) = (call.input.text("filter"), call.input.text("orderBy"));
        let descending = match order.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["name"] | ["name", "asc"] => false,
            ["name", "desc"] => true,
            _ => return Err(Error::invalid(format!("Invalid order_by '{order}'."))),
        };
        let listing = Self::new(call, &format!("{filter}\n{order}"))?;
        Ok(Self { filter: Filter::parse(filter, fields)?, descending, ..listing })
    }

    fn new(call: &mut KmsCall<'a>, selection: &str) -> Result<Self> {
        let asked = usize::try_from(call.input.scalar::<i32>("pageSize")?)
            .map_err(|_| Error::invalid("The field page_size must not be negative."))?;
        let list = crc32c::crc32c(format!("{}\n{selection}", call.name).as_bytes());
        let token = match call.input.text("pageToken") {
            "" => Token { list, ..Token::default() },
            text => Token::decode(text)
                .filter(|token| token.list == list)
                .ok_or_else(|| Error::invalid("The page_token is not one of this list."))?,
        };
        call.input.no_body()?;

        let paging = &call.env.settings.paging;
        let size = if asked == 0 { paging.max_page_size } else { asked.min(paging.max_page_size) };
        let size = if paging.short_pages { size / 2 } else { size };
        Ok(Self { filter: None, descending: false, size: size.max(1), token, paging })
    }

    pub fn page<T>(
        &self,
        rows: impl Iterator<Item = (Position<'a>, T)>,
        render: impl Fn(T) -> Value,
    ) -> Page {
        let mut rows: Vec<_> = rows.collect();
        let total = if self.filter.is_some() { 0 } else { rows.len() };
        if self.paging.empty_pages && !self.token.follows_empty_page {
            let next = Token { follows_empty_page: true, ..self.token.clone() };
            return Page { items: Vec::new(), next_token: Some(next.encode()), total };
        }
        rows.sort_by(|(left, _), (right, _)| if self.descending { right.cmp(left) } else { left.cmp(right) });

        let (last, skipped) =
            if self.paging.offset_tokens { (None, self.token.served) } else { (self.token.last.as_ref(), 0) };
        let mut matches = rows
            .into_iter()
            .skip_while(|(position, _)| {
                last.is_some_and(|last| if self.descending { position >= last } else { position <= last })
            })
            .map(|(position, row)| (position, render(row)))
            .filter(|(_, item)| self.filter.as_ref().is_none_or(|filter| filter.accepts(item)))
            .skip(skipped);
        let (mut positions, items): (Vec<_>, Vec<_>) = matches.by_ref().take(self.size).unzip();

        let next = if self.paging.endless {
            Some(self.token.clone())
        } else {
            let served = self.token.served.saturating_add(items.len());
            let next =
                Token { list: self.token.list, last: positions.pop(), served, follows_empty_page: false };
            matches.next().map(|_| next)
        };
        Page { items, next_token: next.map(|token| token.encode()), total }
    }
}
