//! What each release wrote, to the state and to the clouds, still opens. A folder here is one
//! release's recording, and is never rewritten.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use steady_core::context::Severity;
use steady_tests::kit::conformance::{Footprint, on_paused_clock};
use steady_tests::kit::engine::Step;
use steady_tests::released::{Recording, Stage};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("suite/core/released")
}

fn recordings(release: &Path) -> Vec<Recording> {
    let files: String = entries(release).map(|file| fs::read_to_string(file).unwrap()).collect();
    files.lines().map(|line| Recording(line.parse().unwrap())).collect()
}

/// Names each recording as it begins, so that a failure's output ends with the one that failed.
fn for_each_recording(check: impl AsyncFn(&Recording)) {
    for release in entries(&releases()).filter(|path| path.is_dir()) {
        for recording in recordings(&release) {
            println!("{} in {}", recording.case(), release.display());
            on_paused_clock(1, check(&recording));
        }
    }
}

async fn assert_comes_up(Stage { trial, named_program, .. }: &mut Stage) {
    assert_eq!(trial.up(named_program).await.unwrap(), Step::Create);
    trial.verify().unwrap();
    assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Same]);
    assert_eq!(trial.up(named_program).await.unwrap(), Step::Same);
}

async fn assert_goes_down(Stage { trial, .. }: &mut Stage) {
    trial.stack.destroy().await.unwrap();
    assert!(trial.case.footprint == Footprint::Permanent || trial.made().is_empty(), "{:?}", trial.made());
}

#[test]
fn the_first_release_has_all_its_resources() {
    let recordings = recordings(&releases().join("0.1.0"));
    assert_eq!(BTreeSet::from_iter(recordings.iter().map(|it| it.0["token"].as_str())).len(), 28);
}

#[test]
fn an_unchanged_program_changes_nothing() {
    for_each_recording(async |recording| {
        for commands in 1..=recording.ups() {
            let Stage { mut trial, program, .. } = recording.after(commands);
            trial.verify().unwrap();
            let released = trial.stored().outputs["__steady"].clone();
            assert_eq!(trial.stack.preview(&trial.program(&program)).await.unwrap().0, [Step::Same]);
            assert_eq!(trial.sim.request_count(), 0);

            assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Same]);
            // An object that passed for someone else's would be the same too, with a warning.
            assert_eq!(trial.stack.said(Severity::Warning), "");
            for fact in ["account", "owner", "identity"].into_iter().filter(|it| !released[it].is_null()) {
                assert_eq!(trial.stored().outputs["__steady"][fact], released[fact]);
            }
            assert_eq!(trial.up(&program).await.unwrap(), Step::Same);
            assert_eq!(trial.writes(), 0);
        }
    });
}

#[test]
fn a_change_is_made_and_the_result_is_destroyed() {
    for_each_recording(async |recording| {
        let Some(change) = recording.change() else { return };
        let mut stage = recording.after(1);
        let trial = &mut stage.trial;
        assert_eq!(trial.up(&stage.program).await.unwrap(), Step::Same);
        let step = trial.up(change).await.unwrap();
        // Only a case without updates was given a change that may replace.
        assert!(step == Step::Update || (step == Step::Replace && recording.ups() == 1), "{step:?}");
        trial.verify().unwrap();
        assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Same]);
        assert_eq!(trial.up(change).await.unwrap(), Step::Same);
        assert_goes_down(&mut stage).await;
    });
}

#[test]
fn a_destroy_leaves_nothing_live_and_an_up_follows_it() {
    for_each_recording(async |recording| {
        let mut stage = recording.after(recording.ups());
        assert_goes_down(&mut stage).await;
        assert_comes_up(&mut stage).await;
    });
}

#[test]
fn an_up_works_over_what_the_releases_own_destroy_left() {
    for_each_recording(async |recording| {
        let mut stage = recording.after(recording.ups() + 1);
        assert_comes_up(&mut stage).await;
        assert_goes_down(&mut stage).await;
    });
}
