//! Pulumi's provider protocol. The generated `Debug` of a message prints its secrets.

#[allow(clippy::all)]
pub mod pulumirpc {
    include!(concat!(env!("OUT_DIR"), "/pulumirpc.rs"));
    include!(concat!(env!("OUT_DIR"), "/pulumirpc.serde.rs"));
}

pub mod rpc {
    include!(concat!(env!("OUT_DIR"), "/google.rpc.rs"));
}

/// The compiled .proto files, as an encoded `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
