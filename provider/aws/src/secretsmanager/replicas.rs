//! A secret's replicas. The state shows only those that the program declares, or used to.

use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::format::Text;
use steady_core::net::{Progress, confirm, create_once, wait_until};

use super::api::{self, Described, Replica, own_key};
use crate::client::{Client, READ_LAG};
use crate::formats::{AwsRegion, KeyReference};
use crate::types::aws_secretsmanager::SecretReplica;

const FAILED: &str = "Failed";

/// `managed` is `None` in an import, which takes all.
pub fn shown(live: &Described, managed: Option<&[SecretReplica]>) -> Vec<SecretReplica> {
    let show = |replica: &Replica| {
        let known = managed.into_iter().flatten().find(|known| known.region == replica.region);
        let spelt = known.filter(|known| has_key(replica, known)).map(|known| known.kms_key_id.clone());
        (known.is_some() || managed.is_none()).then(|| SecretReplica {
            region: replica.region.clone(),
            kms_key_id: spelt.unwrap_or_else(|| key_of(replica)),
            status: Some(replica.status.clone()),
            status_message: replica.status_message.clone(),
            last_accessed_date: api::time(replica.last_accessed_date).map(|date| date.to_string()),
        })
    };
    live.replication_status.iter().filter_map(show).collect()
}

/// Why an update is due.
pub fn failure(shown: &[SecretReplica]) -> Option<String> {
    let failed = shown.iter().find(|replica| replica.status.as_deref() == Some(FAILED))?;
    Some(format!(
        "the replica in {} has failed: {}",
        failed.region,
        failed.status_message.as_deref().unwrap_or_default()
    ))
}

fn key_of(replica: &Replica) -> Option<KeyReference> {
    own_key(replica.kms_key_id.as_deref())?.parse().ok()
}

fn has_key(replica: &Replica, wanted: &SecretReplica) -> bool {
    match (key_of(replica), wanted.kms_key_id.as_ref().filter(|key| own_key(Some(key.as_str())).is_some())) {
        (Some(live), Some(wanted)) => live.same(wanted),
        (live, wanted) => live.is_none() && wanted.is_none(),
    }
}

pub fn find<'a>(live: &'a Described, region: &AwsRegion) -> Option<&'a Replica> {
    live.replication_status.iter().find(|replica| replica.region == *region)
}

/// Brings the replicas in `had` and `want` to `want`, and gives the secret once none is under way.
pub async fn converge(
    client: &Client<'_>,
    had: &[SecretReplica],
    want: &[SecretReplica],
    overwrite: bool,
) -> Result<Described> {
    let lacks_one = |live: &Described| had.iter().any(|it| find(live, &it.region).is_none());
    let live = confirm(&client.cx, READ_LAG, lacks_one, || client.visible(|| api::describe(client))).await?;
    // One that has failed, or has another key, can only be removed and added again.
    let fits = |wanted: &SecretReplica| {
        find(&live, &wanted.region).is_some_and(|it| it.status != FAILED && has_key(it, wanted))
    };
    let stays = |region: &AwsRegion| want.iter().any(|wanted| wanted.region == *region && fits(wanted));
    let managed = |region: &AwsRegion| had.iter().chain(want).any(|it| it.region == *region);
    let regions = live.replication_status.iter().map(|replica| &replica.region);
    remove(client, &regions.filter(|region| managed(region) && !stays(region)).collect::<Vec<_>>()).await?;

    let missing: Vec<_> = want.iter().filter(|wanted| !fits(wanted)).collect();
    if !missing.is_empty() {
        let added: Json =
            missing.iter().map(|it| json!({"Region": it.region, "KmsKeyId": it.kms_key_id})).collect();
        let params = &json!({"SecretId": client.subject, "AddReplicaRegions": added, "ForceOverwriteReplicaSecret": overwrite});
        let is_listed = &|live: &Described| missing.iter().all(|it| find(live, &it.region).is_some());
        once(client, "ReplicateSecretToRegions", params, is_listed).await?;
    }
    let look = || async {
        let live = client.visible(|| api::describe(client)).await?;
        let is_settled = |wanted: &&SecretReplica| {
            find(&live, &wanted.region)
                .is_some_and(|it| has_key(it, wanted) && !["InProgress", "Pending"].contains(&&*it.status))
        };
        Ok(match want.iter().find(|wanted| !is_settled(wanted)) {
            Some(replica) => Progress::Waiting(format!("the replica in {}", replica.region)),
            None => Progress::Done(live),
        })
    };
    wait_until(&client.cx, look).await
}

/// Waits until the secret no longer lists them, because it cannot be deleted any earlier.
pub async fn remove(client: &Client<'_>, regions: &[&AwsRegion]) -> Result<()> {
    if regions.is_empty() {
        return Ok(());
    }
    let params = &json!({"SecretId": client.subject, "RemoveReplicaRegions": regions});
    let are_gone = &|live: &Described| regions.iter().all(|region| find(live, region).is_none());
    once(client, "RemoveRegionsFromReplication", params, are_gone).await?;
    let look = || async {
        let is_done = api::describe(client).await?.as_ref().is_none_or(are_gone);
        Ok(if is_done { Progress::Done(()) } else { Progress::Waiting("the replicas to be removed".into()) })
    };
    wait_until(&client.cx, look).await
}

/// Neither call is documented as safe to repeat.
async fn once(
    client: &Client<'_>,
    action: &str,
    params: &Json,
    is_done: &(dyn Fn(&Described) -> bool + Sync),
) -> Result<()> {
    let send = || async {
        let sent = client.attempt::<serde::de::IgnoredAny>(action, params).await;
        sent.map(drop).map_err(|error: Error| api::absence_is_lag(error, api::NEW_SECRET_LAG))
    };
    let find = |cx| async move { Ok(api::describe(&client.within(cx)).await?.filter(is_done).map(drop)) };
    create_once(&client.cx, format!("A replica of {}", client.subject), READ_LAG, send, find).await
}
