//! The keys and certificates in a PFX file. The libraries that read one whole are either release
//! candidates, or drop a key that no attribute links to its certificate.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipher, BlockDecryptMut, InnerIvInit, KeyInit};
use cms::cert::x509::spki::AlgorithmIdentifierOwned as Algorithm;
use cms::content_info::ContentInfo;
use cms::encrypted_data::EncryptedData;
use der::asn1::{ContextSpecific, OctetString};
use der::{Any, Decode, Encode};
use des::TdesEde3;
use pkcs12::cert_type::CertBag;
use pkcs12::kdf::{Pkcs12KeyType, derive_key_utf8};
use pkcs12::pbe_params::{EncryptedPrivateKeyInfo, Pkcs12PbeParams};
use pkcs12::pfx::Pfx;
use pkcs12::safe_bag::SafeContents;
use rc2::Rc2;
use sha1::Sha1;

/// In DER; the keys in PKCS #8.
#[derive(Default)]
pub struct Contents {
    pub keys: Vec<Vec<u8>>,
    pub certificates: Vec<Vec<u8>>,
}

/// `None` if it is no PFX, or the password does not decrypt it.
pub fn open(bytes: &[u8], password: &str) -> Option<Contents> {
    let (mut contents, pfx) = (Contents::default(), Pfx::from_der(bytes).ok()?);
    let safes = pfx.auth_safe.content.decode_as::<OctetString>().ok()?;
    for safe in Vec::<ContentInfo>::from_der(safes.as_bytes()).ok()? {
        let bags = match safe.content.decode_as::<OctetString>() {
            Ok(plain) => plain.into_bytes(),
            Err(_) => {
                let sealed = safe.content.decode_as::<EncryptedData>().ok()?.enc_content_info;
                decrypt(&sealed.content_enc_alg, sealed.encrypted_content?.as_bytes(), password)?
            }
        };
        for bag in SafeContents::from_der(&bags).ok()? {
            let value = ContextSpecific::<Any>::from_der(&bag.bag_value).ok()?.value;
            match bag.bag_id {
                pkcs12::PKCS_12_CERT_BAG_OID => {
                    contents.certificates.push(value.decode_as::<CertBag>().ok()?.cert_value.into_bytes())
                }
                pkcs12::PKCS_12_KEY_BAG_OID => contents.keys.push(value.to_der().ok()?),
                pkcs12::PKCS_12_PKCS8_KEY_BAG_OID => {
                    let sealed: EncryptedPrivateKeyInfo = value.decode_as().ok()?;
                    contents.keys.push(decrypt(
                        &sealed.encryption_algorithm,
                        sealed.encrypted_data.as_bytes(),
                        password,
                    )?);
                }
                _ => {}
            }
        }
    }
    Some(contents)
}

/// Today's tools write PBES2. Windows writes triple DES, and OpenSSL 1 that and RC2.
fn decrypt(algorithm: &Algorithm, sealed: &[u8], password: &str) -> Option<Vec<u8>> {
    let parameters = algorithm.parameters.as_ref()?;
    match algorithm.oid {
        pkcs12::PKCS_12_PBE_WITH_SHAAND3_KEY_TRIPLE_DES_CBC => {
            decrypt_legacy::<TdesEde3>(24, parameters, sealed, password)
        }
        pkcs12::PKCS_12_PBEWITH_SHAAND40_BIT_RC2_CBC => {
            decrypt_legacy::<Rc2>(5, parameters, sealed, password)
        }
        _ => parameters.decode_as::<pkcs5::pbes2::Parameters<'_>>().ok()?.decrypt(password, sealed).ok(),
    }
}

fn decrypt_legacy<C>(key_bytes: usize, parameters: &Any, sealed: &[u8], password: &str) -> Option<Vec<u8>>
where
    C: BlockCipher + BlockDecryptMut + KeyInit,
{
    let Pkcs12PbeParams { salt, iterations } = parameters.decode_as().ok()?;
    let derive =
        |part, length| derive_key_utf8::<Sha1>(password, salt.as_bytes(), part, iterations, length).ok();
    let cipher = C::new_from_slice(&derive(Pkcs12KeyType::EncryptionKey, key_bytes)?).ok()?;
    let chain =
        cbc::Decryptor::inner_iv_slice_init(cipher, &derive(Pkcs12KeyType::Iv, C::block_size())?).ok()?;
    chain.decrypt_padded_vec_mut::<Pkcs7>(sealed).ok()
}
