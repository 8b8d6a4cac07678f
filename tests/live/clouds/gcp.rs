//! A Google Cloud project.

use std::time::Duration;

use serde_json::json;
use steady_gcp::Credentials;
use steady_gcp::types::Settings;

use super::Survey;
use crate::cases::gcp::iam::APP;
use crate::cases::gcp::kms::{KEY, OTHER_KEY, OTHER_RING, RING};
use crate::cases::gcp::{identity, members, secrets};
use crate::kit::engine::Declaration;
use crate::kit::values::with;
use crate::live::host::{Host, context};
use crate::live::sign_in::{Offer, SignIns, Way};
use crate::live::terms::{Given, Terms};

const COST: &str = "About 1 US dollar. Some 15 software key versions cost 0.06 a month each, also in the 30 \
    days before their destruction. The run takes about 10 minutes.";
const REMAINS: &str = "The key rings and the emptied keys stay in the project, free of charge. Their versions \
    are destroyed after 30 days.";

pub async fn survey(host: &Host) -> Result<Survey, String> {
    let project =
        host.settings::<Settings>().gcp_project.as_ref().ok_or("GOOGLE_PROJECT is not set")?.to_string();
    let location = host.variable("LIVE_REGION").unwrap_or("global".into());
    let probe = (
        "steady:gcp/kms:getKeyRings",
        json!({"location": location, "filter": format!("name:{}", host.prefix)}),
    );
    host.look_up(probe.0, probe.1.clone()).await?;
    let identity =
        async { host.provider.service::<Credentials>()?.identity(&context(Duration::from_mins(1))).await };
    let identity = identity.await.map_err(|error| error.to_string())?;
    let principal = host.variable("LIVE_PRINCIPAL").or_else(|unset| member(&identity).ok_or(unset));

    let mut account =
        vec![("project", project.clone()), ("identity", identity), ("location", location.clone())];
    account.extend(principal.clone().map(|principal| ("grants go to", principal)));
    Ok(Survey {
        account,
        private: vec![(project, "example-project")],
        settings: json!({}),
        parents: parents(host, &location),
        terms: terms(host, &location, &principal),
        cost: COST,
        remains: REMAINS,
        sign_ins: SignIns { ways: ways(host), probe },
    })
}

/// Only some credentials say whose they are.
fn member(identity: &str) -> Option<String> {
    let address = identity.split([',', ' ']).next().filter(|word| word.contains('@'))?;
    let kind = if address.ends_with(".gserviceaccount.com") { "serviceAccount" } else { "user" };
    Some(format!("{kind}:{address}"))
}

fn parents(host: &Host, location: &str) -> Vec<Declaration> {
    let ring = |name| {
        Declaration::new(
            "steady:gcp/kms:KeyRing",
            name,
            json!({"name": host.name(name), "location": location}),
        )
    };
    let key = |name, more| {
        let inputs = json!({"name": host.name(name), "keyRing": "${ring.id}"});
        Declaration::new("steady:gcp/kms:CryptoKey", name, with(&inputs, &more))
    };
    let signing = json!({
        "purpose": "ASYMMETRIC_SIGN", "versionTemplate": {"algorithm": "EC_SIGN_P256_SHA256"},
        "skipInitialVersionCreation": true,
    });
    vec![ring("ring"), ring("other"), key("key", json!({})), key("spare", json!({})), key("signer", signing)]
}

fn terms(host: &Host, location: &str, principal: &Given) -> Vec<(&'static str, Terms)> {
    let usual = Terms::default()
        .swap(RING, "${ring.id}")
        .swap("global/ring", &format!("{location}/${{ring.name}}"))
        .swap(OTHER_RING, "${other.id}")
        .swap(KEY, "${key.id}")
        .swap(OTHER_KEY, "${spare.id}")
        .omit(&["keyAccessJustificationsPolicy"], "it needs a project in Assured Workloads");
    let ring = usual.swap("global", location).swap_if("europe-west1", &host.variable("LIVE_OTHER_REGION"));
    let grant =
        usual.swap_if(APP, principal).swap("organizations/1/roles/own", "roles/cloudkms.publicKeyViewer");
    let beyond_kms = [identity::cases(), secrets::cases(), members::cases()].concat();
    [
        ("gcp/KeyRing", ring.omit(&["project"], "the run stays in one project")),
        ("gcp/CryptoKey", usual.clone()),
        ("gcp/CryptoKey/unnamed", usual.clone()),
        ("gcp/CryptoKey/signing", usual.clone()),
        ("gcp/CryptoKey/empty", usual.clone()),
        ("gcp/CryptoKeyVersion", usual.clone()),
        ("gcp/CryptoKeyVersion/signing", usual.swap(KEY, "${signer.id}")),
        ("gcp/CryptoKeyVersion/external", Terms::left_out("it needs an external key manager")),
        ("gcp/SecretCiphertext", usual),
        ("gcp/KeyRingIAMMember", grant.clone()),
        ("gcp/KeyRingIAMBinding", grant.clone()),
        ("gcp/CryptoKeyIAMMember", grant.clone()),
        ("gcp/CryptoKeyIAMBinding", grant),
    ]
    .into_iter()
    .chain(
        beyond_kms.into_iter().map(|case| (case.name, Terms::left_out("the run is confined to Cloud KMS"))),
    )
    .collect()
}

fn ways(host: &Host) -> Vec<Way> {
    let gcloud =
        host.variable("CLOUDSDK_CONFIG").or(host.variable("HOME").map(|home| home + "/.config/gcloud"));
    let has_login = gcloud.is_ok_and(|folder| {
        std::path::Path::new(&folder).join("application_default_credentials.json").exists()
    });
    vec![
        Way::by(host, "an access token", &["GOOGLE_OAUTH_ACCESS_TOKEN"]),
        Way::by(
            host,
            "GOOGLE_CREDENTIALS",
            &["GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"],
        ),
        Way::by(host, "GOOGLE_APPLICATION_CREDENTIALS", &["GOOGLE_APPLICATION_CREDENTIALS"]),
        Way {
            switches: vec![("CLOUDSDK_CONFIG", host.scratch.path().display().to_string())],
            ..Way::new("gcloud's login", Offer::of(false, has_login))
        },
        Way::new("the metadata server", Offer::Possible),
    ]
}
