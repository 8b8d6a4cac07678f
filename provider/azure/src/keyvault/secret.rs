//! A secret.

use http::Method;
use serde_json::Value as Json;
use steady_core::error::Result;
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Found, Lead, Op, Parent, Past, Prior, Problems, Reading, Recovery,
    Remains, Resource, Restorable, Resumable, Review, Revivable, Roles, SoftDeleted, State, StateOf, Survey,
    Timing, generated,
};
use steady_core::value::{Field, Properties, Value};

use super::item::{self, Collection, Dates, Item, ItemId, NewVersion};
use super::reach::Grant;
use super::recovery;
use crate::document::Document;
use crate::ids::VaultId;
use crate::types::Settings;
use crate::types::azure_keyvault::{KeyVaultInputs, SecretInputs as Inputs, SecretOutputs as Outputs};
use crate::{Azure, tags};

pub static SECRETS: Collection = Collection { name: "secrets", id_at: "/id" };

const LONGEST_VALUE: usize = 25 * 1024;

/// A `valueWoVersion` that no program can declare, so that the next update writes the value.
const IN_DOUBT: f64 = -1.0;

pub struct Secret;

impl Resource for Secret {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = ItemId;

    const TIMING: Timing = crate::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.dependent().soft_deleted().restorable().resumable();

    fn parse_id(text: &str, _settings: &Settings) -> Result<ItemId> {
        ItemId::parse(text, &SECRETS)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_IN_VAULTS, problems);
        let write_only = !inputs.is_unset(Inputs::VALUE_WO);
        // An empty value is one, except beside `valueWo`.
        let is_empty = inputs.get(Inputs::VALUE).is_some_and(|value| value.is_empty());
        if !is_empty && write_only != inputs.is_unset(Inputs::VALUE) {
            problems.with(Inputs::VALUE, "or `valueWo` must be set, and only one of them");
        }
        if inputs.get(Inputs::VALUE_WO_VERSION).is_some_and(|version| (version > 0) != write_only) {
            problems.with(Inputs::VALUE_WO_VERSION, "must be 1 or more with `valueWo`, and unset without it");
        }
        for field in [Inputs::VALUE, Inputs::VALUE_WO] {
            if inputs.get(field).is_some_and(|value| value.len() > LONGEST_VALUE) {
                problems.with(field, "must be at most 25 KiB");
            }
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        let (had, inputs) = (&review.prior.outputs, review.inputs);
        let value = |side: &Properties| side.get(Inputs::VALUE).filter(|value| !value.is_empty());
        let count = |side: &Properties| side.get(Inputs::VALUE_WO_VERSION).unwrap_or(0);
        let sheds = |field: Field<_>| had.get(field).is_some() && inputs.get(field).is_none();
        if value(had) != value(inputs)
            || count(had) != count(inputs)
            || sheds(Inputs::NOT_BEFORE_DATE)
            || sheds(Inputs::EXPIRATION_DATE)
        {
            review
                .require_update("the secret needs a new version", &["version", "versionedId", "resourceId"]);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let item =
            &Item::new(&op.api, op.cx, &SECRETS, &want.key_vault_id.0, &generated(&want.name)?).await?;
        let bundle = item.create(op, &new_version(item, want, op.new_mark()?.as_deref())).await?;
        Ok(created(item, &bundle, want))
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(format!("{}/{}/{}", want.key_vault_id.0, SECRETS.name, generated(&want.name)?))])
    }

    async fn read(op: &Op<'_, Self>, id: &ItemId, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let item = id.locate(&op.api, op.cx, prior).await?;
        let stored = prior.map(|prior| &prior.outputs);
        Ok(item.read(op.cx, prior).await?.map(|bundle| {
            let mut outputs = outputs(
                &item,
                &bundle,
                stored.and_then(|stored| stored.get(Outputs::VALUE_WO_VERSION)).unwrap_or(0),
            );
            if !bundle.has("/value") {
                op.cx.report.warn(format!("{item} is disabled, so its value cannot be read"));
                outputs.value = stored.and_then(|stored| stored.get(Outputs::VALUE));
            }
            State { id: id.kept(&item, &bundle, prior), outputs, facts: tags::facts(&bundle) }
        }))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let item = live.id.locate(&op.api, op.cx, Some(change.prior)).await?;
        let (want, had, mark) = (&change.want, &live.outputs, live.facts.owner.as_deref());
        let sets_value = change.touches(Inputs::VALUE)
            || change.touches(Inputs::VALUE_WO_VERSION)
            || live.facts.is_reviving();
        let adds_a_version = sets_value
            || item::sheds_a_date([had.not_before_date, had.expiration_date], dates(want))
            || (change.touches(Inputs::NOT_BEFORE_DATE) && want.not_before_date.is_none())
            || (change.touches(Inputs::EXPIRATION_DATE) && want.expiration_date.is_none());
        op.api.verify_vault(op.cx, &item.vault).await?;
        let bundle = if adds_a_version {
            let mut write = new_version(&item, want, mark);
            // No output shows that the secret is disabled, or a write-only value, which may have been rotated.
            if !sets_value && let Some(newest) = item.newest(op.cx, Grant::Established).await? {
                write.body.0["attributes"]["enabled"] = newest.flag("/attributes/enabled").into();
                if let Some(value) = newest.get::<String>("/value").filter(|_| want.value_wo.is_some()) {
                    op.cx.report.conceal([&value]);
                    write.body.0["value"] = value.into();
                }
            }
            item.add_version(op.cx, &write, Some(&had.version)).await?
        } else {
            let mut body = metadata(want, mark);
            body["contentType"] = want.content_type.as_deref().unwrap_or_default().into();
            item.edit(op.cx, &had.version, body).await?
        };
        let value = want.value.clone().filter(|_| want.value_wo.is_none());
        let outputs = Outputs { value, ..outputs(&item, &bundle, want.value_wo_version) };
        Ok(State { id: live.id, outputs, facts: tags::facts(&bundle) })
    }

    async fn find(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Option<Found>> {
        id.locate(&op.api, op.cx, Some(prior)).await?.find(op.cx, prior).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Deletion> {
        id.locate(&op.api, op.cx, Some(prior)).await?.delete(op, &prior.found).await
    }
}

impl Dependent for Secret {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<KeyVaultInputs>(outputs.get(Outputs::KEY_VAULT_ID)?.0, Bond::Content))
    }
}

