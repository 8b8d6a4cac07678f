use futures_util::TryStreamExt;
use serde_json::json;
use steady_proto::pulumirpc::ListRequest;
use steady_proto::pulumirpc::list_response::Response;
use steady_sim::google::VersionState::*;
use steady_tests::kit::engine::Rejection;
use steady_tests::kit::values::{UNKNOWN, to_struct};

use super::*;

fn request(kind: &str, query: Json) -> ListRequest {
    ListRequest {
        token: format!("steady:gcp/kms:{kind}"),
        query: to_struct(&query),
        ..ListRequest::default()
    }
}

async fn one_call(stack: &Stack, request: &ListRequest) -> Result<Vec<Response>, Rejection> {
    let replies = stack.session().plugin.list(tonic::Request::new(request.clone())).await?.into_inner();
    Ok(replies.map_ok(|reply| reply.response.unwrap()).try_collect().await?)
}

/// The IDs of each page, to the end of the list.
async fn pages(stack: &Stack, mut request: ListRequest) -> Result<Vec<Vec<String>>, Rejection> {
    let mut pages = Vec::new();
    while pages.is_empty() || !request.continuation_token.is_empty() {
        let (replies, mut ids) = (one_call(stack, &request).await?, Vec::new());
        request.continuation_token.clear();
        for reply in replies {
            assert!(request.continuation_token.is_empty(), "the continuation comes last");
            match reply {
                Response::Result(result) => ids.push(result.id),
                Response::Continuation(next) => request.continuation_token = next.continuation_token,
                Response::Computed(_) => panic!("the query is known"),
            }
        }
        pages.push(ids);
    }
    Ok(pages)
}

#[tokio::test(start_paused = true)]
async fn exactly_what_can_be_imported_is_listed() {
    let (sim, mut stack) = deployed(&with_version(program(json!({})), json!({}))).await;
    destroy_outside(&sim, 1);
    let purpose = json!({"purpose": "ENCRYPT_DECRYPT"});
    outside(&sim, "POST", &format!("{RING}/cryptoKeys?cryptoKeyId=emptied"), purpose);
    outside(&sim, "POST", &format!("{RING}/cryptoKeys/emptied/cryptoKeyVersions/1:destroy"), json!({}));
    for (kind, query, id) in [
        ("KeyRing", json!({"location": "global"}), RING),
        ("CryptoKey", json!({"keyRing": "global/ring"}), KEY),
        ("CryptoKeyVersion", json!({"cryptoKey": KEY}), &version(2)),
    ] {
        let request = request(kind, query);
        assert_eq!(pages(&stack, request.clone()).await.unwrap(), [[id]]);
        assert!(stack.import(&request.token, "found", id).await.unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn limit_and_page_size_hold_across_continuations() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    sim.google().seed_versions(KEY, 9, Enabled).unwrap();
    let all = request("CryptoKeyVersion", json!({"cryptoKey": KEY}));
    for empty_pages in [false, true] {
        sim.configure(|settings| settings.google.paging.empty_pages = empty_pages);
        for (limit, page_size, sizes) in
            [(0, 0, &[10][..]), (-1, 4, &[4, 4, 2]), (7, 3, &[3, 3, 1]), (2, 5, &[2])]
        {
            let pages = pages(&stack, ListRequest { limit, page_size, ..all.clone() }).await.unwrap();
            assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), sizes);
            assert!(pages.concat().into_iter().zip(1..).all(|(id, number)| id == version(number)));
        }
    }
    sim.configure(|settings| settings.google.paging.endless = true);
    let endless = pages(&stack, ListRequest { page_size: 2, ..all }).await.unwrap_err();
    assert!(endless.message.contains("page"), "{endless}");
}

#[tokio::test(start_paused = true)]
async fn unknown_and_bad_queries_make_no_request() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    let unknown = one_call(&stack, &request("CryptoKey", json!({"keyRing": UNKNOWN}))).await.unwrap();
    assert!(matches!(unknown[..], [Response::Computed(_)]));

    let keys = request("CryptoKey", json!({"keyRing": RING}));
    for (request, problem) in [
        (request("CryptoKey", json!({"keyring": RING})), "did you mean `keyRing`"),
        (request("SecretCiphertext", json!({})), "cannot be listed"),
        (ListRequest { continuation_token: "made up".into(), ..keys }, "not one that steady gave"),
    ] {
        one_call(&stack, &request).await.unwrap_err().assert_says(problem);
    }
    assert_eq!(sim.request_count(), 0);
}
