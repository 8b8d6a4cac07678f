//! Encryption and decryption.

use crc32c::crc32c;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Function;

use crate::formats::kms::VersionName;
use crate::kms::Kms;
use crate::types::Settings;
use crate::types::gcp_kms::{
    GetKmsSecretArgs, GetKmsSecretAsymmetricArgs, GetKmsSecretAsymmetricResult, GetKmsSecretCiphertextArgs,
    GetKmsSecretCiphertextResult, GetKmsSecretResult,
};

pub struct GetSecret;

impl Function for GetSecret {
    type Args = GetKmsSecretArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsSecretResult> {
        let GetKmsSecretArgs { crypto_key, ciphertext, additional_authenticated_data } = args;
        let key = crypto_key.resolve(settings)?;
        let associated = additional_authenticated_data.as_ref().map(|data| data.0.as_slice());
        let plaintext = as_text(api.decrypt(cx, &key, &ciphertext.0, associated).await?)?;
        Ok(GetKmsSecretResult {
            id: key.to_string(),
            plaintext,
            crypto_key,
            ciphertext,
            additional_authenticated_data,
        })
    }
}

pub struct GetSecretAsymmetric;

impl Function for GetSecretAsymmetric {
    type Args = GetKmsSecretAsymmetricArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsSecretAsymmetricResult> {
        let GetKmsSecretAsymmetricArgs { crypto_key_version, ciphertext, crc32 } = args;
        let version = VersionName::parse(&crypto_key_version, settings)?;
        if let Some(given) = &crc32 {
            let given = u32::from_str_radix(given.trim(), 16)
                .map_err(|_| Error::permanent("`crc32` must be up to 8 hexadecimal digits"))?;
            if given != crc32c(&ciphertext.0) {
                return Err(Error::permanent("`crc32` is not the CRC32C of the ciphertext's bytes")
                    .advise("Check that both were copied whole."));
            }
        }
        let plaintext = as_text(api.decrypt_asymmetric(cx, &version, &ciphertext.0).await?)?;
        Ok(GetKmsSecretAsymmetricResult {
            id: version.to_string(),
            plaintext,
            crypto_key_version,
            ciphertext,
            crc32,
        })
    }
}

pub struct GetSecretCiphertext;

impl Function for GetSecretCiphertext {
    type Args = GetKmsSecretCiphertextArgs;
    type Api = Kms;

    async fn call(
        cx: &Context,
        api: &Kms,
        settings: &Settings,
        args: Self::Args,
    ) -> Result<GetKmsSecretCiphertextResult> {
        let GetKmsSecretCiphertextArgs { crypto_key, plaintext } = args;
        let key = crypto_key.resolve(settings)?;
        let ciphertext = api.encrypt(cx, &key, plaintext.as_bytes(), None).await?.ciphertext.to_string();
        Ok(GetKmsSecretCiphertextResult { id: key.to_string(), ciphertext, crypto_key, plaintext })
    }
}

fn as_text(plaintext: Vec<u8>) -> Result<String> {
    String::from_utf8(plaintext).map_err(|_| {
        Error::permanent("the plaintext is not UTF-8, so a Pulumi string cannot hold it")
            .advise("Encode binary secrets in base64 before encrypting them.")
    })
}
