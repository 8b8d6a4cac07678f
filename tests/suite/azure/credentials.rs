//! Signing in. Certificates and `az` are tested with the real process, in `tests/e2e/azure/test_credentials.py`.

use steady_sim::azure::{CLIENT_ID, REQUEST_TOKEN};

use super::gallery::slow_world;
use super::*;

fn sign_in(stack: &mut Stack, variables: &[(&str, &str)]) {
    let environment = &mut stack.setup.environment;
    environment.remove("ARM_CLIENT_SECRET");
    environment.insert("ARM_USE_CLI".into(), "false".into());
    environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
}

#[tokio::test(start_paused = true)]
async fn each_source_gives_one_token_for_each_audience() {
    let (sim, _) = world_with_vault();
    let (file, assertion) = (tempfile::NamedTempFile::new().unwrap(), sim.azure().assertion());
    std::fs::write(&file, format!("\u{feff}{assertion}\r\n")).unwrap();
    let (oidc, msi, file) =
        (("ARM_USE_OIDC", "true"), ("ARM_USE_MSI", "true"), file.path().to_str().unwrap());
    let sources: [&[_]; 7] = [
        &[oidc, ("ARM_OIDC_TOKEN", &assertion)],
        &[oidc, ("ARM_OIDC_TOKEN_FILE_PATH", file)],
        &[
            oidc,
            ("ACTIONS_ID_TOKEN_REQUEST_URL", "https://ci.test/github/idtoken?job=1"),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", REQUEST_TOKEN),
        ],
        &[
            oidc,
            ("SYSTEM_OIDCREQUESTURI", "https://ci.test/pipelines/oidctoken"),
            ("SYSTEM_ACCESSTOKEN", REQUEST_TOKEN),
            ("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "c"),
        ],
        &[
            ("ARM_USE_AKS_WORKLOAD_IDENTITY", "true"),
            ("AZURE_FEDERATED_TOKEN_FILE", file),
            ("ARM_CLIENT_ID", ""),
            ("AZURE_CLIENT_ID", CLIENT_ID),
        ],
        &[msi, ("ARM_MSI_ENDPOINT", "http://machine.test/metadata/identity/oauth2/token")],
        &[msi, ("IDENTITY_ENDPOINT", "http://service.test/msi/token"), ("IDENTITY_HEADER", REQUEST_TOKEN)],
    ];
    for (number, variables) in sources.into_iter().enumerate() {
        let mut stack = Stack::new(&sim);
        sign_in(&mut stack, variables);
        sim.clear_requests();
        stack.up(&[secret(json!({"name": format!("s{number}")}))]).await.unwrap();
        assert_eq!(
            count(&sim, |request| request.token_call && request.path.ends_with("/token")),
            2,
            "{variables:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_that_is_incomplete_or_wrong_says_so() {
    let table: [(&[_], _); 5] = [
        (&[], "Set ARM_CLIENT_SECRET"),
        (&[("ARM_CLIENT_SECRET", "mistaken")], "AADSTS7000215"),
        (&[("ARM_CLIENT_SECRET", "mistaken"), ("ARM_TENANT_ID", "")], "ARM_TENANT_ID"),
        (&[("ARM_USE_OIDC", "1")], "there is no assertion"),
        (&[("ARM_ENVIRONMENT", "moon")], "`steady:azureEnvironment`"),
    ];
    for (variables, says) in table {
        let (_, mut stack) = world_with_vault();
        sign_in(&mut stack, variables);
        stack.up(&[secret(json!({}))]).await.unwrap_err().assert_says(says);
    }
}

#[tokio::test(start_paused = true)]
async fn a_credential_in_the_place_of_its_path_is_not_repeated() {
    let table = [
        ("ARM_CLIENT_SECRET_FILE_PATH", "azureClientSecretFilePath"),
        ("ARM_CLIENT_CERTIFICATE_PATH", "azureClientCertificatePath"),
        ("ARM_OIDC_TOKEN_FILE_PATH", "azureOidcTokenFilePath"),
    ];
    for (variable, setting) in table {
        let (_, mut stack) = world_with_vault();
        sign_in(&mut stack, &[("ARM_USE_OIDC", "true"), (variable, "open sesame")]);
        let error = stack.up(&[secret(json!({}))]).await.unwrap_err();
        assert!(!error.assert_says(setting).message.contains("sesame"));
    }
}

#[tokio::test(start_paused = true)]
async fn each_cloud_has_its_own_hosts_and_its_state_is_not_anothers() {
    let table = [
        (
            "usgovernment",
            ["login.microsoftonline.us", "management.usgovcloudapi.net", "orders.vault.usgovcloudapi.net"],
        ),
        ("China", ["login.chinacloudapi.cn", "management.chinacloudapi.cn", "orders.vault.azure.cn"]),
    ];
    for (cloud, hosts) in table {
        let (sim, mut stack) = world_with_vault();
        stack.setup.config = json!({"azureEnvironment": cloud});
        stack.up(&[secret(json!({}))]).await.unwrap();
        assert_eq!(count(&sim, |request| !hosts.contains(&request.host.as_str())), 0);
        stack.setup.config = json!({});
        stack.refresh().await.unwrap_err().assert_says("not in the provider's cloud");
    }
}

#[tokio::test(start_paused = true)]
async fn ninety_minutes_of_replication_outlast_tokens_and_assertions() {
    let ((sim, mut stack), file) = (slow_world(), tempfile::NamedTempFile::new().unwrap());
    tune(&sim, |azure| azure.token_lifetime = seconds(30 * 60));
    let path = file.path().to_owned();
    sign_in(&mut stack, &[("ARM_USE_OIDC", "true"), ("ARM_OIDC_TOKEN_FILE_PATH", path.to_str().unwrap())]);
    let rotate = move |sim: &Simulator| std::fs::write(&path, sim.azure().assertion()).unwrap();
    rotate(&sim);
    sim.after(Selector::path("capsOperations").forever(), move |sim, _| rotate(sim));

    stack.up(&[version(json!({}))]).await.unwrap();
    assert_eq!(
        (count(&sim, |request| request.token_call), count(&sim, |request| request.status == Some(401))),
        (4, 0)
    );
    assert_has(&stack.said(Severity::Status), "replication: westeurope done, eastus 50%, japaneast 22%");
}

#[tokio::test(start_paused = true)]
async fn a_lost_login_uses_up_its_token_and_leaves_the_version_in_the_state() {
    let ((sim, mut stack), began) = (slow_world(), Instant::now());
    tune(&sim, |azure| azure.token_lifetime = seconds(20 * 60));
    sign_in(&mut stack, &[("ARM_USE_OIDC", "true"), ("ARM_OIDC_TOKEN", &sim.azure().assertion())]);
    stack
        .up(&[version(json!({}))])
        .await
        .unwrap_err()
        .assert_says("AADSTS700024")
        .assert_says("is in the stack");
    assert!(began.elapsed() >= seconds(20 * 60) && stack.entries.len() == 1);
}
