//! Which operation a request is, in either dialect.

use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::{Error, Result};
use crate::message::{JSON, Request, Response, body_as_json, json_response, response};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Api,
    Rest,
}

impl Dialect {
    /// The dialect of a path, and the rest of the path.
    pub fn of(path: &str) -> Option<(Self, &str)> {
        let api = path.strip_prefix("/api/").map(|rest| (Self::Api, rest));
        let (dialect, rest) = api.or_else(|| Some((Self::Rest, path.strip_prefix("/rest/")?)))?;
        let ours = ["session", "content/", "vcenter/", "com/vmware/"];
        ours.iter().any(|start| rest.starts_with(start)).then_some((dialect, rest))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    LogIn,
    LogOut,
    Datacenters,
    Datastores,
    CreateLibrary { subscribed: bool },
    UpdateLibrary { subscribed: bool },
    DeleteLibrary { subscribed: bool },
    ProbePublisher,
    ProbeSource,
    GetLibrary,
    ListLibraries,
    FindLibraries,
    CreateItem,
    GetItem,
    ListItems,
    FindItems,
    UpdateItem,
    DeleteItem,
    ItemFiles,
    OpenSession,
    GetSession,
    ListSessions,
    KeepAlive,
    Complete,
    Cancel,
    AddFile,
    RemoveFile,
    SessionFiles,
    Validate,
    Capture,
}

use Operation::*;

/// Method, `/api` route, `/rest` route and `/rest` body key. The first match wins. `~` stands for
/// the content routes' prefix, `*` for the ID and `+` for a file's name.
#[rustfmt::skip]
const ROUTES: &[(Operation, &str, &str, &str, &str)] = &[
    (LogIn, "POST", "session", "com/vmware/cis/session", ""),
    (LogOut, "DELETE", "session", "com/vmware/cis/session", ""),
    (Datacenters, "GET", "vcenter/datacenter", "vcenter/datacenter", ""),
    (Datastores, "GET", "vcenter/datastore", "vcenter/datastore", ""),
    (Capture, "POST", "vcenter/ovf/library-item", "com/vmware/vcenter/ovf/library-item", ""),
    (CreateLibrary { subscribed: false }, "POST", "~/local-library", "~/local-library", "create_spec"),
    (CreateLibrary { subscribed: true }, "POST", "~/subscribed-library", "~/subscribed-library", "create_spec"),
    (UpdateLibrary { subscribed: false }, "PATCH", "~/local-library/*", "~/local-library/id:*", "update_spec"),
    (UpdateLibrary { subscribed: true }, "PATCH", "~/subscribed-library/*", "~/subscribed-library/id:*", "update_spec"),
    (DeleteLibrary { subscribed: false }, "DELETE", "~/local-library/*", "~/local-library/id:*", ""),
    (DeleteLibrary { subscribed: true }, "DELETE", "~/subscribed-library/*", "~/subscribed-library/id:*", ""),
    (ProbePublisher, "POST", "~/subscribed-library?action=probe", "~/subscribed-library?~action=probe", "subscription_info"),
    (ProbeSource, "POST", "", "~/library/item/updatesession/file?~action=probe", "source_endpoint"),
    (OpenSession, "POST", "~/library/item/update-session", "~/library/item/update-session", "create_spec"),
    (ListSessions, "GET", "~/library/item/update-session?library_item_id=*", "~/library/item/update-session?library_item_id=*", ""),
    (GetSession, "GET", "~/library/item/update-session/*", "~/library/item/update-session/id:*", ""),
    (KeepAlive, "POST", "~/library/item/update-session/*?action=keep-alive", "~/library/item/update-session/id:*?~action=keep-alive", ""),
    (Complete, "POST", "~/library/item/update-session/*?action=complete", "~/library/item/update-session/id:*?~action=complete", ""),
    (Cancel, "POST", "~/library/item/update-session/*?action=cancel", "~/library/item/update-session/id:*?~action=cancel", ""),
    (AddFile, "POST", "~/library/item/update-session/*/file", "~/library/item/updatesession/file/id:*?~action=add", "file_spec"),
    (RemoveFile, "DELETE", "~/library/item/update-session/*/file/+", "", ""),
    (RemoveFile, "POST", "", "~/library/item/updatesession/file/id:*?~action=remove", "file_name"),
    (SessionFiles, "GET", "~/library/item/update-session/*/file", "~/library/item/updatesession/file?update_session_id=*", ""),
    (Validate, "POST", "~/library/item/update-session/*/file?action=validate", "~/library/item/updatesession/file/id:*?~action=validate", ""),
    (CreateItem, "POST", "~/library/item", "~/library/item", "create_spec"),
    (FindItems, "POST", "~/library/item?action=find", "~/library/item?~action=find", "spec"),
    (ListItems, "GET", "~/library/item?library_id=*", "~/library/item?library_id=*", ""),
    (ItemFiles, "GET", "~/library/item/*/file", "~/library/item/file?library_item_id=*", ""),
    (GetItem, "GET", "~/library/item/*", "~/library/item/id:*", ""),
    (UpdateItem, "PATCH", "~/library/item/*", "~/library/item/id:*", "update_spec"),
    (DeleteItem, "DELETE", "~/library/item/*", "~/library/item/id:*", ""),
    (ListLibraries, "GET", "~/library", "~/library", ""),
    (FindLibraries, "POST", "~/library?action=find", "~/library?~action=find", "spec"),
    (GetLibrary, "GET", "~/library/*", "~/library/id:*", ""),
];

pub(super) struct Route<'a> {
    pub operation: Operation,
    pub dialect: Dialect,
    /// Empty if the route has none.
    pub id: String,
    body_key: &'static str,
    request: &'a Request,
}

