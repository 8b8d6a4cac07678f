//! DELETE and long-running operations in Google's client, on the deletion of a key ring.

use std::time::Duration;

use steady_core::context::{Context, Reporter};
use steady_core::error::{Kind, Result};
use steady_core::value::Object;
use steady_gcp::{Gcp, GcpCall};
use steady_sim::{Fault, Selector};
use tokio::time::Instant;

use super::*;

async fn delete_ring(stack: &Stack) -> Result<Json> {
    let (provider, (report, _)) = (stack.setup.provider(), Reporter::new());
    provider.configure(Object::new().into(), None, None, &report)?;
    let gcp = provider.run(&report)?.service::<Gcp>()?;
    let cx = Context::new(Duration::from_mins(5), Default::default(), report);
    let endpoint = "https://cloudkms.googleapis.com/v1/".parse().unwrap();
    let operation = gcp.attempt(&cx, &GcpCall::delete(&endpoint, RING, "delete the ring")).await?;
    gcp.complete(&cx, &endpoint, operation, "delete the ring").await
}

#[tokio::test(start_paused = true)]
async fn an_operation_is_followed_to_its_end_through_a_lost_reply() {
    let ((sim, stack), started) = (deployed(&[ring()]).await, Instant::now());
    sim.configure(|settings| settings.google.operation_time = Duration::from_secs(60));
    sim.inject(Selector::path("/operations/").skip(2), Fault::AppliedThenDropped);
    assert_has(&delete_ring(&stack).await.unwrap().to_string(), "google.protobuf.Empty");
    assert!((60..70).contains(&started.elapsed().as_secs()));
    assert_eq!((writes(&sim), sim.call("GET", &format!("/v1/{RING}"), Json::Null).0), (1, 404));
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_fails_or_is_lost_is_an_error_and_no_absence() {
    let failed = json!({"name": "op", "done": true, "error": {"code": 9, "message": "It is in use."}});
    let lost = json!({"error": {"status": "NOT_FOUND", "message": "It has expired."}});
    for (status, body, said) in [(200, failed, "It is in use. (code 9"), (404, lost, "It has expired.")] {
        let (sim, stack) = deployed(&[ring()]).await;
        sim.inject(Selector::path("/operations/"), Fault::Reply { status, body: body.to_string() });
        let error = delete_ring(&stack).await.unwrap_err();
        assert_has(&error.message, said);
        assert_eq!(error.kind, Kind::Permanent);
    }
}
