//! CPU options, default versions and default tags in updates.

use steady_tests::kit::values::{in_clear, is_secret, revealed, secret};

use super::*;

fn with_cpu(kind: &str, options: Json) -> [Declaration; 1] {
    [instance(json!({"instanceType": kind, "cpuOptions": options}))]
}

#[tokio::test(start_paused = true)]
async fn declared_cpu_options_outlast_a_change_of_type() {
    let (sim, mut stack) = deployed(&with_cpu("m5.large", json!({"threadsPerCore": 1}))).await;
    // The last has only one layout, and refuses any.
    for (kind, cores) in [("m5.2xlarge", 4), ("t2.micro", 1)] {
        let program = with_cpu(kind, json!({"threadsPerCore": 1}));
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
        assert_eq!(the(&sim, "instance")["_cpu"], json!({"CoreCount": cores, "ThreadsPerCore": 1}));
        assert_settled(&mut stack, &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn cpu_options_that_the_new_type_lacks_are_refused_before_the_stop() {
    let (sim, mut stack) = deployed(&with_cpu("m5.large", json!({"coreCount": 1}))).await;
    let refusal = stack.up(&with_cpu("m5.2xlarge", json!({"coreCount": 1}))).await.unwrap_err();
    refusal.assert_says("m5.2xlarge cannot have a `cpuOptions.coreCount` of 1").assert_says("[2, 4]");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn cpu_options_that_were_lost_come_back_without_a_replacement() {
    let program = with_cpu("m5.large", json!({"threadsPerCore": 1}));
    let (sim, mut stack) = deployed(&program).await;
    let id = stack.get("vm").id.clone();
    ec2(&sim, "StopInstances", json!({"InstanceIds": [id]}));
    ec2(&sim, "ModifyInstanceCpuOptions", json!({"InstanceId": id, "CoreCount": 1, "ThreadsPerCore": 2}));
    ec2(&sim, "StartInstances", json!({"InstanceIds": [id]}));
    stack.refresh().await.unwrap();
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    let warnings = stack.said(Severity::Warning);
    assert_has(&warnings, "its CPU options needs a stopped instance");
    assert!(!warnings.contains("coreCount"), "the program never declared it: {warnings}");
    let live = the(&sim, "instance");
    assert_eq!([&live["_cpu"]["ThreadsPerCore"], &live["_state"]], [&json!(1), &json!("running")]);
}

#[tokio::test(start_paused = true)]
async fn turning_on_update_default_version_moves_the_default_to_the_version_in_the_preview() {
    let (sim, mut stack) = deployed(&[template(json!({"keyName": "one"}))]).await;
    stack.up(&[template(json!({"keyName": "two"}))]).await.unwrap();
    let id = stack.get("lt").id.clone();
    ec2(
        &sim,
        "CreateLaunchTemplateVersion",
        json!({"LaunchTemplateId": id, "LaunchTemplateData": {"KeyName": "x"}}),
    );
    let program = [template(json!({"keyName": "two", "updateDefaultVersion": true}))];
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    let live = &ec2(&sim, "DescribeLaunchTemplates", json!({}))["LaunchTemplates"][0];
    assert_eq!([&live["DefaultVersionNumber"], &live["LatestVersionNumber"]], [2, 3]);
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same]);
}

#[tokio::test(start_paused = true)]
async fn a_switch_that_a_template_may_have_set_stays_when_it_leaves_the_program() {
    let base = template(json!({}));
    let (sim, mut stack) = deployed(&[base.clone(), from_template(json!({"monitoring": true}))]).await;
    stack.up(&[base, from_template(json!({}))]).await.unwrap();
    assert_has(&stack.said(Severity::Warning), "because `launchTemplate` applies only when");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_new_tag_leaves_a_default_tag_that_was_changed_outside() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"awsDefaultTags": {"tags": {"env": "dev"}}});
    stack.up(&[role(json!({}))]).await.unwrap();
    outside(&sim, "iam", "TagRole", json!({"RoleName": "app", "Tags": [{"Key": "env", "Value": "theirs"}]}));
    let tagged = [role(json!({"tags": {"team": "blue"}}))];
    assert_eq!(stack.up(&tagged).await.unwrap(), [Step::Update]);
    assert_eq!(stack.up(&tagged).await.unwrap(), [Step::Same]);
    stack.refresh().await.unwrap();
    assert_eq!(stack.get("role").outputs["tagsAll"], json!({"env": "theirs", "team": "blue"}));
}

#[tokio::test(start_paused = true)]
async fn an_import_or_a_get_shows_no_inline_policy_or_user_data_in_clear() {
    let data = json!({"userData": secret("cGFzc3dvcmQ9aHVudGVyMg==")});
    let mut configuration = launch_configuration("");
    configuration.inputs = with(&configuration.inputs, &data);
    let inline = json!({"inlinePolicies": [{"name": "own", "policy": secret(allowing("s3:*"))}]});
    for (declared, name) in [
        (role(inline), "inlinePolicies"),
        (instance(data.clone()), "userData"),
        (template(data.clone()), "userData"),
        (configuration, "userData"),
    ] {
        let (_sim, maker) = deployed(std::slice::from_ref(&declared)).await;
        let (made, mut stack) = (maker.entries[0].clone(), Stack::with(maker.setup.clone()));
        stack.import(&declared.token, "it", &made.stored.id).await.unwrap();
        let imported = stack.get("it").clone();
        stack.refresh().await.unwrap();
        let get = steady_tests::kit::engine::Stored { inputs: json!({}), outputs: json!({}), ..made.stored };
        let got = stack.session().read(&made.urn, &get).await.unwrap().unwrap();
        for stored in [&imported, stack.get("it"), &got] {
            assert!(is_secret(&stored.inputs[name]) && is_secret(&stored.outputs[name]), "{stored:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_state_that_shows_a_secret_default_tag_is_encrypted_by_the_next_up() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"awsDefaultTags": {"tags": {"cost": secret("hunter2")}}});
    stack.up(&[role(json!({}))]).await.unwrap();
    stack.entries[0].stored.outputs = revealed(&stack.entries[0].stored.outputs);
    sim.clear_requests();
    assert_eq!(stack.up(&[role(json!({}))]).await.unwrap(), [Step::Update]);
    assert!(!in_clear(&stack.get("role").outputs).to_string().contains("hunter2"));
    assert_eq!((stack.up(&[role(json!({}))]).await.unwrap(), sim.request_count()), (vec![Step::Same], 0));
}
