//! The association between an instance and its profile. The list of associations is the truth:
//! DescribeInstances can show the old profile for minutes.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Kind, Result};
use steady_core::format::Text;
use steady_core::net::retry;

use super::Outputs;
use super::api::{Described, Profile};
use super::need::{Need, unless_lacking};
use crate::client::{Client, missing_is_lag};
use crate::errors::lag;
use crate::formats::{IamName, last_part};
use crate::known::Known;

/// How long an association may take to leave a state in which it cannot be changed.
const SETTLING: Duration = Duration::from_secs(5 * 60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Association {
    association_id: String,
    iam_instance_profile: Profile,
    state: String,
}

impl Profile {
    fn name(&self) -> Option<IamName> {
        last_part(&self.arn).parse().ok()
    }
}

fn is_same(a: Option<&IamName>, b: Option<&IamName>) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| a.same(b))
}

pub async fn read(
    ec2: &Client<'_>,
    live: &Described,
    known: &Known,
    inputs: &Known,
) -> Result<Option<IamName>> {
    let (stored, mut shown) = (
        known.get(Outputs::IAM_INSTANCE_PROFILE),
        live.iam_instance_profile.as_ref().and_then(Profile::name),
    );
    let need = Need::of(inputs, inputs.get(Outputs::IAM_INSTANCE_PROFILE).is_some());
    if !known.is_import()
        && !is_same(stored.as_ref(), shown.as_ref())
        && let Some(found) = unless_lacking(ec2, current(ec2).await, need)?
    {
        shown = found.and_then(|association| association.iam_instance_profile.name());
    }
    Ok(shown.map(|name| known.spelling(Outputs::IAM_INSTANCE_PROFILE, name)))
}

/// Each attempt starts from the association that there is, so that none is made twice.
pub async fn set(ec2: &Client<'_>, want: Option<&IamName>, running: bool) -> Result<()> {
    let holds = |found: &Option<Association>| {
        is_same(found.as_ref().and_then(|it| it.iam_instance_profile.name()).as_ref(), want)
    };
    let attempt = || async {
        let mut found = current(ec2).await?;
        // That there is nothing to do has to be read twice: one read may be stale.
        if holds(&found) {
            found = current(ec2).await?;
        }
        if holds(&found) { Ok(()) } else { change(ec2, found, want, running).await }
    };
    retry(&ec2.cx, attempt).await
}

/// An association stays with a profile that has been deleted, whatever has its name now.
pub async fn renew(ec2: &Client<'_>, name: &IamName, running: bool) -> Result<()> {
    let old = current(ec2).await?.map(|association| association.association_id);
    let attempt = || async {
        match current(ec2).await? {
            Some(found) if Some(&found.association_id) != old.as_ref() => Ok(()),
            found => change(ec2, found, Some(name), running).await,
        }
    };
    retry(&ec2.cx, attempt).await
}

async fn change(
    ec2: &Client<'_>,
    found: Option<Association>,
    want: Option<&IamName>,
    running: bool,
) -> Result<()> {
    let send = |action, params| async move {
        let sent = ec2.attempt_with_profile::<IgnoredAny>(action, &params, want.map(IamName::as_str)).await;
        sent.map(drop).map_err(|error| {
            if error.kind == Kind::Conflict { lag(error, SETTLING) } else { missing_is_lag(error) }
        })
    };
    let profile = json!({"Name": want});
    if let Some(Association { association_id, .. }) = found {
        if want.is_some() && running {
            let params = json!({"AssociationId": association_id, "IamInstanceProfile": profile});
            return send("ReplaceIamInstanceProfileAssociation", params).await;
        }
        if let Some(name) = want {
            ec2.ensure_profile_exists(name).await?;
        }
        send("DisassociateIamInstanceProfile", json!({"AssociationId": association_id})).await?;
    }
    match want {
        Some(_) => {
            send(
                "AssociateIamInstanceProfile",
                json!({"InstanceId": ec2.subject, "IamInstanceProfile": profile}),
            )
            .await
        }
        None => Ok(()),
    }
}

/// While one replaces another, both are listed.
async fn current(ec2: &Client<'_>) -> Result<Option<Association>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        iam_instance_profile_association_set: Vec<Association>,
    }
    let params = json!({"Filter": [{"Name": "instance-id", "Value": [ec2.subject]}]});
    let all = ec2.list("DescribeIamInstanceProfileAssociations", params, |page: Page| {
        page.iam_instance_profile_association_set
    });
    let standing =
        all.await?.into_iter().filter(|it| matches!(it.state.as_str(), "associating" | "associated"));
    Ok(standing.max_by_key(|it| it.state == "associating"))
}
