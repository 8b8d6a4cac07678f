//! What the `takeover` command does to providers.

use serde_json::{Value as Json, json};
use steady_core::VERSION;
use steady_provider::takeover::Selection;
use steady_tests::kit::values::with;

use super::export::*;
use crate::support::assert_has;

fn twin(suffix: &str) -> String {
    urn(&[STEADY], &format!("default_10_2_0_from_gcp{suffix}"))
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
    let old = provider("default_10_2_0", "p1", inputs);
    let new = rewrite_all(&[old.clone(), resource(&[RING], "ring", json!({}))]);

    let plugin =
        json!({"version": VERSION, "__twinOf": "gcp", "pluginDownloadURL": null, "__internal": null});
    let settings = with(&old["inputs"], &plugin);
    let expected = json!({
        "urn": twin(""), "custom": true, "id": "p1", "type": STEADY, "outputs": settings,
        "inputs": with(&settings, &json!({"__internal": {"envVarMappings": mappings}})),
    });
    assert_eq!(new.resources[..2], [old, expected]);
    assert_has(&new.report, "pulumi config get gcp:project | pulumi config set steady:gcpProject --secret\n");
    assert_has(&new.report, "steady:gcpDefaultLabels\n");
    assert_has(&new.report, "no counterpart of gcp:zone.");
    assert!(!new.report.contains("in-clear"));
}

fn shared_provider() -> [Json; 3] {
    let options = json!({"aliases": [urn(&[GCP], "former")], "protect": true});
    let old = with(&provider("eu", "p2", json!({})), &options);
    [old.clone(), using(&old, BUCKET, "bucket"), using(&old, RING, "ring")]
}

#[test]
fn a_provider_stays_for_the_resources_that_stay() {
    let old = shared_provider();
    let new = rewrite_all(&old);
    assert_eq!((new.urns()[1], new.moved()), (&*urn(&[STEADY], "eu_from_gcp"), vec!["ring"]));
    assert_eq!([&new.resources[0], &new.resources[2]], [&old[0], &old[1]]);
    assert_eq!([&new.resources[1]["aliases"], &new.resources[1]["protect"]], [&Json::Null; 2]);
}

#[test]
fn an_old_engine_keeps_an_explicit_providers_resources_together_unless_told() {
    for pulumi in ["v3.150.9", "3.99.0", ""] {
        let old = export_by(pulumi, &shared_provider());
        let held = rewrite(&old, &Selection::default());
        assert_eq!(held.export, old);
        assert_has(&held.report, "--split");

        let forced = rewrite(&old, &Selection { split: true, ..Selection::default() });
        assert_eq!((forced.urns()[1], forced.moved()), (&*urn(&[STEADY], "eu"), vec!["ring"]));
        assert_has(&forced.report, "REPLACES");
    }
}

#[test]
fn an_explicit_provider_that_loses_everything_only_changes_its_plugin() {
    let eu = provider("eu", "p2", json!({"project": "chosen", "version": "10.2.0"}));
    let old = [eu.clone(), using(&eu, RING, "ring")];
    let new = rewrite(&export_by("v3.125.0", &old), &Selection::default());
    let settings = json!({"project": "chosen", "version": VERSION, "name": "steady", "__twinOf": "gcp"});
    let inputs = with(&settings, &json!({"__internal": {"name": "steady"}}));
    assert_eq!(new.resources, [with(&eu, &json!({"inputs": inputs, "outputs": settings})), old[1].clone()]);
    assert_has(&new.report, "an alias of the type `pulumi:providers:gcp`");
}

#[test]
fn each_old_provider_keeps_its_own_settings() {
    let condemn = |resource: &Json| with(resource, &json!({"delete": true}));
    let replaced = condemn(&provider("default_10_2_0", "p2", json!({"project": "other"})));
    let keys = [using(&default_provider(), KEY, "key"), condemn(&using(&replaced, KEY, "key"))];
    let new = rewrite_all(&[[default_provider(), replaced], keys].concat());
    for (index, (suffix, project)) in [("", "chosen"), ("_2", "other")].into_iter().enumerate() {
        let made = &new.resources[2 * index + 1];
        assert_eq!([&made["urn"], &made["inputs"]["project"]], [&twin(suffix), project]);
        assert_eq!(new.resources[index + 4]["provider"], reference(made));
    }
}

#[test]
fn a_twin_has_its_providers_parent() {
    let part = resource(&["x:y:Z"], "part", json!({"provider": null}));
    let eu = resource(&["x:y:Z", GCP], "eu", json!({"provider": null, "parent": part["urn"]}));
    let new = rewrite_all(&[part.clone(), eu.clone(), using(&eu, BUCKET, "bucket"), using(&eu, KEY, "key")]);
    assert_eq!(new.urns()[2], urn(&["x:y:Z", STEADY], "eu_from_gcp"));
    assert_eq!(new.resources[2]["parent"], part["urn"]);
}

#[test]
fn settings_that_steady_would_refuse_hold_their_resources() {
    let old = provider("eu", "p2", json!({"kmsCustomEndpoint": "ftp://hidden"}));
    let old = [old.clone(), using(&old, RING, "ring")];
    let new = rewrite_all(&old);
    assert_eq!(new.resources, old);
    assert_has(&new.report, "`steady:gcpKmsCustomEndpoint` must be");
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
        assert_eq!(new.resources[1]["inputs"]["azurePurgeOnDestroy"], Json::Null);
        assert_eq!(
            new.report.matches("pulumi config set").count(),
            usize::from(advice.is_some()),
            "{features}"
        );
        assert_has(&new.report, advice.unwrap_or_default());
        assert!(!new.report.contains("no counterpart"));
    }
}
