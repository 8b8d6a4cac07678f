//! An instance's outputs. What only a launch sets keeps the value that it was declared with: EC2
//! resolves an `ami` parameter, and a stopped instance has no public address, but neither is a
//! reason to replace it.

use serde::Deserialize;
use serde_json::json;
use steady_core::error::Result;
use steady_core::resource::{State, StateOf};

use super::api::{self, Described};
use super::need::{Need, unless_lacking};
use super::{
    Inputs, Instance, Outputs, PROTECTIONS, addresses, defaults, interfaces, network, options, profile, spot,
    volumes,
};
use crate::client::Client;
use crate::ec2::{is_burstable, shown_user_data};
use crate::endpoints::Product;
use crate::formats::AwsRegion;
use crate::known::{Known, overlaid};
use crate::regional::RegionalId;
use crate::tags::{self, Tagged};
use crate::types::aws_ec2::{InstanceCreditSpecification, InstanceEnclaveOptions, InstanceLaunchTemplate};

/// From one description, with `known` standing in for what that leaves out.
pub async fn at_launch(
    ec2: &Client<'_>,
    region: AwsRegion,
    live: &Described,
    known: &Known,
    tagged: Tagged,
) -> Result<StateOf<Instance>> {
    let (id, facts) = (&live.instance_id, tagged.facts(tags::mark(&live.tag_set), None));
    let fixed = |field, live: &String| known.get(field).unwrap_or_else(|| live.clone());
    let (placement, enclave) =
        (&live.placement, live.enclave_options.clone().or(known.get(Outputs::ENCLAVE_OPTIONS)));
    let reported = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let mut outputs = Outputs {
        arn: ec2.aws.caller(&ec2.cx).await?.arn_of(
            Product::Ec2,
            &region.to_string(),
            &format!("instance/{id}"),
        ),
        region,
        tags: tagged.declared,
        tags_all: tagged.all,
        ami: fixed(Outputs::AMI, &live.image_id),
        subnet_id: fixed(Outputs::SUBNET_ID, &live.subnet_id),
        availability_zone: fixed(Outputs::AVAILABILITY_ZONE, &live.placement.availability_zone),
        key_name: fixed(Outputs::KEY_NAME, &live.key_name),
        private_ip: fixed(Outputs::PRIVATE_IP, &live.private_ip_address),
        associate_public_ip_address: known
            .get(Outputs::ASSOCIATE_PUBLIC_IP_ADDRESS)
            .unwrap_or(!live.ip_address.is_empty()),
        ebs_optimized: known.get(Outputs::EBS_OPTIMIZED).unwrap_or(live.ebs_optimized),
        launch_template: template(live, known),
        instance_market_options: known.get(Outputs::INSTANCE_MARKET_OPTIONS),
        cpu_options: overlaid(known.get(Outputs::CPU_OPTIONS), live.cpu_options.clone())?,
        instance_type: live.instance_type.clone(),
        monitoring: matches!(live.monitoring.name.as_str(), "enabled" | "pending"),
        source_dest_check: live.source_dest_check.unwrap_or(true),
        metadata_options: overlaid(known.get(Outputs::METADATA_OPTIONS), live.metadata_options.clone())?,
        iam_instance_profile: known.get(Outputs::IAM_INSTANCE_PROFILE),
        user_data: known.get(Outputs::USER_DATA),
        user_data_base64: known.get(Outputs::USER_DATA_BASE64),
        disable_api_termination: known.get(Outputs::DISABLE_API_TERMINATION).unwrap_or_default(),
        disable_api_stop: known.get(Outputs::DISABLE_API_STOP).unwrap_or_default(),
        credit_specification: known.get(Outputs::CREDIT_SPECIFICATION),
        volume_tags: known.get(Outputs::VOLUME_TAGS).unwrap_or_default(),
        root_block_device: known.get(Outputs::ROOT_BLOCK_DEVICE),
        ebs_block_devices: known.get(Outputs::EBS_BLOCK_DEVICES).unwrap_or_default(),
        vpc_security_group_ids: known.get(Outputs::VPC_SECURITY_GROUP_IDS).unwrap_or_default(),
        security_groups: known.get(Outputs::SECURITY_GROUPS).unwrap_or_default(),
        primary_network_interface_id: live
            .primary_interface()
            .map(|it| it.network_interface_id.clone())
            .unwrap_or_default(),
        private_dns: live.private_dns_name.clone(),
        tenancy: reported(&placement.tenancy).unwrap_or("default".into()),
        // A stopped instance is on no host.
        host_id: reported(&placement.host_id).or(known.get(Outputs::HOST_ID)).unwrap_or_default(),
        host_resource_group_arn: reported(&placement.host_resource_group_arn)
            .or(known.get(Outputs::HOST_RESOURCE_GROUP_ARN))
            .unwrap_or_default(),
        placement_group: reported(&placement.group_name),
        placement_group_id: reported(&placement.group_id),
        placement_partition_number: placement.partition_number.unwrap_or_default(),
        hibernation: live.hibernation_options.configured.or(known.get(Outputs::HIBERNATION)).or(Some(false)),
        enclave_options: enclave.unwrap_or(InstanceEnclaveOptions { enabled: Some(false) }),
        instance_initiated_shutdown_behavior: known
            .get(Outputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR)
            .unwrap_or("stop".into()),
        maintenance_options: options::maintenance(live, known),
        capacity_reservation_specification: options::reservation(live, known),
        private_dns_name_options: options::dns(live, known),
        secondary_private_ips: known.get(Outputs::SECONDARY_PRIVATE_IPS).unwrap_or_default(),
        ipv6_addresses: known.get(Outputs::IPV6_ADDRESSES).unwrap_or_default(),
        ipv6_address_count: known.get(Outputs::IPV6_ADDRESS_COUNT),
        enable_primary_ipv6: known.get(Outputs::ENABLE_PRIMARY_IPV6),
        primary_network_interface: interfaces::primary(live, known),
        network_interfaces: interfaces::attached(live, known),
        secondary_network_interfaces: interfaces::secondary(live, known),
        password_data: known.get(Outputs::PASSWORD_DATA).unwrap_or_default(),
        instance_state: String::new(),
        public_ip: String::new(),
        public_dns: String::new(),
    };
    show_condition(&mut outputs, live);
    network::show_groups(&mut outputs, live);
    addresses::show(&mut outputs, live);
    Ok(State { id: RegionalId::new(id), outputs, facts })
}

