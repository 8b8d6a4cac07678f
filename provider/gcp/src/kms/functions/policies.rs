//! Look-ups of IAM policies.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::Function;

use super::found;
use crate::kms::Kms;
use crate::types::Settings;
use crate::types::gcp_kms::{
    GetCryptoKeyIamPolicyArgs, GetCryptoKeyIamPolicyResult, GetKeyRingIamPolicyArgs,
    GetKeyRingIamPolicyResult,
};

pub struct GetKeyRingIamPolicy;

impl Function for GetKeyRingIamPolicy {
    type Args = GetKeyRingIamPolicyArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKeyRingIamPolicyResult> {
        let id = args.key_ring_id.resolve(settings)?.to_string();
        let policy = found(cx, api, &id, || api.policy(cx, &id)).await?;
        Ok(GetKeyRingIamPolicyResult {
            id,
            policy_data: policy.content(),
            etag: policy.etag,
            key_ring_id: args.key_ring_id,
        })
    }
}

pub struct GetCryptoKeyIamPolicy;

impl Function for GetCryptoKeyIamPolicy {
    type Args = GetCryptoKeyIamPolicyArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetCryptoKeyIamPolicyResult> {
        let id = args.crypto_key_id.resolve(settings)?.to_string();
        let policy = found(cx, api, &id, || api.policy(cx, &id)).await?;
        Ok(GetCryptoKeyIamPolicyResult {
            id,
            policy_data: policy.content(),
            etag: policy.etag,
            crypto_key_id: args.crypto_key_id,
        })
    }
}
