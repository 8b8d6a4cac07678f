//! What a simulated cloud provides to the core.

use jiff::Timestamp;

use crate::message::{Request, Response};

/// What a request is, as far as the log and the faults care.
#[derive(Default)]
pub(crate) struct Description {
    pub service: &'static str,
    /// For APIs that have one path: the operation.
    pub action: Option<String>,
    pub write: bool,
    pub token_call: bool,
    pub reply_has_checksum: bool,
    pub principal: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Normal,
    /// Answer from the state before the latest write.
    Stale,
    /// The caller is an administrator: no token, permission or quota is checked.
    Outside,
}

pub(crate) struct Context<'a, S> {
    pub now: Timestamp,
    pub settings: &'a S,
    pub mode: Mode,
    /// Whether a rule may yet ask for a stale read, for a cloud to which the past is costly.
    pub expects_stale_read: bool,
}

/// Injected failures that each cloud words in its own way.
#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    Throttled,
    Forbidden,
    Internal,
}

/// `S` is the simulator's settings, among which each cloud finds its own.
pub(crate) trait Cloud<S> {
    /// `None` if the request is for no route of this cloud. Only the path may decide, not the host.
    fn describe(&self, request: &Request) -> Option<Description>;
    /// Carries out whatever has come due by itself.
    fn catch_up(&mut self, now: Timestamp, settings: &S);
    /// Whether the request's host can be reached at all.
    fn resolves(&self, _request: &Request, _context: &Context<S>) -> bool {
        true
    }
    fn answer(&mut self, request: &Request, context: &Context<S>) -> Response;
    fn refuse(&self, request: &Request, refusal: Refusal) -> Response;
    /// Refuses the request's token until `restore_tokens`.
    fn revoke_token(&mut self, request: &Request);
    fn restore_tokens(&mut self);
    fn corrupt_checksum(&self, response: Response) -> Response;
}
