use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use serde_json::{Value, json};
use steady_sim::google::{ACCESS_TOKEN, Account, TOKEN_URI};
use steady_sim::{Fault, Selector, Simulator};

use crate::crypto::der_of;
use crate::support::*;

const ROBOT: &str = "robot@p.iam.gserviceaccount.com";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

async fn post_form(sim: &Simulator, url: &str, fields: &Value) -> Reply {
    let pairs = fields.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let request = http::Request::post(url).header("content-type", "application/x-www-form-urlencoded");
    sim.handle(request.body(form.into()).unwrap()).await.into()
}

async fn use_token(sim: &Simulator, token: &Value) -> Reply {
    sim.handle(request_with(token.as_str().unwrap(), "GET", RING, &Value::Null)).await.into()
}

async fn principal_of(sim: &Simulator, token: &Value) -> String {
    use_token(sim, token).await.ok();
    sim.requests().pop().unwrap().principal.unwrap()
}

fn changed(mut fields: Value, name: &str, value: Value) -> Value {
    fields[name] = value;
    fields
}

fn assertion(key_file: &Value, claims: &Value) -> Value {
    let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let signed = format!("{}.{}", encode(&json!({ "alg": "RS256" })), encode(claims));
    let mut signature = [0; 256];
    let key = RsaKeyPair::from_pkcs8(&der_of(&key_file["private_key"])).unwrap();
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
    let jwt = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
    json!({ "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": jwt })
}

fn refresh_form(sim: &Simulator) -> Value {
    let mut form = sim.google().user_credentials("ann@example.com");
    form.as_object_mut().unwrap().remove("type");
    changed(form, "grant_type", "refresh_token".into())
}

#[tokio::test]
async fn an_assertion_is_verified_in_signature_and_claims() {
    let sim = with_ring();
    let key = sim.google().service_account_key(ROBOT, TOKEN_URI).unwrap();
    let now = sim.now().as_second();
    let claims = json!({ "iss": ROBOT, "aud": TOKEN_URI, "scope": SCOPE, "iat": now, "exp": now + 3600 });
    let token = post_form(&sim, TOKEN_URI, &assertion(&key, &claims)).await.ok();
    assert_eq!(principal_of(&sim, &token["access_token"]).await, ROBOT);

    for (claim, value, error) in [
        ("iss", json!("other@p.iam.gserviceaccount.com"), "invalid_grant"),
        ("aud", json!("https://example.com/token"), "invalid_grant"),
        ("exp", json!(now + 3601), "invalid_grant"),
        ("iat", json!(now + 1000), "invalid_grant"),
        ("scope", json!(""), "invalid_scope"),
    ] {
        let reply =
            post_form(&sim, TOKEN_URI, &assertion(&key, &changed(claims.clone(), claim, value))).await;
        assert_eq!((reply.status, reply.body["error"].as_str()), (400, Some(error)), "{claim}");
    }
    let foreign = Simulator::new().google().service_account_key(ROBOT, TOKEN_URI).unwrap();
    let forged = post_form(&sim, TOKEN_URI, &assertion(&foreign, &claims)).await;
    assert_eq!(forged.body["error_description"], "Invalid JWT Signature.");

    sim.advance(DAY);
    assert_eq!(post_form(&sim, TOKEN_URI, &assertion(&key, &claims)).await.status, 400);
    let real = jiff::Timestamp::now().as_second();
    let by_the_real_clock = changed(changed(claims, "iat", real.into()), "exp", (real + 3600).into());
    post_form(&sim, TOKEN_URI, &assertion(&key, &by_the_real_clock)).await.ok();
}

#[tokio::test(start_paused = true)]
async fn an_issued_token_expires_by_the_clock() {
    let sim = with_ring();
    sim.set(|google| google.token_lifetime = Duration::from_mins(5));
    let token = post_form(&sim, TOKEN_URI, &refresh_form(&sim)).await.ok();
    assert_eq!(token["expires_in"], 300);
    tokio::time::sleep(Duration::from_secs(299)).await;
    assert_eq!(principal_of(&sim, &token["access_token"]).await, "ann@example.com");
    tokio::time::sleep(Duration::from_secs(1)).await;
    use_token(&sim, &token["access_token"]).await.fails(401, "UNAUTHENTICATED", "invalid");
    sim.send("GET", RING).await.ok();
}