/// `inputs` are what the program declares.
pub async fn fully(
    ec2: &Client<'_>,
    region: AwsRegion,
    live: &Described,
    [known, inputs]: [&Known; 2],
    tagged: Tagged,
) -> Result<StateOf<Instance>> {
    let mut state = at_launch(ec2, region, live, known, tagged).await?;
    let outputs = &mut state.outputs;
    outputs.iam_instance_profile = profile::read(ec2, live, known, inputs).await?;
    let has_data = inputs.get(Inputs::USER_DATA).is_some() || inputs.get(Inputs::USER_DATA_BASE64).is_some();
    if let Some(data) =
        unless_lacking(ec2, api::attribute(ec2, "userData").await, Need::of(inputs, has_data))?
    {
        (outputs.user_data, outputs.user_data_base64) = shown_user_data(data, known);
    }
    let switches = [&mut outputs.disable_api_termination, &mut outputs.disable_api_stop];
    for (protection, output) in PROTECTIONS.into_iter().zip(switches) {
        let need = Need::of(inputs, inputs.get(protection) == Some(true));
        if let Some(on) = unless_lacking(ec2, api::attribute(ec2, protection.name).await, need)? {
            *output = on.unwrap_or_default();
        }
    }
    let shutdown = Inputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR;
    let need = Need::of(inputs, inputs.get(shutdown).is_some_and(|it| it != "stop"));
    if let Some(Some(behavior)) = unless_lacking(ec2, api::attribute(ec2, shutdown.name).await, need)? {
        outputs.instance_initiated_shutdown_behavior = behavior;
    }
    defaults::keep_spelt_out(outputs, inputs);
    if is_burstable(&live.instance_type) {
        let has_credits = inputs.get(Inputs::CREDIT_SPECIFICATION).is_some_and(|it| it.cpu_credits.is_some());
        let read = credits(ec2, Need::of(inputs, has_credits)).await?;
        outputs.credit_specification = read.or(outputs.credit_specification.take());
    }
    if known.is_import() {
        outputs.instance_market_options = spot::market(ec2, live).await?;
    }
    if live.state() != "pending" {
        volumes::read(ec2, live, inputs, outputs).await?;
    }
    Ok(state)
}

/// What a stop and a start change.
pub fn show_condition(outputs: &mut Outputs, live: &Described) {
    outputs.instance_state = live.state().into();
    (outputs.public_ip, outputs.public_dns) = (live.ip_address.clone(), live.dns_name.clone());
}

fn template(live: &Described, known: &Known) -> Option<InstanceLaunchTemplate> {
    let tag = |name| tags::value(&live.tag_set, &format!("aws:ec2launchtemplate:{name}")).map(String::from);
    match known.get(Outputs::LAUNCH_TEMPLATE) {
        Some(template) => Some(InstanceLaunchTemplate { id: template.id.clone().or(tag("id")), ..template }),
        None => Some(InstanceLaunchTemplate { id: Some(tag("id")?), name: None, version: tag("version")? }),
    }
}

pub async fn credits(ec2: &Client<'_>, need: Need) -> Result<Option<InstanceCreditSpecification>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        instance_credit_specification_set: Vec<InstanceCreditSpecification>,
    }
    let reply = ec2
        .call_existing::<Reply>("DescribeInstanceCreditSpecifications", json!({"InstanceId": [ec2.subject]}));
    Ok(unless_lacking(ec2, reply.await, need)?.and_then(|mut it| it.instance_credit_specification_set.pop()))
}
