//! `doctor`: tries the way to each cloud as a run would, and says what it finds.

use clap::Args;
use steady_core::context::Reporter;
use steady_core::error::{Error, Result};
use steady_core::examination::{Examination, Findings};
use steady_core::lifecycle::Provider;
use steady_core::value::{Properties, Value};
use url::Url;

use crate::pulumi::Pulumi;

#[derive(Args, Default)]
pub struct Options {
    /// Check only this cloud (gcp, azure, aws or vsphere), or the way to this URL, which gets no credentials
    #[arg(value_name = "CLOUD|URL")]
    pub subject: Option<String>,
    /// The stack whose settings count [default: the selected one, in a project's folder]
    #[arg(short, long)]
    pub stack: Option<String>,
    /// A setting, in place of the stack's
    #[arg(short, long, value_name = "NAME=VALUE")]
    pub config: Vec<String>,
    /// Print the findings as JSON
    #[arg(short, long)]
    pub json: bool,
}

/// A stack's name and its settings.
type Source = Result<(String, Properties)>;

pub async fn examine(provider: &Provider, options: &Options) -> Result<Findings> {
    let (clouds, subject) = (&provider.catalog.clouds, options.subject.as_deref());
    let named =
        subject.and_then(|name| clouds.iter().find(|cloud| cloud.name().eq_ignore_ascii_case(name.trim())));
    let url = subject.filter(|_| named.is_none()).map(|text| parse_url(provider, text)).transpose()?;
    let source = (options.stack.is_some() || is_in_a_project()).then(|| read_stack(options.stack.as_deref()));
    let settings = source.iter().flatten().next().map(|(_, settings)| settings.clone());
    let mut exam = begin(provider, settings.unwrap_or_default(), &options.config)?;

    let is_meant = |exam: &Examination, name: &str, is_configured: fn(&Examination) -> bool| match subject {
        Some(_) => named.is_some_and(|cloud| cloud.name() == name),
        None => is_configured(exam),
    };
    let chosen = clouds.iter().filter_map(|cloud| Some((cloud, cloud.examination?)));
    let chosen: Vec<_> =
        chosen.filter(|(cloud, (is_configured, _))| is_meant(&exam, cloud.name(), *is_configured)).collect();
    if chosen.is_empty() && url.is_none() && source.as_ref().is_none_or(Source::is_ok) {
        return Err(Error::permanent("no cloud is configured")
            .advise("Name a cloud or a URL to check, or give settings with --config."));
    }
    if let Some(source) = source {
        let summary =
            source.map(|(stack, settings)| format!("{} of steady's, from {stack}", settings.values.len()));
        exam.section("Stack", async |exam| summary.map(|text| exam.note("settings", text))).await;
    }
    if let Some(url) = url {
        exam.section(&url.origin().ascii_serialization(), async |exam| exam.follow(url).await).await;
    }
    for (cloud, (_, examine)) in chosen {
        exam.section(cloud.title, async |exam| examine(exam).await).await;
    }
    Ok(exam.findings())
}

fn is_in_a_project() -> bool {
    let files = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];
    std::env::current_dir()
        .is_ok_and(|here| here.ancestors().any(|it| files.iter().any(|file| it.join(file).is_file())))
}

fn read_stack(stack: Option<&str>) -> Source {
    let pulumi = Pulumi::open(stack)?;
    let settings = pulumi.settings()?;
    Ok((pulumi.stack, settings))
}

/// `pairs` are `NAME=VALUE`.
fn begin(provider: &Provider, mut settings: Properties, pairs: &[String]) -> Result<Examination> {
    for pair in pairs {
        let (name, value) =
            pair.split_once('=').ok_or_else(|| Error::permanent("--config takes NAME=VALUE"))?;
        settings.values.insert(name.trim().trim_start_matches("steady:").into(), Value::String(value.into()));
    }
    let (report, messages) = Reporter::new();
    provider
        .configure(settings, None, None, &report)
        .map_err(|error| Error::permanent(report.present(error)))?;
    Ok(Examination::new(provider.run(&report)?, provider.catalog.base()?, report, messages))
}

fn parse_url(provider: &Provider, text: &str) -> Result<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        let names: Vec<_> = provider.catalog.clouds.iter().map(|cloud| cloud.name()).collect();
        Error::permanent(format!(
            "name one of the clouds {}, or a whole http:// or https:// address",
            names.join(", ")
        ))
    })
}
