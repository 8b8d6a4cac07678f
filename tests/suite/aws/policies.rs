//! Policy documents: their forms, their secrets and their sizes.

use steady_proto::pulumirpc::CheckRequest;
use steady_tests::kit::values::{UNKNOWN, is_secret, secret, to_struct};

use super::*;

fn of_size(characters: usize) -> Json {
    json!(allowing(&format!("s3:{}", "A".repeat(characters))))
}

#[tokio::test(start_paused = true)]
async fn a_policy_may_be_an_object_with_unknowns_and_secrets_inside() {
    let policy = |resource| {
        let statement = json!({"Effect": "Allow", "Action": ["s3:*"], "Resource": resource});
        [declare(
            "iam:Policy",
            "policy",
            json!({"policy": {"Version": "2012-10-17", "Statement": statement}}),
        )]
    };
    let (_sim, mut stack) = world();
    assert_eq!(stack.preview(&policy(json!(UNKNOWN))).await.unwrap().0, [Step::Create]);
    stack.up(&policy(secret("*"))).await.unwrap();
    let stored = stack.get("policy");
    assert!([&stored.inputs, &stored.outputs].iter().all(|it| is_secret(&it["policy"])));
    let as_text = declare("iam:Policy", "policy", json!({"policy": allowing("s3:*")}));
    assert_eq!(stack.up(&[as_text]).await.unwrap(), [Step::Same]);
}

#[tokio::test(start_paused = true)]
async fn a_role_does_not_show_anothers_secret_policy_in_clear() {
    let inline = declare("iam:RolePolicy", "it", json!({"role": "app", "policy": secret(allowing("s3:*"))}));
    let program = [role(json!({})), inline];
    let (_sim, mut stack) = deployed(&program).await;
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same; 2]);
    let role = stack.get("role");
    assert!(is_secret(&role.outputs["inlinePolicies"]) && role.inputs["inlinePolicies"].is_null());
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 2]);

    stack.entries.pop();
    stack.destroy().await.unwrap_err().assert_says("the inline policy `it-");
}

#[tokio::test(start_paused = true)]
async fn a_document_that_is_too_long_costs_no_version() {
    let policy = |size| [declare("iam:Policy", "policy", json!({"policy": of_size(size)}))];
    let (sim, mut stack) = world();
    for size in 1..=5 {
        stack.up(&policy(size)).await.unwrap();
    }
    stack.up(&policy(7000)).await.unwrap_err().assert_says("PolicySize");
    assert_eq!(calls(&sim, "DeletePolicyVersion"), 0);
}

#[tokio::test(start_paused = true)]
async fn an_inline_policy_makes_room_for_its_successor_only_if_that_fits() {
    let with_inline =
        |name, size| [role(json!({"inlinePolicies": [{"name": name, "policy": of_size(size)}]}))];
    let (sim, mut stack) = deployed(&with_inline("old", 6000)).await;
    stack.up(&with_inline("new", 11_000)).await.unwrap_err().assert_says("Maximum policy size");
    assert_eq!(calls(&sim, "DeleteRolePolicy"), 0);
    stack.up(&with_inline("new", 6000)).await.unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Step::Same]);
    assert_eq!(calls(&sim, "DeleteRolePolicy"), 1);
}

/// The second condition hides the first.
const REPEATING: &str = r#"{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*",
    "Condition": {"Bool": {"aws:SecureTransport": "true"}, "Bool": {"aws:ViaAWSService": "false"}}}]}"#;

