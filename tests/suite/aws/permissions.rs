//! IAM and KMS under a caller who may make only the calls that the program needs.

use super::*;

const KEY_READS: [&str; 3] = ["kms:ListResourceTags", "kms:GetKeyPolicy", "kms:GetKeyRotationStatus"];
const ROLE_LISTS: [&str; 3] =
    ["iam:ListAttachedRolePolicies", "iam:ListRolePolicies", "iam:ListInstanceProfilesForRole"];
const POLICY_LISTS: [&str; 2] = ["iam:ListEntitiesForPolicy", "iam:ListPolicyVersions"];

fn deny(sim: &Simulator, actions: &[&str]) {
    set(sim, |aws| aws.denied_actions = actions.iter().map(|action| action.to_string()).collect());
}

fn policy(action: &str) -> Declaration {
    declare("iam:Policy", "policy", json!({"name": "app", "policy": allowing(action)}))
}

#[tokio::test(start_paused = true)]
async fn a_whole_life_needs_no_read_of_what_is_not_declared() {
    let (sim, mut stack) = world();
    deny(&sim, &[&KEY_READS[..], &ROLE_LISTS, &POLICY_LISTS].concat());
    for description in ["first", "second"] {
        let inputs = json!({"description": description});
        let program = [role(inputs.clone()), declare("kms:Key", "key", inputs), policy("s3:*")];
        stack.up(&program).await.unwrap();
        assert_settled(&mut stack, &program).await;
    }
    stack.destroy().await.unwrap();
    assert_eq!(sim.snapshot().aws.len(), 0);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_stays_in_the_state_as_it_was() {
    let (sim, mut stack) = deployed(&[role(json!({})), declare("kms:Key", "key", json!({}))]).await;
    outside(&sim, "iam", "AttachRolePolicy", json!({"RoleName": "app", "PolicyArn": READ_ONLY}));
    stack.refresh().await.unwrap();
    let before = stack.entries.clone();
    deny(&sim, &[KEY_READS, ROLE_LISTS].concat());
    stack.refresh().await.unwrap();
    assert_eq!(stack.entries, before);
}

#[tokio::test(start_paused = true)]
async fn a_declared_property_that_cannot_be_read_fails_the_refresh() {
    let key = |inputs| declare("kms:Key", "key", inputs);
    for (action, declaration) in [
        (KEY_READS[0], key(json!({"tags": {"team": "blue"}}))),
        (KEY_READS[1], key(json!({"policy": kms::key_policy(json!("123456789012"))}))),
        (KEY_READS[2], key(json!({"enableKeyRotation": true}))),
        (ROLE_LISTS[0], role(json!({"managedPolicyArns": []}))),
        (ROLE_LISTS[1], role(json!({"inlinePolicies": []}))),
    ] {
        let (sim, mut stack) = deployed(&[declaration]).await;
        deny(&sim, &[action]);
        assert_has(&stack.refresh().await.unwrap_err().message, action);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_cannot_list_holders_takes_nothing_from_a_held_object_and_fails_soon() {
    let (sim, mut stack) = deployed(&[policy("s3:*")]).await;
    stack.up(&[policy("ec2:*")]).await.unwrap();
    make_profile(&sim, "web");
    let arn = stack.get("policy").id.clone();
    outside(&sim, "iam", "AttachRolePolicy", json!({"RoleName": "web-role", "PolicyArn": arn}));
    deny(&sim, &POLICY_LISTS[..1]);
    assert_has(&stack.destroy().await.unwrap_err().message, "still held");
    assert_eq!(calls(&sim, "DeletePolicyVersion"), 0);

    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    outside(&sim, "iam", "AttachRolePolicy", json!({"RoleName": "app", "PolicyArn": READ_ONLY}));
    deny(&sim, &ROLE_LISTS);
    let started = Instant::now();
    assert_has(&stack.destroy().await.unwrap_err().message, "DeleteConflict");
    assert!(started.elapsed() < seconds(180));
}
