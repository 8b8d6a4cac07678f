use std::time::Duration;

use serde_json::{Value, json};
use steady_sim::google::{ApiState, Code};

use crate::support::*;

#[tokio::test]
async fn a_request_needs_a_known_token() {
    let sim = with_ring();
    let mut anonymous = request("GET", RING);
    anonymous.headers_mut().clear();
    Reply::from(sim.handle(anonymous).await).fails(401, "UNAUTHENTICATED", "missing");
    let unknown = request_with("other", "GET", RING, &Value::Null);
    Reply::from(sim.handle(unknown).await).fails(401, "UNAUTHENTICATED", "invalid");
}

#[tokio::test]
async fn a_denied_permission_hides_whether_the_resource_exists() {
    let sim = with_key();
    sim.set(|google| google.denied_permissions = ["cloudkms.cryptoKeys.get".to_owned()].into());
    for name in [KEY.to_owned(), format!("{KEY}x")] {
        let message = format!(
            "Permission 'cloudkms.cryptoKeys.get' denied on resource '{name}' (or it may not exist)."
        );
        sim.send("GET", &name).await.fails(403, "PERMISSION_DENIED", &message);
    }
    sim.send("GET", &version(1)).await.ok();
    sim.get(KEY).ok();
    let asked = json!({ "permissions": ["cloudkms.cryptoKeys.get", "cloudkms.cryptoKeys.update"] });
    assert_eq!(
        sim.verb(KEY, "testIamPermissions", asked).ok()["permissions"],
        json!(["cloudkms.cryptoKeys.update"])
    );
}

#[tokio::test]
async fn a_quota_project_needs_its_permission() {
    let sim = with_ring();
    sim.set(|google| google.denied_permissions = ["serviceusage.services.use".to_owned()].into());
    sim.send("GET", RING).await.ok();
    let mut billed = request("GET", RING);
    billed.headers_mut().insert("x-goog-user-project", "billing".parse().unwrap());
    Reply::from(sim.handle(billed).await).fails(403, "PERMISSION_DENIED", "projects/billing");
}

#[tokio::test]
async fn a_disabled_api_is_reported_in_each_of_its_forms() {
    let sim = with_ring();
    sim.set(|google| google.api = ApiState::DisabledForCaller);
    let error = sim.send("GET", RING).await.fails(403, "PERMISSION_DENIED", "has not been used in project");
    assert_eq!(error["details"][0]["reason"], "SERVICE_DISABLED");
    sim.set(|google| google.api = ApiState::DisabledForResource);
    sim.send("GET", RING).await.premature("has not been used in this project");
    sim.set(|google| google.variations.api_disabled_status = Code::PermissionDenied);
    sim.send("GET", RING).await.fails(403, "PERMISSION_DENIED", "has not been used in this project");
}

#[tokio::test(start_paused = true)]
async fn quotas_count_by_minute_kind_and_location() {
    let sim = with_key();
    sim.set(|google| (google.writes_per_minute, google.reads_per_minute) = (Some(1), Some(1)));
    let add = format!("{KEY}/cryptoKeyVersions");
    sim.send("POST", &add).await.ok();
    let error = sim.send("POST", &add).await.fails(429, "RESOURCE_EXHAUSTED", "'Write requests per minute'");
    assert_eq!(error["details"][0]["metadata"]["quota_limit_value"], "1");
    sim.send("POST", "projects/p/locations/us/keyRings?keyRingId=r").await.ok();
    sim.send("GET", KEY).await.ok();
    sim.send("GET", KEY).await.fails(429, "RESOURCE_EXHAUSTED", "'Read requests'");
    tokio::time::sleep(Duration::from_mins(1)).await;
    sim.send("POST", &add).await.ok();
}
