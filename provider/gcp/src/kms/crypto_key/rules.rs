//! What Cloud KMS would refuse in a key, found before anything is sent.

use std::time::Duration;

use steady_core::resource::Problems;
use steady_core::value::{Path, Properties};

use super::Inputs;
use crate::formats::Seconds;
use crate::types::gcp_kms::{Algorithm, CryptoKeyPurpose as Purpose};

const DAY: Duration = Duration::from_secs(86_400);
const LONGEST_ROTATION: Duration = DAY.saturating_mul(36_500);
const LONGEST_DESTRUCTION: Duration = DAY.saturating_mul(120);

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let import_only = inputs.get(Inputs::IMPORT_ONLY);
    let maybe_import_only = import_only.unwrap_or(!inputs.is_unset(Inputs::IMPORT_ONLY));

    if inputs
        .get(Inputs::ROTATION_PERIOD)
        .is_some_and(|Seconds(period)| !(DAY..=LONGEST_ROTATION).contains(&period))
    {
        problems.with(Inputs::ROTATION_PERIOD, "must be from `86400s` (a day) to `3153600000s` (100 years)");
    }
    let shortest = if maybe_import_only { Duration::ZERO } else { DAY };
    let destruction = inputs.get(Inputs::DESTROY_SCHEDULED_DURATION);
    if destruction.is_some_and(|Seconds(duration)| !(shortest..=LONGEST_DESTRUCTION).contains(&duration)) {
        problems.with(
            Inputs::DESTROY_SCHEDULED_DURATION,
            "must be from `86400s` (a day) to `10368000s` (120 days)",
        );
    }

    let Some(purpose) =
        inputs.get(Inputs::PURPOSE).filter(|purpose| !matches!(purpose, Purpose::Unlisted(_)))
    else {
        return;
    };
    if purpose != Purpose::EncryptDecrypt {
        if inputs.get(Inputs::ROTATION_PERIOD).is_some() {
            problems.with(Inputs::ROTATION_PERIOD, "is only for keys with the purpose ENCRYPT_DECRYPT");
        }
        if inputs.is_unset(Inputs::VERSION_TEMPLATE) {
            problems.with(Inputs::VERSION_TEMPLATE, "is required for any purpose but ENCRYPT_DECRYPT");
        }
    }
    let needed = inputs.get(Inputs::VERSION_TEMPLATE).and_then(|template| purpose_of(&template.algorithm));
    if let Some(needed) = needed.filter(|needed| *needed != purpose) {
        problems.at(
            &Path::of(Inputs::VERSION_TEMPLATE.name).key("algorithm"),
            format!("needs the purpose {needed}"),
        );
    }
}

fn purpose_of(algorithm: &Algorithm) -> Option<Purpose> {
    let families = [
        ("_SYMMETRIC_ENCRYPTION", Purpose::EncryptDecrypt),
        ("_SIGN_", Purpose::AsymmetricSign),
        ("RSA_DECRYPT_", Purpose::AsymmetricDecrypt),
        ("HMAC_", Purpose::Mac),
        ("KEM_", Purpose::KeyEncapsulation),
        ("_KWP", Purpose::AesWrapping),
        ("AES_", Purpose::RawEncryptDecrypt),
    ];
    let name = algorithm.to_string();
    let family = families.into_iter().find(|(part, _)| name.contains(part));
    family.filter(|_| !matches!(algorithm, Algorithm::Unlisted(_))).map(|(_, purpose)| purpose)
}
