//! Each kind of credential, working and broken.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::values::with;

use super::*;

fn impersonation_url(account: &str) -> String {
    format!(
        "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{account}:generateAccessToken"
    )
}

fn reply(status: u16, body: impl ToString) -> Fault {
    Fault::Reply { status, body: body.to_string() }
}

#[tokio::test(start_paused = true)]
async fn a_key_is_exchanged_at_its_own_token_uri_by_the_runs_clock() {
    let sim = Simulator::starting_at("2040-01-01T00:00:00Z".parse().unwrap());
    let key = sim.google().service_account_key(ROBOT, "https://tokens.test/token").unwrap();
    assert_eq!(caller(&with_file(&sim, &key)).await, ROBOT);

    let exchange = &token_calls(&sim)[0];
    assert_eq!(exchange.host, "tokens.test");
    let claims = exchange.body["assertion"].as_str().unwrap().split('.').nth(1).unwrap();
    let claims: Json = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap();
    assert!(claims["exp"].as_i64().unwrap() > sim.now().as_second());
}

#[tokio::test(start_paused = true)]
async fn a_file_may_be_saved_as_windows_saves_it_and_named_from_home() {
    let (sim, home) = (Simulator::new(), tempfile::tempdir().unwrap());
    let text = format!("\u{feff}{:#}\n", user(&sim)).replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        write(&home.path().join("key.json"), bytes);
        let variables = [("HOME", home.path().to_str().unwrap())];
        assert_eq!(caller(&setup(&sim, json!({"gcpCredentials": " ~/key.json\n"}), &variables)).await, USER);
    }
}

