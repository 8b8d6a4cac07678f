use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::azure::{GROUP_ID, OBJECT_ID, USER_ID};

use super::{GROUP, delete, delete_group, make_groups, outside, resources, retag};
use crate::kit::conformance::{Case, Incumbent, Objects, Parent};
use crate::kit::values::with;

pub const SUBSCRIPTION: &str = "/subscriptions/22222222-2222-4222-8222-222222222222";
pub const READER: &str =
    "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";
const MANAGEMENT_GROUP: &str = "/providers/Microsoft.Management/managementGroups/all";

pub fn cases() -> Vec<Case> {
    let named = json!({"roleDefinitionId": null, "roleDefinitionName": "key vault secrets user", "scope": MANAGEMENT_GROUP});
    vec![
        identity(),
        credential(),
        assignment(),
        Case {
            name: "azure/Assignment+roleName",
            inputs: assignment().changed(&named),
            updates: vec![],
            replacements: vec![json!({"roleDefinitionName": "Reader"})],
            refusals: vec![],
            drifts: vec![],
            parent: None,
            remove_parent: None,
            ..assignment()
        },
        definition(),
    ]
}

fn guid(number: usize) -> String {
    format!("77777777-7777-4777-8777-{number:012}")
}

pub fn identity_id(name: &str) -> String {
    format!("{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}")
}

pub fn assignment_id(scope: &str, guid: &str) -> String {
    format!("{scope}/providers/Microsoft.Authorization/roleAssignments/{guid}")
}

/// Gives its principal.
pub fn make_identity(sim: &Simulator, name: &str) -> Json {
    outside(sim, "PUT", &identity_id(name), json!({"location": "westeurope"}))["properties"]["principalId"]
        .take()
}

fn prepare(sim: &Simulator) {
    make_groups(sim);
    make_identity(sim, "runner");
    make_identity(sim, "spare");
    let put =
        |id: String, properties: Json| drop(outside(sim, "PUT", &id, json!({"properties": properties})));
    put(
        identity_id("spare/federatedIdentityCredentials/theirs"),
        json!({"issuer": "https://example.org", "subject": "them", "audiences": ["api"]}),
    );
    put(
        assignment_id(SUBSCRIPTION, &guid(1000)),
        json!({"roleDefinitionId": READER, "principalId": USER_ID}),
    );
    put(
        format!("{SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/{}", guid(1001)),
        json!({"roleName": "Theirs", "assignableScopes": [SUBSCRIPTION]}),
    );
}

/// Without what differs from run to run.
fn comparable(sim: &Simulator, kind: &str, varying: &[&str]) -> Objects {
    let (mut objects, varying) =
        (resources(sim, kind), Json::from_iter(varying.iter().map(|name| (*name, Json::Null))));
    for object in objects.values_mut() {
        object["_properties"] = with(&object["_properties"], &varying);
        object.sort_all_objects();
    }
    objects
}

/// Writes an object back with other properties.
fn rewrite(sim: &Simulator, id: &str, changes: Json) {
    let properties = with(
        &outside(sim, "GET", id, Json::Null)["properties"],
        &json!({"createdOn": null, "updatedOn": null, "scope": null}),
    );
    outside(sim, "PUT", id, json!({"properties": with(&properties, &changes)}));
}

fn identity() -> Case {
    let inputs = json!({"name": "worker", "resourceGroupName": "app"});
    Case {
        prepare,
        parent: Parent::of("azure/ResourceGroup", json!({"resourceGroupName": "${parent.name}"})),
        updates: vec![json!({"tags": {"team": "payments"}}), json!({"isolationScope": "Regional"})],
        replacements: vec![
            json!({"name": "second", "location": "eastus"}),
            json!({"resourceGroupName": "other"}),
        ],
        refusals: vec![json!({"location": "eastus"}), json!({"name": "a.b"})],
        drifts: vec![retag],
        removals: vec![delete],
        remove_parent: Some(delete_group),
        incumbent: Some(Incumbent::with_blanks(json!({"isolationScope": "", "tags": null}))),
        ..Case::new(
            "azure/UserAssignedIdentity",
            "steady:azure/authorization:UserAssignedIdentity",
            inputs,
            |sim| {
                comparable(
                    sim,
                    "Microsoft.ManagedIdentity/userAssignedIdentities",
                    &["clientId", "principalId"],
                )
            },
        )
    }
}

