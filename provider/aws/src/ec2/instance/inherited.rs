//! The established provider stores what EC2 shows, where steady stores what the launch asked for:
//! an image for its parameter, a key for its alias, a version for `$Latest`. Its inputs tell which.

use std::collections::BTreeSet;

use steady_core::resource::Prior;
use steady_core::value::{Object, Properties, Value};

use super::{Inputs, Outputs};
use crate::ec2::is_burstable;
use crate::types::aws_ec2::{
    InstanceCreditSpecification as Credits, InstanceEbsBlockDevice as Device,
    InstanceLaunchTemplate as Template,
};

const ADDRESS: &str = Inputs::ASSOCIATE_PUBLIC_IP_ADDRESS.name;
const OF_A_VOLUME: &[&str] = &[Device::ENCRYPTED.name, Device::KMS_KEY_ID.name];

/// Gives the outputs the spelling of `wanted`, wherever the program has not changed.
pub fn respell(prior: &mut Prior, wanted: &Properties) {
    if !prior.is_inherited() {
        return;
    }
    respell_groups(&mut prior.outputs, wanted);
    let is_stopped = prior.outputs.get(Outputs::INSTANCE_STATE).is_some_and(|state| state == "stopped");
    let has_credits = prior.outputs.get(Outputs::INSTANCE_TYPE).is_none_or(|kind| is_burstable(&kind));
    let (stored, old, wanted) = (&mut prior.outputs.values, &mut prior.inputs.values, &wanted.values);
    // A stopped instance has no address, and a refresh has put that into the inputs too.
    if is_stopped
        && old.get(ADDRESS) == Some(&Value::Bool(false))
        && wanted.get(ADDRESS) == Some(&Value::Bool(true))
    {
        old.insert(ADDRESS.into(), Value::Bool(true));
    }
    adopt(&[Inputs::AMI.name, ADDRESS], stored, old, wanted);

    let blocks: [(&str, &[&str]); 3] = [
        (Inputs::LAUNCH_TEMPLATE.name, &[Template::ID.name, Template::NAME.name, Template::VERSION.name]),
        (Inputs::ROOT_BLOCK_DEVICE.name, OF_A_VOLUME),
        (Inputs::CREDIT_SPECIFICATION.name, if has_credits { &[] } else { &[Credits::CPU_CREDITS.name] }),
    ];
    for (block, names) in blocks {
        let (Some(Value::Object(old)), Some(Value::Object(wanted))) = (old.get_mut(block), wanted.get(block))
        else {
            continue;
        };
        let mut members = stored.get(block).and_then(Value::as_object).cloned().unwrap_or_default();
        adopt(names, &mut members, old, wanted);
        stored.insert(block.into(), Value::Object(members));
    }
    let devices = wanted.get(Inputs::EBS_BLOCK_DEVICES.name).and_then(Value::as_list).unwrap_or_default();
    for wanted in devices.iter().filter_map(Value::as_object) {
        if let Some((stored, old)) = same_device(stored, wanted).zip(same_device(old, wanted)) {
            adopt(OF_A_VOLUME, stored, old, wanted);
        }
    }
}

/// The old inputs follow, because the read before an update goes by them.
fn adopt(names: &[&str], stored: &mut Object, old: &mut Object, wanted: &Object) {
    for (name, value) in wanted.iter().filter(|(name, _)| names.contains(&name.as_str())) {
        if old.get(name) == Some(value) || stored.get(name) == Some(value) {
            stored.insert(name.clone(), value.clone());
            old.insert(name.clone(), value.clone());
        }
    }
}

fn same_device<'a>(instance: &'a mut Object, device: &Object) -> Option<&'a mut Object> {
    let Value::List(devices) = instance.get_mut(Inputs::EBS_BLOCK_DEVICES.name)? else { return None };
    let name = Device::DEVICE_NAME.name;
    devices.iter_mut().find_map(|other| match other {
        Value::Object(other) if other.get(name) == device.get(name) => Some(other),
        _ => None,
    })
}

/// Either list takes names and IDs, but the outputs have each kind in its own list.
fn respell_groups(stored: &mut Properties, wanted: &Properties) {
    let lists = super::network::GROUP_LISTS;
    let [ids, names] = lists.map(|list| stored.get(list).unwrap_or_default());
    let declared: BTreeSet<_> = lists.iter().filter_map(|list| wanted.get(*list)).flatten().collect();
    if declared.len() == ids.len() && declared.iter().all(|it| ids.contains(it) || names.contains(it)) {
        for list in lists.into_iter().filter(|list| wanted.get(*list).is_some_and(|it| !it.is_empty())) {
            stored.values.extend(wanted.values.get(list.name).map(|it| (list.name.into(), it.clone())));
        }
    }
}
