//! Calls about the instance that is a client's subject.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{Progress, wait_until};

use super::interfaces::Secondary;
use super::options::WireDns;
use crate::client::Client;
use crate::ec2::is_partition_of;
use crate::tags::Tag;
use crate::types::aws_ec2::{
    InstanceCapacityReservationSpecification, InstanceCpuOptions, InstanceEnclaveOptions,
    InstanceMaintenanceOptions, InstanceMetadataOptions, InstanceRootBlockDevice,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Described {
    pub instance_id: String,
    pub image_id: String,
    pub instance_type: String,
    pub architecture: String,
    pub instance_state: Named,
    pub state_reason: Reason,
    pub key_name: String,
    pub subnet_id: String,
    pub placement: Placement,
    pub private_ip_address: String,
    pub private_dns_name: String,
    pub ip_address: String,
    pub dns_name: String,
    pub ebs_optimized: bool,
    pub source_dest_check: Option<bool>,
    pub monitoring: Named,
    pub iam_instance_profile: Option<Profile>,
    pub group_set: Vec<Group>,
    pub network_interface_set: Vec<Interface>,
    root_device_name: String,
    pub block_device_mapping: Vec<Attachment>,
    pub metadata_options: Option<InstanceMetadataOptions>,
    pub cpu_options: Option<InstanceCpuOptions>,
    pub instance_lifecycle: Option<String>,
    pub spot_instance_request_id: Option<String>,
    pub tag_set: Vec<Tag>,
    pub platform: String,
    pub hibernation_options: Hibernation,
    pub enclave_options: Option<InstanceEnclaveOptions>,
    pub maintenance_options: Option<InstanceMaintenanceOptions>,
    pub capacity_reservation_specification: Option<InstanceCapacityReservationSpecification>,
    pub private_dns_name_options: Option<WireDns>,
    pub secondary_interface_set: Vec<Secondary>,
}

#[derive(Default, Deserialize)]
pub struct Named {
    #[serde(alias = "state")]
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    pub availability_zone: String,
    pub tenancy: String,
    pub host_id: String,
    pub host_resource_group_arn: String,
    pub group_name: String,
    pub group_id: String,
    pub partition_number: Option<i64>,
}

#[derive(Default, Deserialize)]
pub struct Hibernation {
    pub configured: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PrivateAddress {
    pub private_ip_address: String,
    pub primary: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ipv6Assignment {
    pub ipv6_address: String,
    pub is_primary_ipv6: bool,
}

#[derive(Deserialize)]
pub struct Profile {
    pub arn: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Group {
    pub group_id: String,
    pub group_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interface {
    pub network_interface_id: String,
    pub association: Option<PublicAddress>,
    pub attachment: Position,
    pub private_ip_addresses_set: Vec<PrivateAddress>,
    pub ipv6_addresses_set: Vec<Ipv6Assignment>,
    group_set: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PublicAddress {
    pub ip_owner_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Position {
    pub device_index: i64,
    pub network_card_index: i64,
    pub delete_on_termination: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachment {
    pub device_name: String,
    pub ebs: AttachedVolume,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedVolume {
    pub volume_id: String,
    pub delete_on_termination: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    pub instances_set: Vec<Described>,
}

impl Described {
    pub fn state(&self) -> &str {
        &self.instance_state.name
    }

    pub fn is_ending(&self) -> bool {
        matches!(self.state(), "shutting-down" | "terminated")
    }

    pub fn primary_interface(&self) -> Option<&Interface> {
        let mut interfaces = self.network_interface_set.iter();
        interfaces.find(|it| it.attachment.device_index == 0 && it.attachment.network_card_index == 0)
    }

    pub fn groups(&self) -> &[Group] {
        self.primary_interface().map_or(&self.group_set, |interface| &interface.group_set)
    }

    /// Where the root volume is listed, which for some images is not their root device. `known` is
    /// where it was before, or where the launch put it.
    pub fn root_mapping(&self, known: Option<&InstanceRootBlockDevice>) -> String {
        let (root, known) = (&self.root_device_name, known.and_then(|it| it.device_name.as_ref()));
        let listed = || self.block_device_mapping.iter().map(|it| &it.device_name);
        let named = listed().find(|name| *name == root).or(listed().find(|name| is_partition_of(root, name)));
        named.or(known).unwrap_or(root).clone()
    }

    /// Its state, and why if EC2 says.
    pub fn condition(&self) -> String {
        let Reason { message, .. } = &self.state_reason;
        let why = if message.is_empty() { String::new() } else { format!(" ({message})") };
        format!("the instance {} is {}{why}", self.instance_id, self.state())
    }
}

pub async fn search(ec2: &Client<'_>, params: Json) -> Result<Option<Described>> {
    Ok(all(ec2, params).await?.pop())
}

pub async fn all(ec2: &Client<'_>, params: Json) -> Result<Vec<Described>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        reservation_set: Vec<Reservation>,
    }
    let instances = |page: Page| page.reservation_set.into_iter().flat_map(|it| it.instances_set).collect();
    Ok(ec2.list("DescribeInstances", params, instances).await.or_gone()?.unwrap_or_default())
}

pub async fn describe(ec2: &Client<'_>) -> Result<Option<Described>> {
    search(ec2, json!({"InstanceId": [ec2.subject]})).await
}

/// Waits for one of `states`. An instance that has begun to terminate reaches no other, and is
/// returned as it is.
pub async fn reach(ec2: &Client<'_>, states: &[&str]) -> Result<Described> {
    let look = || async {
        let instance = ec2.visible(|| describe(ec2)).await?;
        let reason = &instance.state_reason.code;
        let start_failed = instance.state() == "stopped"
            && (reason.starts_with("Server.") || reason.ends_with("InternalError"));
        Ok(match states.contains(&instance.state()) || instance.is_ending() || start_failed {
            true => Progress::Done(instance),
            false => Progress::Waiting(format!(
                "the instance to be {}; it is {}",
                states.join(" or "),
                instance.state()
            )),
        })
    };
    wait_until(&ec2.cx, look).await
}

/// The same, where any other end is an error.
pub async fn ensure_reaches(ec2: &Client<'_>, states: &[&str]) -> Result<Described> {
    let instance = reach(ec2, states).await?;
    if states.contains(&instance.state()) {
        Ok(instance)
    } else {
        Err(Error::permanent(instance.condition()))
    }
}

/// One of the attributes that DescribeInstances leaves out.
pub async fn attribute<T: serde::de::DeserializeOwned>(ec2: &Client<'_>, name: &str) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Reply<T> {
        #[serde(alias = "userData", alias = "disableApiTermination", alias = "disableApiStop")]
        #[serde(alias = "instanceInitiatedShutdownBehavior")]
        attribute: Option<Held<T>>,
    }
    #[derive(Deserialize)]
    struct Held<T> {
        value: Option<T>,
    }
    let params = json!({"InstanceId": ec2.subject, "Attribute": name});
    let reply: Reply<T> = ec2.call_existing("DescribeInstanceAttribute", params).await?;
    Ok(reply.attribute.and_then(|held| held.value))
}

pub async fn set_attribute(ec2: &Client<'_>, name: &str, value: impl serde::Serialize) -> Result<()> {
    ec2.write("ModifyInstanceAttribute", json!({"InstanceId": ec2.subject, name: {"Value": value}})).await
}
