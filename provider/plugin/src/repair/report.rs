//! What a command says about each resource, to people and to programs.

use std::fmt::{self, Display};

use jiff::Timestamp;
use serde::Serialize;
use steady_core::resource::import_command;
use steady_core::urn::Urn;

use super::record::Record;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// A live object goes into the state.
    Record,
    /// An entry stays, and the next `up` finishes its object.
    Keep,
    /// An entry leaves the state, because its object is gone.
    Drop,
    /// There is nothing to do.
    Clear,
    /// An object that may be the stack's stays out of the state.
    Unproven,
    /// An object comes back, and goes into the state.
    Restore,
    /// A container or a grant is made again, for what is restored.
    Remake,
    /// An object that was made meanwhile leaves the state, and stays in the cloud.
    Release,
    /// It is past saving.
    Lost,
    /// It is not steady's to mend.
    Skip,
    Fail,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub outcome: Outcome,
    pub urn: String,
    pub id: Option<String>,
    pub details: Vec<String>,
    /// Until when it can be restored.
    pub deadline: Option<Timestamp>,
    /// What the user may run.
    pub command: Option<String>,
}

impl Finding {
    pub(super) fn new(outcome: Outcome, record: &Record, detail: impl Display) -> Self {
        let id = Some(record.text("id").to_owned()).filter(|id| !id.is_empty());
        let details = vec![format!("{}.", detail.to_string().trim_end_matches('.'))];
        Self { outcome, urn: record.urn.to_string(), id, details, deadline: None, command: None }
    }

    pub(super) fn noting(mut self, remarks: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(remarks);
        self
    }

    /// Offers the command that imports `id` in the place of `record`, under `name`.
    pub(super) fn importing(self, record: &Record, name: &str, id: &str, stack: &str) -> Self {
        let mut options = vec!["--stack".to_owned(), stack.into()];
        if record.urn.has_parent {
            options.extend(["--parent".into(), format!("parent={}", record.text("parent"))]);
        }
        let urn = record.urn.sibling(record.urn.types(), name);
        Self { command: Some(import_command(id, &urn, Some(record.provider_urn()), &options)), ..self }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resource =
            self.urn.parse().map_or(self.urn.clone(), |urn: Urn| format!("{} ({})", urn.name, urn.token));
        writeln!(f, "{:9}{resource}", format!("{:?}", self.outcome).to_lowercase())?;
        let deadline =
            self.deadline.map(|time| time.strftime("That is possible until %Y-%m-%d %H:%M UTC.").to_string());
        let (first, rest) = self.details.split_at(self.details.len().min(1));
        let lines = self.id.iter().chain(first).chain(&deadline).chain(rest).flat_map(|text| text.lines());
        lines
            .map(String::from)
            .chain(self.command.iter().map(|it| format!("  {it}")))
            .try_for_each(|line| writeln!(f, "{:9}{line}", ""))
    }
}
