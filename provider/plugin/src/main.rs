//! The plugin's command line.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::grpc;
use steady_core::lifecycle::Provider;
use steady_core::platform::Platform;
use steady_provider::repair::command::{self, Options, Restore};
use steady_provider::takeover::{self, Selection};
use steady_provider::{doctor, export, settings};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// A Pulumi resource provider whose operations converge. Pulumi starts it; run by hand, it offers
/// the commands below.
#[derive(Parser)]
#[command(
    name = "pulumi-resource-steady",
    version,
    after_help = "Set STEADY_LOG=debug to see each request on stderr, with secrets removed.\n\
        Newer Pulumi CLIs show those lines only when run with --debug."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Copy a stack's settings for the established providers to steady's keys
    CopySettings(settings::Options),
    /// Check credentials, routes and connections, for the configured clouds, for one cloud or for a URL
    Doctor(doctor::Options),
    /// After a killed run: put what it made into the state, and clear its pending operations
    Recover(Options),
    /// After a mistake: bring back the keys, vaults and secrets of an earlier export of the stack
    Restore(Restore),
    /// Print the package schema as JSON
    Schema,
    /// Print a port and serve on it, for PULUMI_DEBUG_PROVIDERS=steady:PORT
    Serve,
    /// Rewrite an exported stack so that steady manages its resources; the report goes to stderr
    #[command(after_help = TAKEOVER_EXAMPLE)]
    Takeover(Takeover),
}

const TAKEOVER_EXAMPLE: &str = "\
Example:
  pulumi stack export --file old.json
  pulumi-resource-steady takeover old.json > new.json
  pulumi stack import --file new.json";

#[derive(Args)]
struct Takeover {
    /// What `pulumi stack export` wrote, at most 256 MiB [default: standard input]
    file: Option<PathBuf>,
    /// Move the resources of this type; repeatable [default: every type that steady supports]
    #[arg(long = "type", value_name = "TOKEN")]
    types: Vec<String>,
    /// Move this resource; repeatable
    #[arg(long = "urn", value_name = "URN")]
    urns: Vec<String>,
    /// Before Pulumi 3.151, also move some of an explicit provider's resources. Only `destroy` or
    /// the switched program may follow
    #[arg(long)]
    split: bool,
    /// Print only the report
    #[arg(long)]
    check: bool,
}

/// The engine passes its address last, after logging and tracing flags that vary by release.
fn engine_address() -> Option<String> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let (last, flags) = arguments.split_last()?;
    let has_port = last.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    (has_port && flags.first().is_none_or(|flag| flag.starts_with('-'))).then(|| last.clone())
}

/// What Linux gives the main thread. Windows gives it 1 MiB, which a deep call can outgrow.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    match std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::FAILURE),
        Err(error) => {
            eprintln!("error: cannot start a thread: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> ExitCode {
    let result = match engine_address() {
        Some(engine) => serve(Some(&engine)),
        None => match Arguments::parse().command {
            Command::CopySettings(options) => settings::copy(&options, |line| print(&format!("{line}\n"))),
            Command::Doctor(options) => examine(&options),
            Command::Recover(options) => with_runtime(command::recover(options)),
            Command::Restore(arguments) => with_runtime(command::restore(arguments)),
            Command::Schema => steady_provider::catalog().schema_json().and_then(|json| print(&json)),
            Command::Serve => serve(None),
            Command::Takeover(arguments) => take_over(arguments),
        },
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::permanent(error)),
        _ => Ok(()),
    }
}

fn examine(options: &doctor::Options) -> Result<()> {
    let findings = with_provider(async |provider| doctor::examine(&provider, options).await);
    if options.json {
        let (found, error) = (
            findings.as_ref().ok(),
            findings.as_ref().map_or_else(|it| Some(it.clone()), |it| it.verdict().err()),
        );
        let mut whole = found.map_or_else(|| json!({ "sections": [] }), |found| json!(found));
        whole["error"] = error.map(|it| it.to_string()).into();
        print(&format!(
            "{whole:#}
"
        ))?;
    } else if let Ok(findings) = &findings {
        print(&findings.to_string())?;
    }
    findings?.verdict()
}

fn take_over(Takeover { file, types, urns, split, check }: Takeover) -> Result<()> {
    let file = file.filter(|file| file.as_os_str() != "-");
    if file.is_none() && std::io::stdin().is_terminal() {
        return Err(Error::permanent("name a file, or pipe `pulumi stack export` into this command"));
    }
    let export = export::read(file.as_deref())
        .map_err(|error| error.during(file.as_deref().unwrap_or("the input".as_ref()).display()))?;
    let outcome = takeover::rewrite(&export, &Selection { types, urns, split })?;
    if !check {
        print(&outcome.export)?;
    }
    // A reader that has seen enough of the report is no failure.
    let _ = std::io::stderr().write_all(outcome.report.as_bytes());
    Ok(())
}

fn serve(engine: Option<&str>) -> Result<()> {
    with_provider(async |provider| grpc::serve(provider, engine).await)
}

fn with_provider<T>(work: impl AsyncFnOnce(Provider) -> Result<T>) -> Result<T> {
    with_runtime(work(Provider::new(steady_provider::catalog(), Platform::real())))
}

fn with_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    start_logging(Platform::real().environment.get("STEADY_LOG"))?;
    // The message may hold a secret; the call's error repeats it with secrets removed.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("steady panicked at {}", panic.location().map(ToString::to_string).unwrap_or_default());
    }));
    // The work is waiting for clouds, which one thread does as well as many, in less memory.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::permanent)?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

fn start_logging(level: Option<&str>) -> Result<()> {
    let Some(level) = level else { return Ok(()) };
    let level: LevelFilter =
        level.parse().map_err(|_| Error::permanent("STEADY_LOG must be `debug` or `off`"))?;
    // Only our own lines: those of the HTTP libraries show headers.
    let ours = Targets::new().with_target("steady_", level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(lines).with(ours).init();
    Ok(())
}
