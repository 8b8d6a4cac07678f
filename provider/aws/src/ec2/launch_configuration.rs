//! A launch configuration, which can never change.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::format::Base64;
use steady_core::net::retry;
use steady_core::resource::{
    Deletion, Facts, Found, Lead, Op, Prior, Problems, Reading, Resource, State, StateOf, Timing,
};
use steady_core::value::{Properties, from_typed, to_typed};

use super::{images, shown_user_data, user_data};
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::errors::{REFERENCE_LAG, lag, says};
use crate::formats::{AwsRegion, Price};
use crate::known::{Known, in_order_of};
use crate::named;
use crate::regional::{self, RegionalId, import_id};
use crate::types::Settings;
use crate::types::aws_ec2::{
    LaunchConfigurationEbsBlockDevice as Device, LaunchConfigurationInputs as Inputs,
    LaunchConfigurationMetadataOptions as MetadataOptions, LaunchConfigurationOutputs as Outputs,
};

/// How long a group may hold on to a configuration that it has just been told to drop.
const RELEASE: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    #[serde(rename = "launchConfigurationARN")]
    arn: String,
    created_time: String,
    image_id: String,
    instance_type: String,
    iam_instance_profile: Option<String>,
    #[serde(default)]
    key_name: String,
    #[serde(default)]
    security_groups: Vec<String>,
    user_data: Option<Base64>,
    #[serde(default)]
    associate_public_ip_address: bool,
    instance_monitoring: Option<Monitoring>,
    #[serde(default)]
    ebs_optimized: bool,
    spot_price: Option<Price>,
    metadata_options: Option<MetadataOptions>,
    #[serde(default)]
    block_device_mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
struct Monitoring {
    enabled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mapping {
    device_name: String,
    ebs: Option<Ebs>,
}

#[derive(Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Ebs {
    volume_size: Option<i64>,
    volume_type: Option<String>,
    iops: Option<i64>,
    throughput: Option<i64>,
    encrypted: Option<bool>,
    snapshot_id: Option<String>,
    delete_on_termination: Option<bool>,
}

pub struct LaunchConfiguration;

impl Resource for LaunchConfiguration {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RegionalId;

    const TIMING: Timing = regional::TIMING;

    fn parse_id(text: &str, _: &Settings) -> Result<RegionalId> {
        RegionalId::parse(text, "a launch configuration's name", |name| !name.is_empty())
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        super::check_user_data(inputs, problems);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let region = op.api.region(op.cx, want.region.as_ref()).await?;
        let scaling = op.api.client(op.cx, Product::AutoScaling, Some(&region), &name);
        let params = json!({
            "LaunchConfigurationName": name,
            "ImageId": want.image_id,
            "InstanceType": want.instance_type,
            "IamInstanceProfile": want.iam_instance_profile,
            "KeyName": want.key_name,
            "SecurityGroups": want.security_groups,
            "UserData": user_data(want.user_data.as_ref(), want.user_data_base64.as_ref()),
            "AssociatePublicIpAddress": want.associate_public_ip_address,
            "InstanceMonitoring": {"Enabled": want.enable_monitoring},
            "EbsOptimized": want.ebs_optimized,
            "SpotPrice": want.spot_price,
            "MetadataOptions": want.metadata_options,
            "BlockDeviceMappings": mappings(&op.api.client(op.cx, Product::Ec2, Some(&region), &name), want).await?,
        });
        let profile = want.iam_instance_profile.as_deref();
        let send = || async {
            let sent =
                scaling.attempt_with_profile::<IgnoredAny>("CreateLaunchConfiguration", &params, profile);
            sent.await.map_err(explain_refusal)
        };
        let look = |scaling| async move { Ok(describe(&scaling).await?.map(|_| IgnoredAny)) };
        named::create(op, &scaling, (None, |_| None), send, look, |_| import_id(&name, want.region.as_ref()))
            .await?;

        let mut outputs = from_typed(want)?;
        let supplied = json!({
            "name": name, "region": region, "arn": "",
            "keyName": want.key_name.clone().unwrap_or_default(),
            "associatePublicIpAddress": want.associate_public_ip_address.unwrap_or_default(),
            "ebsOptimized": want.ebs_optimized.unwrap_or_default(),
        });
        outputs.extend(from_typed(&supplied)?);
        let mut created: StateOf<Self> =
            State { id: RegionalId::new(&name), outputs: to_typed(&outputs)?, facts: Facts::default() };
        op.exists(&created)?;
        let described = scaling.visible(|| describe(&scaling)).await?;
        (created.facts, created.outputs.arn) = (described.facts(), described.arn);
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let region = op.api.region(op.cx, want.region.as_ref()).await?;
        let scaling = op.api.client(op.cx, Product::AutoScaling, Some(&region), "a new launch configuration");
        let all = named::listed(scaling, "DescribeLaunchConfigurations", json!({}));
        Ok(named::identified(named::locate(op, &want.name, want.name_prefix.as_ref(), all).await?, |name| {
            import_id(name, want.region.as_ref())
        }))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RegionalId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let region = id.region(&op.api, op.cx, prior).await?;
        let Some(described) =
            describe(&op.api.client(op.cx, Product::AutoScaling, Some(&region), id)).await?
        else {
            return Ok(Reading::Absent);
        };
        let known = Known::stored(prior);
        // Only the image says which device is the root, and images get deregistered.
        let root = match known.is_import() && !described.block_device_mappings.is_empty() {
            true => {
                images::find_root_device(
                    &op.api.client(op.cx, Product::Ec2, Some(&region), id),
                    &described.image_id,
                )
                .await?
            }
            false => None,
        };
        Ok(Reading::Live(state(id, region, described, root.as_deref(), &known)?))
    }

