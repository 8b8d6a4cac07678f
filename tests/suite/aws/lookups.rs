//! The functions.

use steady_tests::cases::aws::ec2::NEWER_IMAGE;
use steady_tests::kit::engine::Session;

use super::*;

async fn session() -> (Simulator, Session) {
    let (sim, stack) = world();
    (sim, Session::start(&stack.setup).await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn the_newest_image_needs_an_owner_of_some_kind() {
    let (_sim, session) = session().await;
    let name = json!({"name": "name", "values": ["al2023-*-x86_64"]});
    let find = async |args| {
        session
            .invoke("steady:aws/ec2:getAmi", &with(&json!({"mostRecent": true, "filters": [name]}), &args))
            .await
    };
    for (args, found) in [
        (json!({"owners": ["137112412989"]}), NEWER_IMAGE),
        (json!({"filters": [name, {"name": "owner-alias", "values": ["amazon"]}]}), NEWER_IMAGE),
        (json!({"mostRecent": false, "nameRegex": r"2025\.1-"}), IMAGE),
        (json!({"allowUnsafeFilter": true}), "ami-0000000000000b001"),
    ] {
        assert_eq!(find(args).await.unwrap()["id"], found);
    }
    for (args, said) in [
        (json!({}), "anyone may have published"),
        (
            json!({"owners": [""], "filters": [{"name": "owner-id", "values": []}]}),
            "anyone may have published",
        ),
        (json!({"mostRecent": false}), "4 images match"),
        (json!({"mostRecent": false, "nameRegex": "windows"}), "no image matches"),
    ] {
        find(args).await.unwrap_err().assert_says(said);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_document_is_merged_without_a_request() {
    let (sim, session) = session().await;
    let args = json!({
        "sourcePolicyDocuments": [json!({"Statement": [{"Sid": "a"}, {"Sid": "b"}]}).to_string()],
        "statements": [{
            "sid": "a", "actions": ["s3:Get", "s3:Put"], "resources": ["home/&{aws:username}"],
            "principals": [{"type": "*", "identifiers": ["*"]}],
            "conditions": [{"test": "Bool", "variable": "tls", "values": ["true"]}],
        }],
        "overridePolicyDocuments": [json!({"Statement": {"Sid": "b", "Effect": "Deny"}}).to_string()],
    });
    let first = json!({
        "Sid": "a", "Effect": "Allow", "Action": ["s3:Get", "s3:Put"], "Resource": "home/${aws:username}",
        "Principal": "*", "Condition": {"Bool": {"tls": "true"}},
    });
    let expected = json!({"Version": "2012-10-17", "Statement": [first, {"Sid": "b", "Effect": "Deny"}]});
    let token = "steady:aws/iam:getPolicyDocument";
    assert_eq!(session.invoke(token, &args).await.unwrap()["minifiedJson"], expected.to_string());
    session
        .invoke(token, &json!({"statements": [{"sid": "a"}, {"sid": "a"}]}))
        .await
        .unwrap_err()
        .assert_says("Sid `a`");
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn profiles_and_the_caller_are_looked_up() {
    let (sim, session) = session().await;
    make_profile(&sim, "web");
    let token = "steady:aws/iam:getInstanceProfile";
    assert_eq!(session.invoke(token, &json!({"name": "web"})).await.unwrap()["roleName"], "web-role");
    session.invoke(token, &json!({"name": "wep"})).await.unwrap_err().assert_says("no instance profile");
    let caller = session.invoke("steady:aws:getCallerIdentity", &json!({})).await.unwrap();
    assert_eq!(caller["arn"], "arn:aws:iam::123456789012:user/developer");
    assert_eq!(calls(&sim, "GetCallerIdentity"), 1);
}
