//! An item of a content library.

mod capture;
mod content;
mod pull;
mod push;
mod session;
mod target;
mod update;

use std::time::Duration;

use http::Method;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Text;
use steady_core::net::{confirm, create_once};
use steady_core::resource::{
    Change, Deletion, Granting, Lead, Op, Prior, Problems, Reading, Resource, Resumable, Review, Roles,
    State, StateOf, Timing, generated,
};
use steady_core::value::{Properties, Value};

use self::content::{Content, tidying};
use self::target::{Holds, Target};
use super::Vcenter;
use super::api::{READ_LAG, facts, parse_id, text, use_of_library};
use super::call::VcenterCall;
use super::errors::{ALREADY_EXISTS, is_unavailable};
use super::formats::{ContentId, ItemType, Place};
use super::wire::Item;
use crate::types::Settings;
use crate::types::vsphere::{ContentLibraryItemInputs as Inputs, ContentLibraryItemOutputs as Outputs};

const LONGEST_NAME: usize = 80;
const LONGEST_DESCRIPTION: usize = 2000;

pub struct ContentLibraryItem;

type ItemOp<'a> = Op<'a, ContentLibraryItem>;

impl Resource for ContentLibraryItem {
    type Inputs = Inputs;
    type Api = Vcenter;
    type Id = ContentId;

    const TIMING: Timing = Timing {
        // A transfer that stands still fails long before this.
        timeout: Duration::from_hours(12),
        ..Timing::DEFAULT
    };
    const ROLES: Roles<Self> = Roles::NONE.granting().resumable();

