//! An Azure subscription.

use serde_json::{Value as Json, json};
use steady_azure::types::Settings;
use steady_sim::azure::{OBJECT_ID, TENANT};

use super::{Survey, text};
use crate::cases::azure::{SOURCE, vault_id};
use crate::kit::engine::Declaration;
use crate::kit::values::with;
use crate::live::host::Host;
use crate::live::sign_in::{Offer, SignIns, Way};
use crate::live::terms::Terms;

const COST: &str = "Under 0.10 US dollars for Key Vault's operations, and under 1 for the copies of LIVE_IMAGE if \
    it is set. The run takes about an hour, and two more with LIVE_IMAGE.";
const REMAINS: &str = "Nothing is purged, so the vaults stay soft-deleted for 7 days, free of charge. \
    Microsoft.KeyVault and Microsoft.Compute are registered in the subscription if they are not yet.";

const CLIENT: &str = "steady:azure/core:getClientConfig";
const SHORTEST_RETENTION_DAYS: u8 = 7;

pub async fn survey(host: &Host) -> Result<Survey, String> {
    let client = host.look_up(CLIENT, json!({})).await?;
    let region = host.variable("LIVE_REGION").or(host.variable("ARM_LOCATION")).unwrap_or("eastus".into());
    let mut account = vec![
        ("subscription", text(&client, "subscriptionId")),
        ("tenant", text(&client, "tenantId")),
        ("identity", text(&client, "objectId")),
        ("region", region.clone()),
    ];
    account.extend(host.variable("LIVE_OTHER_REGION").map(|region| ("other region", region)));
    account.extend(host.variable("LIVE_IMAGE").map(|image| ("copies", image)));

    // Azure may repeat the image's ID in another case, which the scrubber allows for.
    let image = host.variable("LIVE_IMAGE").map(|image| (image, SOURCE));
    let tenant = host.variable("ARM_TENANT_ID").ok().filter(|tenant| tenant.contains('.'));
    Ok(Survey {
        account,
        private: image.into_iter().chain(tenant.map(|domain| (domain, "tenant.example"))).collect(),
        settings: json!({}),
        parents: parents(host, &client, &region),
        terms: terms(host, &client, &region),
        cost: COST,
        remains: REMAINS,
        sign_ins: SignIns { ways: ways(host), probe: (CLIENT, json!({})) },
    })
}

fn parents(host: &Host, client: &Json, region: &str) -> Vec<Declaration> {
    let parent = |kind: &str, name, inputs: Json| {
        let inputs = with(&json!({"name": host.name(name), "location": region}), &inputs);
        Declaration::new(&format!("steady:azure/{kind}"), name, inputs)
    };
    // With access policies, the run needs no role assignment.
    let vault = |name, policies: &Json| {
        let inputs = json!({
            "resourceGroupName": "${app.name}", "skuName": "standard", "tenantId": client["tenantId"],
            "softDeleteRetentionDays": SHORTEST_RETENTION_DAYS, "rbacAuthorizationEnabled": false,
        });
        parent("keyvault:KeyVault", name, with(&inputs, &json!({"accessPolicies": policies})))
    };
    let own = json!([{
        "tenantId": client["tenantId"], "objectId": client["objectId"],
        "secretPermissions": ["Get", "List", "Set", "Delete", "Recover"],
        "certificatePermissions": ["Get", "Create", "Import", "Update", "Delete", "Recover"],
        "keyPermissions": ["Get", "List", "Create", "Update", "Delete", "Recover", "GetRotationPolicy", "SetRotationPolicy"],
    }]);
    let image = json!({
        "resourceGroupName": "${app.name}", "galleryName": "${gallery.name}", "osType": "Linux",
        "identifier": {"publisher": "steady", "offer": "live", "sku": "base"},
    });
    vec![
        parent("core:ResourceGroup", "app", json!({})),
        parent("core:ResourceGroup", "other", json!({})),
        vault("orders", &own),
        vault("bare", &Json::Null),
        parent("compute:SharedImageGallery", "gallery", json!({"resourceGroupName": "${app.name}"})),
        parent("compute:SharedImage", "image", image),
    ]
}

