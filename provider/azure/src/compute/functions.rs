//! Look-ups in a gallery.

use jiff::Timestamp;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use super::{SharedImage, SharedImageGallery, SharedImageVersion};
use crate::arm::Managed;
use crate::document::Document;
use crate::formats::ImageVersionName;
use crate::tags::{self, Tags};
use crate::types::Settings;
use crate::types::azure_compute::*;
use crate::{Azure, ResourceId, ids};

pub struct GetSharedImageGallery;

impl Function for GetSharedImageGallery {
    type Args = GetSharedImageGalleryArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetSharedImageGalleryResult> {
        let id = azure.gallery(cx, &args.resource_group_name, &args.name).await?;
        let gallery = SharedImageGallery::outputs(&id, &azure.look_up(cx, &id).await?);
        Ok(GetSharedImageGalleryResult {
            id: id.to_string(),
            name: args.name.to_string(),
            resource_group_name: args.resource_group_name.to_string(),
            location: gallery.location.to_string(),
            description: gallery.description.unwrap_or_default(),
            unique_name: gallery.unique_name,
            image_names: azure
                .children(cx, &id, &ids::IMAGE)
                .await?
                .iter()
                .map(|image| image.word("/name"))
                .collect(),
            tags: gallery.tags,
        })
    }
}

pub struct GetSharedImage;

impl Function for GetSharedImage {
    type Args = GetSharedImageArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetSharedImageResult> {
        let id = azure.image(cx, &args.resource_group_name, &args.gallery_name, &args.name).await?;
        let image = SharedImage::outputs(&id, &azure.look_up(cx, &id).await?);
        Ok(GetSharedImageResult {
            id: id.to_string(),
            name: args.name.to_string(),
            gallery_name: args.gallery_name.to_string(),
            resource_group_name: args.resource_group_name.to_string(),
            location: image.location.to_string(),
            os_type: image.os_type.to_string(),
            specialized: image.specialized.unwrap_or_default(),
            hyper_v_generation: image.hyper_v_generation.to_string(),
            architecture: image.architecture.to_string(),
            description: image.description.unwrap_or_default(),
            eula: image.eula.unwrap_or_default(),
            privacy_statement_uri: image.privacy_statement_uri.unwrap_or_default(),
            release_note_uri: image.release_note_uri.unwrap_or_default(),
            identifiers: vec![image.identifier],
            purchase_plans: image.purchase_plan.into_iter().collect(),
            accelerated_network_support_enabled: image
                .accelerated_network_support_enabled
                .unwrap_or_default(),
            hibernation_enabled: image.hibernation_enabled.unwrap_or_default(),
            trusted_launch_enabled: image.trusted_launch_enabled.unwrap_or_default(),
            trusted_launch_supported: image.trusted_launch_supported.unwrap_or_default(),
            confidential_vm_enabled: image.confidential_vm_enabled.unwrap_or_default(),
            confidential_vm_supported: image.confidential_vm_supported.unwrap_or_default(),
            tags: image.tags,
        })
    }
}

pub struct GetSharedImageVersions;

impl Function for GetSharedImageVersions {
    type Args = GetSharedImageVersionsArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetSharedImageVersionsResult> {
        let image = azure.image(cx, &args.resource_group_name, &args.gallery_name, &args.image_name).await?;
        let versions = versions(cx, azure, &image, &args.tags_filter).await?;
        Ok(GetSharedImageVersionsResult {
            id: image.to_string(),
            image_name: args.image_name.to_string(),
            gallery_name: args.gallery_name.to_string(),
            resource_group_name: args.resource_group_name.to_string(),
            images: versions.iter().map(|version| summary(&image, version).0).collect(),
            tags_filter: args.tags_filter,
        })
    }
}

pub struct GetSharedImageVersion;

impl Function for GetSharedImageVersion {
    type Args = GetSharedImageVersionArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetSharedImageVersionResult> {
        let image = azure.image(cx, &args.resource_group_name, &args.gallery_name, &args.image_name).await?;
        let live = choose(cx, azure, &image, &args).await?;
        let (version, os_disk_snapshot_id) = summary(&image, &live);
        Ok(GetSharedImageVersionResult {
            id: version.id,
            name: version.name,
            location: version.location,
            managed_image_id: version.managed_image_id,
            exclude_from_latest: version.exclude_from_latest,
            target_regions: version.target_regions,
            tags: version.tags,
            image_name: args.image_name.to_string(),
            gallery_name: args.gallery_name.to_string(),
            resource_group_name: args.resource_group_name.to_string(),
            sort_versions_by_semver: args.sort_versions_by_semver,
            os_disk_snapshot_id,
            os_disk_image_size_gb: live.get("/properties/storageProfile/osDiskImage/sizeInGB").unwrap_or(0),
        })
    }
}

async fn choose(
    cx: &Context,
    azure: &Azure,
    image: &ResourceId,
    args: &GetSharedImageVersionArgs,
) -> Result<Document> {
    let wanted = args.name.trim().to_lowercase();
    if !matches!(wanted.as_str(), "latest" | "recent") {
        let name = wanted.parse::<ImageVersionName>();
        let name =
            name.map_err(|problem| Error::permanent(format!("`name` {problem}, or `latest` or `recent`")))?;
        return azure.look_up(cx, &image.child(&ids::VERSION, name)).await;
    }
    let mut versions = versions(cx, azure, image, &args.tags).await?;
    if wanted == "recent" {
        versions
            .sort_by_key(|version| version.get::<Timestamp>("/properties/publishingProfile/publishedDate"));
    } else {
        versions.retain(|version| !version.flag("/properties/publishingProfile/excludeFromLatest"));
        if args.sort_versions_by_semver == Some(true) {
            versions.sort_by_key(|version| {
                version.text("/name").split('.').map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()
            });
        }
    }
    versions
        .pop()
        .ok_or_else(|| Error::permanent(format!("{image} has no version that can be the {wanted} one")))
}

async fn versions(cx: &Context, azure: &Azure, image: &ResourceId, filter: &Tags) -> Result<Vec<Document>> {
    let mut versions = azure.children(cx, image, &ids::VERSION).await?;
    versions
        .retain(|version| filter.iter().all(|(name, value)| tags::shown(version).get(name) == Some(value)));
    Ok(versions)
}

/// A version as lists show it, and the snapshot that it was made from.
fn summary(image: &ResourceId, live: &Document) -> (GetSharedImageVersionsImage, String) {
    let id = image.child(&ids::VERSION, live.text("/name"));
    let version = SharedImageVersion::outputs(&id, live);
    let [managed_image_id, snapshot] = [version.managed_image_id, version.os_disk_snapshot_id]
        .map(|id| id.map(|id| id.to_string()).unwrap_or_default());
    let summary = GetSharedImageVersionsImage {
        id: id.to_string(),
        name: id.name(),
        location: version.location.to_string(),
        managed_image_id,
        exclude_from_latest: version.exclude_from_latest.unwrap_or_default(),
        target_regions: version.target_regions,
        tags: version.tags,
    };
    (summary, snapshot)
}
