//! The existing interfaces that an instance is launched with, and those in secondary networks.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::resource::Problems;
use steady_core::value::{Field, Properties};

use super::api::{Described, Position, PrivateAddress};
use super::{Inputs, Outputs};
use crate::known::Known;
use crate::types::aws_ec2::{
    InstanceNetworkInterface, InstancePrimaryNetworkInterface, InstanceSecondaryNetworkInterface,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Secondary {
    attachment: Position,
    secondary_subnet_id: String,
    secondary_interface_id: Option<String>,
    secondary_network_id: Option<String>,
    interface_type: Option<String>,
    mac_address: Option<String>,
    source_dest_check: Option<bool>,
    status: Option<String>,
    private_ip_address_set: Vec<PrivateAddress>,
}

/// An existing interface has its own subnet, addresses and groups.
pub fn check(inputs: &Properties, problems: &mut Problems) {
    let own = [
        Inputs::SUBNET_ID.name,
        Inputs::PRIVATE_IP.name,
        Inputs::VPC_SECURITY_GROUP_IDS.name,
        Inputs::SECURITY_GROUPS.name,
        Inputs::SECONDARY_PRIVATE_IPS.name,
        Inputs::IPV6_ADDRESSES.name,
        Inputs::IPV6_ADDRESS_COUNT.name,
    ];
    for name in own.map(Field::<()>::new) {
        problems.if_both(inputs, Inputs::PRIMARY_NETWORK_INTERFACE, name);
        problems.if_both(inputs, Inputs::NETWORK_INTERFACES, name);
    }
    problems.if_both(inputs, Inputs::PRIMARY_NETWORK_INTERFACE, Inputs::NETWORK_INTERFACES);
    problems.if_both(inputs, Inputs::IPV6_ADDRESS_COUNT, Inputs::IPV6_ADDRESSES);
    problems.if_both(inputs, Inputs::PLACEMENT_GROUP, Inputs::PLACEMENT_GROUP_ID);
}

pub fn add_to_launch(want: &Inputs, params: &mut Json) {
    let primary = want
        .primary_network_interface
        .iter()
        .map(|it| json!({"deviceIndex": 0, "networkInterfaceId": it.network_interface_id}));
    let existing: Vec<_> = primary.chain(want.network_interfaces.iter().map(|it| json!(it))).collect();
    if !existing.is_empty() {
        params["NetworkInterface"] = existing.into();
    }
    let secondary = |it: &InstanceSecondaryNetworkInterface| {
        json!({
            "SecondarySubnetId": it.secondary_subnet_id,
            "NetworkCardIndex": it.network_card_index,
            "DeviceIndex": it.device_index,
            "InterfaceType": it.interface_type.as_deref().unwrap_or("secondary"),
            "DeleteOnTermination": it.delete_on_termination.unwrap_or(true),
            "PrivateIpAddressCount": it.private_ip_address_count.filter(|_| it.private_ip_addresses.is_empty()),
            "PrivateIpAddress": Json::from_iter(it.private_ip_addresses.iter().map(|it| json!({"PrivateIpAddress": it}))),
        })
    };
    params["SecondaryInterface"] = want.secondary_network_interfaces.iter().map(secondary).collect();
}

pub fn primary(live: &Described, known: &Known) -> InstancePrimaryNetworkInterface {
    let read = live.primary_interface();
    InstancePrimaryNetworkInterface {
        network_interface_id: read
            .map(|it| it.network_interface_id.clone())
            .or(known.get(Outputs::PRIMARY_NETWORK_INTERFACE).map(|it| it.network_interface_id))
            .unwrap_or_default(),
        delete_on_termination: read.and_then(|it| it.attachment.delete_on_termination),
    }
}

/// Interfaces that are attached later are no reason to replace the instance, so a known list stays.
pub fn attached(live: &Described, known: &Known) -> Vec<InstanceNetworkInterface> {
    let read = live.network_interface_set.iter().map(|it| InstanceNetworkInterface {
        network_interface_id: it.network_interface_id.clone(),
        device_index: it.attachment.device_index,
        network_card_index: it.attachment.network_card_index,
        delete_on_termination: it.attachment.delete_on_termination,
    });
    known.get(Outputs::NETWORK_INTERFACES).filter(|known| !known.is_empty()).unwrap_or_else(|| read.collect())
}

pub fn secondary(live: &Described, known: &Known) -> Vec<InstanceSecondaryNetworkInterface> {
    let read = live.secondary_interface_set.iter().map(|it| InstanceSecondaryNetworkInterface {
        secondary_subnet_id: it.secondary_subnet_id.clone(),
        network_card_index: it.attachment.network_card_index,
        device_index: it.attachment.device_index,
        interface_type: it.interface_type.clone(),
        delete_on_termination: it.attachment.delete_on_termination,
        private_ip_address_count: Some(it.private_ip_address_set.len() as i64),
        private_ip_addresses: it
            .private_ip_address_set
            .iter()
            .map(|it| it.private_ip_address.clone())
            .collect(),
        mac_address: it.mac_address.clone(),
        secondary_interface_id: it.secondary_interface_id.clone(),
        secondary_network_id: it.secondary_network_id.clone(),
        source_dest_check: it.source_dest_check,
        status: it.status.clone(),
    });
    Some(read.collect::<Vec<_>>())
        .filter(|read| !read.is_empty())
        .or(known.get(Outputs::SECONDARY_NETWORK_INTERFACES))
        .unwrap_or_default()
}