impl<'a> Route<'a> {
    pub fn of(request: &'a Request) -> Option<Self> {
        let (dialect, path) = Dialect::of(&request.path)?;
        ROUTES.iter().filter(|row| request.method == row.1).find_map(
            |&(operation, _, api, rest, body_key)| {
                let pattern = match dialect {
                    Dialect::Api => api.replace("~/", "content/"),
                    Dialect::Rest => rest.replace("~/", "com/vmware/content/"),
                };
                let query =
                    if matches!(operation, Datacenters | Datastores) { &[] } else { &request.query[..] };
                Some(Self { operation, dialect, id: id_in(&pattern, path, query)?, body_key, request })
            },
        )
    }

    pub fn is_write(&self) -> bool {
        self.request.method != "GET"
            && !matches!(
                self.operation,
                LogIn | LogOut | FindLibraries | FindItems | Validate | ProbePublisher | ProbeSource
            )
    }

    pub fn spec<T: DeserializeOwned>(&self) -> Result<T> {
        // An administrator's calls come without headers.
        let labelled =
            self.request.header("content-type").is_some_and(|ty| ty.starts_with("application/json"));
        if !labelled && !self.request.headers.is_empty() {
            return Err(Error::invalid("The content type must be application/json."));
        }
        let mut body = body_as_json(&self.request.body);
        if self.dialect == Dialect::Rest && self.operation == Capture {
            body.as_object_mut().and_then(|arguments| arguments.remove("client_token"));
        } else if self.dialect == Dialect::Rest || self.operation == ProbePublisher {
            let mut keys = body.as_object().into_iter().flat_map(|members| members.keys());
            if let Some(key) = keys.find(|key| ![self.body_key, "client_token"].contains(&key.as_str())) {
                return Err(Error::invalid(format!("Unsupported property with name: {key}.")));
            }
            body = body.get(self.body_key).cloned().unwrap_or_default();
        }
        serde_path_to_error::deserialize(body).map_err(Error::invalid)
    }

    pub fn file_name(&self) -> Result<String> {
        let last = self.request.path.rsplit('/').next().unwrap_or_default();
        match self.dialect {
            Dialect::Api => Ok(percent_decode_str(last).decode_utf8_lossy().into_owned()),
            Dialect::Rest => self.spec(),
        }
    }

    pub fn client_token(&self) -> Result<Option<String>> {
        let token = match self.dialect {
            Dialect::Api => self.request.header("client-token").map(String::from),
            Dialect::Rest => body_as_json(&self.request.body)["client_token"].as_str().map(String::from),
        };
        let is_uuid = |token: &str| {
            token.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                && token.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
        };
        match token.as_deref().is_none_or(is_uuid) {
            true => Ok(token),
            false => Err(Error::invalid("The client token is not a UUID.")),
        }
    }

    /// The values of each of these filters. Any other parameter is refused.
    pub fn filters<const N: usize>(&self, names: [&str; N]) -> Result<[Vec<&str>; N]> {
        let prefix = if self.dialect == Dialect::Rest { "filter." } else { "" };
        let (names, query) = (names.map(|name| format!("{prefix}{name}")), &self.request.query);
        if let Some((key, _)) = query.iter().find(|(key, _)| !names.contains(key)) {
            return Err(Error::invalid(format!("Unsupported property with name: {key}.")));
        }
        Ok(names.map(|name| query.iter().filter(|(key, _)| *key == name).map(|(_, v)| v.as_str()).collect()))
    }

    pub fn creates(&self) -> bool {
        matches!(self.operation, CreateLibrary { .. } | CreateItem | OpenSession | Capture)
    }

    /// Null is no result.
    pub fn reply(&self, result: Value) -> Response {
        match (self.dialect, result) {
            (Dialect::Api, Value::Null) => response(204, JSON, ""),
            (Dialect::Api, result) if self.creates() || self.operation == LogIn => {
                json_response(201, &result)
            }
            (Dialect::Api, result) => json_response(200, &result),
            (Dialect::Rest, Value::Null) => response(200, JSON, ""),
            (Dialect::Rest, result) => json_response(200, &json!({ "value": result })),
        }
    }
}

/// What the pattern's `*` stands for, if the path and the whole query fit it.
fn id_in(pattern: &str, path: &str, query: &[(String, String)]) -> Option<String> {
    let (pattern, parameter) = pattern.split_once('?').unwrap_or((pattern, ""));
    let mut id = match (parameter.split_once('='), query) {
        (None, []) => String::new(),
        (Some((name, "*")), [(key, value)]) if key == name => value.clone(),
        (Some(wanted), [(key, value)]) if wanted == (key, value) => String::new(),
        _ => return None,
    };
    let mut segments = path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy());
    for wanted in pattern.split('/') {
        let segment = segments.next()?;
        match wanted.strip_suffix('*') {
            Some(prefix) => id = segment.strip_prefix(prefix)?.to_owned(),
            None if wanted == segment || wanted == "+" => {}
            None => return None,
        }
    }
    segments.next().is_none().then_some(id)
}
