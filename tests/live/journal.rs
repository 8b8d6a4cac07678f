//! What a run says: shown at once, and kept for the report.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<String>>);

impl Journal {
    pub fn say(&self, text: impl Display) {
        show(&text);
        self.0.lock().unwrap().push_str(&format!("{text}\n"));
    }

    pub fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

/// Ctrl-C also ends a `tee` that reads this, which must not stop the clean-up.
pub fn show(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
