//! Certificates.

use base64::prelude::{BASE64_STANDARD, Engine};
use steady_tests::kit::values::revealed;

use super::*;

fn with_policy(changes: Json) -> Declaration {
    certificate(json!({"certificatePolicy": certificate_policy(changes)}))
}

fn for_host(name: &str) -> Declaration {
    with_policy(
        json!({"x509CertificateProperties": {"subject": format!("CN={name}"), "validityInMonths": 3, "keyUsages": ["digitalSignature"]}}),
    )
}

fn from_file(contents: &str) -> Declaration {
    certificate(json!({"certificatePolicy": null, "certificate": {"contents": contents}}))
}

fn versions(sim: &Simulator) -> usize {
    versions_of(sim, "certificates/front")
}

fn output(stack: &Stack, name: &str) -> Json {
    revealed(&stack.get("certificate").outputs[name])
}

#[tokio::test(start_paused = true)]
async fn issuance_is_awaited_on_the_status_line_as_often_as_the_vault_asks() {
    let ((sim, mut stack), began) = (world_with_vault(), Instant::now());
    tune(&sim, |azure| azure.issuance = seconds(80));
    stack.up(&[certificate(json!({}))]).await.unwrap();
    assert!((seconds(80)..seconds(90)).contains(&began.elapsed()));
    assert!(stack.said(Severity::Status).contains("waiting for the issuer `Self` to sign"));
    assert!(count(&sim, |request| request.path.ends_with("/pending")) <= 10);
    assert_eq!(output(&stack, "thumbprint").as_str().unwrap().len(), 40);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_issues_nothing_twice() {
    let files = [
        from_file(&certificate_files()[0]),
        certificate(
            json!({"certificate": {"contents": certificate_files()[1], "password": PASSWORD}, "certificatePolicy": null}),
        ),
    ];
    for (programs, issuance) in
        [([for_host("a"), for_host("b")], 0), ([for_host("a"), for_host("b")], 60), (files, 0)]
    {
        let (sim, mut stack) = world_with_vault();
        tune(&sim, |azure| azure.issuance = seconds(issuance));
        for (earlier, program) in programs.into_iter().enumerate() {
            sim.inject(Selector::matching("POST", "/certificates/"), Fault::AppliedThenDropped);
            stack.up(&[program]).await.unwrap();
            assert_eq!(versions(&sim), earlier + 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_up_goes_on_waiting_for_a_request_that_timed_out() {
    for pause in [0, 1000] {
        let (sim, mut stack) = world_with_vault();
        tune(&sim, |azure| azure.issuance = seconds(600));
        for (earlier, program) in [[for_host("a")], [for_host("b")]].iter().enumerate() {
            stack.timeout = Some(seconds(60));
            stack.up(program).await.unwrap_err().assert_says("timed out");
            stack.timeout = None;
            sim.advance(seconds(pause));
            assert_eq!(stack.up(program).await.unwrap(), [Step::Update]);
            let newest = live(&sim, "https://orders.vault.azure.net/certificates/front");
            assert_eq!(
                (versions(&sim), output(&stack, "certificateDataBase64")),
                (earlier + 1, newest["cer"].clone())
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_turned_down_says_why_and_is_made_again() {
    let (sim, mut stack) = world_with_vault();
    for program in [[for_host("a")], [for_host("b")]] {
        tune(&sim, |azure| azure.failing_issuers.extend(["Self".into()]));
        let before = stack.entries.first().map(|_| output(&stack, "thumbprint"));
        stack.up(&program).await.unwrap_err().assert_says("turned the request down");
        stack.refresh().await.unwrap();
        tune(&sim, |azure| azure.failing_issuers.clear());
        stack.up(&program).await.unwrap();
        assert!(output(&stack, "thumbprint") != "" && Some(output(&stack, "thumbprint")) != before);
        assert_settled(&mut stack, &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_for_an_unknown_issuer_returns_at_once_and_gives_way_to_the_next() {
    let ((sim, mut stack), began) = (world_with_vault(), Instant::now());
    let program = [with_policy(json!({"issuerParameters": {"name": "Unknown"}}))];
    stack.up(&program).await.unwrap();
    assert!(began.elapsed() < seconds(5) && stack.said(Severity::Info).contains("merge"));
    assert_settled(&mut stack, &program).await;
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    assert_eq!(answered(&sim, 202), 1);

    stack.up(&[certificate(json!({}))]).await.unwrap();
    assert_ne!(output(&stack, "thumbprint"), "");
}

#[tokio::test(start_paused = true)]
async fn lifetime_actions_and_what_azure_fills_in_issue_nothing() {
    let (sim, mut stack) = world_with_vault();
    tune(&sim, |azure| azure.variations.empty_lists_filled = true);
    stack.up(&[certificate(json!({}))]).await.unwrap();
    assert_settled(&mut stack, &[certificate(json!({}))]).await;

    let mail = json!([{"action": {"actionType": "EmailContacts"}, "trigger": {"daysBeforeExpiry": 30, "lifetimePercentage": 0}}]);
    for program in [[with_policy(json!({"lifetimeActions": mail}))], [certificate(json!({}))]] {
        let (_, foreseen) = stack.preview(&program).await.unwrap();
        assert_eq!(foreseen[0].stored.outputs["thumbprint"], output(&stack, "thumbprint"));
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
        assert_settled(&mut stack, &program).await;
    }
    assert_eq!(versions(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn up_after_destroy_recovers_the_certificate_and_issues_only_what_differs() {
    let (sim, mut stack) = world_with_vault();
    for (host, expected) in [("a", 1), ("a", 1), ("b", 2)] {
        stack.up(&[for_host(host)]).await.unwrap();
        assert_eq!(versions(&sim), expected);
        stack.destroy().await.unwrap();
    }
    Stack::new(&sim)
        .up(&[for_host("b").renamed("stranger")])
        .await
        .unwrap_err()
        .assert_says("azureRecoverSoftDeleted");
}

#[tokio::test(start_paused = true)]
async fn a_kill_between_recovery_and_import_does_not_leave_the_earlier_file_in_use() {
    let (sim, mut stack) = world_with_vault();
    stack.up(&[from_file(&certificate_files()[0])]).await.unwrap();
    stack.destroy().await.unwrap();
    let file = json!({"contents": certificate_files()[1], "password": PASSWORD});
    let program = [certificate(json!({"certificate": file, "certificatePolicy": null}))];
    // The first two imports learn that the name is soft-deleted.
    let (kill, import) = (stack.killer(), Selector::matching("POST", "/import").skip(2));
    sim.inject(import.clone(), Fault::NoAnswer);
    sim.before(import, move |_, _| kill());
    stack.up(&program).await.unwrap_err();
    assert_eq!((versions(&sim), count(&sim, |request| request.path.ends_with("/recover"))), (1, 1));

    stack.recover_and_import().await.unwrap();
    stack.up(&program).await.unwrap();
    assert_eq!(versions(&sim), 2);
}

#[tokio::test(start_paused = true)]
async fn a_file_is_the_same_however_it_was_saved() {
    let [pem, pfx] = certificate_files();
    let wrapped =
        pfx.as_bytes().chunks(76).map(|line| String::from_utf8_lossy(line) + "\r\n").collect::<String>();
    let saved = [
        (pem, format!("\u{feff}{}", pem.replace('\n', "\r\n"))),
        (pem, BASE64_STANDARD.encode(pem)),
        (pfx, wrapped),
    ];
    for (clean, odd) in saved {
        let (_, mut stack) = world_with_vault();
        let program = |contents: &str| {
            [certificate(
                json!({"certificatePolicy": null, "certificate": {"contents": contents, "password": PASSWORD}}),
            )]
        };
        stack.up(&program(&odd)).await.unwrap();
        assert_settled(&mut stack, &program(clean)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_the_file_overrules_is_no_difference_and_another_version_is() {
    let (sim, mut stack) = world_with_vault();
    let program = [certificate(json!({"certificate": {"contents": certificate_files()[0]}}))];
    stack.up(&program).await.unwrap();
    assert_settled(&mut stack, &program).await;

    let ours = output(&stack, "thumbprint");
    outside(
        &sim,
        "POST",
        "https://orders.vault.azure.net/certificates/front/import",
        json!({"value": certificate_files()[1], "pwd": PASSWORD}),
    );
    assert_eq!(stack.refresh().await.unwrap(), [Step::Update]);
    stack.up(&program).await.unwrap();
    assert_eq!(output(&stack, "thumbprint"), ours);
}

#[tokio::test(start_paused = true)]
async fn an_error_that_quotes_the_file_or_its_password_shows_neither() {
    let (sim, mut stack) = world_with_vault();
    let pem = &certificate_files()[0];
    let body = json!({"error": {"code": "BadParameter", "message": format!("{pem} {PASSWORD}")}}).to_string();
    sim.inject(Selector::path("/import"), Fault::Reply { status: 400, body });
    let file = json!({"contents": pem.replace('\n', "\r\n"), "password": PASSWORD});
    let message = stack.up(&[certificate(json!({"certificate": file}))]).await.unwrap_err().message;
    assert!(pem.lines().chain([PASSWORD]).all(|line| line.len() < 4 || !message.contains(line)), "{message}");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_a_secret_has_is_refused_in_minutes() {
    let ((_, mut stack), began) = (world_with_vault(), Instant::now());
    stack
        .up(&[secret(json!({"name": "front"})), certificate(json!({}))])
        .await
        .unwrap_err()
        .assert_says("can share that with neither");
    assert!(began.elapsed() < seconds(150));
}

#[tokio::test(start_paused = true)]
async fn the_look_up_gives_any_version_with_lists_for_blocks_and_no_key() {
    let (_, mut stack) = world_with_vault();
    stack.up(&[for_host("a")]).await.unwrap();
    let first = stack.get("certificate").outputs.clone();
    stack.up(&[for_host("b")]).await.unwrap();

    let arguments = json!({"keyVaultId": vault_id("orders"), "name": "front", "version": first["version"]});
    let found = stack.session().invoke("steady:azure/keyvault:getCertificate", &arguments).await.unwrap();
    for name in ["thumbprint", "certificateData", "secretId", "resourceManagerId", "versionlessSecretId"] {
        assert_eq!(found[name], first[name]);
    }
    assert_eq!(found["certificatePolicies"][0]["x509CertificateProperties"][0]["subject"], "CN=b");
    assert_eq!(found["expires"], first["certificateAttributes"][0]["expires"]);
    assert!(!found.to_string().contains("PRIVATE"));
}