    fn parse_id(text: &str, _settings: &Settings) -> Result<ContentId> {
        parse_id(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        for (field, longest) in [(Inputs::NAME, LONGEST_NAME), (Inputs::DESCRIPTION, LONGEST_DESCRIPTION)] {
            let text = inputs.values.get(field.name).and_then(Value::as_str);
            if text.is_some_and(|text| text.chars().count() > longest) {
                problems.with(field, format!("may have at most {longest} characters"));
            }
        }
        let (kind, pull) = (inputs.get(Inputs::TYPE), inputs.get(Inputs::PULL) == Some(true));
        if inputs.get(Inputs::SOURCE_UUID).is_some() {
            if inputs.get(Inputs::FILE_URL).is_some() || inputs.get(Inputs::CHECKSUM).is_some() {
                problems.with(Inputs::SOURCE_UUID, "cannot be combined with `fileUrl` or `checksum`");
            }
            if kind.as_ref().is_some_and(|kind| *kind != ItemType::Ovf) {
                problems.with(Inputs::TYPE, "must be `ovf` for an item that is made from a virtual machine");
            }
        }
        let never_pulls = inputs.is_unset(Inputs::PULL) || inputs.get(Inputs::PULL) == Some(false);
        if never_pulls && inputs.get(Inputs::SSL_THUMBPRINT).is_some() {
            problems.with(
                Inputs::SSL_THUMBPRINT,
                "needs `pull`. For a download that steady makes, set `caBundle`",
            );
        }
        let Some(source) = inputs.get(Inputs::FILE_URL) else { return };
        match source.place {
            Place::Local(_) if pull => {
                problems.with(Inputs::PULL, "needs a URL, and `fileUrl` is a local path")
            }
            Place::Datastore(_) if never_pulls => {
                problems.with(Inputs::FILE_URL, "is on a datastore, so it needs `pull`");
            }
            _ => {}
        }
        if pull && kind == Some(ItemType::Ovf) && inputs.get(Inputs::CHECKSUM).is_some() {
            problems.with(Inputs::CHECKSUM, "cannot be verified for an OVF package that vCenter pulls");
        }
        if kind == Some(ItemType::VmTemplate) {
            problems.with(Inputs::TYPE, "cannot be `vm-template` for an item that is made from a file");
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        update::review(review);
    }

    async fn create(op: &ItemOp<'_>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = generated(&want.name)?;
        // Before a long download, not after it.
        ensure_local_library(op, &want.library_id).await?;
        ensure_name_is_free(op, &want.library_id, &name).await?;
        let content = Content::prepare(op, want, &name).await?;
        if content.was_fetched() {
            // Hours may have passed, and an item made meanwhile must not pass for ours after a lost reply.
            ensure_name_is_free(op, &want.library_id, &name).await?;
        }

        let id = create_empty(op, want, &name).await?;
        let (library_id, description) = (want.library_id.clone(), want.description.clone());
        let outputs = Outputs { library_id, name, description, r#type: want.r#type.clone() };
        let state = State { facts: facts(&id), id, outputs };
        op.exists(&state)?;

        let target = Target { item: &state.id, library: &want.library_id, holds: Holds::Nothing };
        let error = match content.import(op, &target, want).await {
            // If this look fails, the content is too dear to throw away.
            Ok(()) if op.api.has_files(op.cx, &state.id).await? => return Ok(state),
            Ok(()) => still_empty(),
            Err(error) => error,
        };
        if let Err(stuck) = op.api.delete_item(&tidying(op.cx), &state.id).await {
            return Err(error.advise(format!("The empty item could not be removed: {stuck}")));
        }
        op.forget();
        Err(error)
    }

    async fn locate(op: &ItemOp<'_>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(Vec::from_iter(namesake(op, &want.library_id, &generated(&want.name)?).await?.map(Lead::at)))
    }

    async fn read(op: &ItemOp<'_>, id: &ContentId, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let Some(item) = op.api.item(op.cx, id).await? else { return Ok(Reading::Absent) };
        let mut facts = facts(id);
        facts.notes.extend(update::NOTES.iter().filter_map(|note| prior?.unfinished_note(note)));
        if needs_filling(op, id, &item, prior).await? {
            facts.drift = Some("the item has no files; `pulumi up` fills it from its source".into());
        }
        let (description, r#type) = (text(&item.description), item.kind.unwrap_or_default());
        let outputs = Outputs { library_id: item.library_id, name: item.name, description, r#type };
        Ok(Reading::Live(State { id: id.clone(), outputs, facts }))
    }

    async fn update(
        op: &ItemOp<'_>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        update::update(op, live, change).await
    }

    async fn delete(op: &ItemOp<'_>, id: &ContentId, _prior: &Prior) -> Result<Deletion> {
        op.api.delete_item(op.cx, id).await
    }
}

impl Resumable for ContentLibraryItem {
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        update::note_begun(prior, inputs);
    }
}

impl Granting for ContentLibraryItem {
    fn grants(inputs: &Properties, _settings: &Settings) -> Vec<String> {
        inputs.get(Inputs::LIBRARY_ID).iter().map(use_of_library).collect()
    }
}

/// No import fills a VM template or a subscribed library's copy. An item whose files cannot be listed
/// is as it was.
async fn needs_filling(op: &ItemOp<'_>, id: &ContentId, item: &Item, prior: Option<&Prior>) -> Result<bool> {
    if text(&item.source_id).is_some() || item.kind == Some(ItemType::VmTemplate) {
        return Ok(false);
    }
    if prior.is_some_and(|prior| prior.unfinished) {
        return Ok(!op.api.has_files(op.cx, id).await?);
    }
    match confirm(op.cx, READ_LAG, Vec::is_empty, || op.api.files(op.cx, id)).await {
        Err(error) if is_unavailable(&error) => Ok(prior.is_some_and(|prior| prior.facts.drift.is_some())),
        files => Ok(files?.is_empty()),
    }
}

async fn ensure_local_library(op: &ItemOp<'_>, library: &ContentId) -> Result<()> {
    let look = || op.api.library(op.cx, library);
    match confirm(op.cx, READ_LAG, Option::is_none, look).await? {
        None => Err(Error::permanent(format!("there is no library {library}")).advise("Check `libraryId`.")),
        Some(found) if found.is_subscribed() => {
            Err(Error::permanent(format!("library `{}` is subscribed, so it takes no items", found.name)))
        }
        Some(_) => Ok(()),
    }
}

async fn namesake(op: &ItemOp<'_>, library: &ContentId, name: &str) -> Result<Option<ContentId>> {
    let found = op.api.items_named(op.cx, library, name).await?;
    Ok(found.into_iter().find(|(_, item)| item.name == name).map(|(id, _)| id))
}

async fn ensure_name_is_free(op: &ItemOp<'_>, library: &ContentId, name: &str) -> Result<()> {
    match namesake(op, library, name).await? {
        Some(id) => Err(name_taken(op, &id, name).await),
        None => Ok(()),
    }
}

async fn name_taken(op: &ItemOp<'_>, id: &ContentId, name: &str) -> Error {
    let mut error = op.name_taken(id, None).during(format!("item `{name}`"));
    if matches!(op.api.has_files(op.cx, id).await, Ok(false)) {
        error.message += "\n- It has no files: an import is under way, or was killed. Once you have imported the \
                          item, `pulumi up` fills it.";
    }
    error
}

async fn create_empty(op: &ItemOp<'_>, want: &Inputs, name: &str) -> Result<ContentId> {
    let library = &want.library_id;
    let spec =
        json!({ "library_id": library, "name": name, "description": want.description, "type": want.r#type });
    let call =
        VcenterCall::content(Method::POST, "library/item", format!("create item `{name}`")).creating(spec)?;
    let find = |cx: Context| async move {
        for (id, item) in op.api.items_named(&cx, library, name).await? {
            if item.name == name
                && text(&item.description) == want.description
                && item.kind.unwrap_or_default().same(&want.r#type)
                && !op.api.has_files(&cx, &id).await?
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    };
    match create_once(op.cx, format!("item `{name}`"), READ_LAG, || op.api.attempt(op.cx, &call), find).await
    {
        Err(error) if error.has_code(ALREADY_EXISTS) => {
            Err(match op.api.items_named(op.cx, library, name).await?.first() {
                Some((id, _)) => name_taken(op, id, name).await,
                None => error,
            })
        }
        created => created,
    }
}

fn still_empty() -> Error {
    Error::permanent("vCenter reported success, but the item has no files")
        .advise("Look for the cause in vCenter's tasks and in the datastore's free space.")
}