impl Revivable for Secret {
    async fn revive(
        op: &Op<'_, Self>,
        id: &ItemId,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        let (item, mark) = (&id.locate(&op.api, op.cx, None).await?, op.new_mark()?);
        let outputs = |bundle: &Document| outputs(item, bundle, want.value_wo_version);
        let old = item.recover(op, remains, mark.as_deref(), &outputs).await?;
        let write = new_version(item, want, mark.as_deref());
        Ok(created(item, &item.add_version(op.cx, &write, Some(item.version_of(&old))).await?, want))
    }
}

impl Restorable for Secret {
    async fn survey(op: &Op<'_, Self>, id: &ItemId, past: &Past) -> Result<Option<Survey>> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.survey(op.cx, past).await
    }

    async fn restore(op: &Op<'_, Self>, id: &ItemId, past: &Past, _: &Survey, _: &Inputs) -> Result<()> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.restore(op.cx, past).await
    }
}

impl Resumable for Secret {
    /// No read shows whether a write-only value was written, and none may bring it into the state.
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        let count = |side: &Properties| side.get(Inputs::VALUE_WO_VERSION).unwrap_or(0);
        if count(inputs) != count(&prior.outputs) {
            prior.outputs.values.insert(Outputs::VALUE_WO_VERSION.name.into(), Value::Number(IN_DOUBT));
        }
    }
}

impl SoftDeleted for Secret {
    fn recovery(settings: &Settings) -> Recovery {
        recovery::policy(settings)
    }

    async fn set_mark(op: &Op<'_, Self>, id: &ItemId, prior: &Prior, mark: &str) -> Result<()> {
        id.locate(&op.api, op.cx, Some(prior)).await?.set_mark(op.cx, &prior.found, mark).await
    }
}

fn created(item: &Item, bundle: &Document, want: &Inputs) -> StateOf<Secret> {
    let outputs = outputs(item, bundle, want.value_wo_version);
    State { id: item.id(Some(bundle)), outputs, facts: tags::facts(bundle) }
}

fn dates(want: &Inputs) -> Dates {
    [want.not_before_date, want.expiration_date]
}

fn metadata(want: &Inputs, mark: Option<&str>) -> Json {
    item::metadata(&want.tags, mark, dates(want))
}

fn new_version(item: &Item, want: &Inputs, mark: Option<&str>) -> NewVersion {
    let mut body = metadata(want, mark);
    body["value"] = want.value_wo.as_deref().or(want.value.as_deref()).into();
    body["contentType"] = want.content_type.as_deref().into();
    NewVersion { call: item.about("set"), method: Method::PUT, body: Document::body(body) }
}

/// A `value_wo_version` above 0 keeps the value out.
pub fn outputs(item: &Item, bundle: &Document, value_wo_version: i64) -> Outputs {
    let (addresses, [not_before_date, expiration_date]) = (item.addresses(bundle), item::dates(bundle));
    Outputs {
        key_vault_id: VaultId(item.vault.clone()),
        name: item.name.clone(),
        value: bundle.get("/value").filter(|_| value_wo_version == 0),
        value_wo_version,
        content_type: bundle.optional("/contentType"),
        not_before_date,
        expiration_date,
        tags: tags::shown(bundle),
        version: addresses.version,
        versioned_id: addresses.versioned_id,
        versionless_id: addresses.versionless_id,
        resource_id: addresses.resource_id,
        resource_versionless_id: addresses.resource_versionless_id,
    }
}
