//! Default labels.

use steady_tests::kit::engine::Step;
use steady_tests::kit::values::{in_clear, revealed, secret};

use super::*;

async fn with_defaults(defaults: Json) -> (Simulator, Stack) {
    let sim = Simulator::new();
    let mut stack = Stack::new(&sim);
    stack.setup.config = json!({"gcpDefaultLabels": defaults});
    stack.up(&program(json!({}))).await.unwrap();
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn a_new_label_leaves_a_default_label_that_was_changed_outside() {
    let (sim, mut stack) = with_defaults(json!({"env": "dev"})).await;
    let mut labels = key(&sim).labels.clone();
    labels.insert("env".into(), "theirs".into());
    outside(&sim, "PATCH", &format!("{KEY}?updateMask=labels"), json!({"labels": labels}));
    let labelled = program(json!({"labels": {"team": "blue"}}));
    stack.up(&labelled).await.unwrap();
    assert_eq!(stack.up(&labelled).await.unwrap(), [Step::Same; 2]);
    assert_eq!([&key(&sim).labels["env"], &key(&sim).labels["team"]], ["theirs", "blue"]);
    stack.refresh().await.unwrap();
    stack.up(&labelled).await.unwrap();
    assert_eq!(key(&sim).labels["env"], "dev");
}

#[tokio::test(start_paused = true)]
async fn a_look_up_shows_no_secret_default_label_in_clear() {
    let (_sim, stack) = with_defaults(json!({"cost": secret("hunter2")})).await;
    let arguments = json!({"keyRing": RING, "name": "key"});
    let found = stack.session().invoke("steady:gcp/kms:getKMSCryptoKey", &arguments).await.unwrap();
    assert_eq!(
        [revealed(&found), in_clear(&found)].map(|it| it.to_string().contains("hunter2")),
        [true, false]
    );
}
