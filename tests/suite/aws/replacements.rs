//! Replacements: their order, and what depends on the old object.

use super::*;

#[tokio::test(start_paused = true)]
async fn an_instance_or_key_is_ended_only_once_its_successor_exists() {
    let key = |inputs| declare("kms:Key", "key", inputs);
    for (before, after, actions) in [
        (
            instance(json!({})),
            instance(json!({"ebsOptimized": true})),
            ["RunInstances", "TerminateInstances"],
        ),
        (key(json!({})), key(json!({"multiRegion": true})), ["CreateKey", "ScheduleKeyDeletion"]),
    ] {
        let (sim, mut stack) = deployed(&[before]).await;
        sim.inject(Selector::action(actions[0]), Fault::Forbidden);
        stack.up(std::slice::from_ref(&after)).await.unwrap_err();
        assert_eq!(stack.up(&[after]).await.unwrap(), [Step::Replace]);
        assert_eq!(order(&sim, &actions), [actions[0], actions[0], actions[1]]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_whose_address_its_successor_needs_goes_first() {
    let at_address = |on: bool| [instance(json!({"privateIp": "172.31.0.9", "ebsOptimized": on}))];
    let (sim, mut stack) = deployed(&at_address(false)).await;
    stack.up(&at_address(true)).await.unwrap();
    let actions = ["TerminateInstances", "RunInstances"];
    assert_eq!(order(&sim, &actions), actions);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_replaced_under_its_name_returns_to_its_profile() {
    let profile = declare("iam:InstanceProfile", "profile", json!({"role": "${role.name}"}));
    let program = |path| [role(json!({"path": path})), profile.clone()];
    let (sim, mut stack) = deployed(&program("/")).await;
    assert_eq!(stack.up(&program("/team/")).await.unwrap(), [Step::Replace, Step::Update]);
    assert_eq!(the(&sim, "instance-profile")["role"], "app");
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_cannot_follow_its_key_says_what_to_do_and_keeps_the_old_key() {
    let alias = declare("kms:Alias", "alias", json!({"targetKeyId": "${key.id}"}));
    let program = |inputs| [declare("kms:Key", "key", inputs), alias.clone()];
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    let signing = json!({"keyUsage": "SIGN_VERIFY", "customerMasterKeySpec": "ECC_NIST_P256"});
    stack.up(&program(signing)).await.unwrap_err().assert_says("`replaceOnChanges`");
    assert_eq!(calls(&sim, "ScheduleKeyDeletion"), 0);
}
