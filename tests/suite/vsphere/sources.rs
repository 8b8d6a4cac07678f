//! The forms that a package comes in, and those that are refused.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY as SHA1, SHA256};
use steady_sim::{Fault, Selector};
use steady_tests::cases::vsphere::{DISK, archive, descriptor, hex, manifest, ova};

use super::*;

#[tokio::test(start_paused = true)]
async fn members_may_come_in_any_order_and_in_a_folder() {
    let ovf = descriptor(&["disk.vmdk", "my%20disk.vmdk"]);
    let listed = format!("SHA1(disk.vmdk)= {}\r\n", hex(&SHA1, DISK));
    for folder in ["", "./", "export/"] {
        let names = ["app.ovf", "app.mf", "disk.vmdk", "my disk.vmdk", "._app.ovf"]
            .map(|name| format!("{folder}{name}"));
        let contents = [&ovf[..], listed.as_bytes(), DISK, b"second", b"attributes"];
        let mut members: Vec<_> = names.iter().map(String::as_str).zip(contents).collect();
        for _ in 0..members.len() {
            members.rotate_left(1);
            let (sim, mut stack) = world();
            sim.vsphere().host_image("app.ova", archive(&members));
            stack.up(&item(json!({}))).await.unwrap();
            let expected = [("app.ovf", &ovf[..]), ("disk.vmdk", DISK), ("my%20disk.vmdk", b"second")];
            assert_eq!(files(&stack), expected.map(|(name, content)| (name.into(), content.into())).into());
            assert_said(&stack, Severity::Warning, "app.ovf is not in the package's manifest");
            assert_eq!(downloads(&sim).len(), 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_package_is_refused_before_anything_is_written() {
    let (ovf, whole) = (descriptor(&["disk.vmdk"]), ova(DISK));
    let with_disk = |member| archive(&[("app.ovf", &ovf), ("disk.vmdk", DISK), member]);
    let referring = |href| archive(&[("app.ovf", &descriptor(&[href]))]);
    let (wrong, wrong_sha1) =
        (manifest(&[("disk.vmdk", b"other")]), format!("SHA1(disk.vmdk)= {}", hex(&SHA1, b"")));
    for (content, words) in [
        (with_disk(("app.mf", &wrong)), "but the manifest says"),
        (with_disk(("other.mf", wrong_sha1.as_bytes())), "but the manifest says"),
        (with_disk(("app.mf", b"CRC(disk.vmdk)= 0")), "app.mf: line 1"),
        (with_disk(("./disk.vmdk", b"again")), "holds disk.vmdk twice"),
        (with_disk(("second.ovf", &ovf)), "2 `.ovf` files"),
        (with_disk(("../up", b"")), "not a path inside the package"),
        (with_disk(("/root", b"")), "not a path inside the package"),
        (referring("%2e%2e/disk.vmdk"), "not a path inside the package"),
        (referring("https://cdn.example/images/tools.iso"), "not a path inside the package"),
        (referring("https://me:pw@cdn.example/a.iso?sig=1"), "`https://cdn.example/a.iso` is not a path"),
        (referring("./"), "not a path inside the package"),
        (referring("disk.vmdk"), "refers to disk.vmdk"),
        (whole[..whole.len() - 2000].to_vec(), "cut short"),
        (b"<html><p>Please log in".to_vec(), "not an OVF descriptor"),
        (b"CD001".to_vec(), "set `type`"),
        (Vec::new(), "neither an OVA"),
    ] {
        let (sim, mut stack) = world();
        sim.vsphere().host_image("app.ova", content);
        fails_cleanly(&mut stack, &item(json!({}))).await.assert_says(words);
        assert!(sim.requests().iter().all(|request| !request.write));
    }
}

#[tokio::test(start_paused = true)]
async fn a_checksum_covers_the_whole_source() {
    for kind in ["ovf", "iso"] {
        let (_, mut stack) = world();
        let program =
            |content| item(json!({"type": kind, "checksum": format!("SHA256:{}", hex(&SHA256, content))}));
        fails_cleanly(&mut stack, &program(DISK)).await.assert_says("but `checksum` says");
        stack.up(&program(&ova(DISK))).await.unwrap();
        assert!(files(&stack).contains_key(if kind == "iso" { "app.ova.iso" } else { "app.ovf" }));
    }
}

#[tokio::test(start_paused = true)]
async fn side_files_come_from_beside_the_descriptor_with_its_query() {
    let (sim, mut stack) = world();
    sim.vsphere().host_image("v2/app.ovf", descriptor(&["disk.vmdk"]));
    sim.vsphere().host_image("v2/disk.vmdk", DISK);
    sim.vsphere().host_image("v2/app.mf", manifest(&[("disk.vmdk", b"other")]));
    let program = from_image("v2/app.ovf?token=t0ken");
    fails_cleanly(&mut stack, &program).await.assert_says("disk.vmdk: its checksum is");

    sim.clear_requests();
    sim.inject(Selector::path("app.mf"), Fault::Forbidden);
    stack.up(&program).await.unwrap();
    assert_said(&stack, Severity::Warning, "not checked against a manifest");
    assert_eq!(files(&stack)["disk.vmdk"], DISK);
    let tokens: Vec<_> =
        downloads(&sim).iter().map(|request| request.parameter("token") == Some("t0ken")).collect();
    assert_eq!(tokens, [true; 7], "the descriptor, five spellings of the manifest, and the disk");
}

#[tokio::test(start_paused = true)]
async fn a_manifest_is_checked_in_whatever_case_it_is_named() {
    let (ovf, wrong) = (descriptor(&["disk.vmdk"]), manifest(&[("disk.vmdk", b"other")]));
    for name in ["App.MF", "App.Mf", "App.mF", "APP.MF", "app.mf"] {
        let ((sim, mut stack), folder) = (world(), tempfile::tempdir().unwrap());
        let files = [("App.ovf", &ovf[..]), ("disk.vmdk", DISK), (name, &wrong)];
        for (name, content) in files {
            sim.vsphere().host_image(name, content.to_vec());
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        sim.vsphere().host_image("app.ova", archive(&[&files[..], &[("AAA.mf", b"")]].concat()));
        let local = item(json!({"fileUrl": folder.path().join("App.ovf")}));
        for program in [from_image("App.ovf"), local, from_image("app.ova")] {
            fails_cleanly(&mut stack, &program).await.assert_says("but the manifest says");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn vcenter_pulls_a_descriptor_and_then_what_it_refers_to() {
    let (sim, mut stack) = world();
    sim.vsphere().host_image("app.ovf", descriptor(&["disk.vmdk"]));
    sim.vsphere().host_image("disk.vmdk", DISK);
    stack.up(&item(json!({"fileUrl": format!("{IMAGES}/app.ovf"), "pull": true}))).await.unwrap();
    assert_eq!((&files(&stack)["disk.vmdk"][..], downloads(&sim).len()), (DISK, 0));
}

#[tokio::test(start_paused = true)]
async fn local_files_need_no_temporary_copy() {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in
        [("app.ova", ova(DISK)), ("app.ovf", descriptor(&["disk.vmdk"])), ("disk.vmdk", DISK.into())]
    {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    for (name, kind) in [("app.ova", "ovf"), ("app.ovf", "ovf"), ("disk.vmdk", "file")] {
        let (_, mut stack) = world();
        stack.setup.environment.insert("TMPDIR".into(), folder.path().join("absent").display().to_string());
        stack.up(&item(json!({"fileUrl": folder.path().join(name), "type": kind}))).await.unwrap();
        assert_eq!(files(&stack)["disk.vmdk"], DISK);
    }
}

#[tokio::test(start_paused = true)]
async fn a_header_of_megabytes_is_refused_and_a_member_of_megabytes_is_not() {
    let (file, large) = (tempfile::NamedTempFile::new().unwrap(), "a".repeat(4 << 20));
    let (program, mut stack) = (item(json!({"fileUrl": file.path()})), world().1);
    let mut builder = tar::Builder::new(file.as_file());
    builder.append_data(&mut tar::Header::new_gnu(), &large, &b""[..]).unwrap();
    builder.finish().unwrap();
    fails_cleanly(&mut stack, &program).await.assert_says("a header is too long");

    let members =
        [("._skipped", large.as_bytes()), ("read", large.as_bytes()), ("app.ovf", &descriptor(&[]))];
    std::fs::write(file.path(), archive(&members)).unwrap();
    stack.up(&program).await.unwrap();
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_local_descriptor_cannot_reach_out_of_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let (private, folder) = (root.path().join("private"), root.path().join("package"));
    std::fs::write(&private, "private").unwrap();
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(&private, folder.join("link")).unwrap();
    for (href, words) in
        [("../private", "not a path"), (private.to_str().unwrap(), "not a path"), ("link", "leads out")]
    {
        std::fs::write(folder.join("app.ovf"), descriptor(&[href])).unwrap();
        fails_cleanly(&mut world().1, &item(json!({"fileUrl": folder.join("app.ovf")})))
            .await
            .assert_says(words);
    }
}
