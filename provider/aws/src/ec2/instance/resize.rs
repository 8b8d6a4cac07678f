//! Changes a volume's size, type and rates.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, OrGone, Result};
use steady_core::net::{Progress, create_once, wait_until};

use crate::client::{Client, READ_LAG};
use crate::errors::certain_lag;
use crate::types::aws_ec2::InstanceEbsBlockDevice as Device;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Modification {
    modification_state: String,
    status_message: Option<String>,
    target_size: Option<i64>,
    target_volume_type: Option<String>,
    target_iops: Option<i64>,
    target_throughput: Option<i64>,
}

/// EC2 allows a volume few modifications a day, so one is never sent blindly again.
pub async fn modify(ec2: &Client<'_>, device: &mut Device, want: &Device) -> Result<()> {
    fn changed<T: PartialEq + Clone>(have: &Option<T>, want: &Option<T>) -> Option<T> {
        want.clone().filter(|_| have != want)
    }
    let (size, kind) =
        (changed(&device.volume_size, &want.volume_size), changed(&device.volume_type, &want.volume_type));
    let (iops, throughput) =
        (changed(&device.iops, &want.iops), changed(&device.throughput, &want.throughput));
    if size.or(iops).or(throughput).is_none() && kind.is_none() {
        return Ok(());
    }
    let ec2 = &ec2.about(device.volume_id.as_deref().unwrap_or_default());
    // A new type would otherwise come with its own default rates.
    let (iops, throughput) = if kind.is_some() { (want.iops, want.throughput) } else { (iops, throughput) };
    let params = json!({"VolumeId": ec2.subject, "Size": size, "VolumeType": kind, "Iops": iops, "Throughput": throughput});
    let is_ours = &|it: &Modification| {
        let targets = [(size, it.target_size), (iops, it.target_iops), (throughput, it.target_throughput)];
        targets.iter().all(|(wanted, target)| wanted.is_none() || wanted == target)
            && (kind.is_none() || kind == it.target_volume_type)
    };
    let ours = |cx| async move { Ok(modification(&ec2.within(cx)).await?.filter(is_ours)) };
    let find = |cx| async move {
        Ok(ours(cx).await?.filter(|it| it.modification_state != "failed").map(|_| IgnoredAny))
    };
    if find(ec2.cx.clone()).await?.is_none() {
        create_once(
            &ec2.cx,
            "The volume's modification",
            READ_LAG,
            || async { ec2.attempt("ModifyVolume", &params).await.map_err(explain_limits) },
            find,
        )
        .await?;
    }
    let look = || async {
        let it = ec2.visible(|| ours(ec2.cx.clone())).await?;
        match it.modification_state.as_str() {
            "modifying" => Ok(Progress::Waiting(format!("the modification of {}", ec2.subject))),
            "failed" => Err(Error::permanent(format!(
                "cannot modify {}: {}",
                ec2.subject,
                it.status_message.unwrap_or_default()
            ))),
            _ => Ok(Progress::Done(it)),
        }
    };
    let done = wait_until(&ec2.cx, look).await?;
    device.volume_size = done.target_size.or(device.volume_size);
    device.volume_type = done.target_volume_type.or(device.volume_type.take());
    (device.iops, device.throughput) = (done.target_iops, done.target_throughput);
    Ok(())
}

fn explain_limits(error: Error) -> Error {
    match error.code.as_deref() {
        Some("IncorrectModificationState") => {
            certain_lag(error).advise("The volume's last change has to complete first, which can take hours.")
        }
        Some("VolumeModificationRateExceeded") => {
            error.advise("EC2 allows a volume four changes in 24 hours. Run `pulumi up` again later.")
        }
        _ => error,
    }
}

/// The volume's latest modification.
async fn modification(ec2: &Client<'_>) -> Result<Option<Modification>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        volume_modification_set: Vec<Modification>,
    }
    let reply = ec2.call::<Reply>("DescribeVolumesModifications", json!({"VolumeId": [ec2.subject]})).await;
    Ok(reply.or_gone()?.and_then(|mut reply| reply.volume_modification_set.pop()))
}
