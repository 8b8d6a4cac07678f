//! Whose an earlier export is, and from when.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use steady_core::error::{Error, Result};

use super::State;
use super::record::Record;
use crate::pulumi::{self, Pulumi, Update};

/// A history gives its times rounded down to this.
const SECOND: SignedDuration = SignedDuration::from_secs(1);

pub struct Origin {
    /// With its secrets in clear.
    pub state: State,
    /// When the stack was last known to be as the export shows it.
    pub at: Timestamp,
    /// Otherwise a stack of the same name in another backend may have written it.
    pub is_in_history: bool,
}

pub fn read(file: &Path, pulumi: &Pulumi, current: &State) -> Result<Origin> {
    let about_the_file = |error: Error| error.during(file.display());
    let bytes = crate::export::read(Some(file)).map_err(about_the_file)?;
    let mut document = super::state::document(&bytes).map_err(about_the_file)?;
    ensure_same_names(&State::of(document.clone()).map_err(about_the_file)?, pulumi)
        .map_err(about_the_file)?;
    pulumi::decrypt(&mut document)?;
    let (state, history) = (State::of(document)?, pulumi.history()?);

    let saved = state
        .saved_at()
        .ok_or_else(|| about_the_file(Error::permanent("the export's `manifest` has no time")))?;
    let written =
        std::fs::metadata(file).and_then(|it| it.modified()).ok().and_then(|time| time.try_into().ok());
    let at = moment(saved, written, &history, current.saved_at());
    Ok(Origin { is_in_history: is_in_history(&state, current, &history), state, at })
}

fn ensure_same_names(export: &State, pulumi: &Pulumi) -> Result<()> {
    let (stack, project) = pulumi.names();
    if export.records.is_empty() {
        return Err(
            Error::permanent("the export has no resources").advise("Give one from before the mistake.")
        );
    }
    for record in &export.records {
        let (its_stack, its_project) = record.urn.stack_and_project();
        if its_stack != stack || project.is_some_and(|project| project != its_project) {
            return Err(Error::permanent(format!(
                "it is an export of the stack `{its_stack}` in the project `{its_project}`, and not of {}",
                pulumi.stack
            )));
        }
    }
    Ok(())
}

/// An export does not say when it was taken, only when Pulumi `saved` the state. A file that was
/// `written` before the state changed again was taken then. A later one was fetched from the past.
fn moment(
    saved: Timestamp,
    written: Option<Timestamp>,
    history: &[Update],
    last_saved: Option<Timestamp>,
) -> Timestamp {
    let starts = history
        .iter()
        .filter(|it| it.end_time.is_none_or(|end| end > saved) && end_of(it.start_time) > saved);
    let changes =
        starts.map(|update| end_of(update.start_time)).chain(last_saved.filter(|last| *last > saved));
    let next_change = changes.min().unwrap_or(Timestamp::MAX);
    written.filter(|written| (saved..next_change).contains(written)).unwrap_or(saved)
}

fn end_of(second: Timestamp) -> Timestamp {
    second.checked_add(SECOND).unwrap_or(second)
}

/// The engine gives each provider a random ID, and dates each entry during the run that makes it.
fn is_in_history(export: &State, current: &State, history: &[Update]) -> bool {
    let is_shared =
        |it: &Record| it.is_provider() && current.records.iter().any(|own| own.reference() == it.reference());
    let is_dated_here = |record: &Record| {
        let created = record.text("created").parse::<Timestamp>();
        let span = |update: &Update| update.start_time..end_of(update.end_time.unwrap_or(update.start_time));
        created.is_ok_and(|time| history.iter().any(|update| span(update).contains(&time)))
    };
    export.records.iter().any(|record| is_shared(record) || is_dated_here(record))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_dated_by_its_writing_only_if_the_state_had_not_changed_by_then() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let run = |start, end| Update { start_time: at(start), end_time: Some(at(end)) };
        let history = [run(90, 100), run(500, 510), run(900, 910)];
        let moment = |written| moment(at(100), Some(at(written)), &history, Some(at(910)));
        assert_eq!([300, 600, 1000, 50].map(moment), [300, 100, 100, 100].map(at));
    }
}
