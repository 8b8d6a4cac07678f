//! Spot instances and their requests.

use serde::Deserialize;
use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::resource::Prior;

use super::Outputs;
use super::api::Described;
use super::need::{Need, unless_lacking};
use crate::client::Client;
use crate::formats::{Moment, Price};
use crate::known::Known;
use crate::types::aws_ec2::{InstanceInstanceMarketOptions, InstanceInstanceMarketOptionsSpotOptions};

const SPOT: &str = "spot";

/// Whether the request outlives its instance. `None` unless the state shows a spot request's type.
fn is_persistent(prior: &Prior) -> Option<bool> {
    // The established provider's state has blanks in it.
    let stored = Known::stored(Some(prior));
    let market = stored.get(Outputs::INSTANCE_MARKET_OPTIONS)?;
    if market.market_type.is_some_and(|kind| kind != SPOT) {
        return None;
    }
    match market.spot_options.and_then(|options| options.spot_instance_type) {
        Some(kind) => Some(kind == "persistent"),
        None => stored.get(Outputs::LAUNCH_TEMPLATE).is_none().then_some(false),
    }
}

/// Why a change that needs a stop cannot be made, as far as the state tells.
pub fn refusal(prior: &Prior, changes_type: bool) -> Option<Error> {
    match is_persistent(prior)? {
        _ if changes_type => Some(keeps_its_type()),
        false => Some(
            Error::permanent("new user data needs a stop, and a one-time spot instance cannot be stopped")
                .advise("Set `userDataReplaceOnChange` to replace it instead."),
        ),
        true => None,
    }
}

/// For a launch template's spot instance, which only EC2 knows to be one.
pub fn ensure_type_can_change(instance: &Described) -> Result<()> {
    if instance.instance_lifecycle.as_deref() == Some(SPOT) { Err(keeps_its_type()) } else { Ok(()) }
}

fn keeps_its_type() -> Error {
    Error::permanent("a spot instance cannot change its type")
        .advise("Give it the option `replaceOnChanges` for `instanceType` to replace it instead.")
}

/// A persistent request would launch a successor that no stack holds.
pub async fn cancel_request(ec2: &Client<'_>, instance: &Described) -> Result<()> {
    let Some(request) = &instance.spot_instance_request_id else { return Ok(()) };
    ec2.remove("CancelSpotInstanceRequests", json!({"SpotInstanceRequestId": [request]})).await
}

/// Only a one-time request is sure to launch nothing more.
pub fn may_relaunch(prior: &Prior) -> bool {
    is_persistent(prior) != Some(false)
}

/// What to add about an instance that has ended outside Pulumi, as a refresh cancels nothing.
pub fn successor_warning(instance: &Described, prior: Option<&Prior>) -> String {
    match &instance.spot_instance_request_id {
        Some(request) if prior.is_none_or(may_relaunch) => format!(
            ". Its request may launch a successor that no stack holds, until \
             `aws ec2 cancel-spot-instance-requests --spot-instance-request-ids {request}`"
        ),
        _ => String::new(),
    }
}

pub async fn market(ec2: &Client<'_>, live: &Described) -> Result<Option<InstanceInstanceMarketOptions>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        spot_instance_request_set: Vec<Request>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        spot_price: Option<Price>,
        r#type: Option<String>,
        instance_interruption_behavior: Option<String>,
        valid_until: Option<Moment>,
    }
    let Some(market_type) = live.instance_lifecycle.clone() else { return Ok(None) };
    let mut request = None;
    if let Some(id) = &live.spot_instance_request_id {
        let reply =
            ec2.call::<Reply>("DescribeSpotInstanceRequests", json!({"SpotInstanceRequestId": [id]})).await;
        request = unless_lacking(ec2, reply.or_gone(), Need::Import)?
            .flatten()
            .and_then(|mut reply| reply.spot_instance_request_set.pop());
    }
    let spot_options = request.map(|request| InstanceInstanceMarketOptionsSpotOptions {
        max_price: request.spot_price,
        spot_instance_type: request.r#type,
        instance_interruption_behavior: request.instance_interruption_behavior,
        valid_until: request.valid_until,
    });
    Ok(Some(InstanceInstanceMarketOptions { market_type: Some(market_type), spot_options }))
}