    async fn find(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Option<Found>> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let scaling = op.api.client(op.cx, Product::AutoScaling, Some(&region), id);
        Ok(describe(&scaling).await?.map(|described| Found::live(described.facts())))
    }

    async fn delete(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Deletion> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let scaling = op.api.client(op.cx, Product::AutoScaling, Some(&region), id);
        let params = json!({"LaunchConfigurationName": id.name});
        let attempt = || async {
            match scaling.attempt::<IgnoredAny>("DeleteLaunchConfiguration", &params).await {
                Err(error) if error.has_code("ResourceInUse") => {
                    Err(lag(error.advise("Give the group another configuration first."), RELEASE))
                }
                Err(error) if error.has_code("ValidationError") && says(&error, "not found") => {
                    Ok(Deletion::Absent)
                }
                deleted => deleted.map(|_| Deletion::Done),
            }
        };
        retry(op.cx, attempt).await
    }
}

impl Described {
    fn facts(&self) -> Facts {
        Facts { identity: Some(self.created_time.clone()), ..Facts::default() }
    }
}

fn explain_refusal(error: Error) -> Error {
    let names_the_unknown = says(&error, "does not exist") || says(&error, "cannot be described");
    if error.has_code("ValidationError") && names_the_unknown {
        lag(error, REFERENCE_LAG)
    } else if error.has_code("UnsupportedOperation") {
        error.advise("AWS is retiring launch configurations. Use a `LaunchTemplate`.")
    } else {
        error
    }
}

async fn describe(scaling: &Client<'_>) -> Result<Option<Described>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        launch_configurations: Vec<Described>,
    }
    let params = json!({"LaunchConfigurationNames": [scaling.subject]});
    Ok(scaling
        .list("DescribeLaunchConfigurations", params, |page: Page| page.launch_configurations)
        .await?
        .pop())
}

async fn mappings(ec2: &Client<'_>, want: &Inputs) -> Result<Vec<Json>> {
    let mut mappings = Vec::new();
    if let Some(root) = &want.root_block_device {
        mappings.push(mapping(&images::root_device(ec2, &want.image_id).await?, root)?);
    }
    for device in &want.ebs_block_devices {
        mappings.push(mapping(&device.device_name, device)?);
    }
    Ok(mappings)
}

fn mapping(name: &str, device: &impl serde::Serialize) -> Result<Json> {
    let ebs: Ebs = to_typed(&from_typed(device)?)?;
    Ok(json!({"DeviceName": name, "Ebs": Ebs { encrypted: super::encryption(ebs.encrypted), ..ebs }}))
}

/// What cannot have changed keeps the form that the state has.
fn state(
    id: &RegionalId,
    region: AwsRegion,
    live: Described,
    root: Option<&str>,
    known: &Known,
) -> Result<StateOf<LaunchConfiguration>> {
    let facts = live.facts();
    let (mut root_block_device, mut ebs_block_devices) =
        (known.get(Outputs::ROOT_BLOCK_DEVICE), known.get(Outputs::EBS_BLOCK_DEVICES).unwrap_or_default());
    for Mapping { device_name, ebs } in live.block_device_mappings.into_iter().filter(|_| known.is_import()) {
        let Some(ebs) = ebs else { continue };
        let mut device =
            from_typed(&Ebs { delete_on_termination: ebs.delete_on_termination.or(Some(true)), ..ebs })?;
        device.insert(Device::DEVICE_NAME.name.into(), json!(device_name).into());
        match root == Some(&device_name) {
            true => root_block_device = Some(to_typed(&device)?),
            false => ebs_block_devices.push(to_typed(&device)?),
        }
    }
    let (user_data, user_data_base64) = shown_user_data(live.user_data, known);
    let outputs = Outputs {
        region,
        name: id.name.clone(),
        arn: live.arn,
        image_id: live.image_id,
        instance_type: live.instance_type,
        iam_instance_profile: live.iam_instance_profile,
        key_name: live.key_name,
        security_groups: in_order_of(
            &known.get(Outputs::SECURITY_GROUPS).unwrap_or_default(),
            live.security_groups,
            String::eq,
        ),
        user_data,
        user_data_base64,
        associate_public_ip_address: live.associate_public_ip_address,
        enable_monitoring: live.instance_monitoring.is_none_or(|monitoring| monitoring.enabled),
        ebs_optimized: live.ebs_optimized,
        spot_price: live.spot_price.map(|price| known.spelling(Outputs::SPOT_PRICE, price)),
        metadata_options: if known.is_import() {
            live.metadata_options
        } else {
            known.get(Outputs::METADATA_OPTIONS)
        },
        root_block_device,
        ebs_block_devices,
    };
    Ok(State { id: id.clone(), outputs, facts })
}
