//! VMware vSphere.

mod api;
mod call;
mod checksum;
mod client;
mod doctor;
mod errors;
pub mod formats;
mod item;
mod library;
mod lookups;
mod source;
mod sync;
mod trust;
pub mod types;
mod wire;

use steady_core::catalog::Cloud;

pub use self::client::Vcenter;
pub use self::item::ContentLibraryItem;
pub use self::library::ContentLibrary;
pub use self::lookups::{GetContentLibrary, GetContentLibraryItem, GetDatacenter, GetDatastore};
use crate::types::FORMATS;

pub fn cloud() -> Cloud {
    Cloud::new("vSphere", FORMATS)
        .examination(doctor::is_configured, |exam| Box::pin(doctor::examine(exam)))
        .resource::<ContentLibrary>()
        .resource::<ContentLibraryItem>()
        .function::<GetContentLibrary>()
        .function::<GetContentLibraryItem>()
        .function::<GetDatacenter>()
        .function::<GetDatastore>()
}
