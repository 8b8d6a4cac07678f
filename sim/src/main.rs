//! `steady-sim`: the simulator on loopback.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use serde_json::Value;
use steady_sim::{Server, Simulator};

/// Simulates cloud APIs on 127.0.0.1, for running Pulumi programs without an account.
///
/// Prints the environment variables that point the steady provider at it, then serves until it is
/// ended. Everything is kept in memory. Routes under /_sim/ move the clock, inject faults and show
/// the requests received.
#[derive(Parser)]
#[command(name = "steady-sim", version, verbatim_doc_comment)]
struct Options {
    /// The port to listen on [default: any free port]
    #[arg(long)]
    port: Option<u16>,
    /// Print the variables as one line of JSON instead of `export` lines
    #[arg(long)]
    json: bool,
    /// End when standard input is closed
    #[arg(long)]
    exit_with_stdin: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("steady-sim: {message}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> Result<(), String> {
    let port = options.port.unwrap_or(0);
    let server = Server::start(Simulator::new(), port)
        .await
        .map_err(|error| format!("cannot listen on 127.0.0.1:{port}: {error}"))?;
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
        format!("{}\n", Value::from_iter(variables))
    } else {
        variables.iter().map(|(name, value)| format!("export {name}={value}\n")).collect()
    };
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
