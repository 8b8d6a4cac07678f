//! A web server for images, under `/images/`.

use std::collections::BTreeMap;

use aws_lc_rs::digest::SHA256;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_RANGE, ETAG, LOCATION};
use http::{HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;

use super::Settings;
use super::transfer::hash;
use crate::message::{Request, Response, error_page, response};

pub(super) const PREFIX: &str = "/images/";

pub(crate) enum Entry {
    File(Bytes),
    Redirect(String),
}

#[derive(Default)]
pub(crate) struct Images(pub BTreeMap<String, Entry>);

impl Images {
    fn at(&self, path: &str) -> Option<&Entry> {
        self.0.get(&*percent_decode_str(path.strip_prefix(PREFIX)?).decode_utf8_lossy())
    }

    /// What vCenter gets when it downloads `uri` itself.
    pub fn fetch(&self, uri: &str) -> Option<Bytes> {
        match self.at(url::Url::parse(uri).ok()?.path())? {
            Entry::File(content) => Some(content.clone()),
            Entry::Redirect(_) => None,
        }
    }

    pub fn answer(&self, request: &Request, settings: &Settings) -> Response {
        let (status, body, headers) = match self.at(&request.path) {
            None => return error_page(StatusCode::NOT_FOUND),
            Some(Entry::Redirect(to)) => (302, Bytes::new(), vec![(LOCATION, to.clone())]),
            Some(Entry::File(content)) => {
                let (tag, length) = (format!("\"{}\"", hash(&SHA256, content)), content.len());
                let current = request.header("if-range").is_none_or(|known| known == tag);
                match range_start(request).filter(|_| settings.serves_ranges && current) {
                    None => (200, content.clone(), vec![(ETAG, tag)]),
                    Some(start) if start >= length => {
                        (416, Bytes::new(), vec![(CONTENT_RANGE, format!("bytes */{length}"))])
                    }
                    Some(start) => {
                        let range = format!("bytes {start}-{}/{length}", length - 1);
                        (206, content.slice(start..), vec![(ETAG, tag), (CONTENT_RANGE, range)])
                    }
                }
            }
        };
        let mut reply = response(status, "application/octet-stream", body.clone());
        reply.headers_mut().insert(CONTENT_LENGTH, body.len().into());
        let valid = |(name, value): (_, String)| Some((name, HeaderValue::try_from(value).ok()?));
        reply.headers_mut().extend(headers.into_iter().filter_map(valid));
        reply
    }
}

fn range_start(request: &Request) -> Option<usize> {
    request.header("range")?.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok()
}
