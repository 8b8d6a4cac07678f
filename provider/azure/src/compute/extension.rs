//! An extension of a scale set. Each write changes the set's model, so they take turns.

use std::sync::atomic::{AtomicBool, Ordering};

use http::Method;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::retry;
use steady_core::resource::{
    Change, Deletion, Found, Lead, Normalized, Op, Prior, Problems, Reading, Resource, Roles, StateOf,
    Timing, generated,
};
use steady_core::value::{Path, Properties};

use crate::arm::{self, Managed, Settling, managed_as};
use crate::document::Document;
use crate::errors::VISIBILITY_PATIENCE;
use crate::formats::JsonObject;
use crate::ids::ScaleSetId;
use crate::types::azure_compute::{
    VirtualMachineScaleSetExtensionInputs as Inputs, VirtualMachineScaleSetExtensionOutputs as Outputs,
    VirtualMachineScaleSetExtensionProtectedSettingsFromKeyVault as FromVault,
};
use crate::{ResourceId, TIMING, ids};

const PREEMPTED: &str = "OperationPreempted";

pub struct VirtualMachineScaleSetExtension;

type Extension = VirtualMachineScaleSetExtension;

impl Managed for Extension {
    const HIDES_FAILURE: bool = true;

    /// Without the protected settings, which no reply has.
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        let it = live.part("/properties").unwrap_or_default();
        let from_vault = |source: Document| FromVault {
            secret_url: source.word("/secretUrl"),
            source_vault_id: source.word("/sourceVault/id"),
        };
        Outputs {
            name: id.name(),
            virtual_machine_scale_set_id: ScaleSetId(id.parent()),
            publisher: it.word("/publisher"),
            r#type: it.word("/type"),
            type_handler_version: it.word("/typeHandlerVersion"),
            auto_upgrade_minor_version: it.flag("/autoUpgradeMinorVersion"),
            automatic_upgrade_enabled: Some(it.flag("/enableAutomaticUpgrade")),
            failure_suppression_enabled: Some(it.flag("/suppressFailures")),
            force_update_tag: it.optional("/forceUpdateTag"),
            provision_after_extensions: it.words("/provisionAfterExtensions"),
            settings: it.part("/settings").map(|it| it.0).filter(Json::is_object).map(JsonObject),
            protected_settings: None,
            protected_settings_from_key_vault: it.part("/protectedSettingsFromKeyVault").map(from_vault),
        }
    }
}

impl Resource for Extension {
    type Inputs = Inputs;
    managed_as!(ids::EXTENSION);

    const TIMING: Timing = TIMING;
    const ROLES: Roles<Self> = Roles::NONE.normalized();

