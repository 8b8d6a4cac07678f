//! Downloads of any size, which follow redirects and resume after a break.

use std::time::Duration;

use async_stream::try_stream;
use bytes::{Buf, Bytes};
use futures_util::stream::{BoxStream, StreamExt};
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_RANGE, ETAG, IF_RANGE, LAST_MODIFIED, LOCATION,
    RANGE,
};
use http::{HeaderName, StatusCode};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{Network, Retry, basic_login, retry, retry_after};
use crate::context::Context;
use crate::error::{Error, Kind, Result};

pub const MOST_REDIRECTS: usize = 10;

/// How long a server may be silent before it is asked again.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// How long attempts may go on failing without a single new byte.
const PATIENCE: Duration = Duration::from_secs(120);

/// The code of the error for HTTP 403, which object stores also give for a missing file.
pub const FORBIDDEN: &str = "403";

type Reply<'a> = http::Response<BoxStream<'a, Result<Bytes>>>;

pub struct Download<'a> {
    pub length: Option<u64>,
    /// Every byte once, however many requests that takes.
    pub chunks: BoxStream<'a, Result<Bytes>>,
}

/// What tells a file from a later one at the same address.
#[derive(PartialEq)]
struct Version {
    length: Option<u64>,
    validator: Option<String>,
}

/// A URL without its login and query, which often hold credentials.
pub fn public_url(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

/// The parts of a URL that no message may show. A user without a password is a token.
pub fn credentials_in(url: &Url) -> impl Iterator<Item = &str> {
    url.query().into_iter().chain([url.password().unwrap_or(url.username())])
}

impl Network {
    /// A login in `url` is sent to its own origin only. A missing file is [`Kind::Gone`].
    pub async fn download<'a>(&'a self, cx: &'a Context, url: &Url) -> Result<Download<'a>> {
        let first = retry(cx, || async {
            self.follow(cx, url, &[]).await.map_err(|error| error.or_patience(PATIENCE))
        })
        .await?;
        if first.status() != StatusCode::OK {
            return Err(Error::permanent("the server sent a part of the file when asked for all of it"));
        }
        let (url, version) = (url.clone(), Version::of(&first));
        let length = version.length;
        let chunks = try_stream! {
            let (mut attempt, mut received, mut retry) = (Ok((0, first)), 0, Retry::default());
            'whole: loop {
                let error = match attempt {
                    Err(error) => error,
                    Ok((mut position, mut reply)) => loop {
                        let mut chunk: Bytes = match reply.body_mut().next().await {
                            Some(Ok(chunk)) => chunk,
                            Some(Err(error)) => break error,
                            None if received >= length.unwrap_or(position) && position == received => break 'whole,
                            None => break Error::new(Kind::Transient, "the reply ended early"),
                        };
                        let repeated = (received - position).min(chunk.len() as u64);
                        position += chunk.len() as u64;
                        chunk.advance(repeated as usize);
                        if !chunk.is_empty() {
                            (received, retry) = (position, Retry::default());
                            yield chunk;
                        }
                    },
                };
                if length == Some(received) {
                    break;
                }
                retry.after(cx, error.or_patience(PATIENCE)).await?;
                attempt = self.resume(cx, &url, &version, received).await;
            }
        };
        Ok(Download { length, chunks: chunks.boxed() })
    }

    /// The reply, and where in the file it begins: a server may ignore the range.
    async fn resume<'a>(
        &'a self,
        cx: &'a Context,
        url: &Url,
        version: &Version,
        from: u64,
    ) -> Result<(u64, Reply<'a>)> {
        let mut headers = vec![(RANGE, format!("bytes={from}-"))];
        headers.extend(version.validator.clone().map(|validator| (IF_RANGE, validator)));
        // From the first address, because the target of a redirect may have expired.
        let reply = self.follow(cx, url, &headers).await?;
        let mut now = Version::of(&reply);
        let start = match reply.status() {
            StatusCode::OK => 0,
            _ => {
                let range = content_range(&reply).filter(|(start, _)| *start <= from);
                let (start, total) =
                    range.ok_or_else(|| Error::permanent("the server sent the wrong range"))?;
                // The server has compared the validator, and need not repeat it.
                now = Version { length: total, validator: now.validator.or(version.validator.clone()) };
                start
            }
        };
        if now.validator != version.validator || now.length.zip(version.length).is_some_and(|(a, b)| a != b) {
            return Err(
                Error::permanent("the file changed during the download").advise("Run the command again.")
            );
        }
        Ok((start, reply))
    }

    /// Makes a fresh request for each hop, so that each takes its own route.
    async fn follow<'a>(
        &'a self,
        cx: &'a Context,
        first: &Url,
        headers: &[(HeaderName, String)],
    ) -> Result<Reply<'a>> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            cx.report.conceal(credentials_in(&url));
            let target = format!("{}{}", public_url(&url), &url[Position::AfterPath..Position::AfterQuery]);
            let mut request = http::Request::get(target).header(ACCEPT_ENCODING, "identity");
            for (name, value) in headers {
                request = request.header(name, value);
            }
            if url.origin() == first.origin() && (!first.username().is_empty() || first.password().is_some())
            {
                let decoded = |text| percent_decode_str(text).collect::<Vec<_>>();
                let password = decoded(first.password().unwrap_or_default());
                request = request.header(AUTHORIZATION, basic_login(&decoded(first.username()), &password)?);
            }
            let request = request.body(Bytes::new()).map_err(Error::permanent)?;
            let route = self.route(cx, request.uri())?;
            let reply = self.receive(cx, request, LONGEST_SILENCE).await?;
            let problem = format!(
                "{} ({route}) answered HTTP {}",
                url.authority().rsplit('@').next().unwrap_or_default(),
                reply.status()
            );
            if let Some(next) = next_hop(&url, &reply)? {
                url = next;
                continue;
            }
            match reply.status().as_u16() {
                200 | 206 => return Ok(reply),
                404 | 410 => return Err(Error::new(Kind::Gone, problem)),
                408 | 429 | 500 | 502..=504 => {
                    let retry_after = retry_after(reply.headers());
                    return Err(Error::new(Kind::Transient, problem).with_retry_after(retry_after));
                }
                status => return Err(Error::permanent(problem).with_code(status)),
            }
        }
        Err(Error::permanent(format!("there are more than {MOST_REDIRECTS} redirects")))
    }
}

