//! Which of several sources is used.

use std::time::Duration;

use steady_sim::{Fault, Selector};
use tokio::time::Instant;

use super::*;

const GCLOUD_FILE: &str = "application_default_credentials.json";

#[tokio::test(start_paused = true)]
async fn each_source_yields_to_the_one_before_it() {
    let (sim, home) = (Simulator::new(), tempfile::tempdir().unwrap());
    let json = |name: &str| sim.google().user_credentials(name).to_string();
    let file = |path: &str, name: &str| write(&home.path().join(path), json(name));
    file(&format!(".config/gcloud/{GCLOUD_FILE}"), "HOME");
    file(&format!("sdk/{GCLOUD_FILE}"), "CLOUDSDK_CONFIG");
    let variables = [
        ("GOOGLE_CREDENTIALS", json("GOOGLE_CREDENTIALS")),
        ("GOOGLE_CLOUD_KEYFILE_JSON", file("a.json", "GOOGLE_CLOUD_KEYFILE_JSON")),
        ("GCLOUD_KEYFILE_JSON", json("GCLOUD_KEYFILE_JSON")),
        ("GOOGLE_APPLICATION_CREDENTIALS", file("b.json", "GOOGLE_APPLICATION_CREDENTIALS")),
        ("CLOUDSDK_CONFIG", home.path().join("sdk").to_str().unwrap().into()),
        ("HOME", home.path().to_str().unwrap().into()),
    ];
    let mut variables: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
    variables.insert(0, ("GOOGLE_OAUTH_ACCESS_TOKEN", google::ACCESS_TOKEN));

    let both = json!({"gcpCredentials": json("config"), "gcpAccessToken": google::ACCESS_TOKEN});
    assert_eq!(caller(&setup(&sim, both, &[])).await, google::ACCESS_TOKEN_PRINCIPAL);
    assert_eq!(caller(&setup(&sim, json!({"gcpCredentials": json("config")}), &variables)).await, "config");
    assert_eq!(caller(&setup(&sim, json!({}), &variables)).await, google::ACCESS_TOKEN_PRINCIPAL);
    for first in 1..variables.len() {
        assert_eq!(caller(&setup(&sim, json!({}), &variables[first..])).await, variables[first].0);
    }
    assert_eq!(caller(&setup(&sim, json!({}), &[])).await, sim.settings().google.metadata_service_account);
    assert_eq!(token_calls(&sim)[0].host, "machine.test");
}

#[tokio::test(start_paused = true)]
async fn a_broken_default_is_not_swapped_for_the_machines_identity() {
    let (sim, folder) = (Simulator::new(), tempfile::tempdir().unwrap());
    let gcloud = write(&folder.path().join(GCLOUD_FILE), "");
    let cases = [
        (
            "GOOGLE_APPLICATION_CREDENTIALS",
            "/no/such.json",
            "/no/such.json in GOOGLE_APPLICATION_CREDENTIALS",
        ),
        ("CLOUDSDK_CONFIG", folder.path().to_str().unwrap(), &gcloud),
    ];
    for (name, value, expected) in cases {
        call(&setup(&sim, json!({}), &[(name, value)])).await.unwrap_err().assert_says(expected);
        assert_eq!(sim.request_count(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn without_credentials_the_error_comes_soon_and_lists_the_places() {
    let portal = Fault::Reply { status: 200, body: r#"{"access_token": "not from Google"}"#.into() };
    for fault in [Some(Fault::NoAnswer), Some(Fault::Dropped), Some(portal), None] {
        let (sim, started) = (Simulator::new(), Instant::now());
        match fault {
            Some(fault) => sim.inject(Selector::any().forever(), fault),
            None => sim.configure(|settings| settings.google.metadata_service_account.clear()),
        }
        let rejection = call(&setup(&sim, json!({}), &[("CLOUDSDK_CONFIG", "/no/sdk")])).await.unwrap_err();
        for place in [
            "machine.test",
            "`steady:gcpCredentials`",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "/no/sdk/",
            "login`",
        ] {
            rejection.assert_says(place);
        }
        assert!(started.elapsed() < Duration::from_secs(10), "{:?}", started.elapsed());
        assert_eq!(token_calls(&sim).len(), sim.request_count());
    }
}

#[tokio::test(start_paused = true)]
async fn a_metadata_server_that_has_answered_is_waited_for() {
    let sim = Simulator::new();
    let session = Session::start(&setup(&sim, json!({}), &[])).await.unwrap();
    create_ring(&session, "a").await.unwrap();
    sim.advance(Duration::from_hours(2));
    sim.inject(Selector::any().times(8), Fault::Dropped);
    create_ring(&session, "b").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn credentials_are_not_looked_at_before_they_are_needed() {
    let sim = Simulator::new();
    let config = json!({"gcpCredentials": "/no/such.json", "caBundle": "/no/such.pem", "proxy": "ftp://x"});
    let session = Session::start(&setup(&sim, config, &[])).await.unwrap();
    let urn = Session::urn("steady:gcp/kms:KeyRing", "ring");
    let inputs = session.check(&urn, &json!({}), &json!({"location": "global"})).await.unwrap();
    session.create(&urn, &inputs, true).await.unwrap();
    assert_eq!(sim.request_count(), 0);
}
