//! How a run ended.

use std::fmt;

use crate::kit::engine::Entry;

#[derive(Default)]
pub struct Report {
    /// Each case and way of signing in, with what became of it.
    pub results: Vec<(String, Verdict)>,
    /// The type and ID of what could not be deleted.
    pub left_behind: Vec<String>,
}

pub enum Verdict {
    Passed,
    Failed(String),
    Interrupted(String),
    LeftOut(String),
}

impl Report {
    pub fn leave(&mut self, entry: &Entry) {
        self.left_behind.push(format!("{} {}", entry.token(), entry.stored.id));
    }

    pub fn is_clean(&self) -> bool {
        let is_bad = |verdict: &Verdict| matches!(verdict, Verdict::Failed(_) | Verdict::Interrupted(_));
        self.left_behind.is_empty() && !self.results.iter().any(|(_, verdict)| is_bad(verdict))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Results")?;
        for (subject, verdict) in &self.results {
            match verdict {
                Verdict::Passed => writeln!(f, "  passed       {subject}"),
                Verdict::Failed(why) => writeln!(f, "  FAILED       {subject}: {why}"),
                Verdict::Interrupted(why) => writeln!(f, "  interrupted  {subject}: {why}"),
                Verdict::LeftOut(why) => writeln!(f, "  left out     {subject}: {why}"),
            }?;
        }
        if self.left_behind.is_empty() {
            return writeln!(
                f,
                "\nAll that the run is known to have made is deleted, as far as the plan said it can be."
            );
        }
        writeln!(f, "\nLEFT BEHIND, to be deleted by hand")?;
        self.left_behind.iter().try_for_each(|object| writeln!(f, "  {object}"))
    }
}
