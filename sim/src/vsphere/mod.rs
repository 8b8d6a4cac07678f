//! vCenter's content library API in both dialects, and a web server for images.

mod error;
pub(crate) mod images;
mod inventory;
mod items;
mod libraries;
mod logins;
mod machines;
mod route;
mod settings;
mod store;
mod sync;
mod transfer;
mod trust;
mod updates;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use error::{Error, Result};
use http::StatusCode;
use images::Images;
use jiff::Timestamp;
use logins::Logins;
use route::{Dialect, Operation, Route};
use serde_json::Value;
pub use settings::{Datacenter, Datastore, Machine, Settings};
use store::Store;
pub use store::{Authentication, Item, Library, Publication, Snapshot, Subscription};

use crate::cloud::{Cloud, Context, Description, Mode, Refusal};
use crate::message::{JSON, Request, Response, VCENTER_SESSION, error_page, response};

pub const USER: &str = "administrator@vsphere.local";
pub const PASSWORD: &str = "steady-sim-password";
pub const DATACENTER: &str = "datacenter-1";
pub const DATASTORE: &str = "datastore-11";
pub const MACHINE: &str = "vm-42";
pub const MACHINE_UUID: &str = "4210f0a3-6c1e-4b7d-9a02-5eed00000042";

const UPLOAD_PREFIX: &str = "/cls/data/";

pub(crate) fn environment(address: SocketAddr) -> [(&'static str, String); 3] {
    [
        ("VSPHERE_SERVER", format!("http://{address}")),
        ("VSPHERE_USER", USER.to_owned()),
        ("VSPHERE_PASSWORD", PASSWORD.to_owned()),
    ]
}

#[derive(Default)]
pub(crate) struct Vsphere {
    logins: Logins,
    store: Store,
    pub images: Images,
    /// What each create answered, by client token.
    created: BTreeMap<String, Value>,
}

/// The moment and the settings under which something happens.
#[derive(Clone, Copy)]
struct Env<'a> {
    now: Timestamp,
    settings: &'a Settings,
}

impl Vsphere {
    pub fn snapshot(&self) -> Snapshot {
        self.store.snapshot()
    }

    fn call(&mut self, request: &Request, env: Env, mode: Mode) -> Result<Response> {
        let route = Route::of(request).ok_or_else(Error::no_route)?;
        if mode != Mode::Outside && route.operation != Operation::LogIn {
            self.logins.admit(request, env)?;
        }
        let token = if route.creates() { route.client_token()? } else { None };
        let token = token.filter(|_| env.settings.remembers_client_tokens);
        if let Some(earlier) = token.as_ref().and_then(|token| self.created.get(token)) {
            return Ok(route.reply(earlier.clone()));
        }

        let flip = |store: &mut Store| (mode == Mode::Stale).then(|| store.each_table(|table| table.flip()));
        flip(&mut self.store);
        let result = self.perform(&route, request, env);
        flip(&mut self.store);
        let result = result?;
        if route.is_write() {
            self.store.each_table(|table| table.commit());
        }
        self.created.extend(token.map(|token| (token, result.clone())));
        Ok(route.reply(result))
    }

    fn perform(&mut self, route: &Route, request: &Request, env: Env) -> Result<Value> {
        use Operation::*;
        let (store, id) = (&mut self.store, route.id.as_str());
        match route.operation {
            LogIn => self.logins.log_in(request, env),
            LogOut => {
                self.logins.log_out(request);
                Ok(Value::Null)
            }
            Datacenters => inventory::datacenters(route, env.settings),
            Datastores => inventory::datastores(route, env.settings),
            CreateLibrary { subscribed } => store.create_library(route.spec()?, subscribed, env),
            UpdateLibrary { subscribed } => store.update_library(id, route.spec()?, subscribed, env.settings),
            DeleteLibrary { subscribed } => store.delete_library(id, subscribed),
            ProbePublisher => Ok(trust::probe_publisher(route.spec()?, env.settings)),
            ProbeSource => Ok(trust::probe_source(route.spec()?, env.settings)),
            GetLibrary => store.show_library(id),
            ListLibraries => Ok(store.libraries.keys().cloned().collect()),
            FindLibraries => store.find_libraries(route.spec()?),
            CreateItem => store.create_item(route.spec()?),
            GetItem => store.show_item(id),
            ListItems => store.library(id).map(|_| store.items_in(id).into()),
            FindItems => store.find_items(route.spec()?),
            UpdateItem => store.update_item(id, route.spec()?),
            DeleteItem => store.delete_item(id),
            ItemFiles => store.show_item_files(id),
            OpenSession => store.open_session(route.spec()?, env),
            GetSession => store.show_session(id),
            ListSessions => store.item(id).map(|_| store.sessions_of(id).into()),
            KeepAlive => store.keep_alive(id, env),
            Complete => store.complete(id, env),
            Cancel => store.cancel(id, env),
            AddFile => store.add_file(id, route.spec()?, env),
            RemoveFile => store.remove_file(id, &route.file_name()?, env),
            SessionFiles => store.show_session_files(id, env),
            Validate => store.validate(id),
            Capture => store.capture(route.spec()?, env.settings),
        }
    }

