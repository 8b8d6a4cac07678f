//! One binary, so that the provider is linked once.

mod credentials;
mod kms;
mod replay;
mod routing;
