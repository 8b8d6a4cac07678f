//! Changes of an item. Where a replacement would have to delete it first, new content goes in under
//! the same ID instead, in one transaction of vCenter's.

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::format::Text;
use steady_core::resource::{Action, Change, Prior, Review, StateOf, generated};
use steady_core::value::{Field, Properties};

use super::content::{Content, no_source, tidying};
use super::target::{Holds, Target, content_version};
use super::{ContentLibraryItem, Inputs, ItemOp, namesake, still_empty};
use crate::api::ensure_free_for_rename;
use crate::call::VcenterCall;
use crate::formats::{Checksum, ContentId, FileSource, ItemType, Machine};

const SOURCE: [&str; 3] = [Inputs::FILE_URL.name, Inputs::CHECKSUM.name, Inputs::SOURCE_UUID.name];

/// Notes on the content that the state's source gave, which last from the start of an import over
/// it until an update has succeeded.
const OLD_TYPE: &str = "oldType";
const OLD_VERSION: &str = "oldContentVersion";
pub const NOTES: [&str; 2] = [OLD_TYPE, OLD_VERSION];

type Item = StateOf<ContentLibraryItem>;

/// Where content comes from. vCenter does not keep that, so an imported item has none.
struct Origin {
    file: Option<FileSource>,
    machine: Option<Machine>,
    checksum: Option<Checksum>,
}

impl Origin {
    fn of(properties: &Properties) -> Self {
        Self {
            file: properties.get(Inputs::FILE_URL),
            machine: properties.get(Inputs::SOURCE_UUID),
            checksum: properties.get(Inputs::CHECKSUM),
        }
    }

    fn wanted(want: &Inputs) -> Self {
        Self {
            file: want.file_url.clone(),
            machine: want.source_uuid.clone(),
            checksum: want.checksum.clone(),
        }
    }

    fn is_given(&self) -> bool {
        self.file.is_some() || self.machine.is_some()
    }

    /// Setting or unsetting a source or a checksum says nothing against the content that is there.
    fn supersedes(&self, old: &Self) -> bool {
        let moved = old.is_given() && (self.file != old.file || self.machine != old.machine);
        let rehashed = self.checksum.as_ref().zip(old.checksum.as_ref()).is_some_and(|(new, old)| new != old);
        self.is_given() && (moved || rehashed)
    }
}

pub fn review(review: &mut Review<'_>) {
    let Review { prior, inputs, .. } = *review;
    let (id, old) = (&prior.id, Origin::of(&prior.outputs));
    let sourceless = inputs.is_unset(Inputs::FILE_URL) && inputs.is_unset(Inputs::SOURCE_UUID);
    review.replacement().refuse(sourceless.then(no_source));
    review
        .replacement()
        .warn(format!("replacing this item deletes {id}, once the new one has been imported"));

    let keeps_name =
        !review.fresh_name && !review.differs(Inputs::NAME) && !review.differs(Inputs::LIBRARY_ID);
    // The content of a VM template is a machine in the inventory, which no import can overwrite.
    if !keeps_name || prior.outputs.get(Inputs::TYPE) == Some(ItemType::VmTemplate) {
        return;
    }
    SOURCE.into_iter().for_each(|name| review.treat_as(Field::<()>::new(name), Action::Update));
    review.treat_as(Inputs::TYPE, Action::Update);

    let is_unknown = |name: &&str| inputs.values.get(*name).is_some_and(|value| !value.is_known());
    let retyped = review.differs(Inputs::TYPE) && inputs.get(Inputs::TYPE).is_some();
    if retyped || Origin::of(inputs).supersedes(&old) {
        review.require_update("the item has a new source", &[]);
        let untouched = format!("a new `type` needs new content, so {id} was not touched");
        review.update().refuse(sourceless.then(|| no_source().during(untouched)));
        review.update().refuse(prior.is_inherited().then(|| inherited(id)));
        review
            .update()
            .warn(format!("this overwrites the content of {id}, once the new content is all there"));
    } else if is_unknown(&Inputs::TYPE.name) || (old.is_given() && SOURCE.iter().any(is_unknown)) {
        review
            .update()
            .warn(format!("if its source turns out to be new, the content of {id} is overwritten"));
    }
}

/// With no old version to compare, the next update imports the content again.
pub fn note_begun(prior: &mut Prior, inputs: &Properties) {
    let old_type = prior.outputs.get(Inputs::TYPE).unwrap_or_default();
    let retyped = inputs.get(Inputs::TYPE).is_some_and(|new| !new.same(&old_type));
    if retyped || Origin::of(inputs).supersedes(&Origin::of(&prior.outputs)) {
        prior.facts.notes.entry(OLD_TYPE.into()).or_insert(old_type.to_string());
    }
}