fn header<B>(reply: &http::Response<B>, name: HeaderName) -> Option<&str> {
    std::str::from_utf8(reply.headers().get(name)?.as_bytes()).ok()
}

/// Where a download goes on, if the reply is a redirect.
pub fn next_hop<B>(from: &Url, reply: &http::Response<B>) -> Result<Option<Url>> {
    if !matches!(reply.status().as_u16(), 301..=303 | 307 | 308) {
        return Ok(None);
    }
    let to = header(reply, LOCATION).and_then(|location| from.join(location).ok());
    let to = to.ok_or_else(|| Error::permanent("a redirect has no usable address"))?;
    match (from.scheme(), to.scheme()) {
        (_, "https") | ("http", "http") => Ok(Some(to)),
        (_, "http") => Err(Error::permanent(format!("it redirects from https to {}", public_url(&to)))
            .advise("If a download without TLS will do, give that address.")),
        (_, scheme) => Err(Error::permanent(format!("it redirects to a `{scheme}:` address"))),
    }
}

/// The first byte of a partial reply, and the length of the whole.
fn content_range(reply: &Reply) -> Option<(u64, Option<u64>)> {
    let (range, total) = header(reply, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()))
}

impl Version {
    fn of(reply: &Reply) -> Self {
        let strong_tag = header(reply, ETAG).filter(|tag| !tag.starts_with("W/"));
        Self {
            length: header(reply, CONTENT_LENGTH).and_then(|length| length.parse().ok()),
            validator: strong_tag.or(header(reply, LAST_MODIFIED)).map(String::from),
        }
    }
}
