//! The API's enums, by name and by number.

use serde::{Deserialize, Serialize};

type Values = &'static [(&'static str, i64)];

/// For a value that the discovery document names, but Google's client has no number for.
const UNNUMBERED: i64 = -1;

macro_rules! proto_enum {
    ($name:ident { $($variant:ident = ($text:literal, $number:literal),)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant,)*
        }

        impl $name {
            const VALUES: Values = &[$(($text, $number),)*];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(match self { $(Self::$variant => $text,)* })
            }
        }
    };
}

proto_enum!(Purpose {
    EncryptDecrypt = ("ENCRYPT_DECRYPT", 1),
    AsymmetricSign = ("ASYMMETRIC_SIGN", 5),
    AsymmetricDecrypt = ("ASYMMETRIC_DECRYPT", 6),
    RawEncryptDecrypt = ("RAW_ENCRYPT_DECRYPT", 7),
    Mac = ("MAC", 9),
    KeyEncapsulation = ("KEY_ENCAPSULATION", 10),
    AesWrapping = ("AES_WRAPPING", 11),
});

proto_enum!(ProtectionLevel {
    Software = ("SOFTWARE", 1),
    Hsm = ("HSM", 2),
    External = ("EXTERNAL", 3),
    ExternalVpc = ("EXTERNAL_VPC", 4),
    HsmSingleTenant = ("HSM_SINGLE_TENANT", 5),
});

proto_enum!(VersionState {
    Enabled = ("ENABLED", 1),
    Disabled = ("DISABLED", 2),
    Destroyed = ("DESTROYED", 3),
    DestroyScheduled = ("DESTROY_SCHEDULED", 4),
    PendingGeneration = ("PENDING_GENERATION", 5),
    PendingImport = ("PENDING_IMPORT", 6),
    ImportFailed = ("IMPORT_FAILED", 7),
    GenerationFailed = ("GENERATION_FAILED", 8),
    PendingExternalDestruction = ("PENDING_EXTERNAL_DESTRUCTION", 9),
    ExternalDestructionFailed = ("EXTERNAL_DESTRUCTION_FAILED", 10),
});

proto_enum!(PublicKeyFormat {
    Pem = ("PEM", 1),
    Der = ("DER", 2),
    NistPqc = ("NIST_PQC", 3),
    XwingRawBytes = ("XWING_RAW_BYTES", 4),
});

const ALGORITHMS: Values = &[
    ("GOOGLE_SYMMETRIC_ENCRYPTION", 1),
    ("AES_128_GCM", 41),
    ("AES_256_GCM", 19),
    ("AES_128_CBC", 42),
    ("AES_256_CBC", 43),
    ("AES_128_CTR", 44),
    ("AES_256_CTR", 45),
    ("RSA_SIGN_PSS_2048_SHA256", 2),
    ("RSA_SIGN_PSS_3072_SHA256", 3),
    ("RSA_SIGN_PSS_4096_SHA256", 4),
    ("RSA_SIGN_PSS_4096_SHA512", 15),
    ("RSA_SIGN_PKCS1_2048_SHA256", 5),
    ("RSA_SIGN_PKCS1_3072_SHA256", 6),
    ("RSA_SIGN_PKCS1_4096_SHA256", 7),
    ("RSA_SIGN_PKCS1_4096_SHA512", 16),
    ("RSA_SIGN_RAW_PKCS1_2048", 28),
    ("RSA_SIGN_RAW_PKCS1_3072", 29),
    ("RSA_SIGN_RAW_PKCS1_4096", 30),
    ("RSA_DECRYPT_OAEP_2048_SHA256", 8),
    ("RSA_DECRYPT_OAEP_3072_SHA256", 9),
    ("RSA_DECRYPT_OAEP_4096_SHA256", 10),
    ("RSA_DECRYPT_OAEP_4096_SHA512", 17),
    ("RSA_DECRYPT_OAEP_2048_SHA1", 37),
    ("RSA_DECRYPT_OAEP_3072_SHA1", 38),
    ("RSA_DECRYPT_OAEP_4096_SHA1", 39),
    ("EC_SIGN_P256_SHA256", 12),
    ("EC_SIGN_P384_SHA384", 13),
    ("EC_SIGN_SECP256K1_SHA256", 31),
    ("EC_SIGN_ED25519", 40),
    ("HMAC_SHA256", 32),
    ("HMAC_SHA1", 33),
    ("HMAC_SHA384", 34),
    ("HMAC_SHA512", 35),
    ("HMAC_SHA224", 36),
    ("EXTERNAL_SYMMETRIC_ENCRYPTION", 18),
    ("ML_KEM_768", 47),
    ("ML_KEM_1024", 48),
    ("KEM_XWING", 63),
    ("PQ_SIGN_ML_DSA_44", 68),
    ("PQ_SIGN_ML_DSA_65", 56),
    ("PQ_SIGN_ML_DSA_87", 69),
    ("PQ_SIGN_SLH_DSA_SHA2_128S", 57),
    ("PQ_SIGN_HASH_SLH_DSA_SHA2_128S_SHA256", 60),
    ("PQ_SIGN_ML_DSA_44_EXTERNAL_MU", 70),
    ("PQ_SIGN_ML_DSA_65_EXTERNAL_MU", 67),
    ("PQ_SIGN_ML_DSA_87_EXTERNAL_MU", 71),
    ("AES_256_KWP", 73),
    ("KEM_ECDH_P256", UNNUMBERED),
    ("KEM_ECDH_P384", UNNUMBERED),
];

