//! The root volume and the further volumes that an instance declares. The two kinds have the same
//! properties, so both are handled as [`Device`]s.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::resource::{Change, Prior, Problems};
use steady_core::value::{Object, Properties, Value, from_typed, to_typed};

use super::api::{Attachment, Described};
use super::need::{Need, unless_lacking};
use super::resize::modify;
use super::{Inputs, Outputs};
use crate::client::Client;
use crate::ec2::{encryption, retag};
use crate::formats::KeyReference;
use crate::known::Known;
use crate::tags::{self, Edit, Tag, Tags};
use crate::types::aws_ec2::{InstanceEbsBlockDevice as Device, InstanceRootBlockDevice as Root};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    volume_id: String,
    size: Option<i64>,
    volume_type: Option<String>,
    iops: Option<i64>,
    throughput: Option<i64>,
    encrypted: Option<bool>,
    kms_key_id: Option<KeyReference>,
    snapshot_id: Option<String>,
    #[serde(default)]
    tag_set: Vec<Tag>,
}

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let devices = [Inputs::ROOT_BLOCK_DEVICE.name, Inputs::EBS_BLOCK_DEVICES.name];
    let parts = devices.iter().filter_map(|name| inputs.values.get(*name)).flat_map(Value::descendants);
    let has_own =
        parts.filter_map(|part| part.as_object()?.get("tags")?.as_object()).any(|tags| !tags.is_empty());
    if has_own && inputs.get(Inputs::VOLUME_TAGS).is_some_and(|tags| !tags.is_empty()) {
        problems.with(Inputs::VOLUME_TAGS, "cannot be given together with the `tags` of a block device");
    }
}

/// EC2 reports the operations per second of every type, but takes them only for some.
pub fn normalize_import(inputs: &mut Object) {
    fn takes_iops(device: &Object) -> bool {
        !matches!(device.get("volumeType").and_then(Value::as_str), Some("gp2" | "sc1" | "st1" | "standard"))
    }
    fn trim(value: &mut Value) {
        match value {
            Value::List(devices) => devices.iter_mut().for_each(trim),
            Value::Object(device) if !takes_iops(device) => drop(device.remove("iops")),
            _ => {}
        }
    }
    for name in [Inputs::ROOT_BLOCK_DEVICE.name, Inputs::EBS_BLOCK_DEVICES.name] {
        inputs.get_mut(name).into_iter().for_each(trim);
    }
}

fn as_device(root: &Root, name: &str) -> Result<Device> {
    to_typed(&from_typed(&Root { device_name: Some(name.into()), ..root.clone() })?)
}

fn device_name(root: Option<&Root>) -> String {
    root.and_then(|root| root.device_name.clone()).unwrap_or_default()
}

fn all(root: Option<&Root>, root_name: &str, others: &[Device]) -> Result<Vec<Device>> {
    root.map(|root| as_device(root, root_name)).into_iter().chain(others.iter().cloned().map(Ok)).collect()
}

fn show(devices: Vec<Device>, root_name: &str, outputs: &mut Outputs) -> Result<()> {
    let (root, others): (Vec<_>, _) = devices.into_iter().partition(|device| device.device_name == root_name);
    outputs.root_block_device = root.first().map(|root| to_typed(&from_typed(root)?)).transpose()?;
    // A program may describe the root volume among the others.
    let listed = outputs.ebs_block_devices.iter().any(|device| device.device_name == root_name);
    outputs.ebs_block_devices = root.into_iter().filter(|_| listed).chain(others).collect();
    Ok(())
}

