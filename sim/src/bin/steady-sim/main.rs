//! `steady-sim`: the simulator on loopback.

mod command;
mod fence;
mod world;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use serde_json::json;
use steady_sim::aws::{MotoGuard, install_moto};
use steady_sim::{Server, Simulator};

use self::fence::Fence;
use self::world::World;

type Result<T> = std::result::Result<T, String>;
type Variables = BTreeMap<String, String>;

/// Simulates cloud APIs on 127.0.0.1, for running Pulumi programs without an account.
///
/// Without a command, it prints the environment variables that point the steady provider at it,
/// and serves until it is ended. Everything is kept in memory. Routes under /_sim/ move the clock,
/// inject faults and show the requests received.
#[derive(Parser)]
#[command(name = "steady-sim", version, verbatim_doc_comment, args_conflicts_with_subcommands = true)]
struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    start: Start,
    /// Print the variables as one line of JSON instead of `export` lines
    #[arg(long)]
    json: bool,
    /// End when standard input is closed
    #[arg(long)]
    exit_with_stdin: bool,
}

#[derive(Args)]
struct Start {
    /// The port to listen on [default: any free port]
    #[arg(long)]
    port: Option<u16>,
    /// A JSON file with the simulator's settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a command against the simulator, cut off from the real clouds, and pass its exit code on
    #[command(after_help = "Example:\n  steady-sim run --world .sim -- pulumi up")]
    Run {
        /// Keep the simulator running for later commands that name this folder
        #[arg(long, value_name = "DIR")]
        world: Option<PathBuf>,
        #[command(flatten)]
        start: Start,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// End a world that `run --world` has kept, with all that is in it
    Stop {
        #[arg(long, value_name = "DIR")]
        world: PathBuf,
    },
    /// Install moto, which the simulator's AWS is built on. It needs Python 3.11 or later
    InstallMoto,
    /// The process behind a kept world
    #[command(hide = true)]
    Keep {
        world: PathBuf,
        #[command(flatten)]
        start: Start,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let _moto = MotoGuard;
    dispatch(Options::parse()).await.unwrap_or_else(|message| {
        let _ = writeln!(io::stderr(), "steady-sim: {message}");
        ExitCode::FAILURE
    })
}

async fn dispatch(options: Options) -> Result<ExitCode> {
    match options.command {
        Some(Command::Run { world: Some(folder), start, command }) => {
            return command::run(&command, &World::at(&folder)?.join(&start)?).await;
        }
        Some(Command::Run { world: None, start, command }) => {
            let (_server, _fence, variables) = start.fenced().await?;
            return command::run(&command, &variables).await;
        }
        Some(Command::Keep { world, start }) => {
            let (_server, _fence, variables) = start.fenced().await?;
            World::at(&world)?.keep(&variables).await?;
        }
        Some(Command::Stop { world }) => World::at(&world)?.stop()?,
        Some(Command::InstallMoto) => install_moto()?,
        None => serve(&options).await?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Start {
    async fn listen(&self) -> Result<Server> {
        let (sim, port) = (Simulator::new(), self.port.unwrap_or(0));
        if let Some(file) = &self.settings {
            let about = |error: &dyn std::error::Error| format!("cannot use {}: {error}", file.display());
            let bytes = std::fs::read(file).map_err(|error| about(&error))?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let settings = serde_json::from_str(&text).map_err(|error| about(&error))?;
            sim.configure(|old| *old = settings);
        }
        Server::start(sim, port).await.map_err(|error| format!("cannot listen on 127.0.0.1:{port}: {error}"))
    }

    /// Both serve until they are dropped.
    async fn fenced(&self) -> Result<(Server, Fence, Variables)> {
        let server = self.listen().await?;
        let fence = Fence::start().await.map_err(|error| format!("cannot listen on 127.0.0.1: {error}"))?;
        let variables = server.environment().into_iter().chain(fence.environment());
        let variables = variables.map(|(name, value)| (name.into(), value)).collect();
        Ok((server, fence, variables))
    }
}

async fn serve(options: &Options) -> Result<()> {
    let server = options.start.listen().await?;
    announce(&server, options.json).map_err(|error| format!("cannot print the variables: {error}"))?;
    if !options.exit_with_stdin {
        // Returning drops the server, which removes its certificate file.
        return tokio::signal::ctrl_c().await.map_err(|error| format!("cannot wait for Ctrl-C: {error}"));
    }
    // A read error means the same as the end: no one is there any more.
    let _ = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await;
    Ok(())
}

fn announce(server: &Server, json: bool) -> io::Result<()> {
    let variables = server.environment();
    let text = if json {
        format!("{}\n", json!(BTreeMap::from_iter(variables)))
    } else {
        variables
            .iter()
            .map(|(name, value)| format!("export {name}='{}'\n", value.replace('\'', r"'\''")))
            .collect()
    };
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
