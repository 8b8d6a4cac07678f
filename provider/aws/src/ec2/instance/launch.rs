//! Launches an instance and waits until it runs.

use std::time::Duration;

use serde_json::{Value as Json, json};
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{create_once, retry};
use steady_core::ownership::{OWNER_LABEL, nonce};
use steady_core::resource::{Lead, Op, Prior, StateOf};

use super::api::{self, Reservation};
use super::{Inputs, Instance, interfaces, network, observe, options, password, spot, volumes};
use crate::client::{Client, READ_LAG};
use crate::ec2::launch_template::data::{self, Version};
use crate::ec2::{images, is_burstable, tag_specification, user_data};
use crate::endpoints::Product;
use crate::errors::lag;
use crate::formats::IamName;
use crate::known::Known;
use crate::optional::Optional;
use crate::regional::import_id;
use crate::tags::{self, Tagged};

/// How long EC2 may miss a launch template before it is taken for a mistake.
const TEMPLATE_LAG: Duration = Duration::from_secs(15);

/// A note in the state of an instance that has not been read since its launch.
const JUST_LAUNCHED: &str = "justLaunched";

pub fn was_interrupted(prior: &Prior) -> bool {
    prior.unfinished_note(JUST_LAUNCHED).is_some()
}

pub async fn launch(op: &Op<'_, Instance>, want: &Inputs) -> Result<StateOf<Instance>> {
    let region = op.api.region(op.cx, want.region.as_ref()).await?;
    let ec2 = &op.api.client(op.cx, Product::Ec2, Some(&region), "a new instance");
    let template = template_if_needed(ec2, want).await?;
    let want = &with_root_device(ec2, want, &template).await?;
    let ((mark, tagged), token) = (Tagged::fresh(op, &want.tags)?, op.nonce()? + &nonce()?);
    let mut volume_tags = tags::defaults(op.settings());
    volume_tags.extend(want.volume_tags.clone());
    let tagging = [
        tag_specification("instance", &tagged.with_mark(mark.as_deref())),
        tag_specification("volume", &volume_tags),
    ];
    let mut params = parameters(ec2, want, &template).await?;
    params["ClientToken"] = json!(token);
    params["TagSpecification"] = tagging.into_iter().flatten().collect();

    let profile = want.iam_instance_profile.as_ref().map(IamName::as_str);
    let send = || async {
        let reply = ec2.attempt_with_profile::<Reservation>("RunInstances", &params, profile).await;
        let launched = reply.map_err(template_may_lag)?.instances_set.pop();
        launched
            .ok_or_else(|| Error::new(Kind::OutcomeUnknown, "the reply to RunInstances names no instance"))
    };
    // The token makes it safe to send again. The search is for when there is no time left to.
    let by_token = &json!({"Filter": [{"Name": "client-token", "Value": [token]}]});
    let find = |cx| async move { api::search(&ec2.within(cx), by_token.clone()).await };
    let subject = format!("An instance with the client token {token}");
    let launched = match create_once(op.cx, subject, READ_LAG, send, find).await {
        Err(error) if error.has_code("InvalidNetworkInterface.InUse") => {
            return Err(interface_is_taken(op, ec2, want).await.unwrap_or(error));
        }
        other => other?,
    };

    let (ec2, known) = (&ec2.about(&launched.instance_id), Known::wanted(want)?);
    let mut created = observe::at_launch(ec2, region.clone(), &launched, &known, tagged.clone()).await?;
    created.facts.owner.clone_from(&mark);
    created.facts.notes.insert(JUST_LAUNCHED.into(), "true".into());
    op.exists(&created)?;

    let instance = api::reach(ec2, &["running"]).await?;
    if instance.is_ending() {
        spot::cancel_request(ec2, &instance).await?;
        op.forget();
    }
    if instance.state() != "running" {
        return Err(Error::permanent(format!("the launch failed: {}", instance.condition())));
    }
    let tagged = tagged.leaving_the_rest(&instance.tag_set, op.settings());
    let mut created = observe::fully(ec2, region, &instance, [&known; 2], tagged).await?;
    created.facts.owner = mark;
    op.exists(&created)?;
    volumes::tag_new(ec2, &mut created.outputs, want).await?;
    op.exists(&created)?;
    if !want.source_dest_check {
        network::set_source_check(ec2, &instance, false).await?;
        created.outputs.source_dest_check = false;
        op.exists(&created)?;
    }
    created.outputs.password_data = password::fetch(ec2, &instance, want).await?;
    Ok(created)
}

/// A client token begins with the create's nonce. Without one, only the owner mark is left to go by.
pub async fn locate(op: &Op<'_, Instance>, want: &Inputs) -> Result<Vec<Lead>> {
    let region = op.api.region(op.cx, want.region.as_ref()).await?;
    let ec2 = op.api.client(op.cx, Product::Ec2, Some(&region), "a new instance");
    let filter = match op.known_nonce() {
        Some(nonce) => json!({"Name": "client-token", "Value": [format!("{nonce}*")]}),
        None => json!({"Name": "tag-key", "Value": [OWNER_LABEL]}),
    };
    let mut found = api::all(&ec2, json!({"Filter": [filter]})).await?;
    found.retain(|it| {
        op.known_nonce().is_some() || tags::mark(&it.tag_set).is_some_and(|it| op.would_mark(Some(it)))
    });
    let lead = |instance: &api::Described| Lead {
        id: import_id(&instance.instance_id, want.region.as_ref()),
        is_proven: op.known_nonce().is_some(),
        notes: [(JUST_LAUNCHED.into(), "true".into())].into(),
    };
    Ok(found.iter().map(lead).collect())
}

