//! Updates beside changes that were made by hand, and inputs that leave the program.

use super::*;

fn of_vault(sim: &Simulator) -> Json {
    outside(sim, "GET", &vault_id("orders"), Json::Null)["properties"].take()
}

fn firewall() -> Json {
    json!({"networkAcls": {"bypass": "None", "defaultAction": "Deny", "ipRules": ["203.0.113.7"]}})
}

#[tokio::test(start_paused = true)]
async fn a_new_tag_leaves_a_rotated_secret_as_it_is_until_a_refresh() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[secret(json!({}))]).await.unwrap();
    let before = stack.get("secret").outputs.clone();
    outside(&sim, "PUT", SECRET_URL, json!({"value": "rotated"}));
    let tagged = [secret(json!({"tags": {"team": "blue"}}))];
    stack.up(&tagged).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "`value` changed outside Pulumi");
    // Dependents were previewed with these.
    for output in ["value", "version", "resourceId"] {
        assert_eq!(stack.get("secret").outputs[output], before[output]);
    }
    assert_eq!(stack.up(&tagged).await.unwrap(), [Step::Same]);
    let live = outside(&sim, "GET", SECRET_URL, Json::Null);
    assert_eq!([&live["value"], &live["tags"]["team"]], ["rotated", "blue"]);
    assert_eq!(versions_of(&sim, "secrets/password"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_only_sheds_a_date_has_the_rotated_value() {
    for value in [json!({}), json!({"value": null, "valueWo": "hunter2", "valueWoVersion": 1})] {
        let (sim, mut stack) = world_with_vault();
        let mut dated = value.clone();
        dated["expirationDate"] = json!("2090-01-01T00:00:00Z");
        stack.up(&[secret(dated)]).await.unwrap();
        outside(
            &sim,
            "PUT",
            SECRET_URL,
            json!({"value": "rotated", "attributes": {"exp": 3_786_912_000u32}}),
        );
        stack.up(&[secret(value)]).await.unwrap();
        let live = outside(&sim, "GET", SECRET_URL, Json::Null);
        assert_eq!([&live["value"], &live["attributes"]["exp"]], [&json!("rotated"), &Json::Null]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_tag_leaves_a_vault_closed() {
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({}))]).await.unwrap();
    outside(&sim, "PATCH", &vault_id("orders"), json!({"properties": {"publicNetworkAccess": "Disabled"}}));
    for _ in 0..2 {
        stack.up(&[vault(json!({"tags": {"team": "blue"}}))]).await.unwrap();
        assert_eq!(of_vault(&sim)["publicNetworkAccess"], "Disabled");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_is_not_taken_for_an_outside_change() {
    let closed = json!({"publicNetworkAccessEnabled": false});
    let tagged = [vault(with(&closed, &json!({"tags": {"team": "blue"}})))];
    let (sim, mut stack) = world();
    stack.up(&[vault(json!({}))]).await.unwrap();
    stack.up(&[vault(closed)]).await.unwrap();
    sim.clear_requests();
    sim.inject(Selector::matching("GET", "vaults/orders"), Fault::StaleRead);
    stack.up(&tagged).await.unwrap();
    let stale = sim.requests().into_iter().find(|request| request.fault.is_some()).unwrap();
    assert_has(&String::from_utf8_lossy(&stale.reply), r#""publicNetworkAccess":"Enabled""#);
    assert_eq!(of_vault(&sim)["publicNetworkAccess"], "Disabled");
}

#[tokio::test(start_paused = true)]
async fn a_new_tag_writes_none_of_a_vaults_properties() {
    let (sim, mut stack) = world();
    stack.up(&[vault(firewall())]).await.unwrap();
    sim.before(Selector::matching("PATCH", "vaults/orders"), |sim, _| {
        outside(
            sim,
            "PATCH",
            &vault_id("orders"),
            json!({"properties": {"publicNetworkAccess": "Disabled"}}),
        );
    });
    stack.up(&[vault(with(&firewall(), &json!({"tags": {"team": "blue"}})))]).await.unwrap();
    assert_eq!(of_vault(&sim)["publicNetworkAccess"], "Disabled");
}

#[tokio::test(start_paused = true)]
async fn a_firewall_goes_when_it_leaves_the_program() {
    let (sim, mut stack) = world();
    stack.up(&[vault(firewall())]).await.unwrap();
    assert_eq!(stack.up(&[vault(json!({}))]).await.unwrap(), [Step::Update]);
    assert_eq!(of_vault(&sim)["networkAcls"], Json::Null);
}

#[tokio::test(start_paused = true)]
async fn a_firewall_that_only_an_import_declared_stays() {
    let (sim, mut maker) = world();
    maker.up(&[vault(firewall())]).await.unwrap();
    let mut stack = Stack::new(&sim);
    stack.import("steady:azure/keyvault:KeyVault", "vault", &vault_id("orders")).await.unwrap();
    assert_eq!(stack.up(&[vault(json!({}))]).await.unwrap(), [Step::Same]);
    let warning =
        "removing `networkAcls` from the program changes nothing, because only an import has declared it";
    assert!(stack.said(Severity::Warning).starts_with(warning), "{}", stack.said(Severity::Warning));
    stack.up(&[vault(json!({"tags": {"team": "blue"}}))]).await.unwrap();
    assert_eq!(of_vault(&sim)["networkAcls"]["defaultAction"], "Deny");
}

#[tokio::test(start_paused = true)]
async fn a_release_policy_that_repeats_a_key_is_refused() {
    let policy = json!({"releasePolicy": {"json": r#"{"version": "1.0.0", "anyOf": [{}], "anyOf": []}"#}});
    let refusal = world_with_vault().1.up(&[key(policy)]).await.unwrap_err();
    refusal.assert_says("`releasePolicy.json` repeats a key");
}
