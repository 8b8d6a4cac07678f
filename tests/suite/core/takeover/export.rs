//! Builds exports, and rewrites them.

use std::collections::HashSet;

use serde_json::{Value as Json, json};
use steady_provider::takeover::{self, Selection};
use steady_tests::kit::engine::Session;
use steady_tests::kit::values::with;

pub const RING: &str = "gcp:kms/keyRing:KeyRing";
pub const KEY: &str = "gcp:kms/cryptoKey:CryptoKey";
pub const BUCKET: &str = "gcp:storage/bucket:Bucket";
pub const GCP: &str = "pulumi:providers:gcp";
pub const NEW_RING: &str = "steady:gcp/kms:KeyRing";
pub const NEW_KEY: &str = "steady:gcp/kms:CryptoKey";
pub const STEADY: &str = "pulumi:providers:steady";
pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";

pub fn urn(types: &[&str], name: &str) -> String {
    Session::urn(&types.join("$"), name)
}

pub fn encrypted(ciphertext: &str) -> Json {
    json!({SIGNATURE: "1b47061264138c4ac30d75fd1eb44270", "ciphertext": ciphertext})
}

pub fn provider(name: &str, id: &str, inputs: Json) -> Json {
    json!({"urn": urn(&[GCP], name), "custom": true, "id": id, "type": GCP, "inputs": inputs, "outputs": inputs})
}

pub fn default_provider() -> Json {
    provider("default_10_2_0", "p1", json!({"project": "chosen", "version": "10.2.0"}))
}

pub fn reference(provider: &Json) -> String {
    format!("{}::{}", provider["urn"].as_str().unwrap(), provider["id"].as_str().unwrap())
}

/// A resource of the default provider, unless `fields` say otherwise.
pub fn resource(types: &[&str], name: &str, fields: Json) -> Json {
    let base = json!({
        "urn": urn(types, name), "custom": true, "id": name, "type": types.last(),
        "provider": reference(&default_provider()),
    });
    with(&base, &fields)
}

pub fn export(resources: &[Json]) -> Json {
    export_by("v3.151.0", resources)
}

pub fn export_by(pulumi: &str, resources: &[Json]) -> Json {
    json!({"version": 3, "deployment": {"manifest": {"version": pulumi}, "resources": resources}})
}

pub fn only(types: &[&str], urns: &[&str]) -> Selection {
    let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
    Selection { types: owned(types), urns: owned(urns), split: false }
}

pub struct Rewritten {
    pub export: Json,
    pub resources: Vec<Json>,
    pub report: String,
}

impl Rewritten {
    pub fn urns(&self) -> Vec<&str> {
        self.resources.iter().map(|resource| resource["urn"].as_str().unwrap()).collect()
    }

    /// The names of the resources whose calls go to steady's plugin.
    pub fn moved(&self) -> Vec<&str> {
        let is_steady = |it: &&Json| it["type"] == STEADY || it["inputs"]["__internal"]["name"] == "steady";
        let providers: Vec<Json> =
            self.resources.iter().filter(is_steady).map(|it| reference(it).into()).collect();
        let moved = self.resources.iter().filter(|resource| providers.contains(&resource["provider"]));
        moved.map(|resource| resource["id"].as_str().unwrap()).collect()
    }
}

pub fn rewrite_all(resources: &[Json]) -> Rewritten {
    rewrite(&export(resources), &Selection::default())
}

/// Also checks that the result could be imported, and that a second run changes nothing.
pub fn rewrite(export: &Json, selection: &Selection) -> Rewritten {
    let outcome = takeover::rewrite(export.to_string().as_bytes(), selection).unwrap();
    let export: Json = serde_json::from_str(&outcome.export).unwrap();
    let again = takeover::rewrite(outcome.export.as_bytes(), selection).unwrap().export;
    assert_eq!(serde_json::from_str::<Json>(&again).unwrap(), export);
    let resources = export["deployment"]["resources"].as_array().unwrap().clone();
    assert_sound(&resources);
    Rewritten { export, resources, report: outcome.report }
}

/// The engine's rules: references point backwards, and a URN has one live resource.
fn assert_sound(resources: &[Json]) {
    let (mut earlier, mut live) = (HashSet::new(), HashSet::new());
    for resource in resources {
        let dependencies = resource["dependencies"].as_array().into_iter().flatten();
        for named in dependencies.chain([&resource["parent"], &resource["provider"]]).filter_map(Json::as_str)
        {
            assert!(earlier.contains(named), "{named} is not before {resource}");
        }
        let urn = resource["urn"].as_str().unwrap();
        assert!(resource["delete"] == true || live.insert(urn), "{urn} is there twice");
        earlier.extend([urn.to_owned(), reference(resource)]);
    }
}
