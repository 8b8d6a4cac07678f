//! What one call says to the user, with its secrets taken out.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use steady_schema::Properties;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::wording;
use crate::sync::lock;
use crate::value::SecretTexts;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// Shown beside the resource while the operation runs.
    Status,
    Info,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub severity: Severity,
    pub text: String,
}

#[derive(Clone)]
pub struct Reporter(Arc<Shared>);

struct Shared {
    messages: Mutex<Option<UnboundedSender<Message>>>,
    secrets: Mutex<SecretTexts>,
    last_status: Mutex<Option<String>>,
    shows_status: AtomicBool,
    settings: OnceLock<&'static Properties>,
}

impl Reporter {
    pub fn new() -> (Self, UnboundedReceiver<Message>) {
        let (messages, receiver) = unbounded_channel();
        let messages = Mutex::new(Some(messages));
        let shared = Shared {
            messages,
            secrets: Mutex::default(),
            last_status: Mutex::default(),
            shows_status: false.into(),
            settings: OnceLock::new(),
        };
        (Self(Arc::new(shared)), receiver)
    }

    /// Keeps these texts out of everything that this call says from now on.
    pub fn conceal<T: AsRef<str>>(&self, texts: impl IntoIterator<Item = T>) {
        lock(&self.0.secrets).extend(texts);
    }

    /// Whether any concealed text passes a test, such as being another spelling of a value.
    pub fn conceals(&self, test: impl Fn(&str) -> bool) -> bool {
        lock(&self.0.secrets).iter().any(test)
    }

    pub fn redact(&self, text: impl Display) -> String {
        lock(&self.0.secrets).redact(&text.to_string())
    }

    pub fn know_settings(&self, declared: &'static Properties) {
        self.0.settings.get_or_init(|| declared);
    }

    /// A text as the user is to see it.
    pub fn present(&self, text: impl Display) -> String {
        let is_setting =
            |name: &str| self.0.settings.get().is_some_and(|settings| settings.contains_key(name));
        wording::abridged(&wording::with_prefixes(&self.redact(text), is_setting))
    }

    pub fn status(&self, text: impl Display) {
        let text = text.to_string();
        if lock(&self.0.last_status).replace(text.clone()).as_ref() != Some(&text) {
            self.send(Severity::Status, text);
        }
    }

    /// Says why another attempt is needed. Output that is no terminal gets a line for each status,
    /// so a reason that differs only in its request IDs and times is not said again.
    pub fn retrying(&self, reason: impl Display) {
        fn wording(text: &str) -> impl Iterator<Item = &str> {
            text.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        }
        let text = format!("retrying: {reason}");
        let last = lock(&self.0.last_status).replace(text.clone());
        if last.is_none_or(|last| wording(&last).ne(wording(&text))) {
            self.send(Severity::Status, text);
        }
    }

    /// What the status line said is over, so a later timeout is not put down to it.
    pub fn clear_status(&self) {
        lock(&self.0.last_status).take();
    }

    pub fn last_status(&self) -> Option<String> {
        lock(&self.0.last_status).clone()
    }

    pub fn info(&self, text: impl Display) {
        self.send(Severity::Info, text);
    }

    pub fn warn(&self, text: impl Display) {
        self.send(Severity::Warning, text);
    }

    /// Ends the stream of messages, even if a task that outlives the call holds a clone.
    pub fn finish(&self) {
        // The engine would go on showing the last status beside the finished resource.
        if self.0.shows_status.load(Ordering::Relaxed) {
            self.send(Severity::Status, "");
        }

        lock(&self.0.messages).take();
    }

    fn send(&self, severity: Severity, text: impl Display) {
        self.0.shows_status.store(severity == Severity::Status, Ordering::Relaxed);
        if let Some(messages) = &*lock(&self.0.messages) {
            // It fails only when the engine has dropped the call, and nobody is left to tell.
            let _ = messages.send(Message { severity, text: self.present(text) });
        }
    }
}
