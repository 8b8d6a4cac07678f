//! Compute Gallery, and the extensions of scale sets.

mod extension;
mod functions;
mod gallery;
mod image;
mod replication;
mod sharing;
mod version;

use steady_core::context::Context;
use steady_core::error::Result;

pub use self::extension::VirtualMachineScaleSetExtension;
pub use self::functions::{
    GetSharedImage, GetSharedImageGallery, GetSharedImageVersion, GetSharedImageVersions,
};
pub use self::gallery::SharedImageGallery;
pub use self::image::SharedImage;
pub use self::version::SharedImageVersion;
use super::formats::{GalleryImageName, GalleryName, GroupName};
use super::{Azure, ResourceId, ids};

impl Azure {
    async fn gallery(&self, cx: &Context, group: &GroupName, name: &GalleryName) -> Result<ResourceId> {
        Ok(self.group(cx, group).await?.child(&ids::GALLERY, name))
    }

    async fn image(
        &self,
        cx: &Context,
        group: &GroupName,
        gallery: &GalleryName,
        name: &GalleryImageName,
    ) -> Result<ResourceId> {
        Ok(self.gallery(cx, group, gallery).await?.child(&ids::IMAGE, name))
    }
}
