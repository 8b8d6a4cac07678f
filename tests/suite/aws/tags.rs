//! The owner mark gives way: to a full set of tags, and to a caller who may not tag.

use super::*;

fn tags(count: usize) -> Json {
    json!({"tags": Json::from_iter((0..count).map(|n| (format!("tag{n}"), "x")))})
}

fn taggable(inputs: &Json) -> Vec<Declaration> {
    vec![
        role(inputs.clone()),
        declare("iam:Policy", "policy", with(&json!({"policy": allowing("s3:*")}), inputs)),
        declare("iam:InstanceProfile", "profile", inputs.clone()),
        declare("kms:Key", "key", inputs.clone()),
        template(with(&json!({"imageId": IMAGE}), inputs)),
        instance(inputs.clone()),
    ]
}

#[tokio::test(start_paused = true)]
async fn fifty_tags_fit_at_creation_and_later() {
    for first in [50, 49] {
        let (sim, mut stack) = deployed(&taggable(&tags(first))).await;
        let full = taggable(&tags(50));
        stack.up(&full).await.unwrap();
        assert_settled(&mut stack, &full).await;
        assert_eq!(the(&sim, "role")["tagsAll"], tags(50)["tags"]);
        stack.destroy().await.unwrap();
        assert_eq!(sim.snapshot().aws.len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn more_are_refused_before_any_request() {
    let (sim, mut stack) = world();
    assert_has(&stack.up(&[role(tags(51))]).await.unwrap_err().message, "at most 50");
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_may_not_tag_can_create_what_has_no_tags() {
    let (sim, mut stack) = world();
    let tagging =
        ["iam:TagRole", "iam:TagPolicy", "iam:TagInstanceProfile", "kms:TagResource", "ec2:CreateTags"];
    set(&sim, |aws| aws.denied_actions = tagging.map(String::from).into());
    let program = taggable(&json!({}));
    stack.up(&program).await.unwrap();
    assert_eq!(stack.said(Severity::Warning).matches("without an owner mark").count(), program.len());
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
    assert_has(&stack.up(&[role(tags(1))]).await.unwrap_err().message, "iam:TagRole");
    assert_eq!(sim.snapshot().aws.len(), 0);
}
