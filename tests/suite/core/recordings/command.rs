//! The program: what it reads, prints and exits with.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;

/// The exit code, and all that was printed.
fn run(path: &Path) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_replay")).arg(path).env_clear().output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_folder_is_searched_at_any_depth_and_a_difference_fails() {
    let name = "projects/acme-keys/locations/global/keyRings/ring";
    let read = |ring: Json| {
        json!([{
            "method": "GET", "url": format!("https://cloudkms.googleapis.com/v1/{name}"), "status": 200,
            "response": ring,
        }])
    };
    let folder = tempfile::tempdir().unwrap();
    let (sound, odd) = (folder.path().join("sound.json"), folder.path().join("a/b/odd.json"));
    fs::create_dir_all(odd.parent().unwrap()).unwrap();
    fs::write(folder.path().join("README.md"), "Notes").unwrap();
    fs::write(&sound, read(json!({"name": name, "createTime": "2030-01-01T00:00:00Z"})).to_string()).unwrap();
    fs::write(&odd, read(json!({"name": name})).to_string()).unwrap();

    let (code, printed) = run(&sound);
    assert!(
        code == Some(0) && printed.ends_with("replay: 2 agree, 0 differ, 0 unchecked; files: 1\n"),
        "{printed}"
    );
    let (code, printed) = run(folder.path());
    assert!(
        code == Some(1) && printed.starts_with(&format!("{}[0]: simulator: ", odd.display())),
        "{printed}"
    );
}

#[test]
fn what_is_no_recording_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let refuses = |path: &Path, complaint: &str| {
        let (code, printed) = run(path);
        assert!(
            code == Some(2) && printed.contains(complaint) && printed.contains(path.to_str().unwrap()),
            "{printed}"
        );
    };
    refuses(&folder.path().join("missing"), "cannot read");
    refuses(folder.path(), "holds no .json file");
    for (name, content, complaint) in [
        ("a.json", "", "it is not JSON"),
        ("a.json", "[]", "holds no exchange"),
        ("a.json", "{}", "must be named state-*.json"),
        ("a.json", r#"[{"method": "GET"}]"#, "entry 0: missing field `status`"),
        (
            "a.json",
            r#"[{"method": "GET", "status": 7, "url": "https://a.example/"}]"#,
            "`status` is not one of HTTP's",
        ),
        (
            "a.json",
            r#"[{"method": "GET", "status": 200, "url": "/v1"}]"#,
            "either a whole `url` or an `action`",
        ),
        ("state-a.json", "[]", "not an exported stack"),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
        refuses(&folder.path().join(name), complaint);
    }
}
