//! An alias. KMS reads aliases only by listing, so the key that one points at narrows the list.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;
use steady_core::resource::{
    Change, Deletion, Facts, Found, Lead, Op, Prior, Reading, Resource, Review, State, StateOf, Timing,
};
use steady_core::value::from_typed;

use super::settling;
use crate::client::Client;
use crate::endpoints::Product;
use crate::errors::lag;
use crate::formats::{AliasName, AwsRegion, KeyReference, last_part};
use crate::known::Known;
use crate::regional::{self, RegionalId, import_id};
use crate::types::Settings;
use crate::types::aws_kms::{AliasInputs as Inputs, AliasOutputs as Outputs};
use crate::{Aws, named};

const KEY_LAG: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    alias_name: String,
    target_key_id: Option<KeyReference>,
    creation_date: Option<f64>,
}

#[derive(Deserialize)]
struct Page {
    aliases: Vec<Entry>,
}

pub struct Alias;

impl Resource for Alias {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RegionalId;

    const TIMING: Timing = regional::TIMING;

    fn parse_id(text: &str, _: &Settings) -> Result<RegionalId> {
        RegionalId::parse(text, "an alias such as `alias/app`", |name| name.parse::<AliasName>().is_ok())
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        if review.differs(Inputs::TARGET_KEY_ID) {
            review.mark_unknown(Outputs::TARGET_KEY_ARN);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let (region, key) = (op.api.region(op.cx, want.region.as_ref()).await?, &want.target_key_id);
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), &name);
        let params = json!({"AliasName": name, "TargetKeyId": key});
        let send = || async {
            kms.attempt::<IgnoredAny>("CreateAlias", &params).await.map(|_| None).map_err(key_may_lag)
        };
        let look = |kms| async move { Ok(among(&kms, Some(key)).await?.map(Some)) };
        named::create(op, &kms, (None, |_| None), send, look, |_| import_id(&name, want.region.as_ref()))
            .await?;
        let mut created = state(&kms, name, region, key.clone()).await?;
        op.exists(&created)?;
        created.facts = kms.visible(|| among(&kms, Some(key))).await?.facts();
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let region = op.api.region(op.cx, want.region.as_ref()).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), "a new alias");
        let all = named::listed(kms, "ListAliases", json!({"KeyId": want.target_key_id, "Limit": 100}));
        Ok(named::identified(named::locate(op, &want.name, want.name_prefix.as_ref(), all).await?, |name| {
            import_id(name, want.region.as_ref())
        }))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RegionalId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let (region, known) = (id.region(&op.api, op.cx, prior).await?, Known::stored(prior));
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        let look = || async {
            let Some(entry) = find(&kms, &known).await? else { return Ok(Reading::Absent) };
            let (facts, Some(key), Ok(name)) = (entry.facts(), entry.target_key_id, entry.alias_name.parse())
            else {
                return Ok(Reading::Absent);
            };
            let live = state(&kms, name, region.clone(), known.spelling(Outputs::TARGET_KEY_ID, key)).await?;
            Ok(Reading::Live(State { facts, ..live }))
        };
        settling::read(op, prior, look).await
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let before = from_typed(&live.outputs)?;
        let (Outputs { name, region, .. }, key) = (live.outputs, &change.want.target_key_id);
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), &name);
        if change.touches(Inputs::TARGET_KEY_ID) {
            let params = json!({"AliasName": name, "TargetKeyId": key});
            let send =
                || async { kms.attempt::<IgnoredAny>("UpdateAlias", &params).await.map_err(key_may_lag) };
            retry(op.cx, send).await.map_err(explain_other_kind)?;
        }
        settling::noted(
            op,
            &before,
            State { facts: live.facts, ..state(&kms, name, region, key.clone()).await? },
        )
    }

    async fn find(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Option<Found>> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        Ok(find(&kms, &Known::stored(Some(prior))).await?.map(|entry| Found::live(entry.facts())))
    }

    async fn delete(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Deletion> {
        let region = id.region(&op.api, op.cx, Some(prior)).await?;
        let kms = op.api.client(op.cx, Product::Kms, Some(&region), id);
        kms.remove("DeleteAlias", json!({"AliasName": id.name})).await.map(|()| Deletion::Done)
    }
}

impl Entry {
    fn facts(&self) -> Facts {
        Facts { identity: self.creation_date.map(|date| date.to_string()), ..Facts::default() }
    }
}

fn explain_other_kind(error: Error) -> Error {
    match error.has_code("ValidationException") {
        true => error.advise(
            "An alias cannot move to a key of another type or usage. Give it a new name, or the options \
             `replaceOnChanges` for `targetKeyId` and `deleteBeforeReplace`.",
        ),
        false => error,
    }
}

/// KMS has nobody to ask whether a key that it misses is new or mistyped.
fn key_may_lag(error: Error) -> Error {
    match error.kind {
        Kind::Gone => lag(error.advise("Check `targetKeyId`, and that the key is in this region."), KEY_LAG),
        _ => error,
    }
}

/// The client's subject among the aliases of one key, or of all.
async fn among(kms: &Client<'_>, key: Option<&KeyReference>) -> Result<Option<Entry>> {
    match kms.list("ListAliases", json!({"KeyId": key, "Limit": 100}), |page: Page| page.aliases).await {
        Err(error) if error.kind == Kind::Gone && key.is_some() => Ok(None),
        listed => Ok(listed?.into_iter().find(|entry| entry.alias_name == kms.subject)),
    }
}

async fn find(kms: &Client<'_>, known: &Known) -> Result<Option<Entry>> {
    if let Some(key) = known.get(Outputs::TARGET_KEY_ID)
        && let Some(entry) = among(kms, Some(&key)).await?
    {
        return Ok(Some(entry));
    }
    among(kms, None).await
}

async fn state(
    kms: &Client<'_>,
    name: AliasName,
    region: AwsRegion,
    key: KeyReference,
) -> Result<StateOf<Alias>> {
    let caller = kms.aws.caller(&kms.cx).await?;
    let arn_of = |resource: &str| caller.arn_of(Product::Kms, &region.to_string(), resource);
    let (arn, target_key_arn) = (arn_of(name.as_str()), arn_of(&format!("key/{}", last_part(key.as_str()))));
    let (id, outputs) =
        (RegionalId::new(&name), Outputs { name, region, target_key_id: key, arn, target_key_arn });
    Ok(State { id, outputs, facts: Facts::default() })
}
