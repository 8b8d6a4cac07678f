//! Searches the histories of a stack for violations, and prints its tallies.

use std::process::ExitCode;

use clap::Parser;
use steady_sim::aws::MotoGuard;
use steady_tests::cases;
use steady_tests::kit::conformance::{Case, print_tallies};
use steady_tests::kit::engine::Release;
use steady_tests::kit::histories::{History, play_remotely, search};

/// Requests to AWS go to moto, which takes some hundred times as long as the other simulators.
const AWS_IS_RARER_BY: usize = 150;

/// Plays generated histories of a stack, and checks that nothing declared is ever destroyed.
#[derive(Parser)]
struct Arguments {
    /// Only the case of this name, or those that begin with it and a slash, such as `gcp`
    #[arg(long)]
    case: Option<String>,
    /// How many histories to play
    #[arg(long, default_value_t = 100_000)]
    count: usize,
    /// The seed of each case's first history
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Play one history on the `oldest` or `newest` CLI, through standard input and output
    #[arg(long, requires = "case", value_parser = ["oldest", "newest"])]
    remote: Option<String>,
}

fn main() -> ExitCode {
    let _moto = MotoGuard;
    let Arguments { case, count, seed, remote } = Arguments::parse();
    let all = cases::all();
    let mut chosen: Vec<_> =
        all.iter().filter(|known| case.as_ref().is_none_or(|name| known.is_among(name))).collect();
    if let Some(exact) = all.iter().find(|known| Some(known.name) == case.as_deref() && count == 1) {
        chosen = vec![exact];
    }
    let passed = match (remote, chosen.first()) {
        (_, None) => Err("no case has that name".into()),
        (Some(release), Some(case)) => {
            let release = if release == "oldest" { Release::Oldest } else { Release::Newest };
            play_remotely(History { release, ..History::draw(case, &all, seed) }).map(drop)
        }
        (None, _) => run(&chosen, &all, count, seed),
    };
    passed.inspect_err(|why| eprintln!("{why}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(chosen: &[&Case], all: &[Case], count: usize, first_seed: u64) -> Result<(), String> {
    let rounds = (first_seed..).enumerate().flat_map(|(round, seed)| {
        let only_aws = chosen.iter().all(|case| case.is_among("aws"));
        let is_due = move |case: &&&Case| only_aws || !case.is_among("aws") || round % AWS_IS_RARER_BY == 0;
        chosen.iter().filter(is_due).map(move |case| (*case, seed))
    });
    let draws: Vec<_> = rounds.take(count).collect();
    let report = search(&draws, |(case, seed)| History::draw(case, all, *seed));

    report.violations.iter().for_each(|violation| println!("{violation}\n"));
    print_tallies("resource", &report.by_case);
    let violations: usize = report.by_case.values().map(|(_, violations)| violations).sum();
    let summary = format!("histories: {count} with {} commands, {violations} violations", report.commands);
    if violations > 0 {
        return Err(summary);
    }
    println!("{summary}");
    Ok(())
}
