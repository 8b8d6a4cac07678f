//! The checks that `doctor` is made of, and what they find.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use serde::Serialize;
use steady_schema::Package;
use tokio::sync::mpsc::UnboundedReceiver;
use url::Url;

use crate::context::{Context, Message, Reporter, Severity};
use crate::error::{Error, Result};
use crate::net::{Effect, MOST_REDIRECTS, Network, Response, next_hop};
use crate::run::Run;

const EXAMINATION_TIMEOUT: Duration = Duration::from_secs(300);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Serialize)]
pub struct Findings {
    sections: Vec<Section>,
    problems: usize,
}

#[derive(Serialize)]
struct Section {
    title: String,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    subject: String,
    failed: bool,
    text: String,
}

impl Findings {
    pub fn verdict(&self) -> Result<()> {
        match self.problems {
            0 => Ok(()),
            1 => Err(Error::permanent("1 check failed")),
            problems => Err(Error::permanent(format!("{problems} checks failed"))),
        }
    }
}

impl Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Section { title, checks } in &self.sections {
            writeln!(f, "{title}")?;
            for Check { subject, failed, text } in checks {
                writeln!(f, "  {subject:<12} {}{text}", if *failed { "FAILED: " } else { "" })?;
            }
        }
        Ok(())
    }
}

/// What a cloud's checks work with. They make single attempts, so that a fault shows at once.
pub struct Examination {
    pub run: Arc<Run>,
    pub cx: Context,
    package: &'static Package,
    messages: UnboundedReceiver<Message>,
    findings: Findings,
}

impl Examination {
    /// `messages` are those of `report`.
    pub fn new(
        run: Arc<Run>,
        package: &'static Package,
        report: Reporter,
        messages: UnboundedReceiver<Message>,
    ) -> Self {
        let cx = Context::new(EXAMINATION_TIMEOUT, run.cancel.clone(), report);
        Self { run, cx, package, messages, findings: Findings::default() }
    }

    pub fn findings(self) -> Findings {
        self.findings
    }

    pub async fn section(&mut self, title: &str, checks: impl AsyncFnOnce(&mut Self) -> Result<()>) {
        self.findings.sections.push(Section { title: title.into(), checks: Vec::new() });
        if let Err(error) = checks(self).await {
            self.check("settings", Err::<&str, _>(error));
        }
        while let Ok(message) = self.messages.try_recv() {
            if message.severity == Severity::Warning {
                self.note("warning", message.text);
            }
        }
    }

    /// Whether a setting whose name starts with `prefix` has a value, other than by default.
    pub fn has_setting(&self, prefix: &str) -> bool {
        let declared = self.package.config.variables.iter();
        let mut named =
            declared.filter(|(name, setting)| name.starts_with(prefix) && setting.default.is_none());
        named.any(|(name, _)| self.run.configuration.values.values.contains_key(name))
    }

    pub fn note(&mut self, subject: &str, text: impl Display) {
        self.record(subject, false, text);
    }

    fn record(&mut self, subject: &str, failed: bool, text: impl Display) {
        let text = self.cx.report.present(text).replace(char::is_control, " ");
        if let Some(section) = self.findings.sections.last_mut() {
            section.checks.push(Check { subject: subject.into(), failed, text });
        }
        self.findings.problems += usize::from(failed);
    }

    /// Records an outcome, and says whether it is good.
    pub fn check(&mut self, subject: &str, outcome: Result<impl Display>) -> bool {
        match &outcome {
            Ok(text) => self.note(subject, text),
            Err(error) => self.record(subject, true, error),
        }
        outcome.is_ok()
    }

    /// Checks the route to a URL and asks for its headers, without credentials.
    pub async fn connect(&mut self, url: &Url) -> Result<bool> {
        Ok(self.head(url).await?.is_some())
    }

    /// Goes the way of a download, on which each redirect has a route of its own.
    pub async fn follow(&mut self, mut url: Url) -> Result<()> {
        for _ in 0..=MOST_REDIRECTS {
            self.cx.report.conceal(url.query());
            // Neither fails on a URL that has a host.
            let _ = (url.set_username(""), url.set_password(None));
            let Some(reply) = self.head(&url).await? else { return Ok(()) };
            let Some(next) = next_hop(&url, &reply).transpose() else { return Ok(()) };
            self.check("redirect", next.clone().map(|next| next.origin().ascii_serialization()));
            let Ok(next) = next else { return Ok(()) };
            url = next;
        }
        self.check(
            "redirect",
            Err::<&str, _>(Error::permanent(format!("there are more than {MOST_REDIRECTS}"))),
        );
        Ok(())
    }

    /// `None` if a check failed.
    async fn head(&mut self, url: &Url) -> Result<Option<Response>> {
        let network = self.run.service::<Network>()?;
        let request = http::Request::head(url.as_str()).body(Default::default()).map_err(Error::permanent)?;
        let route = network.route(&self.cx, request.uri());
        // Without a tunnel, the reply may be the proxy's own.
        let relayed = url.scheme() == "http" && route.as_ref().is_ok_and(|route| route.proxy().is_some());
        if !self.check("route", route) {
            return Ok(None);
        }
        let reply = network.send(&self.cx, request, Effect::Read, REQUEST_TIMEOUT).await;
        let outcome = reply.as_ref().map_err(Error::clone).and_then(|reply| match reply.status() {
            status if relayed && may_be_a_refusal(status) => {
                Err(Error::permanent(format!("HTTP {status}, from the proxy or from the server")))
            }
            status => Ok(format!("works (HTTP {} without credentials)", status.as_u16())),
        });
        let works = self.check("connection", outcome);
        Ok(reply.ok().filter(|_| works))
    }
}

fn may_be_a_refusal(status: StatusCode) -> bool {
    matches!(status.as_u16(), 401 | 403 | 500 | 502..=504)
}