    fn check(inputs: &Properties, problems: &mut Problems) {
        problems.if_both(inputs, Inputs::PROTECTED_SETTINGS, Inputs::PROTECTED_SETTINGS_FROM_KEY_VAULT);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id = id_of(want)?;
        arm::ensure_free(op, &id).await?;
        write(op, &id, want, body(want, None), false).await
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(id_of(want)?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let protected = prior.and_then(|prior| prior.outputs.get(Outputs::PROTECTED_SETTINGS));
        conceal(op.cx, &protected);
        Ok(op
            .api
            .get_unless_going(op.cx, id)
            .await?
            .map_or(Reading::Absent, |live| Reading::Live(state(id, &live, &protected))))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        write(op, &live.id, &change.want, body(&change.want, Some(change)), true).await
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        conceal(op.cx, &prior.outputs.get(Outputs::PROTECTED_SETTINGS));
        let attempt = || async {
            let _turn = op.api.turn_of(op.cx, id).await?;
            arm::remove(&op.api, op.cx, id, None).await.map_err(passing)
        };
        retry(op.cx, attempt).await.map(|()| Deletion::Done)
    }
}

impl Normalized for Extension {
    /// Empty settings are none, in a program and in a reply.
    fn normalize_state(prior: &mut Prior, inputs: &Properties) {
        let is_empty = |side: &Properties| {
            side.is_unset(Inputs::SETTINGS) || side.get(Inputs::SETTINGS).is_some_and(|it| it.0 == json!({}))
        };
        if is_empty(&prior.outputs) && is_empty(inputs) {
            Path::of(Inputs::SETTINGS.name).copy(&inputs.values, &mut prior.outputs.values);
        }
    }
}

fn id_of(want: &Inputs) -> Result<ResourceId> {
    Ok(want.virtual_machine_scale_set_id.0.child(&ids::EXTENSION, generated(&want.name)?))
}

fn state(id: &ResourceId, live: &Document, protected: &Option<JsonObject>) -> StateOf<Extension> {
    let mut state = arm::state::<Extension>(id, live);
    state.outputs.protected_settings.clone_from(protected);
    state
}

/// Sends all that is declared, and follows the operation.
async fn write(
    op: &Op<'_, Extension>,
    id: &ResourceId,
    want: &Inputs,
    body: Document,
    exists: bool,
) -> Result<StateOf<Extension>> {
    conceal(op.cx, &want.protected_settings);
    let (body, exists) = (&body, &AtomicBool::new(exists));
    let shown = |document: &Document| json!(Extension::outputs(id, document));
    let settling =
        &Settling { state: &|id, live| state(id, live, &want.protected_settings), ..Settling::new(op, id) };
    let is_ours = |live: &Document| {
        ["/properties/publisher", "/properties/type"].iter().all(|at| live.is(at, body.text(at)))
    };
    let attempt = || async {
        let _turn = op.api.turn_of(op.cx, id).await?;
        let before =
            if exists.load(Ordering::Relaxed) { Some(op.api.expect(op.cx, id).await?) } else { None };
        let reply = match before {
            Some(_) => settling.change(Method::PUT, body.clone()).await?,
            None => match settling.put_new(body.clone(), is_ours).await {
                Err(error) if error.message.contains("per handler not supported") => {
                    return Err(arm::clash(op, id, error, is_ours).await);
                }
                other => other?,
            },
        };
        exists.store(true, Ordering::Relaxed);
        op.exists(&(settling.state)(id, body))?;
        match settling.finish(&reply, before.as_ref()).await {
            // What took over may have carried this write along. No read can show that of protected settings.
            Err(error) if error.has_code(PREEMPTED) && !body.has("/properties/protectedSettings") => {
                let live = settling.finish(&Default::default(), None).await?;
                if shown(&live) == shown(body) { Ok(live) } else { Err(error) }
            }
            other => other,
        }
    };
    let live = retry(op.cx, || async { attempt().await.map_err(passing) }).await?;
    Ok((settling.state)(id, &live))
}

fn body(want: &Inputs, change: Option<&Change<'_, Inputs>>) -> Document {
    let from_vault =
        |it: &FromVault| json!({ "secretUrl": it.secret_url, "sourceVault": { "id": it.source_vault_id } });
    let mut body = Document::body(json!({ "properties": {
        "publisher": want.publisher,
        "type": want.r#type,
        "typeHandlerVersion": want.type_handler_version,
        "autoUpgradeMinorVersion": want.auto_upgrade_minor_version,
        "enableAutomaticUpgrade": want.automatic_upgrade_enabled == Some(true),
        "suppressFailures": want.failure_suppression_enabled == Some(true),
        "forceUpdateTag": want.force_update_tag,
        "provisionAfterExtensions": want.provision_after_extensions,
        "protectedSettingsFromKeyVault": want.protected_settings_from_key_vault.as_ref().map(from_vault),
    } }));
    // They keep their nulls. Settings that are left out may survive, so removed ones are sent empty.
    let all = [
        ("settings", &want.settings, change.is_some_and(|it| it.touches(Inputs::SETTINGS))),
        (
            "protectedSettings",
            &want.protected_settings,
            change.is_some_and(|it| it.touches(Inputs::PROTECTED_SETTINGS))
                && want.protected_settings_from_key_vault.is_none(),
        ),
    ];
    for (name, wanted, is_touched) in all {
        if let Some(json) = wanted.clone().map(|it| it.0).or(is_touched.then(|| json!({}))) {
            body.0["properties"][name] = json;
        }
    }
    body
}

/// The failures that the next turn may not have: another write took over, or a sibling that this one
/// runs after or before has yet to be made or deleted.
fn passing(error: Error) -> Error {
    match error.code.as_deref() {
        Some(PREEMPTED) => error.with_kind(Kind::Transient),
        Some("BadRequest") if error.message.contains("provisionAfterExtensions") => {
            error.with_kind(Kind::NotVisibleYet).with_patience(VISIBILITY_PATIENCE)
        }
        _ => error,
    }
}

/// A failed script's output comes back in the error, and may quote any word of its settings.
fn conceal(cx: &Context, protected: &Option<JsonObject>) {
    let mut parts: Vec<&Json> = protected.iter().map(|it| &it.0).collect();
    while let Some(part) = parts.pop() {
        match part {
            Json::Object(members) => parts.extend(members.values()),
            Json::Array(items) => parts.extend(items),
            Json::String(text) => {
                let words = text.split(|c: char| c.is_whitespace() || r#""'\=;,&:@"#.contains(c));
                cx.report.conceal(words.chain([text.as_str()]));
            }
            Json::Number(number) => cx.report.conceal([number.to_string()]),
            Json::Bool(_) | Json::Null => {}
        }
    }
}
