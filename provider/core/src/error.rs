//! The vocabulary of failure. A cloud's client sorts what goes wrong into a [`Kind`], and the
//! retry policy and the resources act on that.

use std::any::Any;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

const LONGEST_MESSAGE: usize = 2000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Refused for now because of a rate limit.
    Throttled,
    /// Had no effect, and may work next time.
    Transient,
    /// A write that may or may not have taken effect.
    OutcomeUnknown,
    /// Refused because of something that the cloud may not have caught up with.
    NotVisibleYet,
    /// The API itself said that the object does not exist.
    Gone,
    /// The name is taken, or the object is not in the state that the request needs.
    Conflict,
    /// Waiting will not help, or has been tried.
    Permanent,
}

impl Kind {
    /// Whether another attempt may end differently.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Throttled | Self::Transient | Self::OutcomeUnknown | Self::NotVisibleYet)
    }
}

/// Boxed, because every `?` in the binary has code to move one, and every waiting call room for one.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
pub struct Details {
    pub kind: Kind,
    pub message: String,
    /// The cloud's own name for the failure.
    pub code: Option<String>,
    /// How long the cloud asked us to stay away.
    pub retry_after: Option<Duration>,
    /// Limits retrying where a mistake looks the same as a passing fault.
    pub patience: Option<Duration>,
    /// Retried so often that success comes soon after it becomes possible, with no backing off.
    pub prompt: bool,
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl Error {
    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self::of(kind, message.to_string())
    }

    fn of(kind: Kind, message: String) -> Self {
        Self(Box::new(Details {
            kind,
            message,
            code: None,
            retry_after: None,
            patience: None,
            prompt: false,
        }))
    }

    fn changed(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn permanent(message: impl Display) -> Self {
        Self::new(Kind::Permanent, message)
    }

    /// A fault of steady's own.
    pub fn bug(message: impl Display) -> Self {
        Self::permanent(format!("{message}. This is a bug in steady; please report it."))
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        self.changed(|it| it.kind = kind)
    }

    pub fn with_message(self, message: String) -> Self {
        self.changed(|it| it.message = message)
    }

    pub fn with_code(self, code: impl Display) -> Self {
        self.changed(|it| it.code = Some(code.to_string()))
    }

    pub fn without_code(self) -> Self {
        self.changed(|it| it.code = None)
    }

    pub fn with_retry_after(self, pause: Option<Duration>) -> Self {
        self.changed(|it| it.retry_after = pause)
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        self.changed(|it| it.patience = Some(patience))
    }

    /// For lag behind a call whose quota allows an attempt or two a second.
    pub fn promptly(self) -> Self {
        self.changed(|it| it.prompt = true)
    }

    /// Gives a not-found or a conflict this long to turn out to be lag.
    pub fn maybe_lag(self, patience: Duration) -> Self {
        match self.kind {
            Kind::Gone | Kind::Conflict => self.with_kind(Kind::NotVisibleYet).with_patience(patience),
            _ => self,
        }
    }

    /// Limits retrying, unless the error has a limit of its own.
    pub fn or_patience(self, patience: Duration) -> Self {
        self.changed(|it| it.patience = it.patience.or(Some(patience)))
    }

    /// Says in front what was being done.
    pub fn during(self, action: impl Display) -> Self {
        self.changed(|it| it.message = format!("{action}: {}", it.message))
    }

    /// Adds a sentence that says what to do next.
    pub fn advise(self, advice: impl Display) -> Self {
        self.changed(|it| it.message = format!("{}. {advice}", it.message.trim_end_matches('.')))
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }
}

/// A server's words, made fit for a message.
pub fn quote(text: &str) -> String {
    text.chars().take(LONGEST_MESSAGE).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A library's error with all that led to it.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub trait OrGone<T> {
    /// Turns a definite not-found into `None`.
    fn or_gone(self) -> Result<Option<T>>;
}

impl<T> OrGone<T> for Result<T> {
    fn or_gone(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.kind == Kind::Gone => Ok(None),
            other => other.map(Some),
        }
    }
}

/// Makes a panic the error of one call, instead of the end of the process.
pub(crate) async fn catch_panic<T, E: From<Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|payload| Err(panicked(payload).into()))
}

fn panicked(payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::bug(format!("the call panicked: {text}"))
}
