//! An instance's placement, capacity reservation, host name and maintenance.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::resource::Change;
use steady_core::value::{Field, Path, Properties};

use super::api::{self, Described};
use super::{Inputs, Outputs};
use crate::client::Client;
use crate::known::{Known, overlaid};
use crate::types::aws_ec2::{
    InstanceCapacityReservationSpecification as Reservation, InstanceMaintenanceOptions,
    InstancePrivateDnsNameOptions as Dns,
};

/// An action and its parameters, without the instance's ID.
pub type Modification = (&'static str, Json);

const HOST: [Field<String>; 3] = [Inputs::TENANCY, Inputs::HOST_ID, Inputs::HOST_RESOURCE_GROUP_ARN];
const GROUP: [&str; 3] =
    [Inputs::PLACEMENT_GROUP.name, Inputs::PLACEMENT_GROUP_ID.name, Inputs::PLACEMENT_PARTITION_NUMBER.name];

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireDns {
    hostname_type: Option<String>,
    enable_resource_name_dns_a_record: Option<bool>,
    #[serde(rename = "enableResourceNameDnsAAAARecord")]
    aaaa_record: Option<bool>,
}

/// The paths of the inputs here that change only while the instance is stopped.
pub fn offline_paths() -> impl Iterator<Item = Path> {
    let whole = HOST
        .map(|field| field.name)
        .into_iter()
        .chain(GROUP)
        .chain([Inputs::CAPACITY_RESERVATION_SPECIFICATION.name]);
    whole.map(Path::of).chain([Path::of(Inputs::PRIVATE_DNS_NAME_OPTIONS.name).key("hostnameType")])
}

/// Whether these inputs ask for another value than the outputs have, at one of those paths.
pub fn needs_a_stop(differs: impl Fn(&str) -> bool, inputs: &Properties, outputs: &Properties) -> bool {
    offline_paths().any(|path| {
        let is_whole = path.steps().len() == 1;
        path.top().is_some_and(&differs)
            && (is_whole
                || path.find(&inputs.values).is_some_and(|it| Some(it) != path.find(&outputs.values)))
    })
}

pub fn add_to_launch(want: &Inputs, params: &mut Json) {
    // A spelt-out default is sent only where a template may say otherwise.
    let is_meant = |is_default: bool| !is_default || want.launch_template.is_some();
    let enclave = want.enclave_options.as_ref().and_then(|options| options.enabled);
    params["Placement"] = json!({
        "AvailabilityZone": want.availability_zone,
        "Tenancy": want.tenancy.as_ref().filter(|tenancy| is_meant(*tenancy == "default")),
        "HostId": want.host_id,
        "HostResourceGroupArn": want.host_resource_group_arn,
        "GroupName": want.placement_group,
        "GroupId": want.placement_group_id,
        "PartitionNumber": want.placement_partition_number,
    });
    params["HibernationOptions"] = json!({"Configured": want.hibernation.filter(|on| is_meant(!on))});
    params["EnclaveOptions"] = json!({"Enabled": enclave.filter(|on| is_meant(!on))});
    params["InstanceInitiatedShutdownBehavior"] =
        json!(want.instance_initiated_shutdown_behavior.as_ref().filter(|it| is_meant(*it == "stop")));
    params["MaintenanceOptions"] = json!(want.maintenance_options);
    params["CapacityReservationSpecification"] = json!(want.capacity_reservation_specification);
    params["PrivateDnsNameOptions"] =
        want.private_dns_name_options.as_ref().map(|dns| dns_request(dns, "HostnameType")).into();
}

fn dns_request(dns: &Dns, type_key: &str) -> Json {
    json!({
        type_key: dns.hostname_type,
        "EnableResourceNameDnsARecord": dns.enable_resource_name_dns_a_record,
        "EnableResourceNameDnsAAAARecord": dns.enable_resource_name_dns_aaaa_record,
    })
}

pub fn reservation(live: &Described, known: &Known) -> Reservation {
    let open = || Reservation {
        capacity_reservation_preference: Some("open".into()),
        capacity_reservation_target: None,
    };
    live.capacity_reservation_specification
        .clone()
        .or(known.get(Outputs::CAPACITY_RESERVATION_SPECIFICATION))
        .unwrap_or_else(open)
}

pub fn maintenance(live: &Described, known: &Known) -> InstanceMaintenanceOptions {
    let usual = || InstanceMaintenanceOptions { auto_recovery: Some("default".into()) };
    live.maintenance_options.clone().or(known.get(Outputs::MAINTENANCE_OPTIONS)).unwrap_or_else(usual)
}

pub fn dns(live: &Described, known: &Known) -> Dns {
    let (read, had) = (
        live.private_dns_name_options.clone().unwrap_or_default(),
        known.get(Outputs::PRIVATE_DNS_NAME_OPTIONS),
    );
    let had = |member: fn(&Dns) -> Option<bool>| had.as_ref().and_then(member).or(Some(false));
    Dns {
        hostname_type: read.hostname_type.or(Some("ip-name".into())),
        enable_resource_name_dns_a_record: read
            .enable_resource_name_dns_a_record
            .or(had(|it| it.enable_resource_name_dns_a_record)),
        enable_resource_name_dns_aaaa_record: read
            .aaaa_record
            .or(had(|it| it.enable_resource_name_dns_aaaa_record)),
    }
}

/// The changes that need a stopped instance. `live` and `now` are two reads, and what both show is skipped.
pub fn offline(now: &Described, live: &Outputs, change: &Change<'_, Inputs>) -> Vec<Modification> {
    let (want, again, mut due) = (&change.want, &now.placement, Vec::new());
    let lacks = |name: &str, wanted: Option<&str>, reads: [&str; 2]| {
        change.touched.contains(name) && wanted.is_some_and(|it| reads != [it; 2])
    };
    let wanted = [&want.tenancy, &want.host_id, &want.host_resource_group_arn];
    let reads = [
        [&live.tenancy, &again.tenancy],
        [&live.host_id, &again.host_id],
        [&live.host_resource_group_arn, &again.host_resource_group_arn],
    ];
    if HOST
        .iter()
        .zip(wanted)
        .zip(reads)
        .any(|((field, wanted), reads)| lacks(field.name, wanted.as_deref(), reads.map(String::as_str)))
    {
        let params = json!({"Tenancy": want.tenancy, "HostId": want.host_id, "HostResourceGroupArn": want.host_resource_group_arn});
        due.push(("ModifyInstancePlacement", params));
    }
    // EC2 takes a group only in a call of its own, and an empty name for none.
    let name = want.placement_group.as_deref().or(want.placement_group_id.is_none().then_some(""));
    let has_group = name
        .is_none_or(|it| it == again.group_name && it == live.placement_group.as_deref().unwrap_or_default())
        && want.placement_group_id.as_ref().is_none_or(|id| *id == again.group_id)
        && want.placement_partition_number.is_none_or(|number| Some(number) == again.partition_number);
    if GROUP.iter().any(|name| change.touched.contains(*name)) && !has_group {
        let stays = !change.touches(Inputs::PLACEMENT_GROUP)
            && !change.touches(Inputs::PLACEMENT_GROUP_ID)
            && name == Some("");
        let name = if stays { Some(&*again.group_name) } else { name };
        due.push(("ModifyInstancePlacement", json!({"GroupName": name, "GroupId": want.placement_group_id, "PartitionNumber": want.placement_partition_number})));
    }
    if let Some(wanted) = want
        .capacity_reservation_specification
        .as_ref()
        .filter(|_| change.touches(Inputs::CAPACITY_RESERVATION_SPECIFICATION))
    {
        let has = |it: &Reservation| {
            json!(it.capacity_reservation_target) == json!(wanted.capacity_reservation_target)
                && (wanted.capacity_reservation_preference.is_none()
                    || wanted.capacity_reservation_preference == it.capacity_reservation_preference)
        };
        if !has(&live.capacity_reservation_specification) || !has(&reservation(now, &Known::stored(None))) {
            due.push((
                "ModifyInstanceCapacityReservationAttributes",
                json!({"CapacityReservationSpecification": wanted}),
            ));
        }
    }
    let host_name = want.private_dns_name_options.as_ref().and_then(|dns| dns.hostname_type.as_deref());
    let reads =
        [live.private_dns_name_options.hostname_type.clone(), dns(now, &Known::stored(None)).hostname_type]
            .map(Option::unwrap_or_default);
    if lacks(Inputs::PRIVATE_DNS_NAME_OPTIONS.name, host_name, [&reads[0], &reads[1]]) {
        due.push(("ModifyPrivateDnsNameOptions", json!({"PrivateDnsHostnameType": host_name})));
    }
    due
}

pub async fn update_online(ec2: &Client<'_>, change: &Change<'_, Inputs>) -> Result<()> {
    let (want, id) = (&change.want, &ec2.subject);
    if let Some(wanted) = want
        .instance_initiated_shutdown_behavior
        .as_ref()
        .filter(|_| change.touches(Inputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR))
    {
        api::set_attribute(ec2, Inputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR.name, wanted).await?;
    }
    let recovery = want.maintenance_options.as_ref().and_then(|options| options.auto_recovery.as_ref());
    if recovery.is_some() && change.touches(Inputs::MAINTENANCE_OPTIONS) {
        ec2.write("ModifyInstanceMaintenanceOptions", json!({"InstanceId": id, "AutoRecovery": recovery}))
            .await?;
    }
    let has_records = |dns: &&Dns| {
        dns.enable_resource_name_dns_a_record.or(dns.enable_resource_name_dns_aaaa_record).is_some()
    };
    if let Some(dns) = want
        .private_dns_name_options
        .as_ref()
        .filter(has_records)
        .filter(|_| change.touches(Inputs::PRIVATE_DNS_NAME_OPTIONS))
    {
        let mut params = dns_request(&Dns { hostname_type: None, ..dns.clone() }, "PrivateDnsHostnameType");
        params["InstanceId"] = json!(id);
        ec2.write("ModifyPrivateDnsNameOptions", params).await?;
    }
    Ok(())
}

/// Gives the outputs what has been written. `now` is the last read, which knows what follows from that.
pub fn show_update(live: &mut Outputs, now: &Described, change: &Change<'_, Inputs>) -> Result<()> {
    let want = &change.want;
    let texts = [
        (Inputs::TENANCY, &want.tenancy, &mut live.tenancy),
        (Inputs::HOST_ID, &want.host_id, &mut live.host_id),
        (Inputs::HOST_RESOURCE_GROUP_ARN, &want.host_resource_group_arn, &mut live.host_resource_group_arn),
        (
            Inputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR,
            &want.instance_initiated_shutdown_behavior,
            &mut live.instance_initiated_shutdown_behavior,
        ),
    ];
    for (_, wanted, output) in texts.into_iter().filter(|(field, ..)| change.touches(*field)) {
        *output = wanted.clone().unwrap_or_else(|| output.clone());
    }
    if GROUP.iter().any(|name| change.touched.contains(*name)) {
        let is_placed = want.placement_group.is_some()
            || want.placement_group_id.is_some()
            || want.placement_partition_number.is_some();
        let read = |text: &String| Some(text.clone()).filter(|text| is_placed && !text.is_empty());
        live.placement_group = want.placement_group.clone().or(read(&now.placement.group_name));
        live.placement_group_id = want.placement_group_id.clone().or(read(&now.placement.group_id));
        live.placement_partition_number =
            want.placement_partition_number.or(now.placement.partition_number).unwrap_or_default();
    }
    if let Some(wanted) = want
        .capacity_reservation_specification
        .as_ref()
        .filter(|_| change.touches(Inputs::CAPACITY_RESERVATION_SPECIFICATION))
    {
        live.capacity_reservation_specification = wanted.clone();
    }
    if let Some(wanted) =
        want.maintenance_options.as_ref().filter(|_| change.touches(Inputs::MAINTENANCE_OPTIONS))
    {
        live.maintenance_options = wanted.clone();
    }
    let dns =
        want.private_dns_name_options.clone().filter(|_| change.touches(Inputs::PRIVATE_DNS_NAME_OPTIONS));
    if let Some(merged) = overlaid(Some(live.private_dns_name_options.clone()), dns)? {
        live.private_dns_name_options = merged;
    }
    Ok(())
}
