use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKeyChain};
use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::keyvault::{self, in_a_vault, items, versionless};
use super::{outside, retag, vault_id};
use crate::kit::conformance::{Case, Incumbent, Objects};
use crate::kit::values::{secret, with};

const TOKEN: &str = "steady:azure/keyvault:Certificate";
pub const PASSWORD: &str = "open sesame";

/// One certificate with its key in PEM, and another in a PFX under [`PASSWORD`].
pub fn certificate_files() -> &'static [String; 2] {
    static FILES: LazyLock<[String; 2]> = LazyLock::new(|| {
        let [pem, other] =
            [(); 2].map(|()| rcgen::generate_simple_self_signed(["example.com".into()]).expect("it signs"));
        let (mut pfx, chain) = (KeyStore::new(), Certificate::from_der(other.cert.der()));
        let entry = PrivateKeyChain::new(other.signing_key.serialize_der(), [1], chain);
        pfx.add_entry("web", KeyStoreEntry::PrivateKeyChain(entry));
        let pfx =
            pfx.writer(PASSWORD).encryption_iterations(1).mac_iterations(1).write().expect("it is written");
        [pem.signing_key.serialize_pem() + &pem.cert.pem(), BASE64_STANDARD.encode(pfx)]
    });
    &FILES
}

pub fn certificate_policy(changes: Json) -> Json {
    let policy = json!({
        "issuerParameters": {"name": "Self"},
        "keyProperties": {"exportable": true, "keyType": "RSA", "keySize": 2048, "reuseKey": false},
        "secretProperties": {"contentType": "application/x-pem-file"},
        "x509CertificateProperties": {"subject": "CN=example.com,O=Acme", "validityInMonths": 12, "keyUsages": ["keyEncipherment", "digitalSignature"]},
    });
    with(&policy, &changes)
}

fn prepare(sim: &Simulator) {
    keyvault::prepare(sim);
    let policy = json!({"issuer": {"name": "Self"}, "x509_props": {"subject": "CN=theirs"}});
    outside(
        sim,
        "POST",
        "https://spare.vault.azure.net/certificates/theirs/create",
        json!({"policy": policy}),
    );
}

fn certificates(sim: &Simulator) -> Objects {
    let mut objects = items(sim, "certificates", |item, newest| {
        let policy = with(item.policy.as_ref().unwrap_or(&Json::Null), &json!({"id": null}));
        let file = certificate_files().iter().position(|it| newest["value"] == *it);
        json!({"_policy": policy, "_file": file})
    });
    // They follow from the time of issuance.
    objects.values_mut().for_each(|object| object["_dates"] = Json::Null);
    objects
}

pub fn cases() -> Vec<Case> {
    let [pem, pfx] = certificate_files();
    let renewal = |trigger: Json| json!([{"action": {"actionType": "AutoRenew"}, "trigger": trigger}]);
    let elliptic = certificate_policy(json!({
        "keyProperties": {"exportable": false, "keyType": "EC", "curve": "P-384", "reuseKey": true},
        "lifetimeActions": renewal(json!({"lifetimePercentage": 70})),
        "x509CertificateProperties": {
            "subject": "CN=example.org", "validityInMonths": 6, "keyUsages": ["digitalSignature"],
            "extendedKeyUsages": ["1.3.6.1.5.5.7.3.1"], "subjectAlternativeNames": {"dnsNames": ["b.example.org", "a.example.org"]},
        },
    }));
    let inputs = json!({"keyVaultId": vault_id("orders"), "name": "front", "certificatePolicy": certificate_policy(json!({}))});
    let generated = Case {
        updates: vec![
            json!({"tags": {"team": "payments"}}),
            json!({"certificatePolicy": certificate_policy(json!({"lifetimeActions": renewal(json!({"daysBeforeExpiry": 30}))}))}),
            json!({"certificatePolicy": elliptic}),
        ],
        replacements: vec![json!({"name": "second"}), json!({"keyVaultId": vault_id("spare")})],
        refusals: vec![
            json!({"certificatePolicy": null}),
            json!({"certificatePolicy": certificate_policy(json!({"lifetimeActions": renewal(json!({}))}))}),
        ],
        drifts: vec![retag, |sim, id| {
            drop(outside(
                sim,
                "PATCH",
                &format!("{}/policy", versionless(id)),
                json!({"lifetime_actions": []}),
            ))
        }],
        incumbent: Some(Incumbent {
            outputs: |ours| {
                let mut policy = ours["certificatePolicy"].clone();
                (policy["keyProperties"]["curve"], policy["lifetimeActions"]) = (json!(""), json!([]));
                policy["x509CertificateProperties"]["subjectAlternativeNames"] =
                    json!({"dnsNames": [], "emails": [], "upns": []});
                json!({"certificatePolicy": policy, "versionedId": null})
            },
            ..Incumbent::with_blanks(json!({"certificate": null, "tags": null}))
        }),
        ..Case::new("azure/Certificate", TOKEN, inputs, certificates)
    };
    let inputs = generated.changed(&json!({"certificatePolicy": null, "certificate": {"contents": pem}}));
    let imported = Case {
        updates: vec![
            json!({"tags": {"team": "payments"}}),
            // The policy follows from the file.
            json!({"certificate": {"contents": pfx, "password": PASSWORD}, "certificatePolicy": null}),
        ],
        refusals: vec![json!({"certificate": {"contents": "no file!"}})],
        drifts: vec![retag],
        incumbent: Some(Incumbent {
            outputs: |_| json!({"certificate": {"contents": secret(&*certificate_files()[0]), "password": secret("")}, "versionedId": null}),
            ..Incumbent::with_blanks(json!({"tags": null}))
        }),
        ..Case::new("azure/Certificate+imported", TOKEN, inputs, certificates)
    };
    [generated, imported].map(|case| Case { prepare, ..in_a_vault(case) }).into()
}
