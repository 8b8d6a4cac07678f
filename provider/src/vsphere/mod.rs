//! VMware vSphere.

mod api;
mod call;
mod client;
pub(crate) mod doctor;
mod errors;
pub mod formats;
mod item;
mod library;
mod lookups;
mod source;
mod sync;
mod trust;
mod wire;

pub use self::client::Vcenter;
pub use self::item::ContentLibraryItem;
pub use self::library::ContentLibrary;
pub use self::lookups::{GetContentLibrary, GetContentLibraryItem, GetDatacenter, GetDatastore};