fn inherited(id: &str) -> Error {
    Error::permanent(format!(
        "a new source would replace the content of {id}, which another provider made, and a takeover never replaces"
    ))
    .advise("Undo the change, run `pulumi up` and `pulumi refresh`, then make it again.")
}

pub async fn update(op: &ItemOp<'_>, mut live: Item, change: &Change<'_, Inputs>) -> Result<Item> {
    let (id, want) = (&live.id.clone(), &change.want);
    let name = generated(&want.name)?;
    if change.touches(Inputs::NAME) && live.outputs.name != name {
        ensure_free_for_rename(op.cx, id, &name, || namesake(op, &live.outputs.library_id, &name)).await?;
    }
    let is_empty = live.facts.drift.is_some();
    let imports = is_empty || needs_new_content(op, &live, change).await?;
    if imports {
        let content = Content::prepare(op, want, &name).await?;
        let version = note_old_content(op, &mut live).await?;
        let holds = if is_empty { Holds::Nothing } else { Holds::Content(version) };
        Box::pin(import(op, &content, &live, holds, change)).await?;
    }

    let retypes = change.touches(Inputs::TYPE);
    let spec = json!({
        "name": change.touches(Inputs::NAME).then_some(&name),
        "description": change.touches(Inputs::DESCRIPTION).then(|| want.description.clone().unwrap_or_default()),
        "type": (retypes && !imports).then_some(&want.r#type),
    });
    if spec.as_object().is_some_and(|spec| spec.values().any(|value| !value.is_null())) {
        patch(op, op.cx, id, spec).await?;
    }
    if change.touches(Inputs::NAME) {
        live.outputs.name = name;
    }
    if change.touches(Inputs::DESCRIPTION) {
        live.outputs.description.clone_from(&want.description);
    }
    if retypes {
        live.outputs.r#type = want.r#type.clone();
    }
    live.facts.drift = None;
    live.facts.notes.retain(|note, _| !NOTES.contains(&note.as_str()));
    Ok(live)
}

async fn needs_new_content(op: &ItemOp<'_>, live: &Item, change: &Change<'_, Inputs>) -> Result<bool> {
    let (origin, recorded) = (Origin::wanted(&change.want), &change.prior.outputs);
    let is_outdated = |old: Option<ItemType>| old.is_some_and(|old| !old.same(&change.want.r#type));
    if origin.supersedes(&Origin::of(recorded)) {
        return Ok(true);
    }
    let Some(old_type) = live.facts.notes.get(OLD_TYPE) else {
        return Ok(change.touches(Inputs::TYPE) && is_outdated(recorded.get(Inputs::TYPE)));
    };
    // An import failed, perhaps only after vCenter had taken it, and the program may have gone back since.
    let version = content_version(&op.api, op.cx, &live.id).await?;
    let is_intact = version.is_some() && version.as_ref() == live.facts.notes.get(OLD_VERSION);
    Ok(origin.is_given() && (!is_intact || is_outdated(old_type.parse().ok())))
}

/// Gives the present version.
async fn note_old_content(op: &ItemOp<'_>, live: &mut Item) -> Result<Option<String>> {
    let version = content_version(&op.api, op.cx, &live.id).await?;
    if !live.facts.notes.contains_key(OLD_TYPE) {
        live.facts.notes.insert(OLD_TYPE.into(), live.outputs.r#type.to_string());
        live.facts.notes.extend(version.clone().map(|version| (OLD_VERSION.into(), version)));
    }
    op.exists(live)?;
    Ok(version)
}

async fn import(
    op: &ItemOp<'_>,
    content: &Content,
    live: &Item,
    holds: Holds,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let (id, want, retypes) = (&live.id, &change.want, change.touches(Inputs::TYPE));
    let imported = async {
        // vCenter validates what arrives by the item's type.
        if retypes {
            patch(op, op.cx, id, json!({ "type": want.r#type })).await?;
        }
        content.import(op, &Target { item: id, library: &live.outputs.library_id, holds }, want).await
    };
    if let Err(error) = imported.await {
        if retypes {
            // If this fails, the next update sets the type.
            let _ = patch(op, &tidying(op.cx), id, json!({ "type": live.outputs.r#type })).await;
        }
        return Err(error);
    }
    op.api.has_files(op.cx, id).await?.then_some(()).ok_or_else(still_empty)
}

async fn patch(op: &ItemOp<'_>, cx: &Context, id: &ContentId, spec: Json) -> Result<()> {
    let call = VcenterCall::content(Method::PATCH, "library/item/{}", format!("update item {id}"));
    op.api.call::<IgnoredAny>(cx, call.id(id).body("update_spec", spec)).await.map(drop)
}