const ACCESS_REASONS: Values = &[
    ("CUSTOMER_INITIATED_SUPPORT", 1),
    ("GOOGLE_INITIATED_SERVICE", 2),
    ("THIRD_PARTY_DATA_REQUEST", 3),
    ("GOOGLE_INITIATED_REVIEW", 4),
    ("CUSTOMER_INITIATED_ACCESS", 5),
    ("GOOGLE_INITIATED_SYSTEM_OPERATION", 6),
    ("REASON_NOT_EXPECTED", 7),
    ("MODIFIED_CUSTOMER_INITIATED_ACCESS", 8),
    ("MODIFIED_GOOGLE_INITIATED_SYSTEM_OPERATION", 9),
    ("GOOGLE_RESPONSE_TO_PRODUCTION_ALERT", 10),
    ("CUSTOMER_AUTHORIZED_WORKFLOW_SERVICING", 11),
];

/// The enum that a field or query parameter holds.
pub(super) struct Enum {
    /// The name of the value 0, which means the same as leaving the field out.
    pub unspecified: &'static str,
    values: Values,
}

impl Enum {
    /// No two fields of this API share a name and differ in type.
    pub fn of_field(field: &str) -> Option<Self> {
        let (unspecified, values): (_, Values) = match field {
            "purpose" => ("CRYPTO_KEY_PURPOSE_UNSPECIFIED", Purpose::VALUES),
            "protectionLevel" => ("PROTECTION_LEVEL_UNSPECIFIED", ProtectionLevel::VALUES),
            "state" => ("CRYPTO_KEY_VERSION_STATE_UNSPECIFIED", VersionState::VALUES),
            "publicKeyFormat" => ("PUBLIC_KEY_FORMAT_UNSPECIFIED", PublicKeyFormat::VALUES),
            "algorithm" => ("CRYPTO_KEY_VERSION_ALGORITHM_UNSPECIFIED", ALGORITHMS),
            "allowedAccessReasons" => ("REASON_UNSPECIFIED", ACCESS_REASONS),
            "view" | "versionView" => ("CRYPTO_KEY_VERSION_VIEW_UNSPECIFIED", &[("FULL", 1)]),
            "logType" => ("LOG_TYPE_UNSPECIFIED", &[("ADMIN_READ", 1), ("DATA_WRITE", 2), ("DATA_READ", 3)]),
            "format" => (
                "ATTESTATION_FORMAT_UNSPECIFIED",
                &[("CAVIUM_V1_COMPRESSED", 3), ("CAVIUM_V2_COMPRESSED", 4), ("CAVIUM_V209", 5)],
            ),
            _ => return None,
        };
        Some(Self { unspecified, values })
    }

    fn all(&self) -> impl Iterator<Item = (&'static str, i64)> {
        self.values.iter().copied().chain([(self.unspecified, 0)])
    }

    /// The name of a value that is given by name or by number.
    pub fn name(&self, given: &str) -> Option<&'static str> {
        let given_number = given.parse().ok().filter(|number| *number != UNNUMBERED);
        self.all()
            .find(|(name, number)| *name == given || Some(*number) == given_number)
            .map(|(name, _)| name)
    }

    pub fn number(&self, given: &str) -> Option<i64> {
        self.all().find(|(name, number)| *name == given && *number != UNNUMBERED).map(|(_, number)| number)
    }
}

impl Purpose {
    pub(super) fn allows(self, algorithm: &str) -> bool {
        let prefixes: &[&str] = match self {
            Self::EncryptDecrypt => &["GOOGLE_SYMMETRIC_", "EXTERNAL_SYMMETRIC_"],
            Self::AsymmetricSign => &["EC_SIGN_", "RSA_SIGN_", "PQ_SIGN_"],
            Self::AsymmetricDecrypt => &["RSA_DECRYPT_"],
            Self::Mac => &["HMAC_"],
            Self::KeyEncapsulation => &["ML_KEM_", "KEM_"],
            Self::RawEncryptDecrypt => &["AES_128_", "AES_256_GCM", "AES_256_CBC", "AES_256_CTR"],
            Self::AesWrapping => &["AES_256_KWP"],
        };
        prefixes.iter().any(|prefix| algorithm.starts_with(prefix))
    }

    pub(super) fn is_asymmetric(self) -> bool {
        matches!(self, Self::AsymmetricSign | Self::AsymmetricDecrypt | Self::KeyEncapsulation)
    }
}

impl ProtectionLevel {
    pub(super) fn is_external(self) -> bool {
        matches!(self, Self::External | Self::ExternalVpc)
    }

    pub(super) fn is_hsm(self) -> bool {
        matches!(self, Self::Hsm | Self::HsmSingleTenant)
    }
}

impl VersionState {
    /// Whether the version can be used, or can come to be without being restored.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Enabled | Self::Disabled | Self::PendingGeneration | Self::PendingImport)
    }
}
