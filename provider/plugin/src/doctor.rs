//! `doctor`: tries the way to each cloud as a run would, and says what it finds.

use steady_core::context::Reporter;
use steady_core::error::{Error, Result};
use steady_core::examination::{Examination, Findings};
use steady_core::lifecycle::Provider;
use steady_core::value::{Object, Value};
use url::Url;

/// Examines the clouds that are configured, or else only the way to `url`. `settings` are
/// `NAME=VALUE` pairs.
pub async fn examine(provider: &Provider, url: Option<&str>, settings: &[String]) -> Result<Findings> {
    let mut exam = begin(provider, settings)?;
    if let Some(url) = url.map(parse_url).transpose()? {
        exam.section(&url.origin().ascii_serialization(), async |exam| exam.follow(url).await).await;
    }
    for cloud in provider.catalog.clouds.iter().filter(|_| url.is_none()) {
        if let Some((_, examine)) = cloud.examination.filter(|(is_configured, _)| is_configured(&exam)) {
            exam.section(cloud.title, async |exam| examine(exam).await).await;
        }
    }
    exam.findings().ok_or_else(|| {
        Error::permanent("no cloud is configured in the environment")
            .advise("Set its variables, give settings with --config, or name a URL to check.")
    })
}

fn begin(provider: &Provider, settings: &[String]) -> Result<Examination> {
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
    Ok(Examination::new(provider.run(&report)?, provider.catalog.package()?, report, messages))
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::permanent("the URL must be a whole http:// or https:// address"))
}
