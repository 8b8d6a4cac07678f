//! The command line of the generator.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use steady_schema::SchemaError;
use steady_sdk_gen::model::Sdk;
use steady_sdk_gen::{Files, python};

/// Generates SDKs and reference pages from a Pulumi package schema.
#[derive(Parser)]
#[command(name = "steady-sdk-gen", version)]
enum Command {
    /// Write the Python package
    Python(Target),
}

#[derive(Args)]
struct Target {
    /// The package schema, in JSON
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
    /// A folder that is new, empty, or written by an earlier run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,
}

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Python(target) => target.generate(python::generate),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

impl Target {
    fn generate(&self, back_end: fn(&Sdk) -> Result<Files, SchemaError>) -> Outcome {
        let in_schema = |error: &dyn Error| format!("{}: {error}", self.schema.display());
        let json = fs::read_to_string(&self.schema).map_err(|error| in_schema(&error))?;
        let files =
            Sdk::from_json(&json).and_then(|sdk| back_end(&sdk)).map_err(|error| in_schema(&error))?;
        if !self.check {
            return Ok(files.write(&self.out)?);
        }
        match files.stale(&self.out)?.as_slice() {
            [] => Ok(()),
            stale => Err(format!("out of date in {}: {}", self.out.display(), stale.join(", ")).into()),
        }
    }
}
