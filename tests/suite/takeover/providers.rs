//! What the `takeover` command does to providers.

use serde_json::{Value as Json, json};
use steady_provider::VERSION;
use steady_tests::values::with;

use super::export::*;
use crate::kms::assert_has;

fn steady_default(suffix: &str) -> String {
    urn(&[STEADY], &format!("default_{}{suffix}", VERSION.replace('.', "_")))
}

fn using(provider: &Json, token: &str, name: &str) -> Json {
    resource(&[token], name, json!({"provider": reference(provider)}))
}

#[test]
fn settings_are_carried_as_they_are_and_never_shown() {
    let mappings = json!({"MINE": "GOOGLE_CREDENTIALS"});
    let inputs = json!({
        "__internal": {"pluginDownloadURL": "https://example.com", "envVarMappings": mappings},
        "accessToken": "in-clear", "defaultLabels": "{\"a\":\"b\"}", "project": encrypted("v1:abc"),
        "requestTimeout": "", "zone": "z", "version": "10.2.0", "pluginDownloadURL": "https://example.com",
    });
    let more =
        json!({"additionalSecretOutputs": ["accessToken", "zone"], "propertyDependencies": {"project": []}});
    let old = with(&provider("default_10_2_0", "p1", inputs), &more);
    let new = rewrite_all(&[old, resource(&[RING], "ring", json!({}))]);

    let settings = json!({
        "gcpAccessToken": "in-clear", "gcpDefaultLabels": "{\"a\":\"b\"}", "gcpProject": encrypted("v1:abc"),
        "version": VERSION,
    });
    let expected = json!({
        "urn": steady_default(""), "custom": true, "id": "p1", "type": STEADY, "outputs": settings,
        "inputs": with(&settings, &json!({"__internal": {"envVarMappings": mappings}})),
        "additionalSecretOutputs": ["gcpAccessToken"], "propertyDependencies": {"gcpProject": []},
    });
    assert_eq!(new.resources[0], expected);
    assert_has(&new.report, "pulumi config get gcp:project | pulumi config set steady:gcpProject --secret\n");
    assert_has(&new.report, "steady:gcpDefaultLabels\n");
    assert_has(&new.report, "no counterpart of gcp:zone.");
    assert!(!new.report.contains("in-clear"));
}

#[test]
fn a_provider_stays_for_the_resources_that_stay() {
    let old = with(&provider("eu", "p2", json!({})), &json!({"aliases": [urn(&[GCP], "former")]}));
    let new = rewrite_all(&[old.clone(), using(&old, BUCKET, "bucket"), using(&old, RING, "ring")]);
    assert_eq!(
        new.urns(),
        [urn(&[GCP], "eu"), urn(&[STEADY], "eu"), urn(&[BUCKET], "bucket"), urn(&[NEW_RING], "ring")]
    );
    assert_eq!([&new.resources[0], &new.resources[2]], [&old, &using(&old, BUCKET, "bucket")]);
    assert_eq!(new.resources[3]["provider"], reference(&new.resources[1]));
    assert_eq!(new.resources[1]["aliases"], Json::Null);
}

#[test]
fn each_old_provider_keeps_its_own_settings() {
    let (first, second) = (default_provider(), provider("default_9_0_0", "p2", json!({"project": "other"})));
    let own = resource(&[STEADY], "", json!({"urn": steady_default(""), "id": "p3", "provider": null}));
    let (a, b) = (using(&first, RING, "a"), using(&second, RING, "b"));
    let new = rewrite_all(&[first, second, a, b, own]);
    assert_eq!(new.urns()[..2], [steady_default("_2"), steady_default("_3")]);
    for (index, project) in ["chosen", "other"].into_iter().enumerate() {
        assert_eq!(new.resources[index]["inputs"]["gcpProject"], project);
        assert_eq!(new.resources[index + 2]["provider"], reference(&new.resources[index]));
    }
}

