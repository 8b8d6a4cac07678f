//! Updates an instance. EC2's reads lag, so the outputs follow the writes.

use serde::Deserialize;
use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::resource::{Change, Op, StateOf};

use super::api::{self, Described};
use super::need::Need;
use super::restart::Offline;
use super::{
    Inputs, Instance, Outputs, addresses, metadata, network, observe, options, password, profile,
    public_address, volumes,
};
use crate::client::Client;
use crate::ec2::{is_burstable, retag};
use crate::endpoints::Product;
use crate::known::overlaid;
use crate::tags;
use crate::types::aws_ec2::InstanceCreditSpecification;

const SETTLED: [&str; 2] = ["running", "stopped"];

pub async fn update(
    op: &Op<'_, Instance>,
    mut live: StateOf<Instance>,
    change: &Change<'_, Inputs>,
) -> Result<StateOf<Instance>> {
    let ec2 = &op.api.client(op.cx, Product::Ec2, Some(&live.outputs.region), &live.id);
    let want = &change.want;
    let mut now = api::ensure_reaches(ec2, &SETTLED).await?;
    // Whether to stop and start it is not left to one read, which may be stale.
    if now.state() != live.outputs.instance_state {
        now = api::ensure_reaches(ec2, &SETTLED).await?;
    }
    public_address::correct_guess(ec2, &now, &mut live, change)?;
    let offline = Offline::plan(ec2, &now, &live.outputs, change).await?;

    // What can be refused comes before the stop.
    if change.touches(Inputs::IAM_INSTANCE_PROFILE) {
        profile::set(ec2, want.iam_instance_profile.as_ref(), now.state() == "running").await?;
        live.outputs.iam_instance_profile = want.iam_instance_profile.clone();
    } else if let Some(name) = live.outputs.iam_instance_profile.as_ref().filter(|_| change.parent_is_new) {
        profile::renew(ec2, name, now.state() == "running").await?;
    }
    while_running(ec2, &now, &mut live.outputs, change).await?;
    addresses::update(ec2, &now, &mut live.outputs, change).await?;
    options::update_online(ec2, change).await?;
    volumes::update(ec2, &now, &mut live.outputs, change).await?;
    retag(ec2, &ec2.subject, tags::retag!(op, live, change)).await?;

    let stop_protection = want.disable_api_stop.filter(|_| change.touches(Inputs::DISABLE_API_STOP));
    if stop_protection == Some(false) {
        api::set_attribute(ec2, Inputs::DISABLE_API_STOP.name, false).await?;
    }
    offline.carry_out(op, ec2, &mut live, &mut now).await?;
    if stop_protection == Some(true) {
        api::set_attribute(ec2, Inputs::DISABLE_API_STOP.name, true).await?;
    }

    let outputs = &mut live.outputs;
    options::show_update(outputs, &now, change)?;
    if outputs.password_data.is_empty() || !want.get_password_data {
        outputs.password_data = password::fetch(ec2, &now, want).await?;
    }
    outputs.disable_api_stop = stop_protection.unwrap_or(outputs.disable_api_stop);
    if change.touches(Inputs::USER_DATA) || change.touches(Inputs::USER_DATA_BASE64) {
        (outputs.user_data, outputs.user_data_base64) =
            (want.user_data.clone(), want.user_data_base64.clone());
    }
    if change.touches(Inputs::PRIVATE_DNS_NAME_OPTIONS) {
        outputs.private_dns.clone_from(&now.private_dns_name);
    }
    let retyped = want.instance_type.as_ref().filter(|_| change.touches(Inputs::INSTANCE_TYPE));
    if let Some(kind) = retyped {
        outputs.instance_type = kind.clone();
    }
    if retyped.is_some() || change.touches(Inputs::CPU_OPTIONS) {
        outputs.cpu_options = overlaid(now.cpu_options.take(), want.cpu_options.clone())?;
    }
    // Credits come after the type, which has to be a burstable one.
    if retyped.is_some() || change.touches(Inputs::CREDIT_SPECIFICATION) {
        outputs.credit_specification = credits(ec2, outputs, want).await?;
    }
    Ok(live)
}

async fn while_running(
    ec2: &Client<'_>,
    now: &Described,
    live: &mut Outputs,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let (id, want) = (&ec2.subject, &change.want);
    network::update_groups(ec2, now, live, change).await?;
    if change.touches(Inputs::SOURCE_DEST_CHECK) {
        network::set_source_check(ec2, now, want.source_dest_check).await?;
        live.source_dest_check = want.source_dest_check;
    }
    if let Some(on) = want.disable_api_termination.filter(|_| change.touches(Inputs::DISABLE_API_TERMINATION))
    {
        api::set_attribute(ec2, Inputs::DISABLE_API_TERMINATION.name, on).await?;
        live.disable_api_termination = on;
    }
    if let Some(on) = want.monitoring.filter(|_| change.touches(Inputs::MONITORING)) {
        ec2.write(if on { "MonitorInstances" } else { "UnmonitorInstances" }, json!({"InstanceId": [id]}))
            .await?;
        live.monitoring = on;
    }
    if let Some(options) = want.metadata_options.as_ref().filter(|_| change.touches(Inputs::METADATA_OPTIONS))
    {
        metadata::update(ec2, now, live, options).await?;
    }
    Ok(())
}

/// Only a burstable type has a credit option.
async fn credits(
    ec2: &Client<'_>,
    live: &Outputs,
    want: &Inputs,
) -> Result<Option<InstanceCreditSpecification>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        unsuccessful_instance_credit_specification_set: Vec<Failure>,
    }
    #[derive(Deserialize)]
    struct Failure {
        error: api::Reason,
    }
    let wanted = want.credit_specification.clone();
    if !is_burstable(&live.instance_type) {
        return Ok(wanted);
    }
    let Some(option) = wanted.as_ref().and_then(|it| it.cpu_credits.as_ref()) else {
        return observe::credits(ec2, Need::Nothing).await;
    };
    let params = json!({"InstanceCreditSpecification": [{"InstanceId": ec2.subject, "CpuCredits": option}]});
    let reply: Reply = ec2.call_existing("ModifyInstanceCreditSpecification", params).await?;
    match reply.unsuccessful_instance_credit_specification_set.first() {
        Some(Failure { error }) => Err(Error::permanent(format!(
            "cannot change the CPU credits: {} ({})",
            error.message, error.code
        ))),
        None => Ok(wanted),
    }
}
