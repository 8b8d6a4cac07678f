//! The command line of the generator.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use steady_schema::SchemaError;
use steady_sdk_gen::model::Sdk;
use steady_sdk_gen::{Files, WriteError, compatibility, docs, nodejs, python};

/// Generates SDKs and reference pages from a Pulumi package schema.
#[derive(Parser)]
#[command(name = "steady-sdk-gen", version)]
enum Command {
    /// Write the Python package
    Python(Target),
    /// Write the TypeScript package, which `npm pack` compiles
    Nodejs(Target),
    /// Write the reference pages
    Docs(Target),
    /// Fail if the schema breaks programs written against the recorded release
    Compatible(Release),
    /// Record the schema as the last release
    Record(Release),
}

#[derive(Args)]
struct Source {
    /// The package schema, in JSON
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
}

#[derive(Args)]
struct Target {
    #[command(flatten)]
    source: Source,
    /// A folder that is new, empty, or written by an earlier run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
struct Release {
    #[command(flatten)]
    source: Source,
    /// The record of what the last release offered to programs
    #[arg(long, value_name = "FILE")]
    released: PathBuf,
}

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Python(target) => target.generate(python::generate),
        Command::Nodejs(target) => target.generate(nodejs::generate),
        Command::Docs(target) => target.generate(docs::generate),
        Command::Compatible(release) => release.compare(),
        Command::Record(release) => release.record(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn in_file<E: Error>(path: &Path) -> impl FnOnce(E) -> String {
    move |error| format!("{}: {error}", path.display())
}

impl Source {
    fn read(&self) -> Outcome<Sdk> {
        let json = fs::read_to_string(&self.schema).map_err(in_file(&self.schema))?;
        Ok(Sdk::from_json(&json).map_err(in_file(&self.schema))?)
    }
}

impl Target {
    fn generate(&self, back_end: fn(&Sdk) -> Result<Files, SchemaError>) -> Outcome {
        let files = back_end(&self.source.read()?).map_err(in_file(&self.source.schema))?;
        if !self.check {
            return Ok(files.write(&self.out)?);
        }
        match files.stale(&self.out)?.as_slice() {
            [] => Ok(()),
            stale => Err(format!("out of date in {}: {}", self.out.display(), stale.join(", ")).into()),
        }
    }
}

impl Release {
    fn compare(&self) -> Outcome {
        let record = fs::read_to_string(&self.released).map_err(in_file(&self.released))?;
        let breaks = compatibility::breaks(&record, &self.source.read()?).map_err(in_file(&self.released))?;
        match breaks.as_slice() {
            [] => Ok(()),
            _ => Err(format!("the schema breaks released programs:\n  {}", breaks.join("\n  ")).into()),
        }
    }

    fn record(&self) -> Outcome {
        let record = compatibility::record(&self.source.read()?);
        if fs::read(&self.released).is_ok_and(|old| !compatibility::is_record(&String::from_utf8_lossy(&old)))
        {
            return Err(WriteError::Foreign(self.released.clone()).into());
        }
        Ok(fs::write(&self.released, record).map_err(in_file(&self.released))?)
    }
}
