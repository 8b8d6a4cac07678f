//! Runs the fault sweep and prints its tallies.

use std::process::ExitCode;

use clap::Parser;
use steady_sim::aws::MotoGuard;
use steady_tests::cases;
use steady_tests::kit::conformance::sweep::{Report, Selection, sweep};
use steady_tests::kit::conformance::{print_heading, print_rows, print_tallies};

/// Puts every resource through every fault at every request of its life.
#[derive(Parser)]
struct Arguments {
    /// Only the case of this name, or those that begin with it and a slash, such as `gcp`
    #[arg(long)]
    case: Option<String>,
    /// Only this fault
    #[arg(long)]
    fault: Option<String>,
    /// Only this request, counted from 0; a failure then shows the request log
    #[arg(long)]
    request: Option<usize>,
    /// At most this many runs for each case
    #[arg(long)]
    sample: Option<usize>,
    /// At most this many runs in all, shared equally among the cases
    #[arg(long)]
    total: Option<usize>,
    /// Decides the sample, the jitter and the generated names
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    let _moto = MotoGuard;
    let Arguments { case, fault, request, sample, total, seed } = Arguments::parse();
    let mut cases = cases::all();
    cases.retain(|known| case.as_ref().is_none_or(|name| known.is_among(name)));
    let mut selection = Selection { trouble: fault, request, sample, seed };
    if let Some(total) = total {
        selection = selection.sharing(total, &cases);
    }

    // Case by case, because the whole of it takes hours.
    let mut report = Report::default();
    print_heading("resource");
    for case in cases {
        let part = sweep(&[case], &selection);
        print_rows(&part.by_case);
        part.failures.iter().for_each(|failure| println!("\n{failure}\n"));
        report.add(part);
    }
    println!();
    print_tallies("fault", &report.by_trouble);
    let passed: usize = report.by_case.values().map(|(runs, failures)| runs - failures).sum();
    println!("sweep: {passed} passed, {} failed", report.failures.len());
    if report.failures.is_empty() && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
