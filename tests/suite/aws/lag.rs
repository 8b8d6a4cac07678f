//! Eventual consistency: lag is waited for exactly, and a mistake is not.

use steady_tests::cases::aws::kms::key_policy;

use super::*;

const APP_ARN: &str = "arn:aws:iam::123456789012:role/app";

/// Brings up `program` while the profile `web` spreads, and checks how late it succeeds.
async fn assert_prompt(sim: &Simulator, stack: &mut Stack, lag: Duration, program: &[Declaration]) {
    set(sim, |aws| aws.propagation = lag);
    make_profile(sim, "web");
    let started = Instant::now();
    stack.up(program).await.unwrap();
    let allowed = if lag.is_zero() { lag } else { seconds(1).max(lag / 10) };
    assert!((lag..=lag + allowed).contains(&started.elapsed()), "{:?} for {lag:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_running_instance_gets_its_profile_as_soon_as_ec2_takes_it() {
    for lag in [0, 3, 40, 600].map(seconds) {
        let (sim, mut stack) = deployed(&[instance(json!({}))]).await;
        assert_prompt(&sim, &mut stack, lag, &[instance(json!({"iamInstanceProfile": "web"}))]).await;
        assert_eq!(the(&sim, "instance")["iamInstanceProfile"], "web");
        let mentions = stack.said(Severity::Status).matches("IAM has the profile").count();
        assert_eq!(mentions, usize::from(!lag.is_zero()));
        assert!(calls(&sim, "AssociateIamInstanceProfile") < 90);
    }
}

#[tokio::test(start_paused = true)]
async fn so_does_one_that_had_another_whether_it_runs_or_not() {
    for (stopped, action) in
        [(false, "ReplaceIamInstanceProfileAssociation"), (true, "AssociateIamInstanceProfile")]
    {
        let (sim, mut stack) = world();
        make_profile(&sim, "old");
        stack.up(&[instance(json!({"iamInstanceProfile": "old"}))]).await.unwrap();
        if stopped {
            outside(&sim, "ec2", "StopInstances", json!({"InstanceIds": [stack.get("vm").id]}));
        }
        assert_prompt(&sim, &mut stack, seconds(600), &[instance(json!({"iamInstanceProfile": "web"}))])
            .await;
        assert_eq!(the(&sim, "instance")["iamInstanceProfile"], "web");
        assert!(calls(&sim, action) > 1);
    }
}

#[tokio::test(start_paused = true)]
async fn so_do_launches_and_launch_configurations() {
    for program in [
        vec![instance(json!({"iamInstanceProfile": "web"}))],
        vec![launch_configuration("web")],
        vec![
            template(json!({"imageId": IMAGE, "iamInstanceProfile": {"name": "web"}})),
            from_template(json!({"ami": null, "rootBlockDevice": {}})),
        ],
    ] {
        let (sim, mut stack) = world();
        assert_prompt(&sim, &mut stack, seconds(600), &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn so_do_policies_that_name_a_new_principal_and_profiles_that_take_a_new_role() {
    let principal = json!("arn:aws:iam::123456789012:role/web-role");
    let trusting_role = role(json!({"assumeRolePolicy": trusting(json!({"AWS": principal}))}));
    let key = |inputs| declare("kms:Key", "key", inputs);
    let granting_key = key(json!({"policy": key_policy(principal)}));
    let with_service =
        trusting(json!({"AWS": "arn:aws:iam::123456789012:role/web-role", "Service": "ec2.amazonaws.com"}));
    for (before, after) in [
        (None, role(json!({"assumeRolePolicy": with_service}))),
        (None, trusting_role.clone()),
        (Some(role(json!({}))), trusting_role),
        (None, granting_key.clone()),
        (Some(key(json!({}))), granting_key),
        (None, declare("iam:InstanceProfile", "profile", json!({"role": "web-role"}))),
    ] {
        let (sim, mut stack) = deployed(before.as_slice()).await;
        assert_prompt(&sim, &mut stack, seconds(130), &[after]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_iam_does_not_know_fails_within_twenty_seconds_with_the_likely_mistake() {
    let on_instance = |name| instance(json!({"iamInstanceProfile": name}));
    let trusts = |principal| role(json!({"assumeRolePolicy": trusting(principal)}));
    let iam = |resource| format!("arn:aws:iam::123456789012:{resource}");
    for (declaration, said) in [
        (
            trusts(json!({"AWS": iam("role/team/web-role")})),
            "the ARN is arn:aws:iam::123456789012:role/web-role",
        ),
        (trusts(json!({"AWS": iam("role/web-*")})), "takes no wildcard"),
        (
            trusts(json!({"AWS": iam("role/web-role"), "Service": "ec2.amazon.com"})),
            "Check the policy's principals",
        ),
        (on_instance("wep"), "IAM has no instance profile `wep`"),
        (on_instance("web-role"), "name of a role, not of an instance profile. The profile `web` holds"),
        (on_instance("arn:aws:iam::123456789012:instance-profile/web"), "must be a name, not an ARN"),
        (on_instance("empty"), "has no role"),
        (launch_configuration("arn:aws:iam::123456789012:role/web-role"), "name of a role"),
        (launch_configuration("empty"), "has no role"),
        (trusts(json!({"AWS": APP_ARN})), "IAM does not know arn:"),
        (declare("kms:Key", "key", json!({"policy": key_policy(json!(APP_ARN))})), "IAM does not know arn:"),
        (declare("kms:Key", "key", json!({"policy": allowing("kms:Decrypt")})), "will not allow you"),
        (declare("iam:InstanceProfile", "profile", json!({"role": "nobody"})), "IAM has no role `nobody`"),
    ] {
        let (sim, mut stack) = world();
        make_profile(&sim, "web");
        outside(&sim, "iam", "CreateInstanceProfile", json!({"InstanceProfileName": "empty"}));
        let started = Instant::now();
        stack.up(&[declaration]).await.unwrap_err().assert_says(said);
        assert!(started.elapsed() <= seconds(20), "{said}: {:?}", started.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn so_does_an_update_and_the_instance_keeps_the_profile_that_it_had() {
    for (had, stopped) in [(None, false), (Some("web"), false), (Some("web"), true)] {
        let (sim, mut stack) = world();
        make_profile(&sim, "web");
        stack.up(&[instance(json!({"iamInstanceProfile": had}))]).await.unwrap();
        if stopped {
            outside(&sim, "ec2", "StopInstances", json!({"InstanceIds": [stack.get("vm").id]}));
        }
        let started = Instant::now();
        let failure = stack.up(&[instance(json!({"iamInstanceProfile": "web-role"}))]).await.unwrap_err();
        failure.assert_says("name of a role");
        assert!(started.elapsed() <= seconds(20), "{:?}", started.elapsed());
        assert_eq!(the(&sim, "instance")["iamInstanceProfile"].as_str().filter(|it| !it.is_empty()), had);
    }
}

#[tokio::test(start_paused = true)]
async fn iams_passing_refusals_are_waited_out() {
    let attached = declare("iam:RolePolicyAttachment", "it", json!({"role": "app", "policyArn": READ_ONLY}));
    let profile = declare("iam:InstanceProfile", "profile", json!({"role": "app"}));
    let (sim, mut stack) = world();
    let busy = refusal(409, "ConcurrentModification", "Another request updates the role.");
    let faults = [
        ("AttachRolePolicy", busy.clone()),
        ("DetachRolePolicy", busy),
        (
            "AddRoleToInstanceProfile",
            refusal(400, "InvalidParameterValue", "Invalid IAM Instance Profile name"),
        ),
    ];
    faults.iter().for_each(|(action, fault)| sim.inject(Selector::action(action), fault.clone()));
    stack.up(&[role(json!({})), attached, profile]).await.unwrap();
    stack.destroy().await.unwrap();
    assert_eq!(faults.map(|(action, _)| calls(&sim, action)), [2; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_new_roles_unique_id_is_not_taken_for_its_arn() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.propagation = seconds(60));
    stack.up(&[role(json!({}))]).await.unwrap();
    stack.refresh().await.unwrap();
    assert_eq!(stack.get("role").outputs["arn"], APP_ARN);
}

#[tokio::test(start_paused = true)]
async fn rotation_waits_for_a_key_that_has_just_been_enabled() {
    let key = |on: bool| [declare("kms:Key", "key", json!({"isEnabled": on, "enableKeyRotation": on}))];
    let (sim, mut stack) = deployed(&key(false)).await;
    set(&sim, |aws| aws.read_lag = seconds(30));
    tokio::time::sleep(seconds(30)).await;
    stack.up(&key(true)).await.unwrap();
    assert!(calls(&sim, "EnableKeyRotation") > 1);
    assert_eq!(the(&sim, "key")["enableKeyRotation"], true);
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_may_not_ask_iam_waits() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.denied_actions = vec!["iam:GetInstanceProfile".into()]);
    assert_prompt(&sim, &mut stack, seconds(60), &[instance(json!({"iamInstanceProfile": "web"}))]).await;
}

#[tokio::test(start_paused = true)]
async fn a_whole_stack_outlasts_services_that_miss_their_own_writes() {
    let program = |kind: &str, profile: Json| {
        vec![
            role(json!({})),
            declare("iam:Policy", "policy", json!({"policy": allowing("s3:*")})),
            declare(
                "iam:RolePolicyAttachment",
                "attached",
                json!({"role": "app", "policyArn": "${policy.arn}"}),
            ),
            declare("iam:RolePolicy", "inline", json!({"role": "app", "policy": allowing("sqs:*")})),
            declare("iam:InstanceProfile", "profile", json!({"name": "web", "role": "app"})),
            declare("kms:Key", "key", json!({"enableKeyRotation": true})),
            declare("kms:Alias", "alias", json!({"targetKeyId": "${key.arn}"})),
            declare("ec2:LaunchTemplate", "lt", json!({"instanceType": kind, "updateDefaultVersion": true})),
            launch_configuration("web"),
            instance(json!({"instanceType": kind, "iamInstanceProfile": profile})),
        ]
    };
    let (sim, mut stack) = world();
    set(&sim, |aws| (aws.read_lag, aws.propagation, aws.transition) = (seconds(9), seconds(25), seconds(12)));
    for program in
        [program("t3.micro", Json::Null), program("t3.small", json!("web")), program("t3.small", Json::Null)]
    {
        stack.up(&program).await.unwrap();
        assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 10]);
    }
    assert_eq!(stack.get("lt").outputs["defaultVersion"], 2);
    stack.destroy().await.unwrap();
    assert_eq!(sim.snapshot().aws, Default::default());
}

#[tokio::test(start_paused = true)]
async fn a_key_waits_for_its_principal_in_each_of_the_wordings_that_kms_has_used() {
    let key = |name: &str| {
        let policy = key_policy(json!(format!("arn:aws:iam::123456789012:role/{name}")));
        [declare("kms:Key", "key", json!({"policy": policy}))]
    };
    for wording in ["", "Policy contains a statement with one or more invalid principles."] {
        let (sim, mut stack) = world();
        set(&sim, |aws| aws.key_principal_refusal = wording.into());
        assert_prompt(&sim, &mut stack, seconds(100), &key("web-role")).await;
        assert_has(&stack.up(&key("typo")).await.unwrap_err().message, "IAM does not know");
    }
}

#[tokio::test(start_paused = true)]
async fn reads_that_flip_back_after_an_update_are_waited_out() {
    let program = |inputs, target: &str| {
        let alias = declare("kms:Alias", "alias", json!({"targetKeyId": target}));
        [declare("kms:Key", "key", inputs), declare("kms:Key", "other", json!({})), alias]
    };
    for change in [
        json!({"description": "new"}),
        json!({"enableKeyRotation": true}),
        json!({"isEnabled": false}),
        json!({"tags": {"team": "blue"}}),
        json!({"policy": key_policy(json!("210987654321"))}),
    ] {
        let (sim, mut stack) = deployed(&program(json!({}), "${key.id}")).await;
        set(&sim, |aws| aws.flip_back = seconds(600));
        let changed = program(change, "${other.id}");
        stack.up(&changed).await.unwrap();
        for _ in 0..2 {
            assert_settled(&mut stack, &changed).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_recent_write_makes_a_refresh_doubt_a_change_to_a_key() {
    let key = |text| [declare("kms:Key", "key", json!({"description": text}))];
    for (age, action, params, longest) in [
        (0, "DisableKey", json!({}), 0),
        (0, "UpdateKeyDescription", json!({"Description": "old"}), 130),
        (1300, "UpdateKeyDescription", json!({"Description": "old"}), 0),
    ] {
        let (sim, mut stack) = deployed(&key("old")).await;
        stack.up(&key("new")).await.unwrap();
        tokio::time::sleep(seconds(age)).await;
        outside(&sim, "kms", action, with(&params, &json!({"KeyId": stack.get("key").id})));
        let started = Instant::now();
        assert_eq!(stack.refresh().await.unwrap(), [Step::Update]);
        assert!(started.elapsed() <= seconds(longest), "{action} after {age} s");
    }
}
