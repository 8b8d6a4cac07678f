//! The fault sweep: every case, with every fault, at every request.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::life::{Recording, request_line};
use super::{Case, Trial, in_parallel, on_paused_clock, troubles};

/// Which runs to make.
#[derive(Default)]
pub struct Selection {
    pub trouble: Option<String>,
    pub request: Option<usize>,
    /// At most this many runs for each case, drawn by `seed`.
    pub sample: Option<usize>,
    pub seed: u64,
}

impl Selection {
    /// Gives each of the cases an equal share of at most `total` runs.
    pub fn sharing(self, total: usize, cases: &[Case]) -> Self {
        let share = (total / cases.len().max(1)).max(1);
        Self { sample: Some(self.sample.map_or(share, |sample| sample.min(share))), ..self }
    }
}

#[derive(Default)]
pub struct Report {
    /// Runs and failures, by case and by fault.
    pub by_case: BTreeMap<String, (usize, usize)>,
    pub by_trouble: BTreeMap<String, (usize, usize)>,
    pub failures: Vec<String>,
}

impl Report {
    /// Takes in the report of other cases.
    pub fn add(&mut self, other: Self) {
        self.by_case.extend(other.by_case);
        self.failures.extend(other.failures);
        for (fault, (runs, failures)) in other.by_trouble {
            let tally = self.by_trouble.entry(fault).or_default();
            *tally = (tally.0 + runs, tally.1 + failures);
        }
    }
}

pub fn sweep(cases: &[Case], selection: &Selection) -> Report {
    let (mut report, troubles) = (Report::default(), troubles());
    let recordings: Vec<_> = cases
        .iter()
        .filter_map(|case| {
            on_paused_clock(selection.seed, Recording::of(case)).map_err(|why| report.failures.push(why)).ok()
        })
        .collect();

    let (most, mut runs) = (selection.sample, Vec::new());
    for recording in &recordings {
        let requests = (0..recording.requests.len())
            .filter(|request| selection.request.is_none_or(|only| only == *request));
        let troubles = troubles
            .iter()
            .filter(|trouble| selection.trouble.as_ref().is_none_or(|only| *only == trouble.name));
        let mut own: Vec<_> =
            requests.flat_map(|r| troubles.clone().map(move |trouble| (recording, r, trouble))).collect();
        fastrand::Rng::with_seed(selection.seed).shuffle(&mut own);
        runs.extend(own.into_iter().take(most.unwrap_or(usize::MAX)));
    }

    let outcomes = in_parallel(&runs, |(recording, request, trouble)| {
        on_paused_clock(selection.seed, async {
            let mut trial = Trial::new(&recording.case);
            let outcome = recording.relive(&mut trial, *request, trouble).await;
            outcome.map_err(
                |why| if selection.request.is_some() { format!("{why}\n{}", log(&trial)) } else { why },
            )
        })
    });
    for ((recording, request, trouble), outcome) in runs.iter().zip(outcomes) {
        let (case, fault) = (recording.case.name, &trouble.name);
        for tally in [
            report.by_case.entry(case.into()).or_default(),
            report.by_trouble.entry(fault.clone()).or_default(),
        ] {
            *tally = (tally.0 + usize::from(outcome != Ok(false)), tally.1 + usize::from(outcome.is_err()));
        }
        report.failures.extend(outcome.err().map(|why| {
            format!(
                "{case}, {fault} at request {request} ({}): {why}\n  \
                 repeat: make sweep SWEEP='--case {case} --fault {fault} --request {request} --seed {}'",
                recording.requests[*request].line, selection.seed
            )
        }));
    }
    report.failures.sort();
    report
}

fn log(trial: &Trial) -> String {
    trial.sim.requests().iter().fold(String::new(), |mut log, request| {
        let steady_sim::LogEntry { index, status, fault, .. } = request;
        let _ = writeln!(
            log,
            "  {index:3} {} {status:?} {}",
            request_line(request),
            fault.as_ref().map_or(String::new(), |f| format!("{f:?}"))
        );
        log
    })
}
