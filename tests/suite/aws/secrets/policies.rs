//! A secret's policy, inline or as a resource.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_policy_waits_for_a_new_role_and_not_for_a_typo() {
    let (sim, mut stack) = world();
    set(&sim, |aws| aws.propagation = seconds(100));
    let program = |principal| [role(json!({})), secret(json!({})), policy(principal)];
    stack.up(&program("arn:aws:iam::123456789012:role/app")).await.unwrap();
    let began = Instant::now();
    stack.up(&program("arn:aws:iam::123456789012:role/ap")).await.unwrap_err().assert_says("role/ap");
    assert!(began.elapsed() < seconds(60));
    stack.up(&program("*")).await.unwrap_err().assert_says("PublicPolicyException");
}

#[tokio::test(start_paused = true)]
async fn an_omitted_policy_is_left_alone_and_an_empty_one_is_deleted() {
    let (sim, mut stack) = deployed(&[secret(json!({"policy": readable_by("123456789012")}))]).await;
    assert_settled(&mut stack, &[secret(json!({"policy": readable_by("arn:aws:iam::123456789012:root")}))])
        .await;
    stack.up(&[secret(json!({}))]).await.unwrap();
    stack.up(&[secret(json!({})), policy("210987654321")]).await.unwrap_err().assert_says("has a policy");
    assert_eq!(writes(&sim), 0);
    stack.up(&[secret(json!({"policy": "{}"}))]).await.unwrap();
    assert!(objects(&sim, "secret-policy").is_empty());
    assert_settled(&mut stack, &[secret(json!({"policy": "{}"}))]).await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_moves_into_its_secret_stays() {
    let (sim, mut stack) = deployed(&[secret(json!({})), policy("123456789012")]).await;
    stack.refresh().await.unwrap();
    stack.up(&[secret(json!({"policy": readable_by("123456789012")}))]).await.unwrap();
    assert_eq!(objects(&sim, "secret-policy").len(), 1);
}
