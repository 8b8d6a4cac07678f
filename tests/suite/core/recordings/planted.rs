//! Recorded objects, errors and replies that differ from what steady and the simulator expect.

use steady_tests::kit::values::with;

use super::*;

const RING: &str = "projects/acme-keys/locations/global/keyRings/ring";
const VAULT: &str = "https://safe.vault.azure.net";

fn get(url: String, status: u16, response: Json) -> Json {
    json!({"method": "GET", "url": url, "status": status, "response": response})
}

fn get_key(status: u16, response: Json) -> Json {
    get(format!("https://cloudkms.googleapis.com/v1/{RING}/cryptoKeys/key"), status, response)
}

fn aws(action: &str, status: u16, response: Json) -> Json {
    json!({"method": "POST", "action": action, "status": status, "response": response})
}

fn key(changes: Json) -> Json {
    let (name, made) = (format!("{RING}/cryptoKeys/key"), "2030-01-01T00:00:00Z");
    let template = json!({"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "SOFTWARE"});
    let version = json!({
        "name": format!("{name}/cryptoKeyVersions/1"), "state": "ENABLED", "createTime": made,
        "generateTime": made,
    });
    let key = json!({
        "name": name, "createTime": made, "purpose": "ENCRYPT_DECRYPT", "versionTemplate": template,
        "destroyScheduledDuration": "86400s", "primary": with(&version, &template),
    });
    with(&key, &changes)
}

async fn of(entries: impl IntoIterator<Item = Json>) -> Report {
    replayed("traffic.json", &entries.into_iter().collect()).await
}

#[tokio::test(start_paused = true)]
async fn an_object_that_cannot_be_read_or_declared_differs() {
    let sound = of([get_key(200, key(json!({})))]).await;
    assert_eq!(
        [Part::Objects, Part::Simulator].map(|part| sound.counts(Some(part))),
        [[1, 0, 0]; 2],
        "{sound}"
    );

    let unreadable = of([get_key(200, key(json!({"labels": ["a"]})))]).await;
    assert_finds(&unreadable, Part::Objects, "the import fails");
    let too_often = of([get_key(200, key(json!({"rotationPeriod": "5s"})))]).await;
    assert_finds(&too_often, Part::Objects, "Check refuses");
}

#[tokio::test(start_paused = true)]
async fn a_part_of_an_object_is_read_within_a_stand_in() {
    let rotation = |days| {
        aws(
            "kms:GetKeyRotationStatus",
            200,
            json!({"KeyRotationEnabled": true, "RotationPeriodInDays": days}),
        )
    };
    assert_eq!(of([rotation(100)]).await.counts(Some(Part::Objects)), [1, 0, 0]);
    assert_finds(&of([rotation(5)]).await, Part::Objects, "rotationPeriodInDays");
}

#[tokio::test(start_paused = true)]
async fn a_library_that_is_older_than_the_recording_is_read_in_either_dialect() {
    let id = "11111111-1111-4111-8111-111111111111";
    let library = json!({
        "id": id, "name": "images", "description": "", "type": "LOCAL", "version": "2",
        "storage_backings": [{"type": "DATASTORE", "datastore_id": "datastore-7"}],
        "publish_info": {"published": false, "authentication_method": "NONE"},
    });
    for (path, reply) in [
        ("api/content/library/", library.clone()),
        ("rest/com/vmware/content/library/id:", json!({"value": library})),
    ] {
        let report = of([get(format!("https://vcenter.example/{path}{id}"), 200, reply)]).await;
        assert_eq!(report.counts(None), [2, 0, 0], "{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_clouds_errors_are_gone_or_shown() {
    let google = |code: u16, status, message: String| {
        get_key(code, json!({"error": {"code": code, "status": status, "message": message}}))
    };
    let azure = |status, code| {
        get(
            format!("{VAULT}/secrets/s?api-version=7.4"),
            status,
            json!({"error": {"code": code, "message": "No."}}),
        )
    };
    let iam = |status, code| aws("iam:GetRole", status, json!({"Error": {"Code": code, "Message": "No."}}));
    let vcenter = |status, code| {
        let url = "https://vcenter.example/api/content/library/11111111-1111-4111-8111-111111111111";
        let messages =
            json!([{"id": "com.vmware.vdcs.cls-main.error", "default_message": "No.", "args": []}]);
        get(url.into(), status, json!({"error_type": code, "messages": messages}))
    };
    let report = of([
        google(404, "NOT_FOUND", format!("CryptoKey {RING}/cryptoKeys/key not found.")),
        google(403, "PERMISSION_DENIED", "No.".into()),
        azure(404, "SecretNotFound"),
        azure(504, "GatewayTimeout"),
        iam(404, "NoSuchEntity"),
        iam(403, "AccessDenied"),
        vcenter(404, "NOT_FOUND"),
        vcenter(403, "UNAUTHORIZED"),
    ])
    .await;
    assert_eq!(report.counts(Some(Part::Errors)), [8, 0, 0], "{report}");
    assert_eq!(report.counts(Some(Part::Simulator)), [4, 0, 4], "{report}");
}

#[tokio::test(start_paused = true)]
async fn an_error_that_steady_misreads_differs() {
    let without_code =
        get(format!("{VAULT}/secrets/s?api-version=7.4"), 400, json!({"error": {"message": "Mind this."}}));
    assert_finds(&of([without_code]).await, Part::Errors, "loses the cloud's message");
    let novel =
        aws("iam:GetRole", 404, json!({"Error": {"Code": "Role.NotFound", "Message": "No such role."}}));
    let report = of([novel]).await;
    assert_finds(&report, Part::Errors, "is a definite not-found, but steady fails");
    assert_finds(&report, Part::Simulator, "gets 404 Role.NotFound, and from the simulator 404 NoSuchEntity");
}

#[tokio::test(start_paused = true)]
async fn the_simulator_differs_by_what_it_adds_mistypes_or_withholds_from_steady() {
    let mut bare = key(json!({}));
    bare["primary"]["generateTime"] = Json::Null;
    assert_finds(&of([get_key(200, bare)]).await, Part::Simulator, "adds `primary.generateTime`");
    let mut numbered = key(json!({}));
    numbered["primary"]["generateTime"] = 5.into();
    assert_finds(
        &of([get_key(200, numbered)]).await,
        Part::Simulator,
        "another type for `primary.generateTime`",
    );

    // The first entry gives the simulator its key, which then lacks what the second shows.
    let later = |changes| of([get_key(200, key(json!({}))), get_key(200, key(changes))]);
    let report = later(json!({"labels": {"team": "blue"}, "novel": true})).await;
    assert_eq!(
        differences(&report, Part::Simulator),
        ["the simulator's reply to GET lacks `labels`, which steady reads"]
    );
    assert!(later(json!({"novel": true})).await.passed());
}

#[tokio::test(start_paused = true)]
async fn a_member_may_be_missing_only_from_before_its_time() {
    let dated = |date: &str| {
        let entry = get_key(200, key(json!({"destroyScheduledDuration": null})));
        of([with(&entry, &json!({"headers": {"Date": date}}))])
    };
    assert!(dated("Wed, 01 Jan 2020 00:00:00 GMT").await.passed());
    assert_finds(
        &dated("Wed, 01 Jan 2025 00:00:00 GMT").await,
        Part::Simulator,
        "adds `destroyScheduledDuration`",
    );
}

#[tokio::test(start_paused = true)]
async fn lag_is_excused_only_if_the_recording_shows_it_pass() {
    let read = get_key(200, key(json!({})));
    let message = format!("CryptoKey {RING}/cryptoKeys/key not found.");
    let miss = get_key(404, json!({"error": {"code": 404, "status": "NOT_FOUND", "message": message}}));
    let passed = of([read.clone(), miss.clone(), read.clone()]).await;
    assert_eq!(passed.counts(Some(Part::Simulator))[1], 0, "{passed}");
    assert_finds(&of([read, miss]).await, Part::Simulator, "gets 404 NOT_FOUND, and from the simulator 200");
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_aws_cannot_have_sent_is_no_evidence() {
    let report = of([aws("iam:DeleteRole", 200, json!({"Novel": 1}))]).await;
    assert_eq!((report.counts(None), report.passed()), ([0, 0, 1], false));
    assert!(report.to_string().contains("differs on Novel"), "{report}");
}
