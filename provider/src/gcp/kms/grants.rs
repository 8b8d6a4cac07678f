//! The IAM resources of rings and keys.

use super::Kms;
use super::names::{CryptoKeyName, CryptoKeyRef, KeyRingName, KeyRingRef};
use crate::error::Result;
use crate::gcp::iam::{Grant, GrantInputs, Holder};
use crate::types::Settings;
use crate::types::gcp_kms::{
    CryptoKeyIamBindingInputs, CryptoKeyIamMemberInputs, KeyRingIamBindingInputs, KeyRingIamMemberInputs,
};

pub type KeyRingIamMember = Grant<KeyRingIamMemberInputs>;
pub type KeyRingIamBinding = Grant<KeyRingIamBindingInputs>;
pub type CryptoKeyIamMember = Grant<CryptoKeyIamMemberInputs>;
pub type CryptoKeyIamBinding = Grant<CryptoKeyIamBindingInputs>;

impl Holder for KeyRingName {
    type Api = Kms;
    const INPUT: &'static str = KeyRingIamMemberInputs::KEY_RING_ID.name;

    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>> {
        Some(text.parse::<KeyRingRef>().ok()?.resolve(settings))
    }
}

impl Holder for CryptoKeyName {
    type Api = Kms;
    const INPUT: &'static str = CryptoKeyIamMemberInputs::CRYPTO_KEY_ID.name;

    fn recognise(text: &str, settings: &Settings) -> Option<Result<Self>> {
        Some(text.parse::<CryptoKeyRef>().ok()?.resolve(settings))
    }
}

impl GrantInputs for KeyRingIamMemberInputs {
    type Holder = KeyRingName;
    const IS_BINDING: bool = false;
}

impl GrantInputs for KeyRingIamBindingInputs {
    type Holder = KeyRingName;
    const IS_BINDING: bool = true;
}

impl GrantInputs for CryptoKeyIamMemberInputs {
    type Holder = CryptoKeyName;
    const IS_BINDING: bool = false;
}

impl GrantInputs for CryptoKeyIamBindingInputs {
    type Holder = CryptoKeyName;
    const IS_BINDING: bool = true;
}
