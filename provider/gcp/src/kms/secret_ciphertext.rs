//! A ciphertext. It exists only in the state, and is of use for as long as its key version is.

use steady_core::error::{Error, OrGone, Result};
use steady_core::resource::{Deletion, Facts, Lead, Op, Prior, Problems, Reading, Resource, State, StateOf};
use steady_core::value::{Path, Properties, Value, to_typed};

use super::Kms;
use super::crypto_key_version::fate;
use crate::errors::PERMISSION_DENIED;
use crate::formats::kms::CryptoKeyName;
use crate::types::Settings;
use crate::types::gcp_kms::{SecretCiphertextInputs as Inputs, SecretCiphertextOutputs as Outputs};

/// A note in the state: the number of the version that encrypted.
const VERSION: &str = "version";

const LONGEST_INPUT: usize = 64 << 10;

pub struct SecretCiphertext;

impl Resource for SecretCiphertext {
    type Inputs = Inputs;
    type Api = Kms;
    /// The key and the ciphertext. Both hold slashes, so they are read from the outputs instead.
    type Id = String;

    fn parse_id(text: &str, _settings: &Settings) -> Result<String> {
        Ok(text.into())
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.get(Inputs::PLAINTEXT).is_some_and(|text| text.is_empty()) {
            problems.with(Inputs::PLAINTEXT, "must not be empty");
        }
        for name in [Inputs::PLAINTEXT.name, Inputs::ADDITIONAL_AUTHENTICATED_DATA.name] {
            if inputs.values.get(name).and_then(Value::as_str).is_some_and(|text| text.len() > LONGEST_INPUT)
            {
                problems.at(&Path::of(name), format!("must be at most {} KiB", LONGEST_INPUT >> 10));
            }
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let key = want.crypto_key.resolve(op.settings())?;
        let associated = want.additional_authenticated_data.as_ref().map(String::as_bytes);
        let encrypted = op.api.encrypt(op.cx, &key, want.plaintext.as_bytes(), associated).await?;
        let ciphertext = encrypted.ciphertext.to_string();
        Ok(State {
            id: format!("{key}/{ciphertext}"),
            outputs: Outputs { crypto_key: (&key).into(), ciphertext },
            facts: Facts {
                notes: [(VERSION.into(), encrypted.version.to_string())].into(),
                ..Facts::default()
            },
        })
    }

    async fn locate(_op: &Op<'_, Self>, _want: &Inputs) -> Result<Vec<Lead>> {
        Ok(Vec::new())
    }

    async fn read(op: &Op<'_, Self>, id: &String, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let Some(prior) = prior else {
            return Err(Error::permanent(
                "a ciphertext cannot be imported or read, because no cloud holds it",
            )
            .advise("To decrypt one, call `getKMSSecret`."));
        };
        let outputs: Outputs = to_typed(&prior.outputs.values)?;
        let key = outputs.crypto_key.resolve(op.settings())?;
        let reading = match usability(op, &key, prior).await {
            Err(error) if error.has_code(PERMISSION_DENIED) => {
                op.cx.report.info(format!("the ciphertext is kept without a look at its key: {error}"));
                Reading::Live(())
            }
            other => other.or_gone()?.unwrap_or(Reading::Absent),
        };
        Ok(reading.map(|()| State { id: id.clone(), outputs, facts: prior.facts.clone() }))
    }

    async fn delete(_op: &Op<'_, Self>, _id: &String, _prior: &Prior) -> Result<Deletion> {
        Ok(Deletion::Done)
    }
}

async fn usability(op: &Op<'_, SecretCiphertext>, key: &CryptoKeyName, prior: &Prior) -> Result<Reading<()>> {
    // The established provider does not record the version.
    let Some(number) = prior.facts.notes.get(VERSION).and_then(|number| number.parse().ok()) else {
        return op.api.key(op.cx, key).await.map(|_| Reading::Live(()));
    };
    let name = key.version(number);
    let version = op.api.version(op.cx, &name).await?;
    if !version.is_dead() {
        return Ok(Reading::Live(()));
    }
    let consequence = "The ciphertext needs that version, so it counts as deleted.";
    Ok(Reading::Ended(fate(&name, &version, consequence).into()))
}