fn terms(host: &Host, client: &Json, region: &str) -> Vec<(&'static str, Terms)> {
    let usual = Terms::default()
        .swap(TENANT, &text(client, "tenantId"))
        .swap(OBJECT_ID, &text(client, "objectId"))
        .swap("West Europe", region)
        .swap("westeurope", region)
        .swap_if("eastus", &host.variable("LIVE_OTHER_REGION"))
        .swap(&vault_id("orders"), "${orders.id}")
        .swap_in("resourceGroupName", "app", "${app.name}")
        .swap_in("resourceGroupName", "other", "${other.name}")
        .swap_in("galleryName", "images", "${gallery.name}")
        .swap_in("imageName", "base", "${image.name}")
        .omit(&["purgeProtectionEnabled"], "it cannot be undone")
        .omit(&["sharing"], "it would make the gallery public")
        .omit(&["releasePolicy"], "it needs an HSM key and an attestation service");
    let application = "55555555-5555-4555-8555-555555555555";
    let policy = usual.swap(&vault_id("orders"), "${bare.id}").swap_in(
        "applicationId",
        application,
        &text(client, "clientId"),
    );
    vec![
        ("azure/ResourceGroup", usual.clone()),
        ("azure/KeyVault", usual.adding(json!({"softDeleteRetentionDays": SHORTEST_RETENTION_DAYS}))),
        ("azure/KeyVault+tenant", Terms::left_out("it needs a second tenant")),
        ("azure/AccessPolicy", policy),
        ("azure/Secret", usual.clone()),
        ("azure/Secret+valueWo", usual.clone()),
        ("azure/Key", usual.clone()),
        ("azure/Key+releasePolicy", Terms::left_out("it needs an HSM key and an attestation service")),
        ("azure/Key+material", usual.clone()),
        ("azure/Certificate", usual.clone()),
        ("azure/Certificate+imported", usual.clone()),
        ("azure/UserAssignedIdentity", usual.clone()),
        ("azure/FederatedIdentityCredential", Terms::left_out("it would let a stranger's token sign in")),
        ("azure/Assignment", Terms::left_out("it would grant access to the subscription")),
        ("azure/Assignment+roleName", Terms::left_out("it needs a management group")),
        ("azure/RoleDefinition", Terms::left_out("it needs the right to define roles")),
        ("azure/ScaleSetExtension", Terms::left_out("it needs a scale set")),
        ("azure/ScaleSetExtension+protected", Terms::left_out("it needs a scale set")),
        ("azure/SharedImageGallery", usual.clone()),
        ("azure/SharedImage", usual.keep("https://example.com/")),
        ("azure/SharedImageVersion", usual.swap_if(SOURCE, &host.variable("LIVE_IMAGE"))),
    ]
}

fn ways(host: &Host) -> Vec<Way> {
    let settings = host.settings::<Settings>();
    let assertions =
        [&settings.azure_oidc_token, &settings.azure_oidc_token_file_path, &settings.azure_oidc_request_url];
    let folders = host.variable("PATH").unwrap_or_default();
    let has_cli = std::env::split_paths(&folders).any(|folder| folder.join("az").is_file());
    let switched = |name, setting: &str, variables, is_on: Option<bool>, possible: bool| Way {
        settings: json!({setting: true}),
        variables,
        ..Way::new(name, Offer::of(is_on == Some(true), possible && is_on.is_none()))
    };
    vec![
        Way::by(host, "a certificate", &["ARM_CLIENT_CERTIFICATE", "ARM_CLIENT_CERTIFICATE_PATH"]),
        Way::by(host, "a client secret", &["ARM_CLIENT_SECRET", "ARM_CLIENT_SECRET_FILE_PATH"]),
        switched(
            "OIDC",
            "azureUseOidc",
            &["ARM_USE_OIDC"],
            settings.azure_use_oidc,
            assertions.iter().any(|given| given.is_some()),
        ),
        switched(
            "workload identity",
            "azureUseAksWorkloadIdentity",
            &["ARM_USE_AKS_WORKLOAD_IDENTITY"],
            settings.azure_use_aks_workload_identity,
            host.has_any(&["AZURE_FEDERATED_TOKEN_FILE"]),
        ),
        switched("managed identity", "azureUseMsi", &["ARM_USE_MSI"], settings.azure_use_msi, true),
        switched("the az CLI", "azureUseCli", &[], settings.azure_use_cli, has_cli),
    ]
}