/// An existing interface is as good as a name: the instance that has it may be this resource's, from before a rename.
async fn interface_is_taken(op: &Op<'_, Instance>, ec2: &Client<'_>, want: &Inputs) -> Option<Error> {
    let primary = want.primary_network_interface.iter().map(|it| &it.network_interface_id);
    let ids: Vec<_> =
        primary.chain(want.network_interfaces.iter().map(|it| &it.network_interface_id)).collect();
    // Only a launch template has named it.
    if ids.is_empty() {
        return None;
    }
    let filter = json!({"Filter": [{"Name": "network-interface.network-interface-id", "Value": ids}]});
    let holder = api::search(ec2, filter).await.ok()??;
    let id = import_id(&holder.instance_id, want.region.as_ref());
    let mut error = op.name_taken(id, tags::mark(&holder.tag_set));
    error.message += "\n- If this resource has replaced it, and its delete is still due, first run `pulumi up` \
                      without the interface.";
    Some(error.during("another instance has the network interface"))
}

fn template_may_lag(error: Error) -> Error {
    if error.kind == Kind::Gone { lag(error.advise("Check `launchTemplate`."), TEMPLATE_LAG) } else { error }
}

async fn parameters(ec2: &Client<'_>, want: &Inputs, version: &Version) -> Result<Json> {
    let mut market = want.instance_market_options.clone();
    if let Some(market) = &mut market {
        market.market_type.get_or_insert_with(|| "spot".into());
    }
    let mut template = template(want);
    if let Some(given) = &want.launch_template {
        template["Version"] = json!(given.version);
    }
    let may_burst = want.instance_type.as_deref().is_none_or(is_burstable);
    // Some partitions lack stop protection, and only a template can have turned it on.
    let stop_protection = want.disable_api_stop.filter(|on| *on || want.launch_template.is_some());
    let mut params = json!({
        "MinCount": 1,
        "MaxCount": 1,
        "ImageId": want.ami,
        "InstanceType": want.instance_type,
        "LaunchTemplate": template,
        "IamInstanceProfile": {"Name": want.iam_instance_profile},
        "EnablePrimaryIpv6": want.enable_primary_ipv6.filter(|on| *on),
        "KeyName": want.key_name,
        "EbsOptimized": want.ebs_optimized,
        "UserData": user_data(want.user_data.as_ref(), want.user_data_base64.as_ref()),
        "Monitoring": {"Enabled": want.monitoring},
        "DisableApiTermination": want.disable_api_termination,
        "DisableApiStop": stop_protection,
        "MetadataOptions": want.metadata_options,
        "CreditSpecification": want.credit_specification.as_ref().filter(|_| may_burst),
        "InstanceMarketOptions": market,
        "CpuOptions": want.cpu_options,
        "BlockDeviceMapping": volumes::mappings(want)?,
    });
    let inherited = match network::is_declared(want) {
        true => version.interfaces_for_launch(),
        false => Vec::new(),
    };
    if want.primary_network_interface.is_none() && want.network_interfaces.is_empty() {
        network::place(ec2, want, inherited, &mut params).await?;
    }
    interfaces::add_to_launch(want, &mut params);
    options::add_to_launch(want, &mut params);
    Ok(params)
}

fn template(want: &Inputs) -> Json {
    match want.launch_template.as_ref().map(|template| (&template.id, &template.name)) {
        Some((Some(id), _)) => json!({"LaunchTemplateId": id}),
        Some((None, name)) => json!({"LaunchTemplateName": name}),
        None => Json::Null,
    }
}

/// With `resolve`, an image that the template gives as a parameter comes as an ID.
async fn template_version(ec2: &Client<'_>, want: &Inputs, resolve: bool) -> Result<Version> {
    let Some(given) = &want.launch_template else { return Ok(Version::default()) };
    let mut params = template(want);
    params["ResolveAlias"] = json!(resolve.then_some(true));
    let read =
        || async { data::version(ec2, params.clone(), &given.version).await.map_err(template_may_lag) };
    retry(&ec2.cx, read).await
}

/// A caller who may not read the template finds out from the launch whether it has any interfaces.
async fn template_if_needed(ec2: &Client<'_>, want: &Inputs) -> Result<Version> {
    let needs_image = want.root_block_device.is_some() && want.ami.is_none();
    match needs_image {
        true => template_version(ec2, want, false).await,
        false if network::is_declared(want) => {
            Ok(template_version(ec2, want, false).await.optional(false)?.unwrap_or_default())
        }
        false => Ok(Version::default()),
    }
}

async fn template_image(ec2: &Client<'_>, want: &Inputs, version: &Version) -> Result<String> {
    let version = match version.image().is_some_and(images::is_parameter) {
        true => &template_version(ec2, want, true).await?,
        false => version,
    };
    let image = version.image().map(String::from);
    image.ok_or_else(|| Error::permanent("neither `ami` nor the launch template names an image"))
}

/// The image says which device the program's `rootBlockDevice` describes.
async fn with_root_device(ec2: &Client<'_>, want: &Inputs, template: &Version) -> Result<Inputs> {
    let mut completed = want.clone();
    if let Some(root) = &mut completed.root_block_device {
        let image = match &want.ami {
            Some(image) => image.clone(),
            None => template_image(ec2, want, template).await?,
        };
        root.device_name = Some(images::root_device(ec2, &image).await?);
    }
    Ok(completed)
}
