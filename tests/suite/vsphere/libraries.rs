use steady_sim::vsphere::DATASTORE;
use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{LIBRARY, outside};
use steady_tests::kit::engine::Step;
use steady_tests::kit::values::{in_clear, revealed};

use super::*;

pub fn library(name: &str, inputs: Json) -> Declaration {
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

#[tokio::test(start_paused = true)]
async fn a_library_is_not_renamed_to_a_taken_name() {
    let (sim, mut stack) = world();
    stack.up(&[library("images", json!({}))]).await.unwrap();
    let before = (sim.snapshot(), stack.entries.clone());
    let rejection = stack.up(&[library("images", json!({"name": "shelf"}))]).await.unwrap_err();
    rejection.assert_says(&format!("{SHELF} has that name"));
    assert_eq!((sim.snapshot(), stack.entries.clone()), before);
    stack.up(&[library("images", json!({"name": "Images"}))]).await.unwrap();
}

/// The library `images`, under `forceDestroy`, and the ID of an item in it that no stack holds.
async fn forced_library() -> (Simulator, Stack, String) {
    let (sim, mut stack) = world();
    stack.up(&[library("images", json!({"forceDestroy": true}))]).await.unwrap();
    let item = json!({"library_id": stack.get("images").id, "name": "app", "type": "ovf"});
    let id = outside(&sim, "POST", "library/item", item).as_str().unwrap().into();
    (sim, stack, id)
}

#[tokio::test(start_paused = true)]
async fn a_replacement_takes_no_items_with_it() {
    for name in ["images", "moved"] {
        let (sim, mut stack, item) = forced_library().await;
        let inputs = json!({"name": name, "storageBackings": ["datastore-12"], "forceDestroy": true});
        let program = [library("images", inputs)];
        stack.up(&program).await.unwrap_err().assert_says("never takes items with it");
        assert!(sim.snapshot().vsphere.items.contains_key(&item));

        outside(&sim, "DELETE", &format!("library/item/{item}"), Json::Null);
        stack.up(&program).await.unwrap();
        assert_eq!(sim.snapshot().vsphere.libraries.len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_library_that_leaves_the_program_does_not_take_a_declared_item() {
    let (sim, mut stack, id) = forced_library().await;
    stack.import(ITEM, "app", &id).await.unwrap();
    let program = item(json!({"libraryId": stack.get("images").id}));
    stack.up(&program).await.unwrap_err().assert_says("The program declares an item in it");
    assert!(sim.snapshot().vsphere.items.contains_key(&id));
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_stale_list_does_not_make_a_library_pass_for_empty() {
    let (sim, mut stack) = world();
    stack.up(&[library("images", json!({}))]).await.unwrap();
    outside(&sim, "POST", "library/item", json!({"library_id": stack.get("images").id, "name": "new"}));
    sim.inject(Selector::matching("GET", "library/item"), Fault::StaleRead);
    stack.destroy().await.unwrap_err().assert_says("still has items");
}

#[tokio::test(start_paused = true)]
async fn a_library_moves_to_another_datastore_with_its_items_by_way_of_another_name() {
    let (sim, mut stack) = world();
    let program = |name, datastore| {
        let [app] = item(json!({"libraryId": "${images.id}"}));
        [library("images", json!({"name": name, "storageBackings": [datastore]})), app]
    };
    stack.up(&program("images", DATASTORE)).await.unwrap();
    let content = files(&stack);
    assert_eq!(stack.up(&program("moved", "datastore-12")).await.unwrap(), [Step::Replace; 2]);
    assert_eq!(stack.up(&program("images", "datastore-12")).await.unwrap(), [Step::Update, Step::Same]);
    assert_eq!((files(&stack), sim.snapshot().vsphere.libraries.len()), (content, 3));
}
