//! What one version of a launch template holds.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Inputs, Outputs};
use crate::aws::client::Client;
use crate::aws::formats::AwsRegion;
use crate::aws::tags::{self, Tag, Tags};
use crate::error::{Error, Kind, Result};
use crate::format::Base64;
use crate::types::aws_ec2::*;

/// The inputs that take a new version to change.
pub const VERSIONED: [&str; 16] = [
    Inputs::DESCRIPTION.name,
    Inputs::IMAGE_ID.name,
    Inputs::INSTANCE_TYPE.name,
    Inputs::KEY_NAME.name,
    Inputs::IAM_INSTANCE_PROFILE.name,
    Inputs::VPC_SECURITY_GROUP_IDS.name,
    Inputs::SECURITY_GROUP_NAMES.name,
    Inputs::USER_DATA.name,
    Inputs::METADATA_OPTIONS.name,
    Inputs::MONITORING.name,
    Inputs::CREDIT_SPECIFICATION.name,
    Inputs::INSTANCE_MARKET_OPTIONS.name,
    Inputs::CPU_OPTIONS.name,
    Inputs::BLOCK_DEVICE_MAPPINGS.name,
    Inputs::NETWORK_INTERFACES.name,
    Inputs::TAG_SPECIFICATIONS.name,
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Version {
    version_description: Option<String>,
    pub launch_template_data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data {
    pub image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    iam_instance_profile: Option<LaunchTemplateIamInstanceProfile>,
    security_group_id_set: Vec<String>,
    security_group_set: Vec<String>,
    user_data: Option<Base64>,
    metadata_options: Option<LaunchTemplateMetadataOptions>,
    monitoring: Option<LaunchTemplateMonitoring>,
    credit_specification: Option<LaunchTemplateCreditSpecification>,
    instance_market_options: Option<LaunchTemplateInstanceMarketOptions>,
    cpu_options: Option<LaunchTemplateCpuOptions>,
    block_device_mapping_set: Vec<LaunchTemplateBlockDeviceMapping>,
    network_interface_set: Vec<(LaunchTemplateNetworkInterface, Nested, MoreOfInterface)>,
    tag_specification_set: Vec<(LaunchTemplateTagSpecification, Nested)>,
}

/// The lists inside a list's items, which EC2 names otherwise than the schema.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Nested {
    group_set: Vec<String>,
    tag_set: Vec<Tag>,
}

/// What a template that was made elsewhere may say of an interface, beyond the schema.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct MoreOfInterface {
    network_card_index: Option<i64>,
    secondary_private_ip_address_count: Option<i64>,
    ipv4_prefix_count: Option<i64>,
    ipv6_address_count: Option<i64>,
    ipv6_prefix_count: Option<i64>,
    primary_ipv6: Option<bool>,
    associate_carrier_ip_address: Option<bool>,
}

/// `template` is its `LaunchTemplateId` or its `LaunchTemplateName`.
pub async fn version(ec2: &Client<'_>, mut template: Json, version: &str) -> Result<Version> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        launch_template_version_set: Vec<Version>,
    }
    template["LaunchTemplateVersion"] = json!([version]);
    let found =
        ec2.list("DescribeLaunchTemplateVersions", template, |page: Page| page.launch_template_version_set);
    found
        .await?
        .pop()
        .ok_or_else(|| Error::new(Kind::Gone, format!("the launch template has no version {version}")))
}

fn interface_to_wire(interface: &LaunchTemplateNetworkInterface) -> Json {
    let mut wire = json!(LaunchTemplateNetworkInterface { security_groups: Vec::new(), ..interface.clone() });
    wire["SecurityGroupId"] = json!(interface.security_groups);
    wire
}

pub fn to_wire(want: &Inputs) -> Json {
    let tagging = |it: &LaunchTemplateTagSpecification| json!({"ResourceType": it.resource_type, "Tag": tags::to_wire(&it.tags)});
    json!({
        "ImageId": want.image_id,
        "InstanceType": want.instance_type,
        "KeyName": want.key_name,
        "IamInstanceProfile": want.iam_instance_profile,
        "SecurityGroupId": want.vpc_security_group_ids,
        "SecurityGroup": want.security_group_names,
        // Always there, because EC2 refuses a version that says nothing.
        "UserData": want.user_data.as_ref().map(Base64::to_string).unwrap_or_default(),
        "MetadataOptions": want.metadata_options,
        "Monitoring": want.monitoring,
        "CreditSpecification": want.credit_specification,
        "InstanceMarketOptions": want.instance_market_options,
        "CpuOptions": want.cpu_options,
        "BlockDeviceMapping": want.block_device_mappings,
        "NetworkInterface": want.network_interfaces.iter().map(interface_to_wire).collect::<Vec<_>>(),
        "TagSpecification": want.tag_specifications.iter().map(tagging).collect::<Vec<_>>(),
    })
}

impl Data {
    /// For a launch that changes one of them, and so has to give them all.
    pub fn interfaces_for_launch(&self) -> Vec<Json> {
        let whole =
            |(interface, (_, _, more)): (LaunchTemplateNetworkInterface, &(_, _, MoreOfInterface))| {
                let mut wire = json!(more);
                for (name, value) in interface_to_wire(&interface).as_object().into_iter().flatten() {
                    wire[name] = value.clone();
                }
                wire
            };
        self.interfaces().into_iter().zip(&self.network_interface_set).map(whole).collect()
    }

    fn interfaces(&self) -> Vec<LaunchTemplateNetworkInterface> {
        let whole = |(interface, nested, _): &(LaunchTemplateNetworkInterface, Nested, _)| {
            LaunchTemplateNetworkInterface { security_groups: nested.group_set.clone(), ..interface.clone() }
        };
        self.network_interface_set.iter().map(whole).collect()
    }
}

impl Version {
    /// The outputs that belong to the version, with the template's own still blank.
    pub fn into_outputs(self, region: AwsRegion) -> Outputs {
        let data = self.launch_template_data;
        let network_interfaces = data.interfaces();
        let tagging = |(tagging, nested): (_, Nested)| LaunchTemplateTagSpecification {
            tags: tags::from_wire(&nested.tag_set),
            ..tagging
        };
        Outputs {
            region,
            description: self.version_description,
            image_id: data.image_id,
            instance_type: data.instance_type,
            key_name: data.key_name,
            iam_instance_profile: data.iam_instance_profile,
            vpc_security_group_ids: data.security_group_id_set,
            security_group_names: data.security_group_set,
            user_data: data.user_data,
            metadata_options: data.metadata_options,
            monitoring: data.monitoring,
            credit_specification: data.credit_specification,
            instance_market_options: data.instance_market_options,
            cpu_options: data.cpu_options,
            block_device_mappings: data.block_device_mapping_set,
            network_interfaces,
            tag_specifications: data.tag_specification_set.into_iter().map(tagging).collect(),
            name: String::new(),
            arn: String::new(),
            tags: Tags::new(),
            tags_all: Tags::new(),
            default_version: 0,
            latest_version: 0,
        }
    }
}
