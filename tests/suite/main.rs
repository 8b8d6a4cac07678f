//! One binary, so that the provider is linked once.

mod kms;
