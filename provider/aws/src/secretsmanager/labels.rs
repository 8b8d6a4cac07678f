//! A version's labels. A rotation moves them too, and steady never takes its work back.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::Result;
use steady_core::net::retry;
use steady_core::resource::{Past, Prior};
use steady_core::value::{Properties, Value};

use super::api::{self, Described};
use crate::client::Client;
use crate::errors::{lag, says};
use crate::types::aws_secretsmanager::SecretVersionInputs as Inputs;

/// It can be moved to another version, and not removed.
pub const CURRENT: &str = "AWSCURRENT";
/// AWS gives it to the version that loses the former.
const PREVIOUS: &str = "AWSPREVIOUS";
const PENDING: &str = "AWSPENDING";

/// A note in the state: the declared labels of AWS's own that have passed to another version.
const PASSED_ON: &str = "labelsPassedOn";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub version_id: String,
    #[serde(default)]
    version_stages: Vec<String>,
}

/// Also those that have no label.
pub async fn versions(client: &Client<'_>) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Page {
        #[serde(default)]
        versions: Vec<Listed>,
    }
    let params = json!({"SecretId": client.subject, "IncludeDeprecated": true});
    client.list("ListSecretVersionIds", params, |page: Page| page.versions).await
}

pub fn of(side: &Properties) -> Vec<String> {
    side.get(Inputs::VERSION_STAGES).unwrap_or_default()
}

/// The program's own labels that a delete has taken off, and that no other version has been given since.
pub fn stripped(past: &Past, secret: &Described) -> Vec<String> {
    let mut labels = of(&past.entry.inputs);
    labels.retain(|label| {
        past.holder.is_none()
            && ![CURRENT, PREVIOUS, PENDING].contains(&label.as_str())
            && !secret.has_label(label)
    });
    labels
}

pub fn passed_on(prior: &Prior) -> Vec<String> {
    prior.facts.notes.get(PASSED_ON).into_iter().flat_map(|note| note.split(' ')).map(String::from).collect()
}

/// The note for a version that has `live`, of which the program declares `declared`.
pub fn note(declared: &[String], live: &[String]) -> Option<(String, String)> {
    let has_passed =
        |label: &&str| declared.iter().any(|it| it == label) && !live.iter().any(|it| it == label);
    let passed: Vec<_> = [CURRENT, PREVIOUS, PENDING].into_iter().filter(has_passed).collect();
    (!passed.is_empty()).then(|| (PASSED_ON.into(), passed.join(" ")))
}

/// The labels in the state, without what AWS has added and with what a rotation has taken.
pub fn as_compared(prior: &Prior, declared: &[String]) -> Vec<String> {
    let mut labels = of(&prior.outputs);
    labels.retain(|label| declared.contains(label) || ![CURRENT, PREVIOUS].contains(&label.as_str()));
    labels.extend(passed_on(prior).into_iter().filter(|label| declared.contains(label)));
    labels
}

pub fn normalize(prior: &mut Prior, inputs: &Properties) {
    let compared = as_compared(prior, &of(inputs)).into_iter().map(Value::String).collect();
    prior.outputs.values.insert(Inputs::VERSION_STAGES.name.into(), Value::List(compared));
}

/// Gives the label to the version, or takes it off. AWS has to be told who holds it.
pub async fn set(client: &Client<'_>, version: &str, label: &str, on: bool) -> Result<()> {
    let attempt = || async {
        let all = versions(client).await?;
        let holder = all
            .iter()
            .find(|it| it.version_stages.iter().any(|it| it == label))
            .map(|it| it.version_id.as_str());
        let (from, to) =
            if on { (holder.filter(|it| *it != version), Some(version)) } else { (Some(version), None) };
        let params = json!({"SecretId": client.subject, "VersionStage": label, "RemoveFromVersionId": from, "MoveToVersionId": to});
        match client.attempt::<IgnoredAny>("UpdateSecretVersionStage", &params).await {
            Err(error) if error.has_code("InvalidParameterException") && !on && holder != Some(version) => {
                Ok(())
            }
            // The list may be older than the label's last move.
            Err(error) if says(&error, "attached to") => Err(lag(error, api::GRACE)),
            other => other.map(drop),
        }
    };
    retry(&client.cx, attempt).await
}
