//! The other spellings that replies have under the variation `respells`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

use super::shape::{self, text};

/// Rewrites each string, number and boolean inside `value`, if there is one.
fn each_scalar(value: Option<&mut Value>, change: &dyn Fn(&Value) -> Value) {
    match value {
        Some(Value::Object(members)) => members.values_mut().for_each(|it| each_scalar(Some(it), change)),
        Some(Value::Array(items)) => items.iter_mut().for_each(|it| each_scalar(Some(it), change)),
        None | Some(Value::Null) => {}
        Some(scalar) => *scalar = change(scalar),
    }
}

/// A tag's name keeps the case that it was first given in.
pub fn tags(old: &Value, new: &Value) -> Value {
    let known = |name: &str| old.as_object()?.keys().find(|known| known.eq_ignore_ascii_case(name));
    let tags = new.as_object().into_iter().flatten();
    tags.map(|(name, value)| (known(name).unwrap_or(name).clone(), value.clone())).collect()
}

pub fn vault(properties: &mut Value) {
    let capitals = |word: &Value| text(word).to_uppercase().into();
    for at in ["/sku/name", "/tenantId", "/publicNetworkAccess", "/networkAcls/defaultAction"] {
        each_scalar(properties.pointer_mut(at), &capitals);
    }
    for policy in properties["accessPolicies"].as_array_mut().into_iter().flatten() {
        each_scalar(policy.get_mut("objectId"), &capitals);
    }
}

/// Permissions are stored so, because only their stored spelling takes them away.
pub fn permissions(policies: &mut Value) {
    for policy in policies.as_array_mut().into_iter().flatten() {
        each_scalar(policy.get_mut("permissions"), &|word| text(word).to_lowercase().into());
    }
}

/// For a gallery, an image or a version.
pub fn compute(properties: &mut Value) {
    if properties["sharingProfile"] == json!({ "permissions": "Private" }) {
        shape::take(properties, "sharingProfile");
    }
    if properties["hyperVGeneration"] == "V2" && properties["features"] == json!([]) {
        properties["features"] = json!([{ "name": "SecurityType", "value": "TrustedLaunchSupported" }]);
    }
    each_scalar(properties.pointer_mut("/storageProfile/source"), &|id| text(id).to_uppercase().into());
}

pub fn key(bundle: &mut Value) {
    shape::fill(&mut bundle["attributes"], &json!({ "exportable": false }));
    if bundle["key"]["crv"] == "P-256K" {
        bundle["key"]["crv"] = "SECP256K1".into();
    }
    each_scalar(bundle.pointer_mut("/release_policy/data"), &|data| {
        let bytes = BASE64.decode(text(data)).unwrap_or_default();
        let mut rules: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        each_scalar(Some(&mut rules), &|it| it.as_str().map_or_else(|| it.to_string(), String::from).into());
        if rules.is_object() {
            shape::fill(&mut rules, &json!({ "version": "1.0.0" }));
        }
        BASE64.encode(rules.to_string()).into()
    });
}

pub fn rotation_policy(policy: &mut Value) {
    each_scalar(Some(policy), &|word| match text(word) {
        "P1Y" => "P12M".into(),
        "Rotate" | "Notify" => text(word).to_lowercase().into(),
        _ => word.clone(),
    });
}