pub fn mappings(want: &Inputs) -> Result<Vec<Json>> {
    let mapping = |device: Device| {
        json!({"DeviceName": device.device_name, "Ebs": {
            "VolumeSize": device.volume_size,
            "VolumeType": device.volume_type,
            "Iops": device.iops,
            "Throughput": device.throughput,
            "Encrypted": encryption(device.encrypted),
            "KmsKeyId": device.kms_key_id,
            "SnapshotId": device.snapshot_id,
            "DeleteOnTermination": device.delete_on_termination,
        }})
    };
    let root = want.root_block_device.as_ref();
    let ephemeral = want.ephemeral_block_devices.iter().map(|it| match it.no_device {
        Some(true) => json!({"DeviceName": it.device_name, "NoDevice": ""}),
        _ => json!({"DeviceName": it.device_name, "VirtualName": it.virtual_name}),
    });
    Ok(all(root, &device_name(root), &want.ebs_block_devices)?
        .into_iter()
        .map(mapping)
        .chain(ephemeral)
        .collect())
}

/// Whether the program declares what only DescribeVolumes shows.
fn need(inputs: &Known) -> Result<Need> {
    let others = inputs.get(Inputs::EBS_BLOCK_DEVICES).unwrap_or_default();
    let is_detailed = |it: &Device| {
        it.volume_size.or(it.iops).or(it.throughput).is_some()
            || it.volume_type.is_some()
            || !it.tags.is_empty()
    };
    let has_details =
        all(inputs.get(Inputs::ROOT_BLOCK_DEVICE).as_ref(), "", &others)?.iter().any(is_detailed);
    Ok(Need::of(inputs, has_details || inputs.get(Inputs::VOLUME_TAGS).is_some_and(|tags| !tags.is_empty())))
}

/// Shows the root volume, and the volumes and tags that `outputs` already names; on import, all.
pub async fn read(ec2: &Client<'_>, live: &Described, inputs: &Known, outputs: &mut Outputs) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        volume_set: Vec<Volume>,
    }
    let root_name = &live.root_mapping(outputs.root_block_device.as_ref());
    let named = all(outputs.root_block_device.as_ref(), root_name, &outputs.ebs_block_devices)?;
    let position = |it: &Attachment| named.iter().position(|device| device.device_name == it.device_name);
    let mut attached: Vec<_> = live.block_device_mapping.iter().collect();
    attached.retain(|it| inputs.is_import() || it.device_name == *root_name || position(it).is_some());
    attached.sort_by_key(|it| position(it));

    let ids: Vec<_> = attached.iter().map(|it| &it.ebs.volume_id).collect();
    let volumes = match ids.is_empty() {
        true => None,
        false => {
            let reply = ec2.call_existing::<Reply>("DescribeVolumes", json!({"VolumeId": ids})).await;
            unless_lacking(ec2, reply, need(inputs)?)?.map(|reply| reply.volume_set)
        }
    };
    let (settings, unread, mut devices) = (&ec2.aws.settings, Volume::default(), Vec::new());
    for attachment in attached {
        let is_it = |volume: &&Volume| volume.volume_id == attachment.ebs.volume_id;
        let Some(volume) = volumes.as_ref().map_or(Some(&unread), |all| all.iter().find(is_it)) else {
            continue;
        };
        let (before, live_tags) =
            (position(attachment).and_then(|index| named.get(index)), tags::from_wire(&volume.tag_set));
        let only = |keep: &dyn Fn(&String, &String) -> bool| -> Tags {
            live_tags.clone().into_iter().filter(|(key, value)| keep(key, value)).collect()
        };
        let own = |key: &String, value: &String| match inputs.is_import() {
            true => tags::is_shown(key, settings) && tags::defaults(settings).get(key) != Some(value),
            false => before.is_some_and(|device| device.tags.contains_key(key)),
        };
        if attachment.device_name == *root_name && volumes.is_some() {
            outputs.volume_tags = only(&|key, _| outputs.volume_tags.contains_key(key));
        }
        let shown = Device {
            device_name: attachment.device_name.clone(),
            delete_on_termination: attachment.ebs.delete_on_termination,
            volume_id: Some(attachment.ebs.volume_id.clone()),
            volume_size: volume.size,
            volume_type: volume.volume_type.clone(),
            iops: volume.iops,
            throughput: volume.throughput,
            // An account can encrypt by default, and EC2 answers a key's alias with its ARN.
            encrypted: before.and_then(|device| device.encrypted).or(volume.encrypted),
            kms_key_id: before.and_then(|device| device.kms_key_id.clone()).or(volume.kms_key_id.clone()),
            // A volume that is restored from a backup does not change what the launch started from.
            snapshot_id: before.and_then(|device| device.snapshot_id.clone()).or(volume.snapshot_id.clone()),
            tags: only(&own),
        };
        devices.push(match before.filter(|_| volumes.is_none()) {
            Some(before) => {
                let Device { delete_on_termination, volume_id, .. } = shown;
                Device { delete_on_termination, volume_id, ..before.clone() }
            }
            None => shown,
        });
    }
    show(devices, root_name, outputs)
}

