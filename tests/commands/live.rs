//! `make test-live`.

use std::process::ExitCode;

use clap::Parser;
use steady_sim::aws::MotoGuard;
use steady_tests::live::{Options, run};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let _moto = MotoGuard;
    match run(Options::parse()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
