//! The refusal of an API that has not been enabled.

use serde_json::json;

use super::error::{Code, Error, Result};
use super::{ApiState, Env, PROJECT_NUMBER};

pub(super) fn check_enabled(title: &str, service: &str, env: Env) -> Result<()> {
    match env.settings.api {
        ApiState::Enabled => Ok(()),
        ApiState::DisabledForCaller => {
            let message = format!(
                "{title} API has not been used in project {PROJECT_NUMBER} before or it \
                 is disabled. Enable it by visiting https://console.developers.google.com/apis/api/{service}/\
                 overview?project={PROJECT_NUMBER} then retry."
            );
            let metadata = json!({ "service": service, "consumer": format!("projects/{PROJECT_NUMBER}") });
            Err(Error::new(Code::PermissionDenied, message).reason(
                "SERVICE_DISABLED",
                "googleapis.com",
                metadata,
            ))
        }
        ApiState::DisabledForResource => Err(Error::new(
            env.settings.variations.api_disabled_status,
            "Google Cloud KMS API has not been used in this project before, or it is disabled.",
        )),
    }
}
