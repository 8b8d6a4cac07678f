//! Redirects, breaks and credentials on the way from the image host.

use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{DISK, ova};
use steady_tests::kit::values::in_clear;

use super::*;

#[tokio::test(start_paused = true)]
async fn an_ova_is_downloaded_once_whatever_its_address_ends_in() {
    let (sim, mut stack) = world();
    sim.vsphere().redirect_image("latest", "https://cdn.example/images/app.ova?signature=s3cret");
    stack.up(&from_image("latest?format=.iso")).await.unwrap();
    assert_eq!(files(&stack)["disk.vmdk"], DISK);
    let hosts: Vec<_> = downloads(&sim).into_iter().map(|request| request.host).collect();
    assert_eq!(hosts, ["images.example.com", "cdn.example"]);
    assert_eq!(sim.request_count(), 16);
}

#[tokio::test(start_paused = true)]
async fn each_credential_goes_to_its_own_origin_and_into_no_message_or_state() {
    let (sim, mut stack) = world();
    sim.vsphere().redirect_image("latest", "https://cdn.example/images/app.ova?signature=s3cret");
    sim.inject(Selector::path("app.ova"), Fault::Unavailable);
    let url = "https://builder:hunter2@images.example.com/images/latest?token=t0ken";
    stack.up(&item(json!({"fileUrl": url}))).await.unwrap();
    for request in sim.requests() {
        let login = request.host == "images.example.com" || request.token_call;
        assert_eq!(request.header("authorization").is_some(), login, "{request:?}");
        // The upload addresses name another host.
        assert_eq!(request.service == "vcenter", request.host == "vcenter.example");
        assert!(request.service == "vcenter" || request.header("vmware-api-session-id").is_none());
    }
    let state = in_clear(&json!([stack.get("app").inputs, stack.get("app").outputs]));
    let said = format!("{:?} {state}", stack.session().messages());
    assert!(["hunter2", "t0ken", "s3cret"].iter().all(|secret| !said.contains(secret)), "{said}");
}

#[tokio::test(start_paused = true)]
async fn a_broken_download_resumes_with_or_without_ranges() {
    for (ranges, status) in [(true, 206), (false, 200)] {
        let (sim, mut stack) = world();
        sim.configure(|settings| settings.vsphere.serves_ranges = ranges);
        sim.inject(Selector::path("app.ova").times(2), Fault::AppliedThenTruncated);
        stack.up(&item(json!({}))).await.unwrap();
        assert_eq!(files(&stack)["disk.vmdk"], DISK);
        let second = &downloads(&sim)[1];
        assert_eq!(second.header("range").unwrap(), format!("bytes={}-", ova(DISK).len() / 2));
        assert_eq!((second.status, downloads(&sim).len()), (Some(status), 3));
    }
}

#[tokio::test(start_paused = true)]
async fn halves_of_two_files_are_never_joined() {
    let (sim, mut stack) = world();
    sim.inject(Selector::path("app.ova"), Fault::AppliedThenTruncated);
    sim.after(Selector::path("app.ova"), |sim, _| sim.vsphere().host_image("app.ova", ova(&[7; DISK.len()])));
    fails_cleanly(&mut stack, &item(json!({"type": "file"})))
        .await
        .assert_says("changed during the download");
}

#[tokio::test(start_paused = true)]
async fn a_silent_host_is_named_with_its_route() {
    let (sim, mut stack) = world();
    stack.setup.environment.insert("https_proxy".into(), "proxy.example:3128".into());
    sim.inject(Selector::path("app.ova").forever(), Fault::NoAnswer);
    let rejection = fails_cleanly(&mut stack, &item(json!({}))).await;
    rejection.assert_says("no reply from images.example.com").assert_says("proxy.example:3128");
    assert_eq!(downloads(&sim).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn what_waiting_cannot_cure_fails_at_once() {
    for (location, words, requests) in [
        ("missing.ova", "HTTP 404", 2),
        ("latest", "more than 10 redirects", 11),
        ("http://cdn.example/images/app.ova", "from https to http://cdn.example", 1),
        ("ftp://cdn.example/app.ova", "`ftp:`", 1),
    ] {
        let (sim, mut stack) = world();
        sim.vsphere().redirect_image("latest", location);
        fails_cleanly(&mut stack, &from_image("latest")).await.assert_says(words);
        assert_eq!(downloads(&sim).len(), requests);
    }
}

#[tokio::test(start_paused = true)]
async fn no_temporary_file_has_a_name_at_any_time() {
    let ((sim, mut stack), folder) = (world(), tempfile::tempdir().unwrap());
    let path = folder.path().to_owned();
    stack.setup.environment.insert("TMPDIR".into(), path.join("absent").display().to_string());
    fails_cleanly(&mut stack, &item(json!({}))).await.assert_says("Set TMPDIR");

    stack.setup.environment.insert("TMPDIR".into(), path.display().to_string());
    sim.before(Selector::any().forever(), move |_, _| assert_eq!(path.read_dir().unwrap().count(), 0));
    stack.up(&item(json!({}))).await.unwrap();
}
