//! Plays a history on a real CLI, which another program runs. Each question to that program is a
//! line of JSON on standard output, and each answer a line on standard input.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use steady_sim::Server;

use super::History;
use super::history::Move;
use super::player::{Player, world};
use super::pulumi::{Listed, Pulumi};
use super::search::play;
use crate::kit::engine::{Declaration, Flags, Outcome, Rejection, Release, Stack, Step};

/// The same oracle judges the CLI, and each command must end as it does on the model.
pub fn play_remotely(mut history: History) -> Result<usize, String> {
    // A fault is placed by the count of requests, which sign-in and real time change.
    history.moves.retain_mut(|step| {
        if let Move::Up { fault, .. } | Move::Destroy { fault, .. } = step {
            *fault = None;
        }
        let is_unmodelled = history.release == Release::Oldest && step.changes_provider();
        !is_unmodelled
            && !matches!(step, Move::RenameStack | Move::DestroyOldCopy | Move::Export | Move::Restore { .. })
    });
    let expected = play(&history);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.expect("a runtime starts").block_on(async {
        let sim = world(&history.family);
        let server = Server::start(sim.clone(), 0).await.map_err(|error| error.to_string())?;
        ask::<()>("start", json!({"environment": BTreeMap::from_iter(server.environment())})).await;
        let mut player = Player::new(&history, &sim, Remote);
        let verdict = player.play().await.and_then(|()| match player.results == expected.results {
            true => Ok(player.results.len()),
            false => {
                Err(format!("the CLI differs from the model, which gives:\n{}\n", expected.log.join("\n")))
            }
        });
        verdict.map_err(|why| format!("{why}\nOn the CLI:\n{}", player.log.join("\n")))
    })
}

async fn ask<T: DeserializeOwned>(command: &str, arguments: Json) -> T {
    println!("{}", json!({"command": command, "arguments": arguments}));
    // The simulator answers the provider on this thread meanwhile.
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    let line = line.ok().flatten().and_then(Result::ok).expect("an answer comes");
    serde_json::from_str(&line).expect("the answer fits the question")
}

#[derive(Deserialize)]
struct Ran {
    changed: bool,
    ids: BTreeMap<String, String>,
    errors: Vec<(String, String)>,
}

impl Ran {
    fn into_result(self) -> Result<(), String> {
        self.errors.into_iter().next().map_or(Ok(()), |(_, message)| Err(message))
    }
}

impl From<Ran> for Outcome {
    fn from(ran: Ran) -> Self {
        let errors =
            ran.errors.into_iter().map(|(name, message)| (name, Rejection { message, partial: None }));
        Self {
            steps: Vec::from_iter(ran.changed.then_some(Step::Update)),
            ids: ran.ids,
            errors: errors.collect(),
            killed: None,
        }
    }
}

struct Remote;

impl Pulumi for Remote {
    async fn up(&mut self, program: &[Declaration], flags: &Flags) -> Outcome {
        ask::<Ran>("up", json!({"program": program, "flags": flags})).await.into()
    }

    async fn destroy(&mut self, flags: &Flags) -> Outcome {
        ask::<Ran>("destroy", json!({ "flags": flags })).await.into()
    }

    async fn refresh(&mut self) -> Result<(), String> {
        ask::<Ran>("refresh", json!({})).await.into_result()
    }

    async fn import(&mut self, token: &str, name: &str, id: &str) -> Result<(), String> {
        ask::<Ran>("import_resource", json!({"token": token, "name": name, "id": id})).await.into_result()
    }

    async fn forget(&mut self, name: &str) {
        ask("forget", json!({ "name": name })).await
    }

    async fn list(&mut self) -> Vec<Listed> {
        ask("entries", json!({})).await
    }

    fn model(&mut self) -> Option<&mut Stack> {
        None
    }
}