#[tokio::test(start_paused = true)]
async fn a_subject_token_file_is_read_again_for_each_exchange() {
    let (sim, folder) = (Simulator::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("token");
    let file = external(json!({"file": write(&path, sim.google().subject_token("first") + "\n")}));
    let session = Session::start(&with_file(&sim, &file)).await.unwrap();
    create_ring(&session, "a").await.unwrap();

    write(&path, sim.google().subject_token("second"));
    sim.advance(std::time::Duration::from_hours(2));
    create_ring(&session, "b").await.unwrap();
    let callers: Vec<_> = sim.requests().into_iter().filter_map(|request| request.principal).collect();
    assert_eq!(callers, ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn a_subject_token_from_a_url_leads_to_a_service_account() {
    let sim = Simulator::new();
    sim.inject(Selector::path("/oidc"), reply(200, json!({"value": sim.google().subject_token("job")})));
    let file = external(json!({
        "url": "https://ci.test/oidc?audience=pool",
        "headers": {"X-Job": "job-secret"},
        "format": {"type": "json", "subject_token_field_name": "value"},
    }));
    let impersonation = json!({
        "service_account_impersonation_url": impersonation_url(ROBOT),
        "service_account_impersonation": {"token_lifetime_seconds": 600},
        "workforce_pool_user_project": "payer",
    });
    assert_eq!(caller(&with_file(&sim, &with(&file, &impersonation))).await, ROBOT);

    let requests = sim.requests();
    let with_header = |name| -> Vec<_> {
        requests
            .iter()
            .filter(|request| request.headers.contains_key(name))
            .map(|request| &request.host)
            .collect()
    };
    assert_eq!(with_header("x-job"), ["ci.test"]);
    assert_eq!(with_header("authorization"), ["iamcredentials.googleapis.com", "cloudkms.googleapis.com"]);
    assert_eq!(requests[1].body["options"], r#"{"userProject":"payer"}"#);
    assert_eq!(requests[2].body["lifetime"], "600s");
}

#[tokio::test(start_paused = true)]
async fn external_credentials_in_the_configuration_are_exchanged() {
    let sim = Simulator::new();
    let token = sim.google().subject_token("job");
    let given = json!({"audience": AUDIENCE, "serviceAccountEmail": ROBOT, "identityToken": token});
    let variables = [("GOOGLE_OAUTH_ACCESS_TOKEN", google::ACCESS_TOKEN)];
    assert_eq!(
        caller(&setup(&sim, json!({"gcpExternalCredentials": given.to_string()}), &variables)).await,
        ROBOT
    );
}

#[tokio::test(start_paused = true)]
async fn a_federated_user_sends_the_client_in_a_header() {
    let sim = Simulator::new();
    sim.inject(Selector::path("/v1/oauthtoken"), reply(200, json!({"access_token": google::ACCESS_TOKEN})));
    let file = with(&user(&sim), &json!({"type": "external_account_authorized_user"}));
    call(&with_file(&sim, &file)).await.unwrap();
    let exchange = &sim.requests()[0];
    assert_eq!((&*exchange.host, &*exchange.headers["authorization"]), ("sts.googleapis.com", "Basic"));
    assert_eq!(exchange.body, json!({"grant_type": "refresh_token", "refresh_token": file["refresh_token"]}));
}

#[tokio::test(start_paused = true)]
async fn impersonation_by_setting_stacks_on_impersonation_by_file() {
    let sim = Simulator::new();
    let file = json!({
        "type": "impersonated_service_account",
        "service_account_impersonation_url": impersonation_url(ROBOT),
        "source_credentials": user(&sim),
        "delegates": ["projects/-/serviceAccounts/a@example.com"],
    });
    let scopes = json!(["https://www.googleapis.com/auth/cloudkms"]);
    let config = json!({
        "gcpCredentials": file.to_string(),
        "gcpImpersonateServiceAccountDelegates": ["b@example.com"],
        "gcpIamCredentialsCustomEndpoint": "https://iam.test/v1",
        "gcpScopes": scopes,
    });
    assert_eq!(
        caller(&setup(&sim, config, &[("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", DEPLOYER)])).await,
        DEPLOYER
    );

    let [_, first, second] = &token_calls(&sim)[..] else { panic!("{:?}", token_calls(&sim)) };
    assert_eq!(first.body["delegates"], file["delegates"]);
    assert_eq!((&*second.host, second.principal.as_deref()), ("iam.test", Some(ROBOT)));
    assert_eq!(second.body["delegates"], json!(["projects/-/serviceAccounts/b@example.com"]));
    assert_eq!(second.body["scope"], scopes);
}

#[tokio::test(start_paused = true)]
async fn refused_impersonation_does_not_fall_back_on_the_caller() {
    let sim = Simulator::new();
    sim.google().delete_service_account(ROBOT);
    let config = json!({"gcpAccessToken": google::ACCESS_TOKEN, "gcpImpersonateServiceAccount": ROBOT});
    let rejection = call(&setup(&sim, config, &[])).await.unwrap_err();
    rejection.assert_says(&format!("cannot impersonate {ROBOT}")).assert_says("getAccessToken");
    assert_eq!(sim.request_count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_token_endpoints_not_found_does_not_mean_that_the_resource_is_gone() {
    let sim = Simulator::new();
    let setup = with_file(&sim, &user(&sim));
    let ring = create_ring(&Session::start(&setup).await.unwrap(), "ring").await.unwrap();
    sim.inject(Selector::path("/token").forever(), reply(404, json!({"error": {"status": "NOT_FOUND"}})));
    let urn = Session::urn("steady:gcp/kms:KeyRing", "ring");
    let session = Session::start(&setup).await.unwrap();
    session.read(&urn, &ring).await.unwrap_err().assert_says("no Google token from `steady:gcpCredentials`");
}

#[tokio::test(start_paused = true)]
async fn a_broken_file_is_reported_by_field_and_never_quoted() {
    let sim = Simulator::new();
    let key = json!({"type": "service_account", "client_email": ROBOT, "private_key": "hunter2"});
    let cases = [
        (r#"{"private_key": "hunter2"#.into(), "it is not JSON"),
        ("aHVudGVyMg==hunter2".into(), "the file in GOOGLE_CREDENTIALS cannot be read"),
        (json!({"installed": {"client_secret": "hunter2"}}).to_string(), "`type` is missing"),
        (json!({"type": "hunter2"}).to_string(), "`type` must be service_account"),
        (key.to_string(), "`private_key` is not an RSA private key"),
        (
            with(&user(&sim), &json!({"token_uri": "https://a:hunter2@b.test"})).to_string(),
            "`token_uri` must be",
        ),
        (
            with(&user(&sim), &json!({"universe_domain": "other.test"})).to_string(),
            "it belongs to other.test",
        ),
        (json!({"type": "impersonated_service_account"}).to_string(), "`source_credentials.type` is missing"),
        (
            external(json!({"environment_id": "aws2"})).to_string(),
            "`credential_source.environment_id` must be aws1",
        ),
        (external(json!({"file": "/no/such/token"})).to_string(), "/no/such/token cannot be read"),
    ];
    for (text, problem) in cases {
        let rejection = call(&setup(&sim, json!({}), &[("GOOGLE_CREDENTIALS", &text)])).await.unwrap_err();
        rejection.assert_says("GOOGLE_CREDENTIALS").assert_says(problem);
        assert!(!rejection.message.contains("hunter2"), "{rejection}");
        assert_eq!(sim.request_count(), 0, "{rejection}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_echoes_the_credential_does_not_leak_it_to_any_call() {
    let sim = Simulator::new();
    sim.configure(|settings| settings.latency = std::time::Duration::from_secs(1));
    let file = user(&sim);
    let secret = file["refresh_token"].as_str().unwrap();
    let echo = json!({"error": "invalid_grant", "error_description": format!("bad {secret}")});
    sim.inject(Selector::any(), reply(503, &echo));
    sim.inject(Selector::any(), reply(400, &echo));

    let session = Session::start(&with_file(&sim, &file)).await.unwrap();
    let (first, second) = tokio::join!(create_ring(&session, "a"), create_ring(&session, "b"));
    for text in [first.unwrap_err().message, second.unwrap_err().message, session.said(Severity::Status)] {
        assert!(text.contains("bad [secret]") && !text.contains(secret), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn in_another_universe_a_key_signs_its_own_token_for_that_universes_hosts() {
    let sim = Simulator::new();
    let key = sim.google().service_account_key(ROBOT, google::TOKEN_URI).unwrap();
    let key = with(&key, &json!({"universe_domain": "other.test"}));
    let config = json!({"gcpCredentials": key.to_string(), "gcpUniverseDomain": "other.test"});
    // The simulator knows only the tokens that it issued.
    call(&setup(&sim, config, &[])).await.unwrap_err().assert_says("UNAUTHENTICATED");
    assert!(sim.requests().iter().all(|request| request.host == "cloudkms.other.test"));

    let config = json!({
        "gcpAccessToken": google::ACCESS_TOKEN,
        "gcpImpersonateServiceAccount": ROBOT,
        "gcpUniverseDomain": "other.test",
    });
    call(&setup(&sim, config, &[])).await.unwrap();
    assert_eq!(token_calls(&sim)[0].host, "iamcredentials.other.test");
}

#[tokio::test(start_paused = true)]
async fn another_universes_not_found_does_not_mean_that_the_resource_is_gone() {
    let sim = Simulator::new();
    let ring = create_ring(&Session::start(&Setup::new(&sim)).await.unwrap(), "ring").await.unwrap();
    sim.google().erase(&ring.id).unwrap();
    let elsewhere = Setup { config: json!({"gcpUniverseDomain": "other.test"}), ..Setup::new(&sim) };
    let urn = Session::urn("steady:gcp/kms:KeyRing", "ring");
    let rejection = Session::start(&elsewhere).await.unwrap().read(&urn, &ring).await.unwrap_err();
    rejection.assert_says("made in googleapis.com, but the provider now talks to other.test,");
}

#[tokio::test(start_paused = true)]
async fn an_aws_identity_comes_from_the_environment_or_from_the_instance() {
    let source = json!({
        "environment_id": "aws1", "url": "http://machine.test/latest/meta-data/iam/security-credentials",
        "imdsv2_session_token_url": "http://machine.test/latest/api/token", "region_url": "http://machine.test/zone",
        "regional_cred_verification_url": "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15",
    });
    let file = with(
        &external(source),
        &json!({"subject_token_type": "urn:ietf:params:aws:token-type:aws4_request"}),
    );
    let keys =
        [("AWS_ACCESS_KEY_ID", "AKIAOWN"), ("AWS_SECRET_ACCESS_KEY", "hunter2"), ("AWS_REGION", "eu-west-1")];
    for (variables, key) in [(&keys[..], "AKIAOWN"), (&[], "ASIA")] {
        let sim = Simulator::new();
        sim.inject(Selector::path("/zone"), reply(200, "eu-west-1b"));
        assert!(
            caller(&setup(&sim, json!({"gcpCredentials": file.to_string()}), variables))
                .await
                .starts_with(key)
        );
        let token = token_calls(&sim).pop().unwrap().body["subject_token"].to_string();
        assert!(token.contains("sts%2Eeu%2Dwest%2D1%2Eamazonaws") && !token.contains("hunter2"));
    }
}
