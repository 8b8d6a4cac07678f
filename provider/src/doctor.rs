//! `doctor`: tries the way to each cloud as a run would, and says what it finds.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::mpsc::UnboundedReceiver;
use url::Url;

use crate::aws;
use crate::azure;
use crate::context::{Context, Message, Reporter, Severity};
use crate::error::{Error, Result};
use crate::gcp;
use crate::lifecycle::{Provider, Schema};
use crate::net::{Effect, MOST_REDIRECTS, Network, Response, next_hop};
use crate::run::Run;
use crate::value::{Object, Value};
use crate::vsphere;

const EXAMINATION_TIMEOUT: Duration = Duration::from_secs(300);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Examines the clouds that are configured, or else only the way to `url`. `settings` are
/// `NAME=VALUE` pairs.
pub async fn examine(provider: &Provider, url: Option<&str>, settings: &[String]) -> Result<Findings> {
    let mut exam = Examination::begin(provider, settings)?;
    match url {
        Some(url) => {
            let url = parse_url(url)?;
            exam.section(&url.origin().ascii_serialization(), async |exam| exam.follow(url).await).await;
        }
        None => {
            exam.cloud("Azure", azure::doctor::is_configured, azure::doctor::examine).await;
            exam.cloud("AWS", aws::doctor::is_configured, aws::doctor::examine).await;
            exam.cloud("Google Cloud", gcp::doctor::is_configured, gcp::doctor::examine).await;
            exam.cloud("vSphere", vsphere::doctor::is_configured, vsphere::doctor::examine).await;
        }
    }
    if exam.findings.lines.is_empty() {
        return Err(Error::permanent("no cloud is configured in the environment")
            .advise("Set its variables, give settings with --config, or name a URL to check."));
    }
    Ok(exam.findings)
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::permanent("the URL must be a whole http:// or https:// address"))
}

#[derive(Default)]
pub struct Findings {
    lines: Vec<String>,
    problems: usize,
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
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// What a cloud's checks work with. They make single attempts, so that a fault shows at once.
pub(crate) struct Examination {
    pub run: Arc<Run>,
    pub cx: Context,
    messages: UnboundedReceiver<Message>,
    findings: Findings,
}

impl Examination {
    fn begin(provider: &Provider, settings: &[String]) -> Result<Self> {
        let setting = |pair: &String| {
            let (name, value) =
                pair.split_once('=').ok_or_else(|| Error::permanent("--config takes NAME=VALUE"))?;
            Ok((name.trim().trim_start_matches("steady:").to_owned(), Value::String(value.into())))
        };
        let (report, messages) = Reporter::new();
        provider.configure(
            settings.iter().map(setting).collect::<Result<Object>>()?.into(),
            None,
            None,
            &report,
        )?;
        let run = provider.run(&report)?;
        let cx = Context::new(EXAMINATION_TIMEOUT, run.cancel.clone(), report);
        Ok(Self { run, cx, messages, findings: Findings::default() })
    }

    async fn cloud(
        &mut self,
        name: &str,
        is_configured: fn(&Self) -> bool,
        checks: impl AsyncFnOnce(&mut Self) -> Result<()>,
    ) {
        if is_configured(self) {
            self.section(name, checks).await;
        }
    }

    async fn section(&mut self, title: &str, checks: impl AsyncFnOnce(&mut Self) -> Result<()>) {
        self.findings.lines.push(title.into());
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
        let Ok(schema) = Schema::own() else { return false };
        let declared = schema.package.config.variables.iter();
        let mut named =
            declared.filter(|(name, setting)| name.starts_with(prefix) && setting.default.is_none());
        named.any(|(name, _)| self.run.configuration.values.values.contains_key(name))
    }

    pub fn note(&mut self, subject: &str, text: impl Display) {
        let text = self.cx.report.redact(text).replace(char::is_control, " ");
        self.findings.lines.push(format!("  {subject:<12} {text}"));
    }

    /// Records an outcome, and says whether it is good.
    pub fn check(&mut self, subject: &str, outcome: Result<impl Display>) -> bool {
        match &outcome {
            Ok(text) => self.note(subject, text),
            Err(error) => self.note(subject, format!("FAILED: {error}")),
        }
        self.findings.problems += usize::from(outcome.is_err());
        outcome.is_ok()
    }

    /// Checks the route to a URL and asks for its headers, without credentials.
    pub async fn connect(&mut self, url: &Url) -> Result<bool> {
        Ok(self.head(url).await?.is_some())
    }

    /// Goes the way of a download, on which each redirect has a route of its own.
    async fn follow(&mut self, mut url: Url) -> Result<()> {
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