fn credential() -> Case {
    let inputs = json!({
        "name": "deploy", "userAssignedIdentityId": identity_id("runner"),
        "issuer": "https://issuer.example.com", "subject": "repo:acme/shop", "audience": "api://AzureADTokenExchange",
    });
    Case {
        prepare,
        parent: Parent::of("azure/UserAssignedIdentity", json!({"userAssignedIdentityId": "${parent.id}"})),
        apart: |number| json!({"subject": format!("repo:acme/{number}")}),
        updates: vec![
            json!({"subject": "repo:acme/till"}),
            json!({"issuer": "https://example.net", "audience": "api://other"}),
        ],
        replacements: vec![
            json!({"userAssignedIdentityId": identity_id("spare")}),
            json!({"name": "second", "subject": "repo:acme/second"}),
            json!({"userAssignedIdentityId": null, "parentId": identity_id("spare"), "resourceGroupName": "app"}),
        ],
        refusals: vec![json!({"parentId": identity_id("spare")}), json!({"subject": "s".repeat(601)})],
        drifts: vec![|sim, id| rewrite(sim, id, json!({"subject": "by hand"}))],
        removals: vec![delete],
        remove_parent: Some(|sim, _| delete(sim, &identity_id("runner"))),
        incumbent: Some(Incumbent {
            inputs: json!({"userAssignedIdentityId": null, "parentId": identity_id("runner"), "resourceGroupName": "app"}),
            ..Incumbent::with_blanks(json!({}))
        }),
        ..Case::new(
            "azure/FederatedIdentityCredential",
            "steady:azure/armmsi:FederatedIdentityCredential",
            inputs,
            |sim| {
                resources(
                    sim,
                    "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials",
                )
            },
        )
    }
}

fn without_suffix(id: &str) -> &str {
    id.split('|').next().unwrap_or(id)
}

fn assignment() -> Case {
    let inputs = json!({"scope": GROUP, "principalId": USER_ID, "roleDefinitionId": READER});
    let owner =
        READER.replace("acdd72a7-3385-48ef-bd42-f606fba81ae7", "8e3af657-a8ff-443c-a75c-2fe8c4bcb635");
    Case {
        prepare,
        parent: Parent::of(
            "azure/RoleDefinition",
            json!({"roleDefinitionId": "${parent.roleDefinitionResourceId}"}),
        ),
        names: guid,
        apart: |number| json!({"principalId": guid(number), "principalType": "User"}),
        object_id: without_suffix,
        updates: vec![
            json!({"description": "For audits"}),
            json!({"condition": "@Resource[name] StringEquals 'a'", "conditionVersion": "1.0"}),
        ],
        replacements: vec![
            json!({"principalId": GROUP_ID, "principalType": "Group"}),
            json!({"scope": GROUP.replace("app", "other")}),
            json!({"name": guid(2000), "roleDefinitionId": owner}),
            json!({"principalId": OBJECT_ID, "delegatedManagedIdentityResourceId": identity_id("runner")}),
        ],
        refusals: vec![
            json!({"roleDefinitionName": "Reader"}),
            json!({"conditionVersion": "2.0"}),
            json!({"scope": "app"}),
        ],
        drifts: vec![|sim, id| rewrite(sim, id, json!({"description": "By hand"}))],
        removals: vec![delete],
        remove_parent: Some(delete_group),
        incumbent: Some(Incumbent {
            outputs: |ours| json!({"scope": ours["scope"].as_str().map(str::to_lowercase)}),
            ..Incumbent::with_blanks(
                json!({"description": "", "condition": "", "conditionVersion": "", "delegatedManagedIdentityResourceId": ""}),
            )
        }),
        ..Case::new("azure/Assignment", "steady:azure/authorization:Assignment", inputs, |sim| {
            comparable(sim, "Microsoft.Authorization/roleAssignments", &["createdOn", "updatedOn"])
        })
    }
}

fn definition() -> Case {
    let inputs = json!({"name": "Auditor's role", "scope": GROUP, "permissions": [{"actions": ["*/read"]}]});
    let permissions = json!([{
        "actions": ["Microsoft.Compute/*", "*/read"], "notActions": ["Microsoft.Compute/disks/*"],
        "dataActions": ["Microsoft.KeyVault/vaults/secrets/*"], "notDataActions": ["Microsoft.KeyVault/vaults/secrets/purge/action"],
    }]);
    Case {
        prepare,
        object_id: |id| without_suffix(id).trim_start_matches(SUBSCRIPTION),
        updates: vec![
            json!({"name": "Inspector", "description": "For audits"}),
            json!({"permissions": permissions}),
            json!({"assignableScopes": [GROUP, GROUP.replace("app", "other")]}),
        ],
        replacements: vec![json!({"scope": SUBSCRIPTION}), json!({"roleDefinitionId": guid(2001)})],
        refusals: vec![json!({"scope": "/"}), json!({"permissions": [{"actions": ["*/*"]}]})],
        drifts: vec![|sim, id| {
            rewrite(sim, without_suffix(id), json!({"permissions": [{"actions": ["*"]}]}))
        }],
        removals: vec![|sim, id| delete(sim, without_suffix(id))],
        import_ids: |id| vec![without_suffix(id).replace(SUBSCRIPTION, GROUP)],
        incumbent: Some(Incumbent {
            outputs: |_| json!({"permissions": [{"actions": ["*/read"], "notActions": [], "dataActions": [], "notDataActions": []}]}),
            ..Incumbent::with_blanks(json!({"description": ""}))
        }),
        ..Case::new("azure/RoleDefinition", "steady:azure/authorization:RoleDefinition", inputs, |sim| {
            comparable(sim, "Microsoft.Authorization/roleDefinitions", &["createdOn", "updatedOn"])
        })
    }
}
