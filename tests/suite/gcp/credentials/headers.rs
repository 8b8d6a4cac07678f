//! The quota project and the reason that go with a call.

use steady_tests::kit::values::with;

use super::*;

const QUOTA: &str = "x-goog-user-project";

fn user_with_quota_project(sim: &Simulator) -> String {
    with(&user(sim), &json!({"quota_project_id": "of-file"})).to_string()
}

#[tokio::test(start_paused = true)]
async fn the_quota_project_comes_from_the_override_the_variable_or_the_file() {
    let sim = Simulator::new();
    let (billing, variable) =
        (("GOOGLE_BILLING_PROJECT", "billed"), ("GOOGLE_CLOUD_QUOTA_PROJECT", "of-variable"));
    let cases: [(&[_], _); 4] = [
        (&[("USER_PROJECT_OVERRIDE", "true"), billing, variable], "billed"),
        (&[("USER_PROJECT_OVERRIDE", "true"), variable], google::PROJECT),
        (&[billing, variable], "of-variable"),
        (&[billing], "of-file"),
    ];
    for (variables, expected) in cases {
        let setup = setup(&sim, json!({"gcpCredentials": user_with_quota_project(&sim)}), variables);
        assert_eq!(call(&setup).await.unwrap().headers[QUOTA], expected);
    }
    assert!(!call(&with_file(&sim, &user(&sim))).await.unwrap().headers.contains_key(QUOTA));
}

#[tokio::test(start_paused = true)]
async fn a_users_quota_project_is_not_passed_on_to_an_impersonated_account() {
    let sim = Simulator::new();
    let config =
        json!({"gcpCredentials": user_with_quota_project(&sim), "gcpImpersonateServiceAccount": ROBOT});
    assert!(!call(&setup(&sim, config, &[])).await.unwrap().headers.contains_key(QUOTA));
    assert_eq!(token_calls(&sim)[1].headers[QUOTA], "of-file");
}

#[tokio::test(start_paused = true)]
async fn the_request_reason_is_one_header() {
    let sim = Simulator::new();
    let because = |reason| setup(&sim, json!({}), &[("CLOUDSDK_CORE_REQUEST_REASON", reason)]);
    assert_eq!(call(&because("ticket 7")).await.unwrap().headers["x-goog-request-reason"], "ticket 7");
    call(&because("a\r\nb: c"))
        .await
        .unwrap_err()
        .assert_says("CLOUDSDK_CORE_REQUEST_REASON must be one line");
}
