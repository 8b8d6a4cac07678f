use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::{GROUP, delete, make_groups, outside, resources, vault_id};
use crate::kit::conformance::{Case, Incumbent};

pub fn scale_set_id(name: &str) -> String {
    format!("{GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/{name}")
}

pub fn make_scale_set(sim: &Simulator, name: &str) {
    outside(sim, "PUT", &scale_set_id(name), json!({"location": "westeurope"}));
}

fn prepare(sim: &Simulator) {
    make_groups(sim);
    for name in ["web", "batch"] {
        make_scale_set(sim, name);
        let properties = json!({"publisher": "Theirs", "type": "Monitor", "typeHandlerVersion": "1.0"});
        outside(
            sim,
            "PUT",
            &format!("{}/extensions/monitor", scale_set_id(name)),
            json!({"properties": properties}),
        );
    }
}

fn rerun(sim: &Simulator, id: &str) {
    let mut properties = outside(sim, "GET", id, Json::Null)["properties"].take();
    (properties["forceUpdateTag"], properties["provisioningState"]) = (json!("by hand"), Json::Null);
    outside(sim, "PUT", id, json!({"properties": properties}));
}

pub fn cases() -> Vec<Case> {
    let inputs = json!({
        "name": "setup", "virtualMachineScaleSetId": scale_set_id("web"),
        "publisher": "Microsoft.Azure.Extensions", "type": "CustomScript", "typeHandlerVersion": "2.0",
    });
    let from_vault = json!({"secretUrl": "https://orders.vault.azure.net/secrets/setup/1", "sourceVaultId": vault_id("orders")});
    let open = Case {
        prepare,
        apart: |number| json!({"type": format!("Script{number}")}),
        updates: vec![
            json!({"typeHandlerVersion": "2.1", "autoUpgradeMinorVersion": false, "forceUpdateTag": "again"}),
            json!({"automaticUpgradeEnabled": true, "failureSuppressionEnabled": true, "provisionAfterExtensions": ["monitor"]}),
            json!({"settings": r#"{"fileUris": ["https://example.com/a.sh"], "timestamp": null}"#}),
            json!({"protectedSettingsFromKeyVault": from_vault}),
        ],
        replacements: vec![
            json!({"type": "Another"}),
            json!({"name": "second", "publisher": "Acme"}),
            json!({"virtualMachineScaleSetId": scale_set_id("batch")}),
        ],
        refusals: vec![
            json!({"name": "a/b"}),
            json!({"settings": "[]"}),
            json!({"protectedSettings": "{}", "protectedSettingsFromKeyVault": from_vault}),
        ],
        drifts: vec![rerun],
        removals: vec![delete],
        remove_parent: Some(|sim, _| delete(sim, &scale_set_id("web"))),
        incumbent: Some(Incumbent::with_blanks(
            json!({"forceUpdateTag": "", "settings": "", "provisionAfterExtensions": [], "protectedSettingsFromKeyVault": null}),
        )),
        ..Case::new(
            "azure/ScaleSetExtension",
            "steady:azure/compute:VirtualMachineScaleSetExtension",
            inputs,
            |sim| {
                let mut objects = resources(sim, "Microsoft.Compute/virtualMachineScaleSets/extensions");
                objects.values_mut().for_each(|object| object["location"] = Json::Null);
                objects
            },
        )
    };
    let protected = Case {
        name: "azure/ScaleSetExtension+protected",
        inputs: open.changed(&json!({"protectedSettings": r#"{"commandToExecute":"join --token s3cr3t"}"#})),
        updates: vec![json!({"protectedSettings": r#"{"commandToExecute":"join --token n3wer"}"#})],
        replacements: vec![],
        refusals: vec![],
        drifts: vec![],
        ..open.clone()
    };
    vec![open, protected]
}
