use steady_sim::vsphere::DATASTORE;
use steady_tests::cases::vsphere::{LIBRARY, outside};
use steady_tests::engine::Step;
use steady_tests::values::{in_clear, revealed};

use super::*;

fn library(name: &str, inputs: Json) -> Declaration {
    Declaration::new(LIBRARY, name, with(&json!({"name": name, "storageBackings": [DATASTORE]}), &inputs))
}

fn published(password: &str) -> Declaration {
    let publication = json!({"published": true, "authenticationMethod": "BASIC", "password": password});
    library("source", json!({"publication": publication}))
}

#[tokio::test(start_paused = true)]
async fn a_library_with_items_is_deleted_only_on_request() {
    let (sim, mut stack) = world();
    stack.up(&[library("images", json!({}))]).await.unwrap();
    let id = stack.get("images").id.clone();
    outside(&sim, "POST", "library/item", json!({"library_id": id, "name": "theirs"}));
    stack
        .destroy()
        .await
        .unwrap_err()
        .assert_says("1 in all, `theirs` among them")
        .assert_says("forceDestroy");

    stack.up(&[library("images", json!({"forceDestroy": true}))]).await.unwrap();
    stack.destroy().await.unwrap();
    assert!(!sim.snapshot().vsphere.libraries.contains_key(&id));
}

#[tokio::test(start_paused = true)]
async fn a_namesake_is_neither_adopted_nor_made() {
    let rejection = fails_cleanly(&mut world().1, &[library("shelf", json!({}))]).await;
    rejection.assert_says(&format!("-- {LIBRARY} shelf {SHELF}"));
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_follows_a_publisher_whose_password_changes() {
    let (sim, mut stack) = world();
    stack.up(&[published("first secret")]).await.unwrap();
    let url = revealed(&stack.get("source").outputs)["publication"]["publishUrl"].clone();
    let subscriber = |password| {
        let subscription = json!({"subscriptionUrl": url, "authenticationMethod": "BASIC", "username": "vcsp", "password": password});
        library("copy", json!({"subscription": subscription}))
    };
    stack
        .up(&[published("first secret"), subscriber("wrong")])
        .await
        .unwrap_err()
        .assert_says("Cannot subscribe");
    stack.up(&[published("first secret"), subscriber("first secret")]).await.unwrap();

    let program = [published("second secret"), subscriber("second secret")];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update; 2]);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 2]);
    let copy = &sim.snapshot().vsphere.libraries[&stack.get("copy").id];
    assert_eq!(copy.subscription.as_ref().unwrap().password.as_deref(), Some("second secret"));
    for entry in &stack.entries {
        assert!(
            !in_clear(&json!([entry.stored.inputs, entry.stored.outputs])).to_string().contains("secret")
        );
    }
}
