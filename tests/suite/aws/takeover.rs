//! State that pulumi-aws wrote, for a stack with default tags. The cases say how it differs from steady's.

use steady_tests::kit::engine::{Entry, Flags, Session};

use super::*;

fn program() -> Vec<Declaration> {
    vec![
        role(json!({"tags": {"team": "blue"}, "managedPolicyArns": [READ_ONLY]})),
        declare("iam:Policy", "policy", json!({"policy": allowing("s3:*")})),
        declare("iam:RolePolicyAttachment", "attached", json!({"role": "app", "policyArn": READ_ONLY})),
        declare(
            "iam:RolePolicy",
            "inline",
            json!({"role": "app", "namePrefix": "p-", "policy": allowing("sqs:*")}),
        ),
        declare("iam:InstanceProfile", "profile", json!({"name": "web", "role": "app"})),
        declare("kms:Key", "key", json!({})),
        declare("kms:Alias", "alias", json!({"targetKeyId": "${key.arn}"})),
        declare(
            "ec2:LaunchTemplate",
            "lt",
            json!({"imageId": IMAGE, "blockDeviceMappings": [{"deviceName": "/dev/sdf", "ebs": {"volumeSize": 9}}]}),
        ),
        declare(
            "ec2:LaunchConfiguration",
            "lc",
            json!({"imageId": IMAGE, "instanceType": "t3.micro", "userData": "abc"}),
        ),
        instance(
            json!({"userData": "abc", "iamInstanceProfile": "web", "rootBlockDevice": {"volumeSize": 20}}),
        ),
    ]
}

async fn inherited() -> (Simulator, Stack) {
    let (sim, mut maker) = world();
    maker.setup.config = json!({"ownerMark": false, "awsDefaultTags": {"tags": {"env": "prod"}}});
    maker.up(&program()).await.unwrap();
    let mut stack = Stack::new(&sim);
    for (declared, Entry { name, stored, .. }) in program().iter().zip(maker.entries) {
        let incumbent = cases().into_iter().find(|case| case.token == declared.token).unwrap().incumbent;
        let stored = incumbent.unwrap().state(&stored);
        stack.entries.push(Entry::new(&name, Session::urn(&declared.token, &name), stored));
    }
    sim.clear_requests();
    (sim, stack)
}

#[tokio::test(start_paused = true)]
async fn a_takeover_writes_nothing_before_or_after_a_refresh() {
    let (sim, mut stack) = inherited().await;
    assert_eq!(stack.up(&program()).await.unwrap(), [Step::Same; 10]);
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 10]);
    assert_eq!(stack.up(&program()).await.unwrap(), [Step::Same; 10]);
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn nor_does_one_of_a_program_that_declares_zeros() {
    let (sim, mut stack) = inherited().await;
    let (mut program, disk) = (program(), "/blockDeviceMappings/0/ebs");
    for inputs in [&mut program[7].inputs, &mut stack.entries[7].stored.inputs] {
        inputs.pointer_mut(disk).unwrap()["iops"] = json!(0);
    }
    assert_settled(&mut stack, &program).await;
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_the_default_tags_that_steady_was_not_told_of() {
    let (sim, mut stack) = inherited().await;
    let mut changed = program();
    changed[0].inputs["tags"] = json!({"team": "red"});
    stack.up(&changed).await.unwrap();
    assert_eq!(the(&sim, "role")["tagsAll"], json!({"team": "red", "env": "prod"}));
}

#[tokio::test(start_paused = true)]
async fn default_tags_that_were_stored_as_a_roles_own_stay() {
    let (sim, mut stack) = inherited().await;
    let (merged, role) = (json!({"team": "blue", "env": "prod"}), &mut stack.entries[0].stored);
    (role.inputs["tags"], role.outputs["tags"]) = (merged.clone(), merged);
    stack.setup.config = json!({"awsDefaultTags": {"tags": {"env": "prod"}}});
    assert_eq!(stack.up(&program()).await.unwrap(), [Step::Same; 10]);

    stack.setup.config = json!({});
    assert_settled(&mut stack, &program()).await;
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_the_program_drops_in_the_takeover_goes() {
    let (sim, mut stack) = inherited().await;
    let mut changed = program();
    changed[0].inputs["tags"] = json!({});
    stack.up(&changed).await.unwrap();
    assert_eq!(the(&sim, "role")["tagsAll"], json!({"env": "prod"}));
}

#[tokio::test(start_paused = true)]
async fn a_twin_assumes_the_role_of_an_older_release() {
    let (_, mut stack) = inherited().await;
    let role = json!({"roleArn": "arn:aws:iam::210987654321:role/admin"}).to_string();
    let old = stack.entries[0].clone();
    stack.setup.config = json!({"__twinOf": "aws", "assumeRole": role, "maxRetries": "3"});
    let session = Session::start(&stack.setup).await.unwrap();
    let refusal = session.delete(&Session::urn("aws:iam/role:Role", "role"), &old.stored).await.unwrap_err();
    refusal.assert_says("now talks to AWS account 210987654321");
}

#[tokio::test(start_paused = true)]
async fn inherited_state_is_destroyed_but_only_in_its_own_account() {
    let (sim, mut stack) = inherited().await;
    stack.setup.config = json!({"awsAssumeRoles": [{"roleArn": "arn:aws:iam::210987654321:role/admin"}]});
    // Only an ARN tells the account, and a role's policies have none.
    let (entries, before) = (stack.entries.clone(), sim.snapshot().aws);
    stack.entries.retain(|entry| !entry.token().contains("RolePolicy"));
    let outcome = stack.up_with(&[], &Flags { continue_on_error: true, ..Flags::default() }).await;
    assert_eq!((outcome.errors.len(), stack.entries.len()), (8, 8));
    outcome.errors.iter().for_each(|(_, error)| _ = error.assert_says("made in AWS account 123456789012"));
    assert_eq!(sim.snapshot().aws, before);

    (stack.entries, stack.setup.config) = (entries, json!({}));
    stack.destroy().await.unwrap();
    assert_eq!(sim.snapshot().aws, Default::default());
}
