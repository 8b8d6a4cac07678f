//! Plays many histories on the model, and cuts each failure down to the moves that matter.

use std::collections::BTreeMap;

use super::History;
use super::player::{Player, model, world};
use crate::kit::conformance::{in_parallel, on_paused_clock};

/// Shrinking takes many plays, and a fault usually shows in many histories.
const SHOWN_PER_CASE: usize = 2;

#[derive(Default)]
pub struct Report {
    /// Histories and violations.
    pub by_case: BTreeMap<String, (usize, usize)>,
    pub commands: usize,
    pub violations: Vec<String>,
}

pub(super) struct Playing {
    pub verdict: Result<(), String>,
    pub log: Vec<String>,
    pub results: Vec<String>,
}

pub(super) fn play(history: &History) -> Playing {
    on_paused_clock(history.seed, async {
        let sim = world(&history.family);
        let mut player = Player::new(history, &sim, model(history, &sim));
        let verdict = player.play().await;
        sim.clear_faults();
        Playing { verdict, log: player.log, results: player.results }
    })
}

/// `draw` is called for each of `draws`, so that the histories need not all be in memory.
pub fn search<T: Sync>(draws: &[T], draw: impl Fn(&T) -> History + Sync) -> Report {
    let played = in_parallel(draws, |choice| {
        let history = draw(choice);
        let playing = play(&history);
        (history.case().name, playing.results.len(), playing.verdict.is_err())
    });
    let (mut report, mut shown) = (Report::default(), Vec::new());
    for (choice, (case, commands, violated)) in draws.iter().zip(played) {
        let (histories, violations) = report.by_case.entry(case.into()).or_default();
        (*histories, *violations) = (*histories + 1, *violations + usize::from(violated));
        report.commands += commands;
        shown.extend((violated && *violations <= SHOWN_PER_CASE).then_some(choice));
    }
    report.violations = in_parallel(&shown, |choice| explain(draw(choice)));
    report
}

fn explain(mut history: History) -> String {
    for index in (0..history.moves.len()).rev() {
        let mut shorter = history.clone();
        shorter.moves.remove(index);
        if play(&shorter).verdict.is_err() {
            history = shorter;
        }
    }
    let (playing, case, seed) = (play(&history), history.case().name, history.seed);
    format!(
        "{case}: {}\n  {}\n  repeat: make histories HISTORIES='--case {case} --seed {seed} --count 1'",
        playing.verdict.err().unwrap_or_else(|| "a violation that did not come again".into()),
        playing.log.join("\n  ")
    )
}
