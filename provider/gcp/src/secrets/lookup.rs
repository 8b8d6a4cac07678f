//! The look-up of a secret's value.

use std::time::Duration;

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Base64;
use steady_core::net::confirm;
use steady_core::resource::Function;

use super::wire::{self, Version};
use crate::rest::Secrets;
use crate::types::Settings;
use crate::types::gcp_secretmanager::{GetSecretVersionArgs, GetSecretVersionResult};

/// How long a version that has just been added may be missed.
const GRACE: Duration = Duration::from_secs(5);

pub struct GetSecretVersion;

impl Function for GetSecretVersion {
    type Args = GetSecretVersionArgs;
    type Api = Secrets;

    async fn call(
        cx: &Context,
        api: &Secrets,
        settings: &Settings,
        args: GetSecretVersionArgs,
    ) -> Result<GetSecretVersionResult> {
        let secret = &args.secret.0.resolve(args.project.as_ref(), settings)?;
        let asked = &secret.version(&args.version);
        let found = confirm(cx, GRACE, Option::is_none, || api.get::<Version>(cx, asked)).await?;
        let mut version = found.ok_or_else(|| Error::permanent(format!("there is no {asked}")))?;
        if args.version.as_str() == "latest" {
            version = wire::above(cx, api, secret, version.number()).await?.pop().unwrap_or(version);
        }
        let value = match (args.fetch_secret_data, version.is_enabled()) {
            (false, _) => Vec::new(),
            (true, true) => wire::access(cx, api, &secret.version(version.number())).await?,
            (true, false) => {
                return Err(Error::permanent(format!(
                    "{asked} is version {}, which is {}",
                    version.number(),
                    version.state
                ))
                .advise("Enable it, add a newer one, or ask for another `version`."));
            }
        };
        let not_text = |_| {
            Error::permanent(format!("the value of {} is not text", version.name))
                .advise("Set `isSecretDataBase64`.")
        };
        Ok(GetSecretVersionResult {
            secret_data: if args.is_secret_data_base64 {
                Base64(value).to_string()
            } else {
                String::from_utf8(value).map_err(not_text)?
            },
            secret: secret.id().into(),
            project: secret.project.to_string(),
            version: version.number().to_string(),
            enabled: version.is_enabled(),
            is_secret_data_base64: args.is_secret_data_base64,
            fetch_secret_data: args.fetch_secret_data,
            id: version.name.clone(),
            name: version.name,
            create_time: version.create_time,
            destroy_time: version.destroy_time,
        })
    }
}
