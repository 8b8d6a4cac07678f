//! What one version of a launch template holds.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Base64;
use steady_core::value::{from_typed, to_typed};

use super::settings::{Settings, keep_the_rest};
use super::{Inputs, Outputs};
use crate::client::Client;
use crate::ec2::is_burstable;
use crate::formats::{AwsRegion, Flag};
use crate::tags::{self, Tag, Tags};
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
    launch_template_data: (Data, Settings),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    iam_instance_profile: Option<Profile>,
    security_group_id_set: Vec<String>,
    security_group_set: Vec<String>,
    user_data: Option<Base64>,
    metadata_options: Option<LaunchTemplateMetadataOptions>,
    monitoring: Option<LaunchTemplateMonitoring>,
    credit_specification: Option<LaunchTemplateCreditSpecification>,
    instance_market_options: Option<LaunchTemplateInstanceMarketOptions>,
    cpu_options: Option<LaunchTemplateCpuOptions>,
    block_device_mapping_set: Vec<LaunchTemplateBlockDeviceMapping>,
    network_interface_set: Vec<Interface>,
    tag_specification_set: Vec<Tagging>,
}

/// EC2 looks at it only in a launch, so it may hold anything.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    name: String,
    arn: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Interface {
    device_index: i64,
    associate_public_ip_address: Option<Flag>,
    delete_on_termination: Option<Flag>,
    description: Option<String>,
    interface_type: Option<String>,
    network_interface_id: Option<String>,
    private_ip_address: Option<String>,
    subnet_id: Option<String>,
    group_set: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tagging {
    resource_type: Option<String>,
    tag_set: Vec<Tag>,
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

/// The data of a version that has `want`, and whatever `source` holds beyond steady's properties.
pub fn to_wire(want: &Inputs, source: Version, region: &AwsRegion) -> Result<Json> {
    let mut data = modelled(want);
    if has_no_credits(want.instance_type.as_deref()) {
        data["creditSpecification"] = Json::Null;
    }
    let held = source.launch_template_data.1.to_request();
    keep_the_rest(
        &mut data,
        &held,
        &modelled(&to_typed(&from_typed(&source.into_outputs(region.clone()))?)?),
    );
    Ok(data)
}

/// A launch would refuse them, so a template holds no credits for such a type.
pub fn has_no_credits(instance_type: Option<&str>) -> bool {
    instance_type.is_some_and(|kind| !is_burstable(kind))
}

fn modelled(want: &Inputs) -> Json {
    let interface = |it: &LaunchTemplateNetworkInterface| {
        let mut wire = json!(LaunchTemplateNetworkInterface { security_groups: Vec::new(), ..it.clone() });
        wire["securityGroupId"] = json!(it.security_groups);
        wire
    };
    let tagging = |it: &LaunchTemplateTagSpecification| json!({"resourceType": it.resource_type, "tag": tags::to_wire(&it.tags)});
    json!({
        "imageId": want.image_id,
        "instanceType": want.instance_type,
        "keyName": want.key_name,
        "iamInstanceProfile": want.iam_instance_profile,
        "securityGroupId": want.vpc_security_group_ids,
        "securityGroup": want.security_group_names,
        // Always there, because EC2 refuses a version that says nothing.
        "userData": want.user_data.as_ref().map(Base64::to_string).unwrap_or_default(),
        "metadataOptions": want.metadata_options,
        "monitoring": want.monitoring,
        "creditSpecification": want.credit_specification,
        "instanceMarketOptions": want.instance_market_options,
        "cpuOptions": want.cpu_options,
        "blockDeviceMapping": want.block_device_mappings,
        "networkInterface": want.network_interfaces.iter().map(interface).collect::<Vec<_>>(),
        "tagSpecification": want.tag_specifications.iter().map(tagging).collect::<Vec<_>>(),
    })
}

impl Version {
    pub fn image(&self) -> Option<&str> {
        self.launch_template_data.0.image_id.as_deref()
    }

    /// For a launch that changes one of them, and so has to give them all.
    pub fn interfaces_for_launch(&self) -> Vec<Json> {
        let settings = self.launch_template_data.1.to_request();
        settings["networkInterface"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it.is_object())
            .cloned()
            .collect()
    }

    /// The outputs that belong to the version, with the template's own still blank.
    pub fn into_outputs(self, region: AwsRegion) -> Outputs {
        let (data, _) = self.launch_template_data;
        let profile = |it: Profile| LaunchTemplateIamInstanceProfile {
            name: it.name.parse().ok(),
            arn: it.arn.parse().ok(),
        };
        let interface = |it: Interface| LaunchTemplateNetworkInterface {
            device_index: it.device_index,
            associate_public_ip_address: it.associate_public_ip_address,
            delete_on_termination: it.delete_on_termination,
            description: it.description,
            interface_type: it.interface_type,
            network_interface_id: it.network_interface_id,
            private_ip_address: it.private_ip_address,
            subnet_id: it.subnet_id,
            security_groups: it.group_set,
        };
        let tagging = |it: Tagging| LaunchTemplateTagSpecification {
            resource_type: it.resource_type,
            tags: tags::from_wire(&it.tag_set),
        };
        Outputs {
            region,
            description: self.version_description,
            image_id: data.image_id,
            instance_type: data.instance_type,
            key_name: data.key_name,
            iam_instance_profile: data.iam_instance_profile.map(profile),
            vpc_security_group_ids: data.security_group_id_set,
            security_group_names: data.security_group_set,
            user_data: data.user_data,
            metadata_options: data.metadata_options,
            monitoring: data.monitoring,
            credit_specification: data.credit_specification,
            instance_market_options: data.instance_market_options,
            cpu_options: data.cpu_options,
            block_device_mappings: data.block_device_mapping_set,
            network_interfaces: data.network_interface_set.into_iter().map(interface).collect(),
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
