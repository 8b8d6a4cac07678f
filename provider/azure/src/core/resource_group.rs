//! A resource group. Azure deletes one with all that it holds, so steady looks inside first.

use std::time::Duration;

use futures_util::TryStreamExt;
use serde_json::json;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::confirm;
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, Roles, StateOf, Timing,
    generated,
};
use steady_core::value::Properties;

use crate::arm::{self, Managed, managed_as};
use crate::call::AzureCall;
use crate::document::Document;
use crate::formats::AzureRegion;
use crate::types::Settings;
use crate::types::azure_core::{ResourceGroupInputs as Inputs, ResourceGroupOutputs as Outputs};
use crate::{READ_LAG, ResourceId, ids, tags};

/// How long a group may list a resource that steady cannot read, before it is taken to be there.
const LISTING_PATIENCE: Duration = Duration::from_mins(2);

pub struct ResourceGroup;

impl Managed for ResourceGroup {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        Outputs {
            name: id.name(),
            location: live.word("/location"),
            managed_by: live.optional("/managedBy"),
            tags: tags::shown(live),
        }
    }
}

impl Resource for ResourceGroup {
    type Inputs = Inputs;
    managed_as!(ids::GROUP);

    const TIMING: Timing = Timing { timeout: Duration::from_mins(90), ..crate::TIMING };
    const ROLES: Roles<Self> = Roles::NONE.prerequisite();

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let location =
            want.location.clone().or(op.settings().azure_location.as_deref().map(AzureRegion::from));
        let location = location.ok_or_else(|| {
            Error::permanent("the group has no region").advise("Set `location`, or `azureLocation`.")
        })?;
        let id = op.api.group(op.cx, &generated(&want.name)?).await?;
        arm::create(op, &id, json!({ "location": location, "managedBy": want.managed_by }), &want.tags).await
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(op.api.group(op.cx, &generated(&want.name)?).await?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        arm::read(op, id).await
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let want = &change.want;
        arm::update(op, &live, &want.tags, |_| json!({ "managedBy": want.managed_by })).await
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, None, |_| async {
            match op.settings().azure_delete_group_contents {
                true => Ok(()),
                false => ensure_empty(op, id).await,
            }
        })
        .await
    }
}

async fn ensure_empty(op: &Op<'_, ResourceGroup>, id: &ResourceId) -> Result<()> {
    let list = || async {
        let listed = op.api.list(op.cx, AzureCall::about(id, "list the contents of").below("resources"));
        listed.map_ok(|item| item.word::<String>("/id")).try_collect::<Vec<_>>().await
    };
    let (mut readable, mut others) = (Vec::new(), Vec::new());
    for listed in confirm(op.cx, READ_LAG, Vec::is_empty, list).await? {
        let kinds = [&ids::VAULT, &ids::GALLERY, &ids::IMAGE, &ids::VERSION, &ids::IDENTITY, &ids::SCALE_SET];
        match kinds.into_iter().find_map(|kind| ResourceId::parse(&listed, kind).ok()) {
            Some(child) => readable.push(child),
            None => others.push(listed),
        }
    }
    // A read can miss a new resource, which would go with the group.
    let all_missed = |going: &bool| !going && !readable.is_empty();
    if confirm(op.cx, READ_LAG, all_missed, || arm::lingering_children(&op.api, op.cx, id, &readable)).await?
    {
        return Err(Error::new(Kind::Transient, format!("resources in {id} are still being deleted")));
    }
    if others.is_empty() {
        return Ok(());
    }
    let count = others.len();
    others.truncate(arm::MOST_NAMED);
    let problem = format!(
        "{id} was not deleted, because it still lists {count} resources, among them {}",
        others.join(", ")
    );
    Err(Error::new(Kind::NotVisibleYet, problem)
        .with_patience(LISTING_PATIENCE)
        .advise("Delete or move them, or set `azureDeleteGroupContents` to delete them with it."))
}
