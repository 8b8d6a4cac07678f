//! The faults that can be injected.

use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{Method, StatusCode};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Selector;
use crate::cloud::Description;
use crate::message::{Request, VCENTER_SESSION};

/// A request is applied only where a fault's name or description says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Fault {
    /// 429 without `Retry-After`.
    Throttled,
    /// 429 with `Retry-After`.
    RetryAfter {
        seconds: u64,
    },
    /// 503 with an HTML body.
    Unavailable,
    /// 403, in the cloud's words.
    Forbidden,
    /// Any status and body. The body is served as JSON if it is JSON, and otherwise as HTML.
    Reply {
        #[serde(deserialize_with = "final_status")]
        status: u16,
        body: String,
    },
    /// The connection closes without a reply.
    Dropped,
    /// No reply ever comes.
    NoAnswer,
    /// Applied, and answered with 500.
    AppliedThenError,
    AppliedThenDropped,
    /// Applied; the connection closes half-way through the reply's body.
    AppliedThenTruncated,
    AppliedThenNoAnswer,
    /// Applied at once, and answered later.
    Delayed {
        #[serde(rename = "seconds", with = "crate::seconds")]
        by: Duration,
    },
    /// The request's token is refused from now on. Picks only requests that carry a token.
    ExpiredToken,
    /// Answered from the state before the latest write. Picks only reads of resources.
    StaleRead,
    /// Applied; the reply's checksum is wrong. Picks only requests whose reply has one.
    CorruptChecksum,
}

fn final_status<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    let status = u16::deserialize(deserializer)?;
    match StatusCode::from_u16(status) {
        Ok(code) if !code.is_informational() => Ok(status),
        _ => Err(serde::de::Error::custom(format!("{status} is not a status from 200 to 999"))),
    }
}

impl Fault {
    pub(crate) fn can_affect(&self, request: &Request, description: &Description) -> bool {
        match self {
            Self::ExpiredToken => {
                request.headers.contains_key(AUTHORIZATION) || request.headers.contains_key(VCENTER_SESSION)
            }
            Self::StaleRead => {
                let reads =
                    request.method == Method::GET || (description.action.is_some() && !description.write);
                reads && !description.token_call
            }
            Self::CorruptChecksum => description.reply_has_checksum,
            _ => true,
        }
    }
}

/// A fault and the requests that it hits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    pub when: Selector,
    pub fault: Fault,
}