#[test]
fn a_replaced_provider_keeps_its_condemned_resources() {
    let condemn = |resource: &Json| with(resource, &json!({"delete": true}));
    let (live, replaced) = (provider("eu", "new", json!({})), condemn(&provider("eu", "old", json!({}))));
    let keys = [using(&live, KEY, "key"), condemn(&using(&replaced, KEY, "key"))];
    let new = rewrite_all(&[[live, replaced], keys].concat()).resources;
    let eu = urn(&[STEADY], "eu");
    assert_eq!([&new[2]["provider"], &new[3]["provider"]], [&format!("{eu}::new"), &format!("{eu}::old")]);
}

#[test]
fn providers_are_parents_and_children_like_any_resource() {
    let below = json!({"id": "p2", "provider": null, "parent": urn(&[RING], "ring")});
    let child = resource(&[RING, GCP], "eu", below);
    let old = [
        default_provider(),
        resource(&[RING], "ring", json!({})),
        child.clone(),
        resource(&[RING, GCP, KEY], "key", json!({"parent": child["urn"], "provider": reference(&child)})),
    ];
    assert_eq!(rewrite_all(&old).urns()[3], urn(&[NEW_RING, STEADY, NEW_KEY], "key"));
    let rings = rewrite(&export(&old), &only(&[RING], &[]));
    assert_eq!(rings.resources[3]["provider"], format!("{}::p2", urn(&[NEW_RING, GCP], "eu")));
}

#[test]
fn an_earlier_takeovers_provider_serves_only_resources_after_it() {
    let old =
        export(&[default_provider(), resource(&[KEY], "key", json!({})), resource(&[RING], "r", json!({}))]);
    let mut reordered = rewrite(&old, &only(&[RING], &[])).resources;
    reordered.swap(1, 2);
    let new = rewrite_all(&reordered);
    assert_eq!(new.resources[1]["provider"], format!("{}::p1", steady_default("_2")));
}

#[test]
fn settings_that_steady_would_refuse_hold_their_resources() {
    let old = provider("eu", "p2", json!({"kmsCustomEndpoint": "ftp://hidden"}));
    let old = [old.clone(), using(&old, RING, "ring")];
    let new = rewrite_all(&old);
    assert_eq!(new.resources, old);
    assert_has(&new.report, "`gcpKmsCustomEndpoint` must be");
    assert!(!new.report.contains("hidden"));
}

#[test]
fn azures_features_are_advised_and_never_carried() {
    let purge =
        "pulumi config set steady:azurePurgeOnDestroy true  # was in azure:features.keyVault; optional";
    let table = [
        (json!({"keyVault": {"purgeSoftDeleteOnDestroy": true}}), Some(purge)),
        (
            json!({"key_vault": {"purge_soft_deleted_keys_on_destroy": true, "recover_soft_deleted_keys": null}}),
            Some(purge),
        ),
        (
            json!({"keyVault": {"purgeSoftDeleteOnDestroy": true, "purgeSoftDeletedKeysOnDestroy": false}}),
            None,
        ),
        (
            json!({"keyVault": {"recoverSoftDeletedKeys": true}}),
            Some("steady:azureRecoverSoftDeleted always"),
        ),
        (
            json!({"keyVault": {"recoverSoftDeletedKeys": true, "recoverSoftDeletedSecrets": false}}),
            Some("steady:azureRecoverSoftDeleted never"),
        ),
        (
            json!({"resourceGroup": {"preventDeletionIfContainsResources": false}}),
            Some("steady:azureDeleteGroupContents true"),
        ),
        (json!({"resourceGroup": {"preventDeletionIfContainsResources": true}}), None),
    ];
    for (features, advice) in table {
        let azure = "pulumi:providers:azure";
        let old = provider("default", "p1", json!({"features": features.to_string()}));
        let old = with(&old, &json!({"urn": urn(&[azure], "default"), "type": azure}));
        let new = rewrite_all(&[old.clone(), using(&old, "azure:core/resourceGroup:ResourceGroup", "group")]);
        assert_eq!(new.resources[0]["inputs"], json!({"version": VERSION}));
        assert_eq!(
            new.report.matches("pulumi config set").count(),
            usize::from(advice.is_some()),
            "{features}"
        );
        assert_has(&new.report, advice.unwrap_or_default());
        assert!(!new.report.contains("no counterpart"));
    }
}