/// The root or a declared volume that someone has detached stays in the outputs, without its ID. Otherwise the
/// next `up` would replace the instance for it, even once it is back.
pub fn keep_detached(ec2: &Client<'_>, prior: &Prior, live: &mut Outputs) {
    let root = Known::stored(Some(prior)).get(Inputs::ROOT_BLOCK_DEVICE);
    if let Some(root) = root.filter(|_| live.root_block_device.is_none()) {
        ec2.cx
            .report
            .warn(format!("{} has no root volume, and cannot start until one is attached", ec2.subject));
        live.root_block_device = Some(Root { volume_id: None, ..root });
    }
    let [stored, declared] = [Known::stored(Some(prior)), Known::declared(prior)]
        .map(|known| known.get(Inputs::EBS_BLOCK_DEVICES).unwrap_or_default());
    for device in stored {
        let is_among = |all: &[Device]| all.iter().any(|it| it.device_name == device.device_name);
        // The read that follows a failure has no inputs to go by.
        if !is_among(&live.ebs_block_devices) && (is_among(&declared) || prior.inputs.values.is_empty()) {
            let (instance, name) = (&ec2.subject, &device.device_name);
            ec2.cx.report.warn(format!(
                "{instance} has no volume at {name}. Attach one, or take it out of `ebsBlockDevices`"
            ));
            live.ebs_block_devices.push(Device { volume_id: None, ..device });
        }
    }
}

/// Such a volume can leave the program without a replacement.
pub fn forget_detached(outputs: &mut Object, inputs: &Properties) {
    fn member<'a>(device: &'a Value, name: &str) -> Option<&'a Value> {
        device.as_object()?.get(name)
    }
    let name = Inputs::EBS_BLOCK_DEVICES.name;
    let (Some(Value::List(stored)), Some(Value::List(wanted))) =
        (outputs.get_mut(name), inputs.values.get(name))
    else {
        return;
    };
    stored.retain(|device| {
        let names_it = |it: &Value| {
            member(it, "deviceName")
                .is_none_or(|name| !name.is_known() || Some(name) == member(device, "deviceName"))
        };
        member(device, "volumeId").is_some() || wanted.iter().any(names_it)
    });
}

/// An empty list removes only volumes that the program declared. The state may list others.
pub fn forget_undeclared(prior: &mut Prior, inputs: &Properties) {
    let name = Inputs::EBS_BLOCK_DEVICES.name;
    let count = |side: &Properties| side.values.get(name).and_then(Value::as_list).map(<[_]>::len);
    if count(inputs) == Some(0) && count(&prior.inputs).unwrap_or(0) == 0 {
        prior.outputs.values.remove(name);
    }
}

/// A launch cannot give each volume tags of its own.
pub async fn tag_new(ec2: &Client<'_>, live: &mut Outputs, want: &Inputs) -> Result<()> {
    let root_name = device_name(live.root_block_device.as_ref());
    let mut devices = all(live.root_block_device.as_ref(), &root_name, &live.ebs_block_devices)?;
    for wanted in all(want.root_block_device.as_ref(), &root_name, &want.ebs_block_devices)? {
        for device in devices.iter_mut().filter(|device| device.device_name == wanted.device_name) {
            set_tags(ec2, device, [&Tags::new(); 2], &wanted.tags).await?;
            device.tags = wanted.tags.clone();
        }
    }
    devices.dedup_by(|a, b| a.device_name == b.device_name);
    show(devices, &root_name, live)
}

