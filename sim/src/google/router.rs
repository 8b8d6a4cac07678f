//! Which of Google's services a request is for. On loopback they share one host, so the path decides.

use super::auth::Endpoint;
use super::error::{Code, Error};
use super::identity;
use super::kms::{self, gate};
use crate::cloud::Description;
use crate::message::Request;

pub(super) enum Service {
    Tokens(Endpoint),
    Kms(kms::Route),
    Identity(identity::Route),
}

impl Service {
    pub fn of(request: &Request) -> Option<Self> {
        Endpoint::of(request)
            .map(Self::Tokens)
            .or_else(|| kms::Route::of(request).map(Self::Kms))
            .or_else(|| identity::Route::of(request).map(Self::Identity))
    }

    pub fn describe(&self) -> Description {
        match self {
            Self::Tokens(endpoint) => {
                Description { service: endpoint.service(), token_call: true, ..Description::default() }
            }
            Self::Identity(route) => Description {
                service: route.service(),
                write: route.is_write,
                reply_has_checksum: route.has_payload(),
                ..Description::default()
            },
            Self::Kms(route) => Description {
                service: "cloudkms",
                write: route.rpc.is_write(),
                reply_has_checksum: route.rpc.is_cryptography(),
                ..Description::default()
            },
        }
    }

    pub fn throttled(&self) -> Error {
        match self {
            Self::Tokens(_) | Self::Identity(_) => Error::new(Code::ResourceExhausted, "Too many requests."),
            Self::Kms(route) => gate::quota_exceeded(route, None),
        }
    }

    pub fn forbidden(&self) -> Error {
        match self {
            Self::Tokens(_) => Error::new(Code::PermissionDenied, "The caller does not have permission"),
            Self::Identity(route) => Error::denied(route.permission, &route.name),
            Self::Kms(route) => Error::denied(&route.permission(), &route.resource),
        }
    }
}
