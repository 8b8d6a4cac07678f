//! Which objects the program declares, as far as the deployment has got. Every provider instance is
//! a process of its own, and a delete in one must respect what the others have been told.

mod event;
mod journal;
mod name;
mod standing;
mod view;

use std::sync::Mutex;

pub use self::event::Event;
use self::journal::Journal;
pub use self::name::{Designation, Name};
pub use self::standing::{Life, Standing};
pub use self::view::{HeldParent, Occasion, View};
use crate::error::{Error, Result};
use crate::ownership::short_hash;
use crate::run::{Run, Service};
use crate::sync::lock;

/// A provider without an engine is alone, and needs no journal.
pub struct Holds(Mutex<(Option<Journal>, View)>);

impl Service for Holds {
    fn start(run: &Run) -> Result<Self> {
        let open = |address: &String| Journal::open(&std::env::temp_dir(), &short_hash(address.as_bytes()));
        let journal = run.configuration.engine.as_ref().map(open).transpose().map_err(unusable)?;
        Ok(Self(Mutex::new((journal, View::default()))))
    }
}

impl Holds {
    pub fn note(&self, event: Event) -> Result<()> {
        let (journal, view) = &mut *lock(&self.0);
        match journal {
            Some(journal) => {
                journal.append(&serde_json::to_string(&event).map_err(Error::bug)?).map_err(unusable)?
            }
            None => view.apply(event),
        }
        Ok(())
    }

    pub fn consult<T>(&self, question: impl FnOnce(&View) -> T) -> Result<T> {
        let (journal, view) = &mut *lock(&self.0);
        if let Some(journal) = journal {
            let news = journal.news().map_err(unusable)?;
            news.lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .for_each(|event| view.apply(event));
        }
        Ok(question(view))
    }
}

fn unusable(error: std::io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::permanent(format!("steady cannot keep its record of this run in {}: {error}", folder.display()))
        .advise("Set TMPDIR, or TMP on Windows, to a local folder that you can write in.")
}
