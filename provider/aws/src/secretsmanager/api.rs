//! Calls about the secret that is a client's subject.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::format::Base64;
use steady_core::net::{confirm, retry};
use steady_core::resource::{HOW_TO_RESTORE, Problems, Remains};
use steady_core::value::{Field, Properties};
use steady_core::xml::uncapitalised;

use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::endpoints::Product;
use crate::errors::{lag, says};
use crate::formats::{ArnParts, AwsRegion, SecretArn, SecretName};
use crate::tags::{self, Edit, Tag};

/// How long calls may go on missing a secret that has just been created or restored.
pub const NEW_SECRET_LAG: Duration = Duration::from_mins(2);

/// The same for one that the program only names, where a mistake looks like lag.
pub const GRACE: Duration = Duration::from_secs(15);

pub const SHORTEST_WINDOW_DAYS: i64 = 7;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Described {
    #[serde(rename = "aRN")]
    pub arn: SecretArn,
    pub name: SecretName,
    pub description: Option<String>,
    pub kms_key_id: Option<String>,
    pub r#type: Option<String>,
    pub created_date: Option<f64>,
    pub last_changed_date: Option<f64>,
    pub deleted_date: Option<f64>,
    #[serde(default)]
    pub tags: Vec<Tag>,
    #[serde(default)]
    pub replication_status: Vec<Replica>,
    /// Only the versions that have a label. Like all names in a reply, the IDs begin in lower case.
    #[serde(default)]
    version_ids_to_stages: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replica {
    pub region: AwsRegion,
    pub kms_key_id: Option<String>,
    #[serde(default)]
    pub status: String,
    pub status_message: Option<String>,
    pub last_accessed_date: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SecretValue {
    #[serde(rename = "aRN")]
    pub arn: SecretArn,
    pub version_id: String,
    pub secret_string: Option<String>,
    pub secret_binary: Option<Base64>,
    #[serde(default)]
    pub version_stages: Vec<String>,
    pub created_date: Option<f64>,
}

impl Described {
    pub fn is_scheduled(&self) -> bool {
        self.deleted_date.is_some()
    }

    pub fn mark(&self) -> Option<&str> {
        tags::mark(&self.tags)
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.version_ids_to_stages.values().flatten().any(|it| it == label)
    }

    pub fn labels_of(&self, version: &str) -> Vec<String> {
        self.version_ids_to_stages.get(&uncapitalised(version)).cloned().unwrap_or_default()
    }

    /// AWS's documents disagree on whether the date is the deadline, or when the window began.
    pub fn deadline(&self, now: Timestamp, window_days: Option<i64>) -> Option<Timestamp> {
        let (date, days) =
            (time(self.deleted_date)?, window_days.unwrap_or(0).clamp(SHORTEST_WINDOW_DAYS, 30));
        if date > now + SignedDuration::from_hours(1) {
            Some(date)
        } else {
            date.checked_add(SignedDuration::from_hours(days * 24)).ok()
        }
    }

    pub fn remains(&self, now: Timestamp, window_days: Option<i64>) -> Remains {
        let deadline = self.deadline(now, window_days);
        Remains {
            mark: self.mark().map(String::from),
            deadline,
            purgeable: true,
            ..fate(&self.arn, deadline).into()
        }
    }
}

pub fn fate(arn: &SecretArn, deadline: Option<Timestamp>) -> String {
    let until = deadline.map_or("its recovery window is over".into(), |date| date.to_string());
    format!(
        "{arn} is scheduled for deletion: it keeps its name, and can be restored until {until}. {HOW_TO_RESTORE}"
    )
}

pub fn time(seconds: Option<f64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds? as i64).ok()
}

pub fn name_in(arn: &str) -> Option<&str> {
    Some(arn.split_once(":secret:")?.1.rsplit_once('-')?.0)
}

/// `None` for AWS's own key, which a reply may name or leave out.
pub fn own_key(key: Option<&str>) -> Option<&str> {
    key.filter(|key| !key.is_empty() && !key.ends_with("alias/aws/secretsmanager"))
}

fn region_in(secret: &str) -> Option<AwsRegion> {
    ArnParts::of(secret)?.region.parse().ok()
}

/// For Check, which alone knows that the program has declared the region.
pub fn check_region(
    secret: Option<&str>,
    inputs: &Properties,
    region: Field<AwsRegion>,
    problems: &mut Problems,
) {
    if let Some((named, given)) = secret.and_then(region_in).zip(inputs.get(region))
        && named != given
    {
        problems.with(region, format!("is {given}, but the secret is in {named}"));
    }
}

/// A replacement is given its predecessor's region, which says nothing of a secret that has moved.
pub fn unless_in_arn<'a>(secret: &str, region: Option<&'a AwsRegion>) -> Option<&'a AwsRegion> {
    region.filter(|_| region_in(secret).is_none())
}

