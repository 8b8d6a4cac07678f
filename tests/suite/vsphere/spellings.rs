//! Other spellings of the same thing, blanks, and what steady does not make itself.

use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{LIBRARY, outside};
use steady_tests::kit::engine::Step::Same;

use super::libraries::library;
use super::*;

const URL: &str = "https://Publisher.example/lib.json";

#[tokio::test(start_paused = true)]
async fn blank_blocks_are_unset() {
    let publication = json!({"published": false, "authenticationMethod": "", "username": "", "password": ""});
    let blank = json!({"subscriptionUrl": "", "authenticationMethod": "", "username": "", "password": ""});
    for (publication, subscription) in [
        (json!({}), json!({})),
        (json!({"published": true}), blank.clone()),
        (publication.clone(), with(&blank, &json!({"onDemand": false, "automaticSync": false}))),
        (publication, json!({"subscriptionUrl": URL})),
    ] {
        let (sim, mut stack) = world();
        let program = [library("images", json!({"publication": publication, "subscription": subscription}))];
        stack.up(&program).await.unwrap();
        let made = &sim.snapshot().vsphere.libraries[&stack.get("images").id];
        assert_eq!(made.subscription.is_some(), subscription["subscriptionUrl"] == URL);
        assert_eq!(
            (stack.refresh().await.unwrap(), stack.up(&program).await.unwrap()),
            (vec![Same], vec![Same])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_vcenter_has_tidied_is_no_change() {
    let (sim, mut stack) = world();
    let program = [library("copy", json!({"subscription": {"subscriptionUrl": URL, "username": "unused"}}))];
    stack.up(&program).await.unwrap();
    let info = json!({
        "subscription_url": "https://publisher.example:443/lib.json", "authentication_method": "NONE",
        "on_demand": true, "automatic_sync_enabled": false,
    });
    let route = format!("subscribed-library/{}", stack.get("copy").id);
    outside(&sim, "PATCH", &route, json!({"subscription_info": info}));
    assert_eq!((stack.refresh().await.unwrap(), stack.up(&program).await.unwrap()), (vec![Same], vec![Same]));
}

async fn assert_round_trip(sim: &Simulator, token: &str, id: &str) -> Json {
    let mut stack = Stack::new(sim);
    assert!(stack.import(token, "it", id).await.unwrap());
    let inputs = with(&stack.get("it").inputs, &json!({"__imported": null}));
    assert_eq!(stack.preview(&[Declaration::new(token, "it", inputs.clone())]).await.unwrap().0, [Same]);
    inputs
}

#[tokio::test(start_paused = true)]
async fn a_library_on_a_file_share_is_imported_and_made() {
    let (sim, mut stack) = world();
    let backing = json!({"type": "OTHER", "storage_uri": "smb://me:pw@files.example/images"});
    let id = outside(&sim, "POST", "local-library", json!({"name": "share", "storage_backings": [backing]}));
    let inputs = assert_round_trip(&sim, LIBRARY, id.as_str().unwrap()).await;
    assert_eq!(inputs["storageBackings"], json!(["smb://files.example/images"]));

    let on = |uri: &Json| [library("images", json!({"storageBackings": [uri]}))];
    fails_cleanly(&mut stack, &on(&backing["storage_uri"])).await.assert_says("login");
    stack.up(&on(&json!("nfs://files.example/more"))).await.unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Same]);
}

#[tokio::test(start_paused = true)]
async fn kinds_of_item_and_of_authentication_that_are_new_to_steady_are_imported() {
    let (sim, _) = world();
    let id = outside(
        &sim,
        "POST",
        "library/item",
        json!({"library_id": SHELF, "name": "vm", "type": "vm-template"}),
    );
    assert_round_trip(&sim, ITEM, id.as_str().unwrap()).await;

    let id =
        outside(&sim, "POST", "library/item", json!({"library_id": SHELF, "name": "new", "type": "Helm"}));
    sim.inject(
        Selector::matching("GET", "/file").forever(),
        Fault::Reply { status: 200, body: r#"[{"name": "a"}]"#.into() },
    );
    assert_round_trip(&sim, ITEM, id.as_str().unwrap()).await;

    let info = json!({"publish_info": {"published": true, "authentication_method": "TOKEN"}});
    let body = with(&outside(&sim, "GET", &format!("library/{SHELF}"), Json::Null), &info).to_string();
    sim.inject(Selector::path(SHELF).forever(), Fault::Reply { status: 200, body });
    assert_eq!(assert_round_trip(&sim, LIBRARY, SHELF).await["publication"]["authenticationMethod"], "TOKEN");
}