#[tokio::test]
async fn a_refresh_needs_the_right_secrets_and_a_useful_scope() {
    let sim = with_ring();
    let with = |name, value: &str| changed(refresh_form(&sim), name, value.into());
    for (field, error) in [
        ("client_secret", "invalid_client"),
        ("refresh_token", "invalid_grant"),
        ("grant_type", "unsupported_grant_type"),
    ] {
        assert_eq!(post_form(&sim, TOKEN_URI, &with(field, "wrong")).await.body["error"], error);
    }
    let narrow = post_form(&sim, TOKEN_URI, &with("scope", "openid")).await.ok();
    use_token(&sim, &narrow["access_token"]).await.fails(403, "PERMISSION_DENIED", "scopes");
}

#[tokio::test]
async fn the_expiry_fault_kills_one_token_and_a_new_one_works() {
    let sim = with_ring();
    sim.inject(Selector::any(), Fault::ExpiredToken);
    let old = post_form(&sim, TOKEN_URI, &refresh_form(&sim)).await.ok();
    for _ in 0..2 {
        assert_eq!(use_token(&sim, &old["access_token"]).await.status, 401);
    }
    let new = post_form(&sim, TOKEN_URI, &refresh_form(&sim)).await.ok();
    use_token(&sim, &new["access_token"]).await.ok();
    let token_calls: Vec<_> = sim.requests().iter().map(|entry| entry.token_call).collect();
    assert_eq!(token_calls, [true, false, false, true, false]);
}

#[tokio::test]
async fn sts_exchanges_the_tokens_that_it_knows() {
    let sim = with_ring();
    let url = "https://sts.googleapis.com/v1/token";
    let form = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci",
        "scope": SCOPE,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "subject_token": sim.google().subject_token("pipeline"),
    });
    let token = post_form(&sim, url, &form).await.ok();
    assert_eq!(principal_of(&sim, &token["access_token"]).await, "pipeline");
    for field in
        ["grant_type", "audience", "requested_token_type", "subject_token_type", "subject_token", "extra"]
    {
        assert_eq!(
            post_form(&sim, url, &changed(form.clone(), field, "wrong".into())).await.status,
            400,
            "{field}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn impersonation_goes_through_delegates_that_exist() {
    let sim = with_ring();
    let generate = async |body: Value| -> Reply {
        let name = format!("projects/-/serviceAccounts/{ROBOT}:generateAccessToken");
        sim.handle(request_with(ACCESS_TOKEN, "POST", &name, &body)).await.into()
    };
    let body = json!({ "scope": [SCOPE], "delegates": ["projects/-/serviceAccounts/d@example.com"], "lifetime": "600s" });
    sim.advance(Duration::from_millis(900));
    let token = generate(body.clone()).await.ok();
    assert_eq!(token["expireTime"], "2030-01-01T00:10:00Z");
    assert_eq!(principal_of(&sim, &token["accessToken"]).await, ROBOT);

    generate(json!({})).await.invalid("Scope");
    generate(changed(body.clone(), "lifetime", "3601s".into())).await.invalid("lifetime");
    generate(changed(body.clone(), "delegates", json!(["d@example.com"]))).await.invalid("must start with");
    sim.set(|google| google.service_accounts = [("d@example.com".to_owned(), Account::Unknown)].into());
    generate(body).await.fails(403, "PERMISSION_DENIED", "implicitDelegation");
}

#[tokio::test]
async fn the_metadata_route_needs_its_header_and_an_account() {
    let sim = with_ring();
    let fetch = async |flavor: &str| -> Reply {
        let request = http::Request::get("/computeMetadata/v1/instance/service-accounts/default/token");
        sim.handle(request.header("metadata-flavor", flavor).body(Bytes::new()).unwrap()).await.into()
    };
    let token = fetch("Google").await.ok();
    assert_eq!(
        principal_of(&sim, &token["access_token"]).await,
        sim.settings().google.metadata_service_account
    );
    assert_eq!(fetch("").await.status, 403);
    sim.set(|google| google.metadata_service_account.clear());
    assert_eq!(fetch("Google").await.status, 404);
}
