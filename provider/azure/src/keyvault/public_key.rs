//! A JSON web key's public part, in the forms that other tools read.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::PublicKeyComponents;
use aws_lc_rs::signature::{self, ParsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use steady_core::format::Base64;

use crate::document::Document;

/// Makes a line of 64 characters.
const PEM_LINE_BYTES: usize = 48;

/// Keys that were made or imported long ago have an older one.
pub fn current_curve_name(name: &str) -> &str {
    if name.eq_ignore_ascii_case("SECP256K1") { "P-256K" } else { name }
}

pub enum PublicKey {
    Rsa { n: Vec<u8>, e: Vec<u8> },
    Elliptic { curve: String, point: Vec<u8> },
}

impl PublicKey {
    pub fn of(key: &Document) -> Self {
        let number = |at| {
            let Base64(bytes) = key.get(at).unwrap_or_default();
            bytes.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>()
        };
        let curve = current_curve_name(key.text("/crv"));
        let width: usize = match curve {
            "" => return Self::Rsa { n: number("/n"), e: number("/e") },
            "P-384" => 48,
            "P-521" => 66,
            _ => 32,
        };
        let padded = |number: Vec<u8>| [vec![0; width.saturating_sub(number.len())], number].concat();
        Self::Elliptic {
            curve: curve.into(),
            point: [vec![4], padded(number("/x")), padded(number("/y"))].concat(),
        }
    }

    pub fn bits(&self) -> Option<i64> {
        let Self::Rsa { n, .. } = self else { return None };
        i64::try_from(n.len() * 8).ok().filter(|bits| *bits > 0)
    }

    pub fn pem(&self) -> Option<String> {
        let der = match self {
            Self::Rsa { n, e } => PublicKeyComponents { n, e }.as_der(),
            Self::Elliptic { curve, point } => {
                let algorithm = match curve.as_str() {
                    "P-256" => &signature::ECDSA_P256_SHA256_ASN1,
                    "P-256K" => &signature::ECDSA_P256K1_SHA256_ASN1,
                    "P-384" => &signature::ECDSA_P384_SHA384_ASN1,
                    _ => &signature::ECDSA_P521_SHA512_ASN1,
                };
                ParsedPublicKey::new(algorithm, point).ok()?.as_der()
            }
        };
        let lines: String = der
            .ok()?
            .as_ref()
            .chunks(PEM_LINE_BYTES)
            .map(|line| BASE64_STANDARD.encode(line) + "\n")
            .collect();
        Some(format!("-----BEGIN PUBLIC KEY-----\n{lines}-----END PUBLIC KEY-----\n"))
    }

    /// RFC 4253 and RFC 5656, which has no name for P-256K.
    pub fn openssh(&self) -> Option<String> {
        let signed =
            |number: &[u8]| Some([if *number.first()? > 127 { &[0][..] } else { &[] }, number].concat());
        let (kind, fields) = match self {
            Self::Rsa { n, e } => ("ssh-rsa".to_owned(), [signed(e)?, signed(n)?]),
            Self::Elliptic { curve, point } => {
                let name = format!("nistp{}", curve.strip_prefix("P-")?.parse::<u16>().ok()?);
                (format!("ecdsa-sha2-{name}"), [name.into_bytes(), point.clone()])
            }
        };
        let mut blob = Vec::new();
        for field in [kind.as_bytes(), &fields[0], &fields[1]] {
            blob.extend(u32::try_from(field.len()).ok()?.to_be_bytes());
            blob.extend(field);
        }
        Some(format!("{kind} {}\n", BASE64_STANDARD.encode(blob)))
    }
}
