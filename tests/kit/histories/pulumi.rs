//! The commands that a history needs of an engine, be it the model or a real CLI.

use serde::Deserialize;

use crate::kit::engine::{Declaration, Flags, Outcome, Stack};

/// An entry, as `pulumi stack export` shows it to a user.
#[derive(Debug, Deserialize)]
pub struct Listed {
    pub name: String,
    pub id: String,
    pub condemned: bool,
}

pub trait Pulumi {
    async fn up(&mut self, program: &[Declaration], flags: &Flags) -> Outcome;
    async fn destroy(&mut self, flags: &Flags) -> Outcome;
    async fn refresh(&mut self) -> Result<(), String>;
    async fn import(&mut self, token: &str, name: &str, id: &str) -> Result<(), String>;
    /// `pulumi state delete`.
    async fn forget(&mut self, name: &str);
    async fn list(&mut self) -> Vec<Listed>;
    /// For the moves that only the model plays.
    fn model(&mut self) -> Option<&mut Stack>;
}

impl Pulumi for Stack {
    async fn up(&mut self, program: &[Declaration], flags: &Flags) -> Outcome {
        self.up_with(program, flags).await
    }

    async fn destroy(&mut self, flags: &Flags) -> Outcome {
        self.up_with(&[], flags).await
    }

    async fn refresh(&mut self) -> Result<(), String> {
        Stack::refresh(self).await.map(drop).map_err(|rejection| rejection.message)
    }

    async fn import(&mut self, token: &str, name: &str, id: &str) -> Result<(), String> {
        let found = Stack::import(self, token, name, id).await.map_err(|rejection| rejection.message)?;
        found.then_some(()).ok_or(format!("{id} does not exist"))
    }

    async fn forget(&mut self, name: &str) {
        self.entries.retain(|entry| entry.name != name || entry.condemned);
    }

    async fn list(&mut self) -> Vec<Listed> {
        let entries = self.entries.iter();
        entries
            .map(|it| Listed { name: it.name.clone(), id: it.stored.id.clone(), condemned: it.condemned })
            .collect()
    }

    fn model(&mut self) -> Option<&mut Stack> {
        Some(self)
    }
}
