//! A simulator that outlasts one command. Its process holds a lock in the world's folder, and ends
//! when the file with its variables is removed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Result, Start, Variables};

const VARIABLES: &str = "variables.json";
/// Held by the simulator.
const RUNNING: &str = "running.lock";
/// Held by a command while it starts or stops the simulator.
const DOOR: &str = "door.lock";
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

pub struct World(PathBuf);

impl World {
    pub fn at(folder: &Path) -> Result<Self> {
        std::path::absolute(folder).map(Self).map_err(|error| format!("--world: {error}"))
    }

    fn explain(&self, error: io::Error) -> String {
        format!("cannot use the world {}: {error}", self.0.display())
    }

    fn file(&self, name: &str) -> io::Result<File> {
        File::options().read(true).append(true).create(true).open(self.0.join(name))
    }

    fn locked(&self, name: &str) -> io::Result<File> {
        let file = self.file(name)?;
        file.lock().map(|()| file)
    }

    fn is_running(&self) -> io::Result<bool> {
        Ok(self.file(RUNNING)?.try_lock().is_err())
    }

    /// The world's variables, once it runs.
    pub fn join(&self, start: &Start) -> Result<Variables> {
        let join = || {
            fs::create_dir_all(&self.0)?;
            let _door = self.locked(DOOR)?;
            if !self.is_running()? {
                self.launch(start)?;
            } else if start.settings.is_some() || start.port.is_some() {
                let _ = writeln!(
                    io::stderr(),
                    "steady-sim: the world is running already, with the port and settings that it had"
                );
            }
            Ok(serde_json::from_slice(&fs::read(self.0.join(VARIABLES))?)?)
        };
        join().map_err(|error| self.explain(error))
    }

    fn launch(&self, start: &Start) -> io::Result<()> {
        if self.0.join(VARIABLES).exists() {
            let _ = writeln!(io::stderr(), "steady-sim: the world had ended, so it begins again, empty");
        }
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("keep").arg(&self.0).args(start.port.map(|port| format!("--port={port}")));
        command.args(start.settings.iter().flat_map(|file| [Path::new("--settings"), file]));
        // Ctrl-C is for the command, and not for the world.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()).is_some() {
            return Ok(());
        }
        let mut complaint = String::new();
        child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut complaint)).transpose()?;
        Err(io::Error::other(complaint.trim().trim_start_matches("steady-sim: ")))
    }

    /// Says that the world is ready, and returns when it is to end.
    pub async fn keep(&self, variables: &Variables) -> Result<()> {
        let file = self.0.join(VARIABLES);
        let announce = || {
            let running = self.locked(RUNNING)?;
            fs::write(&file, serde_json::to_vec(variables)?)?;
            writeln!(io::stdout(), "ready").map(|()| running)
        };
        let _running = announce().map_err(|error| self.explain(error))?;
        let ours = fs::read(&file).ok();
        // The folder may be removed and made again for another world between two looks.
        while fs::read(&file).ok() == ours {
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        Ok(())
    }

    pub fn stop(&self) -> Result<()> {
        let stop = || {
            let _door = self.locked(DOOR)?;
            fs::remove_file(self.0.join(VARIABLES))?;
            self.locked(RUNNING).map(drop)
        };
        match self.0.join(VARIABLES).exists() {
            true => stop().map_err(|error| self.explain(error)),
            false => Ok(()),
        }
    }
}
