//! The rules of vCenter that vcsim does not enforce.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use steady_sim::Simulator;
use steady_sim::vsphere::{DATASTORE, PASSWORD, USER};

use crate::support::Reply;

const SESSIONS: &str = "/api/content/library/item/update-session";

async fn send(sim: &Simulator, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let request =
        http::Request::builder().method(method).uri(path).header("content-type", "application/json");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    sim.handle(request.body(body.to_owned().into()).unwrap()).await.into()
}

async fn log_in(sim: &Simulator, password: &str) -> Reply {
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{password}")));
    send(sim, "POST", "/api/session", &[("authorization", &basic)], "").await
}

fn library_spec() -> Value {
    json!({"name": "images", "storage_backings": [{"type": "DATASTORE", "datastore_id": DATASTORE}]})
}

#[track_caller]
fn create(sim: &Simulator, path: &str, spec: Value) -> String {
    let (status, id) = sim.call("POST", path, spec);
    assert_eq!(status, 201, "{id}");
    id.as_str().unwrap().into()
}

fn error_type((_, body): (u16, Value)) -> Value {
    body["error_type"].clone()
}

/// An item, and the path of an update session for it.
fn updating(sim: &Simulator) -> (String, String) {
    let library = create(sim, "/api/content/local-library", library_spec());
    let item = create(sim, "/api/content/library/item", json!({"library_id": library, "name": "app"}));
    let session = create(sim, SESSIONS, json!({"library_item_id": item}));
    (item, format!("{SESSIONS}/{session}"))
}

fn push(sim: &Simulator, session: &str, spec: Value, content: &str) {
    let (_, file) = sim.call("POST", &format!("{session}/file"), spec);
    assert_eq!(sim.call("PUT", file["upload_endpoint"]["uri"].as_str().unwrap(), content.into()).0, 200);
}

#[tokio::test]
async fn a_login_needs_the_password_and_ends_when_idle() {
    let sim = Simulator::new();
    assert_eq!(log_in(&sim, "wrong").await.status, 401);
    let token = log_in(&sim, PASSWORD).await.body;
    let headers = [("vmware-api-session-id", token.as_str().unwrap())];
    for (minutes, status) in [(29, 200), (29, 200), (31, 401)] {
        sim.advance(Duration::from_mins(minutes));
        assert_eq!(send(&sim, "GET", "/api/content/library", &headers, "").await.status, status);
    }
    assert_eq!(sim.requests()[2].header("vmware-api-session-id"), Some(""));
}

#[test]
fn each_dialect_refuses_the_form_of_the_other() {
    let sim = Simulator::new();
    let (api, rest) = ("/api/content/local-library", "/rest/com/vmware/content/local-library");
    assert_eq!(error_type(sim.call("POST", api, json!({"create_spec": library_spec()}))), "INVALID_ARGUMENT");
    let (_, refusal) = sim.call("POST", rest, library_spec());
    assert_eq!(refusal["type"], "com.vmware.vapi.std.errors.invalid_argument");

    let (status, made) = sim.call("POST", rest, json!({"create_spec": library_spec()}));
    assert_eq!(status, 200);
    let id = made["value"].as_str().unwrap();
    let read = |id: &str| sim.call("GET", &format!("/rest/com/vmware/content/library/{id}"), Value::Null).1;
    assert_eq!(read(&format!("id:{id}"))["value"]["name"], "images");
    assert_eq!(read(id)["value"]["messages"][0]["id"], "com.vmware.vapi.rest.operationsForUrlNotFound");
}

#[test]
fn a_client_token_makes_a_create_repeatable() {
    let sim = Simulator::new();
    let create = |token| {
        let body = json!({"create_spec": library_spec(), "client_token": token});
        sim.call("POST", "/rest/com/vmware/content/local-library", body)
    };
    assert_eq!(create("nonsense").0, 400);
    let token = "0b0e7f0e-3d52-4c6a-9a55-0c1f6f1d2a47";
    assert_eq!(create(token), create(token));
    assert_eq!(sim.snapshot().vsphere.libraries.len(), 1);
}

#[test]
fn files_show_only_after_a_complete_which_cannot_be_repeated() {
    let sim = Simulator::new();
    let (item, session) = updating(&sim);
    assert_eq!(error_type(sim.call("POST", SESSIONS, json!({"library_item_id": item}))), "RESOURCE_BUSY");
    push(&sim, &session, json!({"name": "a.iso", "source_type": "PUSH"}), "content");
    assert!(sim.snapshot().vsphere.items[&item].files.is_empty());

    let complete = || sim.call("POST", &format!("{session}?action=complete"), Value::Null);
    assert_eq!(complete().0, 204);
    assert!(sim.snapshot().vsphere.items[&item].files.contains_key("a.iso"));
    assert_eq!(error_type(complete()), "NOT_ALLOWED_IN_CURRENT_STATE");
}

#[test]
fn wrong_sizes_wrong_checksums_and_missing_disks_block_completion() {
    let checksum = json!({"algorithm": "SHA1", "checksum": "00"});
    for (spec, listed) in [
        (json!({"name": "a.iso", "source_type": "PUSH", "size": 1}), "/invalid_files/0/name"),
        (json!({"name": "a.iso", "source_type": "PUSH", "checksum_info": checksum}), "/invalid_files/0/name"),
        (json!({"name": "a.ovf", "source_type": "PUSH"}), "/missing_files/0"),
    ] {
        let sim = Simulator::new();
        let (_, session) = updating(&sim);
        push(&sim, &session, spec, "<File ovf:href='a.iso'/>");
        let (_, verdict) = sim.call("POST", &format!("{session}/file?action=validate"), Value::Null);
        assert_eq!(verdict.pointer(listed).unwrap(), "a.iso");
        assert_eq!(sim.call("POST", &format!("{session}?action=complete"), Value::Null).0, 400);
    }
}

#[test]
fn an_update_session_expires_unless_kept_alive() {
    let sim = Simulator::new();
    let (_, session) = updating(&sim);
    for (minutes, status) in [(4, 204), (4, 204), (6, 404)] {
        sim.advance(Duration::from_mins(minutes));
        assert_eq!(sim.call("POST", &format!("{session}?action=keep-alive"), Value::Null).0, status);
    }
}
