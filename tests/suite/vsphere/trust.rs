//! Publishers and image hosts whose certificates vCenter does not trust.

use std::time::Duration;

use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{DISK, descriptor};
use steady_tests::kit::engine::Step::{Same, Update};
use tokio::time::Instant;

use super::libraries::library;
use super::*;

const THUMBPRINT: &str = "0A:1B:2C:3D:4E:5F:60:71:82:93:A4:B5:C6:D7:E8:F9:0A:1B:2C:3D";
const RENEWED: &str = "FF:1B:2C:3D:4E:5F:60:71:82:93:A4:B5:C6:D7:E8:F9:0A:1B:2C:3D";

fn certify(sim: &Simulator, thumbprint: &str) {
    let certificates = [("images.example.com".into(), thumbprint.into())].into();
    sim.configure(|settings| settings.vsphere.private_certificates = certificates);
}

fn private_world(config: Json) -> (Simulator, Stack) {
    let (sim, mut stack) = world();
    certify(&sim, THUMBPRINT);
    sim.vsphere().host_image("app.ovf", descriptor(&["disk.vmdk"]));
    sim.vsphere().host_image("disk.vmdk", DISK);
    stack.setup.config = config;
    (sim, stack)
}

fn subscriber(more: Json) -> [Declaration; 1] {
    let subscription = with(&json!({"subscriptionUrl": format!("{IMAGES}/lib.json")}), &more);
    [library("copy", json!({"subscription": subscription}))]
}

fn pulled(more: Json) -> [Declaration; 1] {
    item(with(&json!({"fileUrl": format!("{IMAGES}/app.ovf"), "pull": true}), &more))
}

#[tokio::test(start_paused = true)]
async fn the_error_comes_at_once_and_names_the_thumbprint_that_cures_it() {
    for (dialect, is_named, may_probe) in [("api", true, true), ("rest", false, true), ("api", true, false)] {
        for program in [subscriber, pulled] {
            let (sim, mut stack) = private_world(json!({"vsphereDialect": dialect}));
            sim.configure(|settings| settings.vsphere.names_certificates = is_named);
            if !may_probe {
                sim.inject(Selector::path("updatesession/file"), Fault::Forbidden);
                sim.inject(Selector::path("subscribed-library").skip(1), Fault::Forbidden);
            }
            let started = Instant::now();
            let failure = fails_cleanly(&mut stack, &program(json!({}))).await;
            failure.assert_says("certificate").assert_says("sslThumbprint`");
            assert_eq!(failure.message.contains(THUMBPRINT), may_probe);
            assert!(started.elapsed() < Duration::from_secs(10));

            fails_cleanly(&mut stack, &program(json!({"sslThumbprint": RENEWED})))
                .await
                .assert_says("certificate");
            stack
                .up(&program(json!({"sslThumbprint": THUMBPRINT.replace(':', "").to_lowercase()})))
                .await
                .unwrap();
            assert_eq!(stack.refresh().await.unwrap(), [Same]);
            assert_eq!(stack.up(&program(json!({"sslThumbprint": THUMBPRINT}))).await.unwrap(), [Same]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn with_verification_off_the_certificate_is_pinned_with_a_warning_unless_another_is_declared() {
    for program in [subscriber, pulled] {
        let (_, mut stack) = private_world(json!({"vsphereAllowUnverifiedSsl": true}));
        fails_cleanly(&mut stack, &program(json!({"sslThumbprint": RENEWED}))).await.assert_says(THUMBPRINT);
        stack.up(&program(json!({}))).await.unwrap();
        assert_said(&stack, Severity::Warning, THUMBPRINT);
        assert_eq!(
            (stack.refresh().await.unwrap(), stack.up(&program(json!({}))).await.unwrap()),
            (vec![Same], vec![Same])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_the_pin_that_vcenter_has_or_renews_it() {
    let (sim, mut stack) = private_world(json!({}));
    stack.up(&subscriber(json!({"sslThumbprint": THUMBPRINT}))).await.unwrap();
    assert_eq!(stack.up(&subscriber(json!({"onDemand": false}))).await.unwrap(), [Update]);
    certify(&sim, RENEWED);
    stack.up(&subscriber(json!({}))).await.unwrap_err().assert_says(RENEWED);
    assert_eq!(stack.up(&subscriber(json!({"sslThumbprint": RENEWED}))).await.unwrap(), [Update]);
}

#[tokio::test(start_paused = true)]
async fn a_thumbprint_that_would_do_nothing_is_refused() {
    let mut stack = world().1;
    fails_cleanly(&mut stack, &item(json!({"sslThumbprint": THUMBPRINT})))
        .await
        .assert_says("`steady:caBundle`");
    fails_cleanly(&mut stack, &pulled(json!({"sslThumbprint": "0A:1B"})))
        .await
        .assert_says("SHA-1 or SHA-256");
}

#[tokio::test(start_paused = true)]
async fn a_librarys_name_does_not_make_a_lost_reply_a_matter_of_trust() {
    let (sim, mut stack) = world();
    sim.inject(Selector::matching("POST", "subscribed-library"), Fault::AppliedThenError);
    let [mut library] = subscriber(json!({}));
    library.inputs["name"] = "certificates".into();
    stack.up(&[library]).await.unwrap();
    assert_eq!(sim.snapshot().vsphere.libraries.len(), 3);
}