    /// A body arrives here all at once, so the upload counts as begun when its file was added.
    fn upload(&mut self, address: &str, request: &Request, env: Env, mode: Mode) -> Result<Response> {
        let (session, mut transfer) =
            self.store.upload_slot(address.split('/').next().unwrap_or_default())?;
        if mode != Mode::Outside {
            self.logins.admit_upload(request, Env { now: transfer.added, ..env })?;
            if request.header("content-length") != Some(&request.body.len().to_string()) {
                return Ok(error_page(StatusCode::LENGTH_REQUIRED));
            }
        }
        transfer.receive(request.body.clone());
        self.store.store_upload(&session, transfer, env)?;
        self.store.each_table(|table| table.commit());
        Ok(response(200, JSON, ""))
    }
}

fn upload_address(request: &Request) -> Option<&str> {
    request.path.strip_prefix(UPLOAD_PREFIX).filter(|_| request.method == "PUT")
}

impl<S: AsRef<Settings>> Cloud<S> for Vsphere {
    fn describe(&self, request: &Request) -> Option<Description> {
        if request.path.starts_with(images::PREFIX) {
            return Some(Description { service: "images", ..Description::default() });
        }
        let (route, upload) = (Route::of(request), upload_address(request).is_some());
        (upload || machines::is_search(request) || Dialect::of(&request.path).is_some()).then(|| {
            Description {
                service: "vcenter",
                write: upload || route.as_ref().is_some_and(Route::is_write),
                token_call: route
                    .is_some_and(|route| matches!(route.operation, Operation::LogIn | Operation::LogOut)),
                principal: request.header(VCENTER_SESSION).map(|_| USER.into()),
                ..Description::default()
            }
        })
    }

    fn catch_up(&mut self, now: Timestamp, settings: &S) {
        let env = Env { now, settings: settings.as_ref() };
        self.store.catch_up(&self.images, env);
        self.store.sync(env);
        self.store.each_table(|table| table.discard());
    }

    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response {
        let env = Env { now: context.now, settings: context.settings.as_ref() };
        let outside = context.mode == Mode::Outside;
        match (Dialect::of(&request.path), upload_address(request)) {
            (Some((Dialect::Api, _)), _) if !env.settings.serves_api && !outside => {
                error_page(StatusCode::NOT_FOUND)
            }
            (Some((dialect, _)), _) => {
                self.call(request, env, context.mode).unwrap_or_else(|error| error.response(dialect))
            }
            (None, Some(address)) => self
                .upload(address, request, env, context.mode)
                .unwrap_or_else(|error| error.response(Dialect::Api)),
            (None, None) if machines::is_search(request) => {
                machines::search(request, outside || self.logins.admit(request, env).is_ok(), env.settings)
            }
            (None, None) => self.images.answer(request, env.settings),
        }
    }

    fn refuse(&self, request: &Request, refusal: Refusal) -> Response {
        let (status, kind, message) = match refusal {
            Refusal::Throttled => return error_page(StatusCode::TOO_MANY_REQUESTS),
            Refusal::Forbidden => {
                (StatusCode::FORBIDDEN, "UNAUTHORIZED", "Permission to perform this operation was denied.")
            }
            Refusal::Internal => {
                (StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL_SERVER_ERROR", "Internal server error.")
            }
        };
        match Dialect::of(&request.path) {
            Some((dialect, _)) => Error::new(status.as_u16(), kind, message).response(dialect),
            None => error_page(status),
        }
    }

    fn revoke_token(&mut self, request: &Request) {
        self.logins.revoked.extend(request.header(VCENTER_SESSION).map(String::from));
    }

    fn restore_tokens(&mut self) {
        self.logins.revoked.clear();
    }

    /// No reply of vCenter's has a checksum.
    fn corrupt_checksum(&self, response: Response) -> Response {
        response
    }
}
