//! The line to moto and its front, which are Python. It blocks, so that no time passes on tokio's
//! paused clock while they answer.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::message::{HTML, Response, response};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const REQUIREMENTS: &str = include_str!("../../../tools/python/moto.txt");

/// The Python package `front`, by file name.
const FRONT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/front.rs"));

/// One for the whole process. It ends when its standard input, which `Child` holds, is closed.
static SERVER: OnceLock<Result<(Mutex<Child>, u16), String>> = OnceLock::new();

/// For `main` to hold. Dropping it ends moto and waits for that, so that no process outlives the program.
pub struct MotoGuard;

impl Drop for MotoGuard {
    fn drop(&mut self) {
        if let Some(Ok((server, _))) = SERVER.get()
            && let Ok(mut server) = server.lock()
        {
            // Waiting closes the standard input first.
            let _ = server.wait();
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Reply { status: u16, headers: BTreeMap<String, String>, body: String },
    Broken { broken: String },
}

/// An AWS of its own, made on the first question.
#[derive(Default)]
pub(super) struct Moto(Option<BufReader<TcpStream>>);

impl Moto {
    pub fn is_started(&self) -> bool {
        self.0.is_some()
    }

    /// A failure of the simulator itself is a 400 that says why, which no client retries.
    pub fn ask(&mut self, question: &Value) -> Response {
        let problem = match self.exchange(question) {
            Ok(Answer::Reply { status, headers, body }) => {
                let mut reply = response(status, HTML, body);
                let parse = |(name, value): (String, String)| {
                    Some((name.parse::<http::HeaderName>().ok()?, value.parse().ok()?))
                };
                reply
                    .headers_mut()
                    .extend(headers.into_iter().filter_map(parse).collect::<http::HeaderMap>());
                return reply;
            }
            Ok(Answer::Broken { broken }) => broken,
            Err(error) => error.to_string(),
        };
        let _ = writeln!(io::stderr(), "steady-sim: AWS: {problem}");
        response(400, HTML, problem)
    }

    fn exchange(&mut self, question: &Value) -> io::Result<Answer> {
        let line = match &mut self.0 {
            Some(line) => line,
            None => {
                let (_, port) =
                    SERVER.get_or_init(start).as_ref().map_err(|e| io::Error::other(e.clone()))?;
                let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
                stream.set_nodelay(true)?;
                self.0.insert(BufReader::new(stream))
            }
        };
        line.get_mut().write_all(format!("{question}\n").as_bytes())?;
        let mut answer = String::new();
        line.read_line(&mut answer)?;
        Ok(serde_json::from_str(&answer)?)
    }
}

/// moto's virtual environment: in `STEADY_TOOLS`, in the checkout that built this program, or in the user's cache.
fn home() -> PathBuf {
    let named = std::env::var_os("STEADY_TOOLS").map(|tools| PathBuf::from(tools).join("moto"));
    let checkout = Some(Path::new(CRATE).join("../.tools/moto")).filter(|folder| folder.is_dir());
    named
        .or(checkout)
        .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache/steady-sim/moto"))
}

pub fn install_moto() -> Result<(), String> {
    let (home, pins) = (home(), REQUIREMENTS.lines().filter(|line| !line.starts_with('#')));
    let run = |command: &mut Command| match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("moto was not installed in {}: {status}", home.display())),
        Err(error) => Err(format!("cannot run {}: {error}", command.get_program().display())),
    };
    run(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
    run(Command::new(home.join("bin/python"))
        .args(["-m", "pip", "install", "--quiet", "--no-deps"])
        .args(pins))
}

fn start() -> Result<(Mutex<Child>, u16), String> {
    let python = home().join("bin/python");
    let advice = "run `steady-sim install-moto`";
    // The front has read all of its files by the time that it prints its port.
    let packages = unpack().map_err(|error| format!("cannot unpack moto's front: {error}"))?;
    let mut command = Command::new(&python);
    // Ctrl-C is for the program that uses the simulator, which may need it to finish.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .args(["-m", "front"])
        .current_dir("/")
        .env_clear()
        .env("PYTHONPATH", packages.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {}: {error}; {advice}", python.display()))?;
    let port =
        child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok()?.parse().ok());
    Ok((Mutex::new(child), port.ok_or(format!("moto did not start; {advice}"))?))
}

fn unpack() -> io::Result<TempDir> {
    let packages = TempDir::new()?;
    let front = packages.path().join("front");
    fs::create_dir(&front)?;
    FRONT.iter().try_for_each(|(name, text)| fs::write(front.join(name), text))?;
    Ok(packages)
}
