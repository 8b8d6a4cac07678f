//! Publishing a community gallery, which takes an operation of its own.

use super::*;

fn community() -> [Declaration; 1] {
    let details =
        json!({"eula": "e", "prefix": "acme", "publisherEmail": "ops@example.com", "publisherUri": "u"});
    [gallery(json!({"sharing": {"permission": "Community", "communityGallery": details}}))]
}

fn is_published(sim: &Simulator) -> bool {
    live(sim, GALLERY)["properties"]["sharingProfile"]["communityGalleryInfo"]["communityGalleryEnabled"]
        == true
}

#[tokio::test(start_paused = true)]
async fn a_community_gallery_is_published_once() {
    let (sim, mut stack) = world();
    stack.up(&community()).await.unwrap();
    let described = [changed(&community()[0], json!({"description": "Ours"}))];
    stack.up(&described).await.unwrap();
    assert!(is_published(&sim));
    assert_eq!(count(&sim, |request| request.path.ends_with("/share")), 1);
    assert_settled(&mut stack, &described).await;
    stack.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_gallery_that_could_not_be_published_is_finished_by_the_next_up() {
    // The first release left its galleries unpublished, and took them for finished.
    for looks_finished in [false, true] {
        let (sim, mut stack) = world();
        deny(&sim, "share/write");
        stack.up(&community()).await.unwrap_err().assert_says("is in the stack");
        if looks_finished {
            let record = &mut stack.entries[0].stored.outputs["__steady"];
            *record = with(record, &json!({"unfinished": null, "neverFinished": null, "drift": null}));
            stack.refresh().await.unwrap();
            assert_has(&stack.said(Severity::Warning), "is not published");
        }
        tune(&sim, |azure| azure.denied.clear());
        assert_eq!(stack.up(&community()).await.unwrap(), [Step::Update]);
        assert!(is_published(&sim));
        assert_settled(&mut stack, &community()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_does_not_publish_a_gallery() {
    let (sim, mut stack) = world();
    let info = json!({"eula": "e", "publicNamePrefix": "acme", "publisherContact": "c", "publisherUri": "u"});
    let profile = json!({"permissions": "Community", "communityGalleryInfo": info});
    outside(
        &sim,
        "PUT",
        GALLERY,
        json!({"location": "westeurope", "properties": {"sharingProfile": profile}}),
    );
    let declaration = imported(&mut stack, "compute:SharedImageGallery", GALLERY).await;
    assert_settled(&mut stack, std::slice::from_ref(&declaration)).await;
    stack.up(&[changed(&declaration, json!({"description": "Ours"}))]).await.unwrap();
    assert!(!is_published(&sim));
}
