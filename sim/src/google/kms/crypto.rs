//! Encryption, decryption and public keys.

use std::collections::hash_map::Entry;

use crc32c::crc32c;
use serde::Deserialize;
use serde_json::{Value, json};

use super::material::Material;
use super::model::{Version, VersionId};
use super::{Kms, KmsCall};
use crate::google::enums::PublicKeyFormat;
use crate::google::error::{Error, Result, require};
use crate::google::wire::{self, Binary, Integer};
use crate::google::{Purpose, VersionState, pem};

const LARGEST_INPUT: usize = 64 << 10;
const LARGEST_HSM_INPUT: usize = 8 << 10;
const ASSOCIATED: &str = "additional_authenticated_data";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct EncryptBody {
    plaintext: Binary,
    plaintext_crc32c: Option<Integer>,
    additional_authenticated_data: Binary,
    additional_authenticated_data_crc32c: Option<Integer>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct DecryptBody {
    ciphertext: Binary,
    ciphertext_crc32c: Option<Integer>,
    additional_authenticated_data: Binary,
    additional_authenticated_data_crc32c: Option<Integer>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct AsymmetricDecryptBody {
    ciphertext: Binary,
    ciphertext_crc32c: Option<Integer>,
}

/// Says whether there was a checksum to verify.
fn verify(field: &str, data: &[u8], checksum: Option<Integer>) -> Result<bool> {
    let Some(Integer(checksum)) = checksum else { return Ok(false) };
    let message = format!("The checksum in field {field}_crc32c did not match the data in field {field}.");
    require(checksum == i64::from(crc32c(data)), message)?;
    Ok(true)
}

fn checksum(data: &[u8]) -> String {
    crc32c(data).to_string()
}

fn invalid_ciphertext() -> Error {
    Error::invalid("Decryption failed: the ciphertext is invalid.")
}

/// A ciphertext starts with a checksum of its key's name and the number of its version.
fn ciphertext_header(id: &VersionId) -> Vec<u8> {
    [crc32c(id.key.as_bytes()).to_be_bytes().as_slice(), &id.number.to_be_bytes()].concat()
}

fn split_ciphertext<'a>(key: &str, ciphertext: &'a [u8]) -> Result<(VersionId, &'a [u8])> {
    let (owner, rest) = ciphertext.split_first_chunk().ok_or_else(invalid_ciphertext)?;
    let (number, sealed) = rest.split_first_chunk().ok_or_else(invalid_ciphertext)?;
    require(
        u32::from_be_bytes(*owner) == crc32c(key.as_bytes()),
        "Decryption failed: verify that 'name' refers to the correct CryptoKey.",
    )?;
    Ok((VersionId::new(key, u64::from_be_bytes(*number)), sealed))
}

impl Kms {
    fn check_purpose(&self, key: &str, fits: impl Fn(Purpose) -> bool) -> Result<()> {
        let purpose = self.store.key(key)?.purpose;
        if fits(purpose) {
            return Ok(());
        }
        Err(Error::precondition(format!(
            "CryptoKey {key} has the purpose {purpose}, which does not allow this."
        ))
        .guessed())
    }

    /// The version and its material, if it is enabled.
    fn usable(&mut self, id: &VersionId) -> Result<(&Version, &Material)> {
        let version = self.store.version(id)?;
        let state = version.state;
        if state != VersionState::Enabled {
            let error = Error::precondition(format!("{id} is not enabled, current state is: {state}."))
                .violation(&format!("KEY_{state}"), &id.to_string());
            return Err(if state == VersionState::PendingGeneration { error } else { error.guessed() });
        }
        let material = match self.materials.entry(id.clone()) {
            Entry::Occupied(made) => made.into_mut(),
            Entry::Vacant(place) => place.insert(Material::generate(&version.algorithm)?),
        };
        Ok((version, material))
    }

    fn encrypting_version(&self, call: &KmsCall) -> Result<VersionId> {
        let named = VersionId::parse(call.name).ok();
        let name = named.as_ref().map_or(call.name, |id| &id.key);
        self.check_purpose(name, |purpose| purpose == Purpose::EncryptDecrypt)?;
        let key = self.store.key(name)?;
        let lagging = key.lagging_primary.filter(|(_, until)| call.env.now < *until);
        let primary = lagging.map_or(key.primary, |(former, _)| former);
        named.or_else(|| Some(VersionId::new(call.name, primary?))).ok_or_else(|| {
            Error::precondition(format!("CryptoKey {} has no primary version.", call.name)).guessed()
        })
    }

    pub(super) fn encrypt(&mut self, call: &KmsCall) -> Result<Value> {
        let body: EncryptBody = call.input.body()?;
        let (plaintext, associated) = (body.plaintext.0, body.additional_authenticated_data.0);
        require(!plaintext.is_empty(), "The field plaintext is required.")?;
        let verified_plaintext = verify("plaintext", &plaintext, body.plaintext_crc32c)?;
        let verified_associated = verify(ASSOCIATED, &associated, body.additional_authenticated_data_crc32c)?;

        let id = self.encrypting_version(call)?;
        let (version, material) = self.usable(&id)?;
        let fits = if version.protection_level.is_hsm() {
            plaintext.len() + associated.len() <= LARGEST_HSM_INPUT
        } else {
            plaintext.len().max(associated.len()) <= LARGEST_INPUT
        };
        require(fits, format!("The plaintext or the {ASSOCIATED} is too long."))?;
        let ciphertext = [ciphertext_header(&id), material.seal(&plaintext, &associated)?].concat();
        Ok(json!({
            "name": id.to_string(),
            "ciphertext": wire::bytes(&ciphertext),
            "ciphertextCrc32c": checksum(&ciphertext),
            "verifiedPlaintextCrc32c": verified_plaintext,
            "verifiedAdditionalAuthenticatedDataCrc32c": verified_associated,
            "protectionLevel": version.protection_level,
        }))
    }

    pub(super) fn decrypt(&mut self, call: &KmsCall) -> Result<Value> {
        let body: DecryptBody = call.input.body()?;
        let (ciphertext, associated) = (body.ciphertext.0, body.additional_authenticated_data.0);
        verify("ciphertext", &ciphertext, body.ciphertext_crc32c)?;
        verify(ASSOCIATED, &associated, body.additional_authenticated_data_crc32c)?;
        self.check_purpose(call.name, |purpose| purpose == Purpose::EncryptDecrypt)?;

        let (id, sealed) = split_ciphertext(call.name, &ciphertext)?;
        self.store.version(&id).map_err(|_| invalid_ciphertext())?;
        let used_primary = self.store.key(call.name)?.primary == Some(id.number);
        let (version, material) = self.usable(&id)?;
        let plaintext = material.open(sealed, &associated).ok_or_else(invalid_ciphertext)?;
        Ok(json!({
            "plaintext": wire::bytes(&plaintext),
            "plaintextCrc32c": checksum(&plaintext),
            "usedPrimary": used_primary,
            "protectionLevel": version.protection_level,
        }))
    }

    pub(super) fn asymmetric_decrypt(&mut self, call: &KmsCall) -> Result<Value> {
        let body: AsymmetricDecryptBody = call.input.body()?;
        let verified = verify("ciphertext", &body.ciphertext.0, body.ciphertext_crc32c)?;
        let id = VersionId::parse(call.name)?;
        self.check_purpose(&id.key, |purpose| purpose == Purpose::AsymmetricDecrypt)?;
        let (version, material) = self.usable(&id)?;
        let plaintext =
            material.open_oaep(&version.algorithm, &body.ciphertext.0).ok_or_else(invalid_ciphertext)?;
        Ok(json!({
            "plaintext": wire::bytes(&plaintext),
            "plaintextCrc32c": checksum(&plaintext),
            "verifiedCiphertextCrc32c": verified,
            "protectionLevel": version.protection_level,
        }))
    }

    pub(super) fn public_key(&mut self, call: &mut KmsCall) -> Result<Value> {
        let format: Option<PublicKeyFormat> = call.input.enumeration("publicKeyFormat")?;
        call.input.no_body()?;
        let id = VersionId::parse(call.name)?;
        self.check_purpose(&id.key, Purpose::is_asymmetric)?;
        let (version, material) = self.usable(&id)?;
        let key = export(material, &version.algorithm, format)?;

        let mut reply = json!({
            "name": call.name,
            "algorithm": version.algorithm,
            "protectionLevel": version.protection_level,
            "publicKeyFormat": format,
        });
        if format.is_some() {
            reply["publicKey"] = json!({ "data": wire::bytes(&key), "crc32cChecksum": checksum(&key) });
        } else {
            reply["pem"] = String::from_utf8_lossy(&key).into();
            reply["pemCrc32c"] = checksum(&key).into();
        }
        Ok(reply)
    }
}

fn export(material: &Material, algorithm: &str, format: Option<PublicKeyFormat>) -> Result<Vec<u8>> {
    use PublicKeyFormat::{Der, NistPqc, Pem, XwingRawBytes};
    let key = material.public_key()?;
    let is_x_wing = algorithm == "KEM_XWING";
    let info = match (material, format) {
        (Material::PostQuantum(_), Some(NistPqc)) if !is_x_wing => return Ok(key),
        (Material::PostQuantum(_), Some(XwingRawBytes)) if is_x_wing => return Ok(key),
        (Material::PostQuantum(_), Some(Pem | Der)) => {
            super::material::post_quantum_key_info(algorithm, &key)
        }
        (Material::Rsa(_) | Material::Public(_), None | Some(Pem | Der)) => Some(key),
        _ => None,
    };
    let info = info
        .ok_or_else(|| Error::invalid(format!("{algorithm} needs a public_key_format that it supports.")))?;
    Ok(if format == Some(Der) { info } else { pem::encode("PUBLIC KEY", &info).into_bytes() })
}
