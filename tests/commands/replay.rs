//! Replays recordings, and prints what differs.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use steady_sim::aws::MotoGuard;

/// Holds steady's readers, its takeover and the simulator against recordings of real clouds.
#[derive(Parser)]
struct Arguments {
    /// A recording, or a folder that is searched for them at any depth
    recordings: PathBuf,
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> ExitCode {
    let _moto = MotoGuard;
    match steady_tests::replay::replay(&Arguments::parse().recordings).await {
        Ok(report) => {
            println!("{report}");
            ExitCode::from(u8::from(!report.passed()))
        }
        Err(problem) => {
            eprintln!("error: {problem}");
            ExitCode::from(2)
        }
    }
}
