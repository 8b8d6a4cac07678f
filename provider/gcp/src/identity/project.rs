//! The look-up of a project.

use serde::Deserialize;
use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;
use steady_core::resource::Function;

use crate::GcpCall;
use crate::errors::PERMISSION_DENIED;
use crate::formats::ProjectId;
use crate::labels::Labels;
use crate::rest::Projects;
use crate::types::Settings;
use crate::types::gcp_organizations::{GetProjectArgs, GetProjectResult};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub project_id: ProjectId,
    project_number: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    lifecycle_state: String,
    #[serde(default)]
    parent: Json,
    #[serde(default)]
    labels: Labels,
}

pub async fn describe(cx: &Context, api: &Projects, project: &ProjectId) -> Result<Project> {
    api.call(cx, &api.reading(format!("projects/{project}"))).await
}

pub struct GetProject;

impl Function for GetProject {
    type Args = GetProjectArgs;
    type Api = Projects;

    async fn call(
        cx: &Context,
        api: &Projects,
        settings: &Settings,
        args: GetProjectArgs,
    ) -> Result<GetProjectResult> {
        let project = describe(cx, api, &ProjectId::or_default(args.project_id.as_ref(), settings)?).await?;
        let id = format!("projects/{}", project.project_id);
        if project.lifecycle_state != "ACTIVE" {
            return Err(Error::permanent(format!("{id} is not active, but {}", project.lifecycle_state)));
        }
        let parent = |kind: &str| {
            project.parent["id"]
                .as_str()
                .filter(|_| project.parent["type"] == kind)
                .unwrap_or_default()
                .into()
        };
        Ok(GetProjectResult {
            billing_account: billing_account(cx, api, settings, &id).await?,
            id,
            org_id: parent("organization"),
            folder_id: parent("folder"),
            project_id: project.project_id.to_string(),
            number: project.project_number,
            name: project.name,
            effective_labels: project.labels.clone(),
            pulumi_labels: project.labels.clone(),
            labels: project.labels,
            auto_create_network: false,
            deletion_policy: String::new(),
            tags: Labels::new(),
        })
    }
}

/// Empty where the billing API is off, or closed to the caller, as it is in many projects.
async fn billing_account(cx: &Context, api: &Projects, settings: &Settings, project: &str) -> Result<String> {
    let endpoint = settings
        .gcp_universe_domain
        .endpoint("cloudbilling", settings.gcp_cloud_billing_custom_endpoint.as_ref())?;
    let call = GcpCall::get(
        &endpoint,
        format!("{project}/billingInfo"),
        format!("read the billing account of {project}"),
    );
    let attempt = || async {
        match api.attempt::<Json>(cx, &call).await {
            Err(error) if error.kind == Kind::NotVisibleYet || error.has_code(PERMISSION_DENIED) => {
                Ok(Json::Null)
            }
            other => other,
        }
    };
    let billing = retry(cx, attempt).await?;
    Ok(billing["billingAccountName"]
        .as_str()
        .unwrap_or_default()
        .trim_start_matches("billingAccounts/")
        .into())
}
