//! Subject tokens from a program. These run on the real clock, as the program does.

use steady_tests::kit::values::with;

use super::*;

const CONSENT: (&str, &str) = ("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1");

fn running(folder: &Path, script: &str, options: Json) -> Json {
    let command = format!("/bin/sh {} --key=hunter2", write(&folder.join("script"), script));
    let file = external(json!({"executable": with(&json!({"command": command}), &options)}));
    json!({"gcpCredentials": file.to_string()})
}

fn answer(token: &str, expiry: i64) -> Json {
    json!({"version": 1, "success": true, "id_token": token, "expiration_time": expiry})
}

#[tokio::test]
async fn a_program_runs_only_with_consent_and_only_when_its_last_answer_has_expired() {
    let (sim, folder) = (Simulator::new(), tempfile::tempdir().unwrap());
    let (kept, told) = (folder.path().join("kept"), folder.path().join("told"));
    let later = sim.now().as_second() + 600;
    let fresh = answer(&sim.google().subject_token("fresh"), later);
    let script =
        format!("echo $GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE $https_proxy > {}; echo '{fresh}'", told.display());
    let mut config = running(folder.path(), &script, json!({"output_file": kept}));
    config["proxy"] = "http://proxy.test:3128".into();

    call(&setup(&sim, config.clone(), &[])).await.unwrap_err().assert_says(CONSENT.0);
    let setup = setup(&sim, config, &[CONSENT]);
    write(&kept, answer(&sim.google().subject_token("kept"), later).to_string());
    assert_eq!(caller(&setup).await, "kept");
    assert!(!told.exists());

    write(&kept, answer("old", 1).to_string());
    assert_eq!(caller(&setup).await, "fresh");
    assert_eq!(std::fs::read_to_string(told).unwrap().trim(), format!("{AUDIENCE} http://proxy.test:3128"));
}

#[tokio::test]
async fn a_program_that_fails_or_hangs_is_reported_without_its_output() {
    let (sim, folder) = (Simulator::new(), tempfile::tempdir().unwrap());
    let refusal = json!({"version": 1, "success": false, "message": "Not logged in."});
    let cases = [
        (format!("echo '{refusal}'; exit 1"), json!({}), "/bin/sh failed: Not logged in."),
        (format!("echo '{}'", answer("hunter2", 1)), json!({}), "has expired"),
        (format!("echo '{}'; exit 3", answer("hunter2", i64::MAX)), json!({}), "failed: exit status: 3"),
        ("exec /usr/bin/yes hunter2".into(), json!({}), "1 MiB or more"),
        ("echo hunter2".into(), json!({}), "printed no answer"),
        ("exec /bin/sleep 600".into(), json!({"timeout_millis": 50}), "did not finish within 50ms"),
        (String::new(), json!({"command": "/no/such --key=hunter2"}), "/no/such cannot be started"),
    ];
    for (script, options, problem) in cases {
        let config = running(folder.path(), &script, options);
        let rejection = call(&setup(&sim, config, &[CONSENT])).await.unwrap_err();
        assert!(!rejection.assert_says(problem).message.contains("hunter2"), "{rejection}");
    }
    assert_eq!(sim.request_count(), 0);
}

#[tokio::test]
async fn a_program_may_leave_a_helper_running() {
    let (sim, folder) = (Simulator::new(), tempfile::tempdir().unwrap());
    let fresh = answer(&sim.google().subject_token("fresh"), i64::MAX);
    let helper = format!("while [ -d {} ]; do /bin/sleep 0.1; done >/dev/null &", folder.path().display());
    let config = running(folder.path(), &format!("{helper} echo '{fresh}'"), json!({}));
    assert_eq!(caller(&setup(&sim, config, &[CONSENT])).await, "fresh");
}
