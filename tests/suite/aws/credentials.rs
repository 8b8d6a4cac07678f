//! Where credentials come from, which account they may touch, and the route of their requests.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use steady_core::lifecycle::Provider;
use steady_core::net::{Request, Response, Route, Transport, TransportError};
use steady_core::platform::Platform;
use steady_provider::doctor;
use steady_sim::Delivery;
use steady_sim::aws::{ACCESS_KEY, CONTAINER_CREDENTIALS, CREDENTIALS, SECRET_KEY};
use tempfile::TempDir;

use super::*;

const OTHER_ACCOUNT: &str = "arn:aws:iam::210987654321:role/admin";

/// A home folder with these files in `.aws`.
fn home_with(files: &[(&str, &str)]) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = home.path().join(".aws").join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text.replace("~", &home.path().display().to_string())).unwrap();
    }
    home
}

/// A stack that has no keys in its environment.
fn living_in(home: &TempDir) -> (Simulator, Stack) {
    let (sim, mut stack) = world();
    stack.setup.environment.retain(|name, _| !name.contains("ACCESS_KEY"));
    stack.setup.environment.insert("HOME".into(), home.path().display().to_string());
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn a_named_profile_supplies_keys_and_region_and_a_missing_one_is_an_error() {
    let keys = format!("aws_access_key_id={ACCESS_KEY}\r\naws_secret_access_key={SECRET_KEY}");
    let home = home_with(&[("config", &format!("[profile ops]\r\nregion=eu-west-1\r\n{keys}"))]);
    let (sim, mut stack) = living_in(&home);
    let environment = &mut stack.setup.environment;
    environment.remove("AWS_REGION");
    environment.extend([
        ("AWS_ACCESS_KEY_ID".into(), ACCESS_KEY.into()),
        ("AWS_SECRET_ACCESS_KEY".into(), "wrong".into()),
    ]);

    let program = [declare("kms:Key", "key", json!({}))];
    stack.setup.config = json!({"awsProfile": "opps"});
    stack.up(&program).await.unwrap_err().assert_says("no profile `opps`");
    stack.setup.config = json!({"awsProfile": "ops"});
    stack.up(&program).await.unwrap();
    assert_eq!(the(&sim, "key")["region"], "eu-west-1");

    stack.setup.environment.retain(|name, _| name == "AWS_EC2_METADATA_DISABLED");
    stack.setup.config = json!({"awsRegion": "us-east-1"});
    stack.refresh().await.unwrap_err().assert_says("cannot get AWS credentials: none were found");
}

#[tokio::test(start_paused = true)]
async fn shared_files_may_have_a_byte_order_mark() {
    let keys =
        format!("\u{feff}[default]\naws_access_key_id = {ACCESS_KEY} \naws_secret_access_key={SECRET_KEY}");
    let home = home_with(&[("credentials", &keys), ("config", "\u{feff}[default]\r\nregion=eu-west-1")]);
    let (sim, mut stack) = living_in(&home);
    stack.setup.environment.remove("AWS_REGION");
    stack.up(&[declare("kms:Key", "key", json!({}))]).await.unwrap();
    assert_eq!(the(&sim, "key")["region"], "eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn a_damaged_shared_file_is_named_and_not_quoted() {
    let home = home_with(&[("credentials", &format!("[default]\n{SECRET_KEY}\n"))]);
    let failure = living_in(&home).1.up(&[role(json!({}))]).await.unwrap_err();
    assert!(!failure.assert_says(".aws/credentials: ").assert_says("on line 2").message.contains(SECRET_KEY));
}

#[tokio::test(start_paused = true)]
async fn a_broken_source_profile_is_an_error_although_the_machine_has_an_identity() {
    for (source, key, said) in [
        ("WORK", ACCESS_KEY.into(), "no profile `WORK`. Check `source_profile` in the profile `default`"),
        (
            "work",
            format!("\"{ACCESS_KEY}\""),
            "`aws_access_key_id` in the profile `work` is empty, or has quotes",
        ),
    ] {
        let home = home_with(&[
            ("config", &format!("[default]\nrole_arn = {OTHER_ACCOUNT}\nsource_profile = {source}")),
            (
                "credentials",
                &format!("[work]\naws_access_key_id = {key}\naws_secret_access_key = {SECRET_KEY}"),
            ),
        ]);
        let (sim, mut stack) = living_in(&home);
        let environment = &mut stack.setup.environment;
        environment.insert("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI".into(), CONTAINER_CREDENTIALS.into());
        stack.up(&[role(json!({}))]).await.unwrap_err().assert_says(said);
        assert_eq!(sim.request_count(), 0);

        stack.setup.config = json!({"awsAccessKey": ACCESS_KEY, "awsSecretKey": SECRET_KEY});
        stack.up(&[role(json!({}))]).await.unwrap();
    }
}

// A paused clock would run to the deadline while the process runs.
#[tokio::test]
async fn a_credential_process_supplies_keys_and_its_failure_is_passed_on() {
    let keys = json!({"Version": 1, "AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY});
    let home = home_with(&[
        (
            "config",
            "[default]\naws_access_key_id =\ncredential_process = /bin/sh ~/.aws/keys\n[profile locked]\ncredential_process = /bin/sh ~/.aws/fail",
        ),
        ("keys", &format!("echo '{keys}'")),
        ("fail", "echo 'the vault is locked' >&2; exit 1"),
    ]);
    let (_sim, mut stack) = living_in(&home);
    stack.up(&[role(json!({}))]).await.unwrap();
    stack.setup.config = json!({"awsProfile": "locked"});
    stack.refresh().await.unwrap_err().assert_says("the vault is locked");
}

#[tokio::test(start_paused = true)]
async fn a_web_identity_token_is_read_afresh_for_each_session() {
    let home = home_with(&[("token", "first")]);
    let (file, (sim, mut stack)) = (home.path().join(".aws/token"), living_in(&home));
    stack.setup.environment.extend([
        ("AWS_WEB_IDENTITY_TOKEN_FILE".into(), file.display().to_string()),
        ("AWS_ROLE_ARN".into(), "arn:aws:iam::123456789012:role/ci".into()),
    ]);
    set(&sim, |aws| (aws.session, aws.transition) = (seconds(400), seconds(500)));
    sim.before(Selector::index(1), move |_, _| std::fs::write(&file, "second").unwrap());
    stack.up(&[instance(json!({}))]).await.unwrap();
    let exchanges = sim.requests().into_iter().filter(|request| request.token_call);
    let mut tokens: Vec<_> = exchanges.map(|request| request.body["WebIdentityToken"].clone()).collect();
    tokens.dedup();
    assert_eq!(tokens, ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn an_assumed_role_is_renewed_during_a_long_wait() {
    let (sim, mut stack) = world();
    set(&sim, |aws| (aws.session, aws.transition) = (seconds(400), seconds(600)));
    stack.setup.config =
        json!({"awsAssumeRoles": [{"roleArn": "arn:aws:iam::123456789012:role/ci", "externalId": "x-1"}]});
    stack.up(&[instance(json!({}))]).await.unwrap();
    assert_eq!((calls(&sim, "AssumeRole"), &sim.requests()[0].body["ExternalId"]), (3, &json!("x-1")));
    assert!(sim.requests().iter().all(|request| request.status == Some(200)));
}

#[tokio::test(start_paused = true)]
async fn every_way_of_assuming_a_role_goes_to_the_endpoint_in_the_settings() {
    let own = "arn:aws:iam::123456789012:role/ci";
    let keys = format!("aws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}");
    let profiles = format!("[profile ci]\nrole_arn={own}\nsource_profile=keys\n[profile keys]\n{keys}");
    let home = home_with(&[("config", &profiles)]);
    for config in [
        json!({}),
        json!({"awsProfile": "ci"}),
        json!({"awsProfile": "keys", "awsAssumeRoles": [{"roleArn": own}]}),
    ] {
        let ((_, mut stack), hosts) = (living_in(&home), Arc::new(Mutex::new(Vec::new())));
        stack.setup = stack.setup.with_renewable_credentials();
        stack.setup.config = with(&config, &json!({"awsEndpoints": [{"sts": "https://sts.corp.test"}]}));
        let seen = hosts.clone();
        stack.setup.intercept = Some(Arc::new(move |request| {
            let is_assuming = request.body().starts_with(b"Action=AssumeRole");
            seen.lock().unwrap().extend(is_assuming.then(|| request.uri().host().unwrap().to_owned()));
            None
        }));
        stack.up(&[role(json!({}))]).await.unwrap();
        assert_eq!(*hosts.lock().unwrap(), ["sts.corp.test"], "{config}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_answer_from_sts_is_waited_for() {
    let (sim, mut stack) = world();
    sim.inject(Selector::action("AssumeRole"), Fault::Delayed { by: seconds(20) });
    stack.setup.config = json!({"awsAssumeRoles": [{"roleArn": "arn:aws:iam::123456789012:role/ci"}]});
    stack.up(&[role(json!({}))]).await.unwrap();
    assert_eq!(calls(&sim, "AssumeRole"), 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_read_or_written_in_another_account() {
    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    stack.setup.config = json!({"awsAssumeRoles": [{"roleArn": OTHER_ACCOUNT}]});
    let said = "made in AWS account 123456789012";
    stack.refresh().await.unwrap_err().assert_says(said);
    stack.up(&[role(json!({"description": "new"}))]).await.unwrap_err().assert_says(said);
    stack.destroy().await.unwrap_err().assert_says(said);

    let mut fresh = Stack::with(stack.setup.clone());
    fresh.setup.config["awsAllowedAccountIds"] = json!(["123456789012"]);
    fresh.up(&[role(json!({}))]).await.unwrap_err().assert_says("`steady:awsAllowedAccountIds` rules out");
    assert!(sim.requests().iter().all(|request| request.service == "sts"));
}

/// Passes requests to the simulator, and notes the routes of the token calls. It answers for the
/// single sign-on portal itself.
struct Recorder(Simulator, Mutex<Vec<Route>>);

#[async_trait]
impl Transport for Recorder {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        let route = request.extensions().get::<Route>().cloned();
        if request.uri().host() == Some("portal.sso.eu-west-1.amazonaws.com") {
            assert_eq!(request.headers()["x-amz-sso_bearer_token"], "signed-in");
            self.1.lock().unwrap().extend(route);
            let expiration = (self.0.now().as_second() + 3600) * 1000;
            let keys =
                json!({"accessKeyId": ACCESS_KEY, "secretAccessKey": SECRET_KEY, "expiration": expiration});
            return Ok(Response::new(json!({"roleCredentials": keys}).to_string().into()));
        }
        let Delivery::Response(response) = self.0.handle(request).await else { panic!("no reply") };
        self.1.lock().unwrap().extend(route.filter(|_| self.0.requests().last().unwrap().token_call));
        Ok(response)
    }
}

#[tokio::test(start_paused = true)]
async fn token_calls_take_the_proxy_and_metadata_calls_do_not() {
    let agent = format!("http://127.0.0.1{CONTAINER_CREDENTIALS}");
    let assume = format!(r#"awsAssumeRoles=[{{"roleArn": "{OTHER_ACCOUNT}"}}]"#);
    let sso = "[default]\nsso_session=corp\nsso_account_id=123456789012\nsso_role_name=dev\n\
        [sso-session corp]\nsso_region=eu-west-1\nsso_start_url=https://corp.test/start";
    // The file's name is the SHA-1 of the session's.
    let cache = "sso/cache/ee0bfd2552fbd840c02cc48b6e823320543c450f.json";
    let home = home_with(&[
        ("config", sso),
        (cache, r#"{"accessToken": "signed-in", "expiresAt": "2999-01-01T00:00:00Z"}"#),
    ]);
    let home = home.path().display().to_string();
    let (region, no_metadata) = ("awsRegion=us-east-1", CREDENTIALS[3]);
    for (variables, setting, source, proxied) in [
        (vec![("HOME", home.as_str()), no_metadata], region, "the profile `default`", true),
        (CREDENTIALS.to_vec(), assume.as_str(), "AWS_ACCESS_KEY_ID, then the role arn:", true),
        (
            vec![("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent), no_metadata],
            region,
            "container's agent",
            false,
        ),
        (vec![("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1")], region, "metadata service", false),
    ] {
        if !in_own_process(source, &variables) {
            continue;
        }
        let sim = Simulator::new();
        let recorder = Arc::new(Recorder(sim.clone(), Mutex::default()));
        let environment = Platform::real().environment;
        let platform =
            Platform { environment, transport: Some(recorder.clone()), clock: Arc::new(move || sim.now()) };
        let settings = [setting.to_owned(), "proxy=http://proxy.test:3128".into()];
        let findings = doctor::examine(
            &Provider::new(steady_provider::catalog(), platform),
            &doctor::Options { config: settings.into(), ..Default::default() },
        )
        .await
        .unwrap();
        assert!(findings.verdict().is_ok() && findings.to_string().contains("arn:aws:"), "{findings}");
        assert!(findings.to_string().contains(source), "{findings}");
        let routes = recorder.1.lock().unwrap();
        let as_expected =
            |route: &Route| if proxied { route.proxy().is_some() } else { matches!(route, Route::Metadata) };
        assert!(!routes.is_empty() && routes.iter().all(as_expected));
    }
}
