//! What `doctor` checks for Google Cloud.

use serde::de::IgnoredAny;
use steady_core::context::in_words;
use steady_core::error::Result;
use steady_core::examination::Examination;

use super::auth::Credentials;
use super::errors::PERMISSION_DENIED;
use super::{Gcp, GcpCall};
use crate::types::Settings;

pub fn is_configured(exam: &Examination) -> bool {
    exam.has_setting("gcp") || exam.run.service::<Credentials>().is_ok_and(|found| found.are_named())
}

pub async fn examine(exam: &mut Examination) -> Result<()> {
    let (run, cx) = (exam.run.clone(), exam.cx.clone());
    let signed_in = examine_credentials(exam).await?;

    let settings = run.settings::<Settings>()?;
    let custom = settings.gcp_kms_custom_endpoint.as_ref();
    let endpoint = settings.gcp_universe_domain.endpoint("cloudkms", custom)?;
    exam.note("endpoint", &endpoint);
    if !(exam.connect(endpoint.url()).await? && signed_in) {
        return Ok(());
    }
    let Some(project) = &settings.gcp_project else {
        exam.note("access", "not tried, as no project is set");
        return Ok(());
    };
    let rings = format!("projects/{project}/locations/global/keyRings");
    let call =
        GcpCall::get(&endpoint, rings, format!("list key rings in {project}")).query("pageSize", Some(1));
    let access = match run.service::<Gcp>()?.attempt::<IgnoredAny>(&cx, &call).await {
        Ok(_) => Ok(format!("may list key rings in {project}")),
        // No resource needs that permission.
        Err(error) if error.has_code(PERMISSION_DENIED) => Ok(format!("signed in, but {error}")),
        Err(error) => Err(error),
    };
    exam.check("access", access);
    Ok(())
}

async fn examine_credentials(exam: &mut Examination) -> Result<bool> {
    let (credentials, cx) = (exam.run.service::<Credentials>()?, exam.cx.clone());
    if !exam.check("credentials", credentials.source().map(|source| source.origin.clone())) {
        return Ok(false);
    }
    exam.note("identity", credentials.identity(&cx).await?);
    let token = credentials.fetch(&cx).await.map(|issued| match issued.lifetime {
        Some(lifetime) => format!("issued for {}", in_words(lifetime)),
        None => "given, with no expiry known".into(),
    });
    Ok(exam.check("token", token))
}
