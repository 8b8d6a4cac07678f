//! Machine images.

use std::time::Duration;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::confirm;
use steady_core::resource::Function;

use super::is_partition_of;
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::errors::REFERENCE_LAG;
use crate::optional::Optional;
use crate::tags::{self, Tag};
use crate::types::Settings;
use crate::types::aws_ec2::{GetAmiArgs, GetAmiBlockDeviceMapping, GetAmiResult};

/// Filters that a stranger's image cannot satisfy.
const OWNER_FILTERS: [&str; 3] = ["owner-id", "owner-alias", "image-id"];

/// How long a search may miss a new image. Every preview with a mistyped filter waits this long.
const SEARCH_LAG: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Image {
    image_id: String,
    name: String,
    description: String,
    architecture: String,
    creation_date: String,
    image_owner_id: String,
    root_device_name: String,
    root_device_type: String,
    block_device_mapping: Vec<Mapping>,
    tag_set: Vec<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mapping {
    device_name: String,
    virtual_name: Option<String>,
    ebs: Option<Ebs>,
}

#[derive(Default, Deserialize, serde::Serialize)]
#[serde(default, rename_all(deserialize = "camelCase"))]
struct Ebs {
    delete_on_termination: String,
    encrypted: String,
    iops: String,
    snapshot_id: String,
    throughput: String,
    volume_size: String,
    volume_type: String,
}

async fn describe(ec2: &Client<'_>, params: Json) -> Result<Vec<Image>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        images_set: Vec<Image>,
    }
    ec2.list("DescribeImages", params, |page: Page| page.images_set).await
}

impl Image {
    /// Some images map their root volume at another device than they say, and instance-store images
    /// have none.
    fn root_mapping(&self) -> Option<String> {
        let root = Some(&self.root_device_name).filter(|_| self.root_device_type != "instance-store");
        let root = root.filter(|name| !name.is_empty())?;
        let volumes =
            || self.block_device_mapping.iter().filter(|it| it.ebs.is_some()).map(|it| &it.device_name);
        let named =
            volumes().find(|name| *name == root).or(volumes().find(|name| is_partition_of(root, name)));
        Some(named.or(volumes().next()).unwrap_or(root).clone())
    }
}

/// `None` if the image is no more, or is not the caller's to see.
pub async fn find_root_device(ec2: &Client<'_>, image: &str) -> Result<Option<String>> {
    match describe(&ec2.about(image), json!({"ImageId": [image]})).await.optional(false) {
        Err(error) if is_bad_image(&error) => Ok(None),
        found => Ok(found?.unwrap_or_default().first().and_then(Image::root_mapping)),
    }
}

fn is_bad_image(error: &Error) -> bool {
    error.code.as_ref().is_some_and(|code| code.starts_with("InvalidAMIID"))
}

pub fn is_parameter(image: &str) -> bool {
    image.starts_with("resolve:ssm:")
}

/// The device under which a launch has to describe the root volume.
pub async fn root_device(ec2: &Client<'_>, image: &str) -> Result<String> {
    let needs =
        |but: &str| Error::permanent(format!("`rootBlockDevice` needs the image's root device, {but}"));
    if is_parameter(image) {
        return Err(
            needs(&format!("which {image} hides")).advise("Give the image's ID, from `getAmi` for example.")
        );
    }
    let ec2 = &ec2.about(image);
    let look = || describe(ec2, json!({"ImageId": [image]}));
    let found = match confirm(&ec2.cx, REFERENCE_LAG, Vec::is_empty, look).await {
        Err(error) if is_bad_image(&error) => None,
        found => found?.pop(),
    };
    let found = found.ok_or_else(|| {
        needs(&format!("but EC2 has no image {image}"))
            .advise("Check that it is the ID of an image in this region.")
    })?;
    found.root_mapping().ok_or_else(|| {
        needs(&format!("but {image} starts from the instance store")).advise("Leave `rootBlockDevice` out.")
    })
}

pub struct GetAmi;

impl Function for GetAmi {
    type Args = GetAmiArgs;
    type Api = Aws;

    async fn call(cx: &Context, aws: &Aws, _: &Settings, args: GetAmiArgs) -> Result<GetAmiResult> {
        let by_owner = args.filters.iter().filter(|it| OWNER_FILTERS.contains(&it.name.as_str()));
        let owned = by_owner.flat_map(|it| &it.values).chain(&args.owners).any(|owner| !owner.is_empty());
        if args.most_recent && !owned && !args.allow_unsafe_filter {
            return Err(Error::permanent(
                "`mostRecent` with no owner takes an image that anyone may have published",
            )
            .advise("Give `owners`, or set `allowUnsafeFilter`."));
        }
        let pattern = args.name_regex.as_deref().map(Regex::new).transpose();
        let pattern =
            pattern.map_err(|error| Error::permanent(format!("`nameRegex` is not valid: {error}")))?;

        aws.caller(cx).await?;
        let region = aws.region(cx, args.region.as_ref()).await?;
        let filters: Vec<_> =
            args.filters.iter().map(|it| json!({"Name": it.name, "Value": it.values})).collect();
        let params = json!({
            "Owner": args.owners,
            "ExecutableBy": args.executable_users,
            "Filter": filters,
            "IncludeDeprecated": args.include_deprecated,
        });
        let ec2 = aws.client(cx, Product::Ec2, Some(&region), "an image");
        let mut images = confirm(cx, SEARCH_LAG, Vec::is_empty, || describe(&ec2, params.clone())).await?;
        images.retain(|image| pattern.as_ref().is_none_or(|pattern| pattern.is_match(&image.name)));
        if images.len() > 1 && !args.most_recent {
            return Err(Error::permanent(format!("{} images match in {region}", images.len()))
                .advise("Narrow the filters, or set `mostRecent`."));
        }
        let newest =
            images.into_iter().max_by_key(|image| (image.creation_date.clone(), image.image_id.clone()));
        let image = newest.ok_or_else(|| Error::permanent(format!("no image matches in {region}")))?;

        let mapping = |mapping: Mapping| GetAmiBlockDeviceMapping {
            device_name: mapping.device_name,
            virtual_name: mapping.virtual_name,
            ebs: serde_json::from_value(json!(mapping.ebs)).unwrap_or_default(),
        };
        Ok(GetAmiResult {
            arn: format!("arn:{}:ec2:{region}::image/{}", region.partition(), image.image_id),
            id: image.image_id.clone(),
            image_id: image.image_id,
            name: image.name,
            description: image.description,
            architecture: image.architecture,
            creation_date: image.creation_date,
            owner_id: image.image_owner_id,
            root_device_name: image.root_device_name,
            block_device_mappings: image.block_device_mapping.into_iter().map(mapping).collect(),
            tags: tags::from_wire(&image.tag_set),
            region,
            owners: args.owners,
            filters: args.filters,
            name_regex: args.name_regex,
            executable_users: args.executable_users,
            most_recent: args.most_recent,
            include_deprecated: args.include_deprecated,
            allow_unsafe_filter: args.allow_unsafe_filter,
        })
    }
}