pub async fn update(
    ec2: &Client<'_>,
    now: &Described,
    live: &mut Outputs,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let (want, stored) = (&change.want, Known::stored(Some(change.prior)));
    let root_name = &now.root_mapping(live.root_block_device.as_ref());
    let unfinished = change.prior.unfinished;
    let wanted = all(
        want.root_block_device.as_ref().filter(|_| unfinished || change.touches(Inputs::ROOT_BLOCK_DEVICE)),
        root_name,
        if unfinished || change.touches(Inputs::EBS_BLOCK_DEVICES) { &want.ebs_block_devices } else { &[] },
    )?;
    // A launch that was interrupted while pending has not seen its volumes.
    if live.instance_state == "pending" {
        read(ec2, now, &Known::wanted(want)?, live).await?;
    }
    let others = stored.get(Outputs::EBS_BLOCK_DEVICES).unwrap_or_default();
    let before = all(stored.get(Outputs::ROOT_BLOCK_DEVICE).as_ref(), root_name, &others)?;
    let mut devices = all(live.root_block_device.as_ref(), root_name, &live.ebs_block_devices)?;
    devices.dedup_by(|a, b| a.device_name == b.device_name);
    // The root goes last: its tags stand for all in the state, so they must not say "done" early.
    for device in devices.iter_mut().rev().filter(|device| device.volume_id.is_some()) {
        let named = |all: &[Device]| all.iter().find(|it| it.device_name == device.device_name).cloned();
        let (wanted, before) = (named(&wanted), named(&before).unwrap_or(device.clone()));
        if unfinished || change.touches(Inputs::VOLUME_TAGS) {
            let had = stored.get(Outputs::VOLUME_TAGS).unwrap_or_default();
            let kept: Tags = had
                .into_iter()
                .filter(|(key, _)| wanted.iter().all(|it| !it.tags.contains_key(key)))
                .collect();
            set_tags(ec2, device, [&kept, &Tags::new()], &want.volume_tags).await?;
        }
        let Some(wanted) = wanted else { continue };
        modify(ec2, device, &wanted).await?;
        if [device.delete_on_termination, before.delete_on_termination] != [wanted.delete_on_termination; 2] {
            let mapping = json!({"DeviceName": device.device_name, "Ebs": {"DeleteOnTermination": wanted.delete_on_termination}});
            ec2.write(
                "ModifyInstanceAttribute",
                json!({"InstanceId": ec2.subject, "BlockDeviceMapping": [mapping]}),
            )
            .await?;
            device.delete_on_termination = wanted.delete_on_termination;
        }
        let mut had = [before.tags, device.tags.clone()];
        had.iter_mut().for_each(|tags| tags.retain(|key, _| !want.volume_tags.contains_key(key)));
        set_tags(ec2, device, had.each_ref(), &wanted.tags).await?;
        device.tags = wanted.tags;
    }
    live.volume_tags = want.volume_tags.clone();
    show(devices, root_name, live)
}

/// `had` is what the state and the last read showed.
async fn set_tags(ec2: &Client<'_>, device: &Device, had: [&Tags; 2], want: &Tags) -> Result<()> {
    let mut set = want.clone();
    set.retain(|key, value| had.iter().any(|tags| tags.get(key) != Some(value)));
    let mut remove: Vec<_> =
        had.into_iter().flat_map(Tags::keys).filter(|key| !want.contains_key(*key)).cloned().collect();
    remove.sort();
    remove.dedup();
    retag(ec2, device.volume_id.as_deref().unwrap_or_default(), Edit { remove, set }).await
}
