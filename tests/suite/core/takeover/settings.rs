//! What DiffConfig says about the established provider's settings.

use serde_json::{Value as Json, json};
use steady_core::context::Severity;
use steady_proto::pulumirpc::*;
use steady_sim::Simulator;
use steady_tests::kit::engine::{Session, Setup};
use steady_tests::kit::values::to_struct;
use tonic::Request;

use super::export::{NEW_RING, STEADY};

/// Moves three rings between default providers, with the engine's calls.
async fn hand_over(olds: Json, news: Json) -> Session {
    let session = Session::start(&Setup::new(&Simulator::new())).await.unwrap();
    for name in ["a", "b", "c"] {
        let inputs = json!({"name": name, "location": "global"});
        session.check(&Session::urn(NEW_RING, name), &inputs, &inputs).await.unwrap();
        let request = DiffRequest {
            urn: Session::urn(STEADY, "default_0_1_0"),
            old_inputs: to_struct(&olds),
            news: to_struct(&news),
            ..Default::default()
        };
        let reply = session.plugin.diff_config(Request::new(request)).await.unwrap().into_inner();
        assert!(reply.replaces.is_empty() && reply.detailed_diff.is_empty());
    }
    session
}

#[tokio::test]
async fn each_missing_setting_is_named_once_and_no_value_is() {
    let olds = json!({
        "accessToken": "hunter2", "project": "hunter3", "requestTimeout": "1m", "zone": "hunter4",
        "addPulumiAttributionLabel": "true", "defaultLabels": "{}", "kmsCustomEndpoint": "", "version": "10.2.0",
    });
    let session = hand_over(olds, json!({"gcpRequestTimeout": "2m"})).await;
    let warning = session.said(Severity::Warning);
    assert_eq!(
        warning.lines().map(str::trim).filter(|line| line.starts_with("pulumi")).collect::<Vec<_>>(),
        [
            "pulumi config get gcp:accessToken | pulumi config set steady:gcpAccessToken --secret",
            "pulumi config get gcp:project | pulumi config set steady:gcpProject",
        ]
    );
    assert!(!warning.contains("hunter"));
    assert_eq!(session.said(Severity::Info), "steady has no counterpart of gcp:zone");
}

#[tokio::test]
async fn a_default_that_an_sdk_filled_in_hides_no_loss() {
    let session =
        hand_over(json!({"deletionPolicy": "PREVENT"}), json!({"gcpDeletionPolicy": "DELETE"})).await;
    assert!(session.said(Severity::Warning).contains("steady:gcpDeletionPolicy"));
}

#[tokio::test]
async fn steadys_own_old_settings_and_copied_ones_get_no_word() {
    let own = json!({"gcpProject": "a", "ownerMark": "false", "version": "0.0.1", "__internal": {}});
    assert_eq!(hand_over(own, json!({})).await.messages(), []);
    assert_eq!(hand_over(json!({"project": "a"}), json!({"gcpProject": "a"})).await.messages(), []);
}
