//! Changes the options of an instance's metadata service.

use serde_json::json;
use steady_core::error::{Error, Result};

use super::Outputs;
use super::api::Described;
use crate::client::Client;
use crate::known::overlaid;
use crate::types::aws_ec2::{InstanceMetadataOptions as Options, Switch};

pub async fn update(ec2: &Client<'_>, now: &Described, live: &mut Outputs, want: &Options) -> Result<()> {
    let is_off = |options: &Options| options.http_endpoint == Some(Switch::Disabled);
    let (shown, mut applied) = (now.metadata_options.as_ref(), want.clone());
    let was_off = shown.is_some_and(is_off);
    let request = without_idle_switches(want, shown);
    match send(ec2, &request).await {
        // EC2 may take no other option together with a service that is off.
        Err(error) if is_refusal(&error) && (is_off(want) || (was_off && want.http_endpoint.is_none())) => {
            if was_off {
                ec2.cx
                    .report
                    .warn(format!("{error}. The other options apply once `httpEndpoint` is enabled"));
                applied = switched_off();
            } else {
                send(ec2, &Options { http_endpoint: None, ..request }).await?;
            }
            send(ec2, &switched_off()).await?;
        }
        sent => sent?,
    }
    live.metadata_options = overlaid(live.metadata_options.take(), Some(applied))?;
    Ok(())
}

fn is_refusal(error: &Error) -> bool {
    error.has_code("InvalidParameterCombination") || error.has_code("InvalidParameterValue")
}

/// A partition that lacks a switch does not show it, and refuses even to have it turned off.
fn without_idle_switches(want: &Options, shown: Option<&Options>) -> Options {
    let needed = |switch: fn(&Options) -> &Option<Switch>| {
        switch(want)
            .clone()
            .filter(|it| *it != Switch::Disabled || shown.is_none_or(|it| switch(it).is_some()))
    };
    Options {
        http_protocol_ipv6: needed(|it| &it.http_protocol_ipv6),
        instance_metadata_tags: needed(|it| &it.instance_metadata_tags),
        ..want.clone()
    }
}

fn switched_off() -> Options {
    Options {
        http_endpoint: Some(Switch::Disabled),
        http_tokens: None,
        http_put_response_hop_limit: None,
        http_protocol_ipv6: None,
        instance_metadata_tags: None,
    }
}

async fn send(ec2: &Client<'_>, options: &Options) -> Result<()> {
    let mut params = json!(options);
    params["InstanceId"] = json!(ec2.subject);
    ec2.write("ModifyInstanceMetadataOptions", params).await
}