#[tokio::test(start_paused = true)]
async fn a_policy_that_repeats_a_key_is_refused_wherever_it_is_given() {
    let (sim, mut stack) = world();
    for declared in [
        role(json!({"assumeRolePolicy": REPEATING})),
        role(json!({"inlinePolicies": [{"name": "own", "policy": REPEATING}]})),
        declare("iam:Policy", "it", json!({"policy": REPEATING})),
        declare("iam:RolePolicy", "it", json!({"role": "app", "policy": REPEATING})),
        declare("kms:Key", "it", json!({"policy": REPEATING})),
    ] {
        stack.up(&[declared]).await.unwrap_err().assert_says("repeats a key at line 2");
    }
    for list in ["sourcePolicyDocuments", "overridePolicyDocuments"] {
        let composed =
            stack.session().invoke("steady:aws/iam:getPolicyDocument", &json!({list: [REPEATING]})).await;
        composed.unwrap_err().assert_says("repeats a key");
    }
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_state_with_a_repeated_key_still_opens() {
    let program = [declare("iam:Policy", "it", json!({"policy": allowing("s3:*")}))];
    let (sim, mut stack) = deployed(&program).await;
    let stored = &mut stack.entries[0].stored;
    (stored.inputs["policy"], stored.outputs["policy"]) = (json!(REPEATING), json!(REPEATING));
    let old = stack.entries.clone();
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    stack.entries = old.clone();
    stack.refresh().await.unwrap();
    stack.entries = old;
    stack.destroy().await.unwrap();
    assert!(objects(&sim, "policy").is_empty());

    let role = json!({"roleArn": "arn:aws:iam::123456789012:role/deploy", "policy": REPEATING});
    stack.setup.config = json!({"awsAssumeRoles": [role]});
    stack.refresh().await.unwrap();
    let request = CheckRequest { news: to_struct(&stack.setup.config), ..CheckRequest::default() };
    let checked = stack.session().plugin.check_config(tonic::Request::new(request)).await.unwrap();
    assert_has(&checked.into_inner().failures[0].reason, "repeats a key");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_under_another_path_prints_no_arn_that_does_not_exist() {
    let policy = |name, path| {
        declare("iam:Policy", name, json!({"name": "app", "path": path, "policy": allowing("s3:*")}))
    };
    let (_sim, mut stack) = deployed(&[policy("first", "/")]).await;
    let refusal = stack.up(&[policy("second", "/team/")]).await.unwrap_err();
    refusal.assert_says("none was found under the path /team/").assert_says("`aliases`");
    assert!(!refusal.message.contains("pulumi import"));
}

#[tokio::test(start_paused = true)]
async fn a_version_that_aws_adds_and_a_case_that_it_corrects_are_no_change() {
    let (sim, mut stack) = world();
    make_role(&sim, "Other");
    let without_version = |text: String| {
        json!({"Statement": serde_json::from_str::<Json>(&text).unwrap()["Statement"]}).to_string()
    };
    let principal = json!("arn:aws:iam::123456789012:role/other");
    let program = |arns: Json| {
        let trust = without_version(trusting(json!({"AWS": principal})));
        [
            role(json!({"assumeRolePolicy": trust, "managedPolicyArns": arns})),
            declare("kms:Key", "key", json!({"policy": without_version(kms::key_policy(principal.clone()))})),
        ]
    };
    let one = program(json!([READ_ONLY.to_lowercase()]));
    stack.up(&one).await.unwrap();
    assert_settled(&mut stack, &one).await;

    let made =
        outside(&sim, "iam", "CreatePolicy", json!({"PolicyName": "p", "PolicyDocument": allowing("s3:*")}));
    let two = program(json!([READ_ONLY.to_lowercase(), made["Policy"]["Arn"]]));
    stack.up(&two).await.unwrap();
    assert_settled(&mut stack, &two).await;
    assert_eq!(calls(&sim, "DetachRolePolicy"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_blanks_of_a_generic_module_mean_unset_and_an_empty_inline_policy_means_none() {
    let inline = json!([{"name": "own", "policy": allowing("s3:*")}]);
    let (sim, mut stack) = deployed(&[role(json!({"inlinePolicies": inline}))]).await;
    let program = [
        role(json!({
            "inlinePolicies": [{}], "managedPolicyArns": ["", READ_ONLY], "maxSessionDuration": 0,
            "permissionsBoundary": "", "path": "", "description": "",
        })),
        declare(
            "kms:Key",
            "key",
            json!({"rotationPeriodInDays": 0, "deletionWindowInDays": 0, "policy": ""}),
        ),
    ];
    stack.up(&program).await.unwrap();
    assert_eq!((calls(&sim, "DeleteRolePolicy"), calls(&sim, "AttachRolePolicy")), (1, 1));
    assert_settled(&mut stack, &program).await;

    let conditions = json!([{"test": "StringEquals", "variable": "s3:prefix", "values": ["", true]}]);
    let args = json!({"sourcePolicyDocuments": [""], "statements": [{"conditions": conditions}]});
    let made = stack.session().invoke("steady:aws/iam:getPolicyDocument", &args).await.unwrap();
    assert_has(made["minifiedJson"].as_str().unwrap(), r#""s3:prefix":["","true"]"#);
}
