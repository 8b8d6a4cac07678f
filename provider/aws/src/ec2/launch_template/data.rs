//! What one version of a launch template holds.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Base64;
use steady_core::value::{Object, Properties, from_typed, to_typed};
use steady_core::xml::Element;

use super::settings::{Settings, keep_the_rest};
use super::{Inputs, Outputs, names, undeclared};
use crate::client::Client;
use crate::ec2::is_burstable;
use crate::formats::AwsRegion;
use crate::tags::{self, Tag};
use crate::types::aws_ec2::*;

/// The properties of the template itself. Any other input takes a new version to change.
const UNVERSIONED: [&str; 9] = [
    Inputs::REGION.name,
    Inputs::NAME.name,
    Inputs::NAME_PREFIX.name,
    Inputs::TAGS.name,
    Inputs::DEFAULT_VERSION.name,
    Inputs::UPDATE_DEFAULT_VERSION.name,
    Outputs::ARN.name,
    Outputs::TAGS_ALL.name,
    Outputs::LATEST_VERSION.name,
];

pub fn is_versioned(name: &str) -> bool {
    !UNVERSIONED.contains(&name)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Version {
    version_description: Option<String>,
    launch_template_data: (Data, Settings),
}

/// What [`Settings::as_outputs`] leaves out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    image_id: Option<String>,
    iam_instance_profile: Option<Profile>,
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

/// The data of a version that has `want`, and whatever `source` holds that steady has no input for or
/// that the program has not `declared` so far.
pub fn to_wire(want: &Inputs, source: Version, declared: &Properties, region: &AwsRegion) -> Result<Json> {
    let mut data = modelled(want);
    if has_no_credits(want.instance_type.as_deref()) {
        data["creditSpecification"] = Json::Null;
    }
    let held = source.launch_template_data.1.to_request();
    let ours = as_declared(&source.into_outputs(region.clone())?, declared)?;
    keep_the_rest(&mut data, &held, &modelled(&to_typed(&ours)?));
    Ok(data)
}

/// Without what the template only keeps.
pub fn as_declared(outputs: &Outputs, declared: &Properties) -> Result<Object> {
    let mut ours = json!(outputs);
    undeclared::drop_from(&mut ours, &to_typed(&declared.values)?);
    from_typed(&ours)
}

/// A launch would refuse them, so a template holds no credits for such a type.
pub fn has_no_credits(instance_type: Option<&str>) -> bool {
    instance_type.is_some_and(|kind| !is_burstable(kind))
}

fn modelled(want: &Inputs) -> Json {
    let mut inputs = json!(want);
    inputs
        .as_object_mut()
        .into_iter()
        .for_each(|all| all.retain(|name, _| is_versioned(name) && name != Inputs::DESCRIPTION.name));
    let mut data = names::to_request("", &inputs);
    let tagging = |it: &LaunchTemplateTagSpecification| json!({"resourceType": it.resource_type, "tag": tags::to_wire(&it.tags)});
    data["tagSpecification"] = want.tag_specifications.iter().map(tagging).collect();
    // Always there, because EC2 refuses a version that says nothing.
    data["userData"] = want.user_data.as_ref().map(Base64::to_string).unwrap_or_default().into();
    data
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
    pub fn into_outputs(self, region: AwsRegion) -> Result<Outputs> {
        let (data, settings) = self.launch_template_data;
        let region = region.to_string();
        let blanks = [
            ("region", &*region),
            ("name", " "),
            ("arn", " "),
            ("defaultVersion", "0"),
            ("latestVersion", "0"),
        ];
        let element =
            settings.as_outputs(blanks.into_iter().map(|(name, text)| Element::new(name, text, Vec::new())));
        let read = Outputs::deserialize(&element).map_err(|place| {
            Error::permanent(format!("the launch template's `{place}` is not what AWS sends"))
        })?;
        let profile = |it: Profile| LaunchTemplateIamInstanceProfile {
            name: it.name.parse().ok(),
            arn: it.arn.parse().ok(),
        };
        let tagging = |it: Tagging| LaunchTemplateTagSpecification {
            resource_type: it.resource_type,
            tags: tags::from_wire(&it.tag_set),
        };
        Ok(Outputs {
            description: self.version_description,
            iam_instance_profile: data.iam_instance_profile.map(profile),
            tag_specifications: data.tag_specification_set.into_iter().map(tagging).collect(),
            ..read
        })
    }
}
