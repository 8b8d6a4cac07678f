//! Key material, and what is computed with it.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::encoding::{AsDer, PublicKeyX509Der};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rsa::{self, KeySize, OaepAlgorithm, OaepPrivateDecryptingKey, PrivateDecryptingKey};
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, PqdsaKeyPair};
use aws_lc_rs::{kem, rand};

use crate::google::error::{Code, Error, Result};

pub enum Material {
    Symmetric(RandomizedNonceKey),
    Rsa(PrivateDecryptingKey),
    /// Of a key whose private half no simulated call uses: the SubjectPublicKeyInfo.
    Public(Vec<u8>),
    /// The same for a post-quantum key, in the form that its standard gives.
    PostQuantum(Vec<u8>),
}

fn der(key: &impl AsDer<PublicKeyX509Der<'static>>) -> Result<Vec<u8>> {
    Ok(key.as_der()?.as_ref().to_vec())
}

impl Material {
    pub fn generate(algorithm: &str) -> Result<Self> {
        let has = |part: &str| algorithm.contains(part);
        let rsa = |size| Ok(Self::Rsa(PrivateDecryptingKey::generate(size)?));
        let curve = |curve| der(EcdsaKeyPair::generate(curve)?.public_key()).map(Self::Public);
        let ml_dsa = |set| Ok(Self::PostQuantum(PqdsaKeyPair::generate(set)?.public_key().as_ref().to_vec()));
        let ml_kem = |set| {
            let public = kem::DecapsulationKey::generate(set)?.encapsulation_key()?;
            Ok(Self::PostQuantum(public.key_bytes()?.as_ref().to_vec()))
        };
        match algorithm {
            _ if has("SYMMETRIC") => {
                let mut secret = [0; 32];
                rand::fill(&mut secret)?;
                Ok(Self::Symmetric(RandomizedNonceKey::new(&AES_256_GCM, &secret)?))
            }
            _ if has("_2048") => rsa(KeySize::Rsa2048),
            _ if has("_3072") => rsa(KeySize::Rsa3072),
            _ if has("_4096") => rsa(KeySize::Rsa4096),
            _ if has("_P256") => curve(&signature::ECDSA_P256_SHA256_ASN1_SIGNING),
            _ if has("_P384") => curve(&signature::ECDSA_P384_SHA384_ASN1_SIGNING),
            _ if has("ML_DSA_44") => ml_dsa(&signature::ML_DSA_44_SIGNING),
            _ if has("ML_DSA_65") => ml_dsa(&signature::ML_DSA_65_SIGNING),
            _ if has("ML_DSA_87") => ml_dsa(&signature::ML_DSA_87_SIGNING),
            "EC_SIGN_SECP256K1_SHA256" => curve(&signature::ECDSA_P256K1_SHA256_ASN1_SIGNING),
            "EC_SIGN_ED25519" => der(Ed25519KeyPair::generate()?.public_key()).map(Self::Public),
            "ML_KEM_768" => ml_kem(&kem::ML_KEM_768),
            "ML_KEM_1024" => ml_kem(&kem::ML_KEM_1024),
            "KEM_XWING" => Self::x_wing(),
            // An SLH-DSA public key is a seed and a hash, which no one can tell from random bytes.
            _ if has("SLH_DSA_SHA2_128S") => Ok(Self::PostQuantum(
                rand::generate::<[u8; 32]>(&rand::SystemRandom::new())?.expose().to_vec(),
            )),
            _ => Err(Error::new(
                Code::Unimplemented,
                format!("steady-sim has no key material for {algorithm}."),
            )),
        }
    }

    /// An ML-KEM-768 key followed by an X25519 key.
    fn x_wing() -> Result<Self> {
        use aws_lc_rs::agreement::{PrivateKey, X25519};
        let mut public = Self::generate("ML_KEM_768")?.public_key()?;
        public.extend(PrivateKey::generate(&X25519)?.compute_public_key()?.as_ref());
        Ok(Self::PostQuantum(public))
    }

    pub fn public_key(&self) -> Result<Vec<u8>> {
        match self {
            Self::Rsa(private) => der(&private.public_key()),
            Self::Public(bytes) | Self::PostQuantum(bytes) => Ok(bytes.clone()),
            Self::Symmetric(_) => Err(Error::internal()),
        }
    }

    /// Gives the nonce followed by the sealed text.
    pub fn seal(&self, plaintext: &[u8], associated: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let Self::Symmetric(key) = self else { return Err(Unspecified) };
        let mut sealed = plaintext.to_vec();
        let nonce = key.seal_in_place_append_tag(Aad::from(associated), &mut sealed)?;
        Ok([nonce.as_ref().as_slice(), &sealed].concat())
    }

    pub fn open(&self, ciphertext: &[u8], associated: &[u8]) -> Option<Vec<u8>> {
        let Self::Symmetric(key) = self else { return None };
        let (nonce, sealed) = ciphertext.split_first_chunk::<NONCE_LEN>()?;
        let mut buffer = sealed.to_vec();
        Some(key.open_in_place(Nonce::from(nonce), Aad::from(associated), &mut buffer).ok()?.to_vec())
    }

    pub fn open_oaep(&self, algorithm: &str, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let Self::Rsa(private) = self else { return None };
        let padding: &'static OaepAlgorithm = match algorithm.rsplit('_').next()? {
            "SHA1" => &rsa::OAEP_SHA1_MGF1SHA1,
            "SHA512" => &rsa::OAEP_SHA512_MGF1SHA512,
            _ => &rsa::OAEP_SHA256_MGF1SHA256,
        };
        let key = OaepPrivateDecryptingKey::new(private.clone()).ok()?;
        let mut buffer = vec![0; key.min_output_size()];
        Some(key.decrypt(padding, ciphertext, &mut buffer, None).ok()?.to_vec())
    }
}

/// Wraps a post-quantum public key in a SubjectPublicKeyInfo, if NIST has given it an identifier.
pub fn post_quantum_key_info(algorithm: &str, key: &[u8]) -> Option<Vec<u8>> {
    const SEQUENCE: u8 = 0x30;
    const OBJECT_IDENTIFIER: u8 = 0x06;
    const BIT_STRING: u8 = 0x03;
    /// 2.16.840.1.101.3.4
    const NIST_ALGORITHMS: &[u8] = &[0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04];
    const ARCS: [(&str, [u8; 2]); 7] = [
        ("ML_DSA_44", [3, 17]),
        ("ML_DSA_65", [3, 18]),
        ("ML_DSA_87", [3, 19]),
        ("HASH_SLH_DSA_SHA2_128S", [3, 35]),
        ("SLH_DSA_SHA2_128S", [3, 20]),
        ("ML_KEM_768", [4, 2]),
        ("ML_KEM_1024", [4, 3]),
    ];
    // No key here has a length from 128 to 255, which DER would write in a third way.
    let element = |tag: u8, parts: &[&[u8]]| {
        let content = parts.concat();
        let head = match u16::try_from(content.len()).ok()?.to_be_bytes() {
            [0, short] => vec![tag, short],
            [high, low] => vec![tag, 0x82, high, low],
        };
        Some([head, content].concat())
    };
    let (_, arcs) = ARCS.iter().find(|(name, _)| algorithm.contains(name))?;
    let identifier = element(SEQUENCE, &[&element(OBJECT_IDENTIFIER, &[NIST_ALGORITHMS, arcs])?])?;
    element(SEQUENCE, &[&identifier, &element(BIT_STRING, &[&[0], key])?])
}