impl Aws {
    /// The region is the ARN's, if `secret` is one, and otherwise the given one or the provider's.
    pub(super) async fn secrets(
        &self,
        cx: &Context,
        secret: &str,
        region: Option<&AwsRegion>,
    ) -> Result<(Client<'_>, AwsRegion)> {
        let named = region_in(secret);
        if let Some((named, given)) = named.as_ref().zip(region).filter(|(named, given)| named != given) {
            return Err(Error::permanent(format!("{secret} is in {named}, but `region` is {given}")));
        }
        let region = self.region(cx, named.as_ref().or(region)).await?;
        Ok((self.client(cx, Product::SecretsManager, Some(&region), secret), region))
    }
}

pub async fn describe(client: &Client<'_>) -> Result<Option<Described>> {
    let found =
        client.call::<Described>("DescribeSecret", json!({"SecretId": client.subject})).await.or_gone()?;
    // A name is also taken for the start of an ARN.
    Ok(found.filter(|it| ArnParts::of(&client.subject).is_some() || it.name.as_str() == client.subject))
}

/// Taking something out of the state is too much to do on one read, which may be older than a restore.
pub async fn describe_surely(client: &Client<'_>) -> Result<Option<Described>> {
    let is_scheduled = |found: &Option<Described>| found.as_ref().is_some_and(Described::is_scheduled);
    confirm(&client.cx, READ_LAG, is_scheduled, || describe(client)).await
}

/// A secret that the program names, which may have been made or restored just now.
pub async fn expect(client: &Client<'_>, input: &str) -> Result<Described> {
    let is_missing = |found: &Option<Described>| found.as_ref().is_none_or(Described::is_scheduled);
    match confirm(&client.cx, GRACE, is_missing, || describe(client)).await? {
        None => Err(Error::permanent(format!("there is no secret {}", client.subject))
            .advise(format!("Check `{input}`."))),
        Some(it) if it.is_scheduled() => {
            Err(Error::permanent(format!("{} is scheduled for deletion", it.arn))
                .advise("If this stack declares the secret, `pulumi up --refresh` restores it."))
        }
        Some(live) => Ok(live),
    }
}

pub fn is_scheduled(error: &Error) -> bool {
    ["marked for deletion", "marked deleted", "secret because it was deleted"]
        .iter()
        .any(|words| says(error, words))
}

/// For a secret that is known to be live.
pub fn absence_is_lag(error: Error, patience: Duration) -> Error {
    let is_missing = error.kind == Kind::Gone && !says(&error, "secret value for");
    if is_missing || is_scheduled(&error) { lag(error, patience) } else { error }
}

pub async fn call_live<T: DeserializeOwned>(
    client: &Client<'_>,
    action: &str,
    mut params: Json,
) -> Result<T> {
    params["SecretId"] = json!(client.subject);
    retry(&client.cx, || async {
        client.attempt(action, &params).await.map_err(|error| absence_is_lag(error, NEW_SECRET_LAG))
    })
    .await
}

pub async fn write(client: &Client<'_>, action: &str, params: Json) -> Result<()> {
    call_live::<IgnoredAny>(client, action, params).await.map(drop)
}

pub async fn retag(client: &Client<'_>, edit: Edit) -> Result<()> {
    if !edit.remove.is_empty() {
        write(client, "UntagResource", json!({"TagKeys": edit.remove})).await?;
    }
    if !edit.set.is_empty() {
        write(client, "TagResource", json!({"Tags": tags::to_wire(&edit.set)})).await?;
    }
    Ok(())
}
