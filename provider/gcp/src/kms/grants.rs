//! The IAM resources of rings and keys.

use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::resource::{Bond, Life, Parent};

use super::Kms;
use super::crypto_key::mark;
use crate::errors::PERMISSION_DENIED;
use crate::formats::kms::{CryptoKeyName, CryptoKeyRef, KeyRingName, KeyRingRef};
use crate::iam::{Grant, GrantInputs, Holder};
use crate::types::Settings;
use crate::types::gcp_kms::{
    CryptoKeyIamBindingInputs, CryptoKeyIamMemberInputs, CryptoKeyInputs, KeyRingIamBindingInputs,
    KeyRingIamMemberInputs,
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

    fn as_parent(&self) -> Option<Parent> {
        Some(Parent::new::<CryptoKeyInputs>(self, Bond::Grant))
    }

    async fn life(&self, cx: &Context, api: &Kms) -> Result<Option<Life>> {
        match api.key(cx, self).await.or_gone() {
            Err(error) if error.has_code(PERMISSION_DENIED) => Ok(None),
            key => Ok(key?.map(|key| Life::of_mark(mark(&key)))),
        }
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
