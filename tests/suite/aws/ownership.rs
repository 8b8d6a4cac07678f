//! Lost replies, names that others hold, and tags that others add.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_lost_reply_leaves_one_object_in_state_even_while_reads_lag() {
    let profiled = || instance(json!({"iamInstanceProfile": "web"}));
    for (action, before, after, kind) in [
        ("RunInstances", None, profiled(), "instance"),
        ("AssociateIamInstanceProfile", Some(instance(json!({}))), profiled(), "instance"),
        ("CreateRole", None, role(json!({})), "role"),
        ("CreateKey", None, declare("kms:Key", "key", json!({})), "key"),
    ] {
        for fault in [Fault::AppliedThenDropped, Fault::AppliedThenNoAnswer] {
            let (sim, mut stack) = world();
            set(&sim, |aws| aws.read_lag = seconds(12));
            stack.up(before.as_slice()).await.unwrap();
            if kind == "instance" {
                make_profile(&sim, "web");
            }
            sim.inject(Selector::action(action), fault);
            stack.up(std::slice::from_ref(&after)).await.unwrap();
            assert_eq!(
                objects(&sim, kind).into_keys().collect::<Vec<_>>(),
                [stack.get(&after.name).id.clone()]
            );
            assert_eq!(stack.refresh().await.unwrap(), [Step::Same], "{action}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_whose_create_times_out_is_recorded_but_one_that_was_there_is_never_adopted() {
    for marks in [true, false] {
        let (sim, mut stack) = world();
        (stack.setup.config, stack.timeout) = (json!({"ownerMark": marks}), Some(seconds(20)));
        sim.inject(Selector::action("CreateRole"), Fault::AppliedThenNoAnswer);
        stack.up(&[role(json!({}))]).await.unwrap_err().assert_says("is in the stack");
        assert_eq!(stack.up(&[role(json!({}))]).await.unwrap(), [Step::Update]);

        let mut other = Stack::with(stack.setup.clone());
        sim.inject(Selector::action("CreateRole"), Fault::Dropped);
        other.up(&[role(json!({"name": "APP"}))]).await.unwrap_err().assert_says("pulumi import");
        assert!(other.entries.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_times_out_records_the_write_that_was_under_way() {
    let (sim, mut stack) = world();
    stack.timeout = Some(seconds(10));
    sim.inject(Selector::action("AttachRolePolicy"), Fault::AppliedThenNoAnswer);
    stack.up(&[role(json!({"managedPolicyArns": [READ_ONLY]}))]).await.unwrap_err().assert_says("timed out");
    assert_eq!(stack.get("role").outputs["managedPolicyArns"], json!([READ_ONLY]));
}

#[tokio::test(start_paused = true)]
async fn without_a_mark_a_lost_key_is_admitted_and_not_made_again() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"ownerMark": false});
    sim.inject(Selector::action("CreateKey"), Fault::AppliedThenDropped);
    stack.up(&[declare("kms:Key", "key", json!({}))]).await.unwrap_err().assert_says("may exist");
    assert_eq!(calls(&sim, "CreateKey"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lost_key_that_the_caller_may_not_read_is_not_made_again_either() {
    for denied in ["kms:DescribeKey", "kms:ListResourceTags"] {
        let (sim, mut stack) = world();
        set(&sim, |aws| aws.denied_actions = vec![denied.into()]);
        sim.inject(Selector::action("CreateKey"), Fault::AppliedThenDropped);
        stack.up(&[declare("kms:Key", "key", json!({}))]).await.unwrap_err().assert_says("may exist");
        assert_eq!(calls(&sim, "CreateKey"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_about_anothers_key_does_not_end_the_search() {
    for denied in ["DescribeKey", "ListResourceTags"] {
        let (sim, mut stack) = world();
        outside(&sim, "kms", "CreateKey", json!({}));
        sim.inject(Selector::action("CreateKey"), Fault::AppliedThenDropped);
        sim.inject(Selector::action(denied), Fault::Forbidden);
        stack.up(&[declare("kms:Key", "key", json!({}))]).await.unwrap();
        assert_eq!(objects(&sim, "key").len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_inline_policy_of_the_same_name_is_not_overwritten() {
    let inline = |action| {
        [declare("iam:RolePolicy", "inline", json!({"role": "app", "name": "p", "policy": allowing(action)}))]
    };
    let (sim, mut stack) = world();
    make_role(&sim, "app");
    stack.up(&inline("s3:*")).await.unwrap();
    Stack::new(&sim).up(&inline("sqs:*")).await.unwrap_err().assert_says("app:p already exists");
    assert_eq!(calls(&sim, "PutRolePolicy"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_later_namesake_is_left_alone() {
    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    outside(&sim, "iam", "DeleteRole", json!({"RoleName": "app"}));
    make_role(&sim, "app");
    stack.destroy().await.unwrap();
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_move_to_another_region_deletes_the_namesake_in_the_old_one() {
    let inputs =
        |region| json!({"name": "lc", "imageId": IMAGE, "instanceType": "t3.micro", "region": region});
    let (sim, mut stack) = deployed(&[declare("ec2:LaunchConfiguration", "lc", inputs("us-east-1"))]).await;
    stack.up(&[declare("ec2:LaunchConfiguration", "lc", inputs("eu-west-1"))]).await.unwrap();
    assert_eq!(calls(&sim, "DeleteLaunchConfiguration"), 1);
    assert_eq!(the(&sim, "launch-configuration")["region"], "eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn a_namesake_that_stays_in_another_region_does_not_hold_up_a_delete() {
    let in_region = |region| {
        let inputs = json!({"name": "lc", "imageId": IMAGE, "instanceType": "t3.micro", "region": region});
        declare("ec2:LaunchConfiguration", region, inputs)
    };
    let (sim, mut stack) = deployed(&[in_region("us-east-1"), in_region("eu-west-1")]).await;
    stack.up(&[in_region("eu-west-1")]).await.unwrap();
    assert_eq!(calls(&sim, "DeleteLaunchConfiguration"), 1);
    assert_eq!(the(&sim, "launch-configuration")["region"], "eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn default_tags_follow_the_setting_and_ignored_tags_stay() {
    let (sim, mut stack) = world();
    let config =
        |defaults| json!({"awsDefaultTags": {"tags": defaults}, "awsIgnoreTags": {"keyPrefixes": ["cost:"]}});
    let program = [role(json!({"tags": {"team": "own"}}))];
    stack.setup.config = config(json!({"team": "default", "env": "dev"}));
    stack.up(&program).await.unwrap();
    assert_eq!(stack.get("role").outputs["tagsAll"], json!({"team": "own", "env": "dev"}));

    outside(
        &sim,
        "iam",
        "TagRole",
        json!({"RoleName": "app", "Tags": [{"Key": "cost:centre", "Value": "7"}]}),
    );
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    stack.setup.config = config(json!({"stage": "prod"}));
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_eq!(the(&sim, "role")["tagsAll"], json!({"team": "own", "stage": "prod", "cost:centre": "7"}));
}
