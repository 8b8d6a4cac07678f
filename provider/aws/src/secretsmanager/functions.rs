//! Look-ups of secrets and their values.

use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;
use steady_core::resource::Function;

use super::api::{self, SecretValue};
use super::policy;
use crate::Aws;
use crate::errors::lag;
use crate::optional::Optional;
use crate::tags;
use crate::types::Settings;
use crate::types::aws_secretsmanager::{
    GetSecretArgs, GetSecretResult, GetSecretVersionArgs, GetSecretVersionResult,
};

pub struct GetSecret;

impl Function for GetSecret {
    type Args = GetSecretArgs;
    type Api = Aws;

    async fn call(
        cx: &Context,
        aws: &Aws,
        settings: &Settings,
        args: GetSecretArgs,
    ) -> Result<GetSecretResult> {
        let (input, secret) = match (&args.arn, &args.name) {
            (Some(arn), None) => ("arn", arn.as_str()),
            (None, Some(name)) => ("name", name.as_str()),
            _ => return Err(Error::permanent("`arn` or `name` must be set, and only one of them")),
        };
        let (client, region) = aws.secrets(cx, secret, args.region.as_ref()).await?;
        let found = api::expect(&client, input).await?;
        let policy = policy::read(&client.about(&found.arn)).await.optional(false)?;
        if policy.is_none() {
            cx.report
                .warn(format!("`policy` is empty, because the caller may not read that of {}", found.arn));
        }
        let mut shown = tags::from_wire(&found.tags);
        shown.retain(|key, _| tags::is_shown(key, settings));
        Ok(GetSecretResult {
            id: found.arn.to_string(),
            arn: found.arn.to_string(),
            name: found.name.to_string(),
            region: region.to_string(),
            description: found.description.unwrap_or_default(),
            kms_key_id: found.kms_key_id.unwrap_or_default(),
            policy: policy.flatten().map(|policy| policy.to_string()).unwrap_or_default(),
            r#type: found.r#type.unwrap_or_default(),
            tags: shown,
            created_date: date(found.created_date),
            last_changed_date: date(found.last_changed_date),
        })
    }
}

pub struct GetSecretVersion;

impl Function for GetSecretVersion {
    type Args = GetSecretVersionArgs;
    type Api = Aws;

    async fn call(
        cx: &Context,
        aws: &Aws,
        _: &Settings,
        args: GetSecretVersionArgs,
    ) -> Result<GetSecretVersionResult> {
        let (client, region) = aws.secrets(cx, &args.secret_id, args.region.as_ref()).await?;
        let label = Some(&args.version_stage).filter(|_| args.version_id.is_none());
        let params = json!({"SecretId": args.secret_id, "VersionId": args.version_id, "VersionStage": label});
        let may_be_new = |error: Error| {
            if error.kind == Kind::Gone || api::is_scheduled(&error) { lag(error, api::GRACE) } else { error }
        };
        let value: SecretValue =
            retry(cx, || async { client.attempt("GetSecretValue", &params).await.map_err(may_be_new) })
                .await?;
        let as_text = value.secret_binary.clone().map(|bytes| String::from_utf8(bytes.0));
        if matches!(as_text, Some(Err(_))) {
            cx.report
                .warn(format!("the value of {} is not text, so only `secretBinaryBase64` has it", value.arn));
        }
        Ok(GetSecretVersionResult {
            id: format!("{}|{}", args.secret_id, args.version_id.as_ref().unwrap_or(&args.version_stage)),
            secret_id: args.secret_id,
            version_stage: args.version_stage,
            version_id: value.version_id,
            region: region.to_string(),
            secret_arn: value.arn.to_string(),
            arn: value.arn.to_string(),
            created_date: date(value.created_date),
            version_stages: value.version_stages,
            secret_string: value.secret_string.unwrap_or_default(),
            secret_binary: as_text.and_then(std::result::Result::ok).unwrap_or_default(),
            secret_binary_base64: value.secret_binary.map(|bytes| bytes.to_string()).unwrap_or_default(),
        })
    }
}

fn date(seconds: Option<f64>) -> String {
    api::time(seconds).map(|time| time.to_string()).unwrap_or_default()
}
