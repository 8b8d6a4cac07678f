//! A content library: local, published or subscribed.

mod properties;

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{
    Change, Deletion, Lead, Op, Prior, Problems, Reading, Resource, State, StateOf, generated,
};
use steady_core::value::Properties;
use url::Url;

use self::properties::{as_declared, backing, in_effect, outputs, publish_info, reflects, subscription_info};
use super::Vcenter;
use super::api::{READ_LAG, ensure_free_for_rename, facts, library_route, parse_id, text, use_of_library};
use super::call::VcenterCall;
use super::errors::INVALID_ARGUMENT;
use super::formats::ContentId;
use super::trust::attempt_subscribing;
use super::wire::Library;
use crate::types::Settings;
use crate::types::vsphere::{
    AuthenticationMethod, ContentLibraryInputs as Inputs, ContentLibraryOutputs as Outputs,
    ContentLibraryPublication as Publication,
};

/// The only name that vCenter takes from a subscriber.
const PUBLISHER_USER: &str = "vcsp";

pub struct ContentLibrary;

impl Resource for ContentLibrary {
    type Inputs = Inputs;
    type Api = Vcenter;
    type Id = ContentId;

    fn parse_id(text: &str, _settings: &Settings) -> Result<ContentId> {
        parse_id(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.get(Inputs::STORAGE_BACKINGS).is_some_and(|backings| backings.len() != 1) {
            problems.with(Inputs::STORAGE_BACKINGS, "must name exactly one datastore");
        }
        let has_login = |uri: &String| Url::parse(uri).is_ok_and(|url| url.authority().contains('@'));
        if inputs.get(Inputs::STORAGE_BACKINGS).is_some_and(|backings| backings.iter().any(has_login)) {
            problems.with(
                Inputs::STORAGE_BACKINGS,
                "cannot hold a login; make such a library in vCenter and import it",
            );
        }
        let Some(publication) = inputs.get(Inputs::PUBLICATION) else { return };
        let is_blank = !publication.published
            && publication.authentication_method == AuthenticationMethod::None
            && publication.password.is_none();
        if !is_blank && in_effect(inputs.get(Inputs::SUBSCRIPTION).as_ref()).is_some() {
            problems.with(Inputs::PUBLICATION, "cannot be combined with `subscription`");
        }
        if publication.username.is_some_and(|name| name != PUBLISHER_USER) {
            problems.with(Inputs::PUBLICATION, format!("can have no `username` but `{PUBLISHER_USER}`"));
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = &generated(&want.name)?;
        if let Some(id) = namesake(op, name).await? {
            return Err(op.name_taken(id, None).during(format!("library `{name}`")));
        }
        let subscription = in_effect(want.subscription.as_ref());
        let (subscribed, backings) =
            (subscription.is_some(), want.storage_backings.iter().map(|it| backing(it)));
        let call =
            VcenterCall::content(Method::POST, library_route(subscribed), format!("create library `{name}`"))
                .creating(json!({
                    "name": name,
                    "description": want.description,
                    "type": if subscribed { "SUBSCRIBED" } else { "LOCAL" },
                    "storage_backings": backings.collect::<Json>(),
                    "publish_info": want.publication.as_ref().filter(|_| !subscribed).map(publish_info),
                    "subscription_info": subscription.map(subscription_info),
                }))?;
        let is_ours = |it: &Library| {
            (&it.name, text(&it.description), it.storage())
                == (name, want.description.clone(), want.storage_backings.clone())
        };
        let find = |cx: Context| async move {
            Ok(op
                .api
                .libraries_named(&cx, name)
                .await?
                .into_iter()
                .find(|(_, it)| is_ours(it))
                .map(|(id, _)| id))
        };
        let send = || attempt_subscribing(&op.api, op.cx, &call, subscription);
        let id = create_once(op.cx, format!("library `{name}`"), READ_LAG, send, find).await?;

        let mut state = State { facts: facts(&id), id, outputs: as_declared(want, name) };
        op.exists(&state)?;
        state.outputs = read_back(op, &state.id, want, |_| false).await?;
        Ok(state)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(Vec::from_iter(namesake(op, &generated(&want.name)?).await?.map(Lead::at)))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ContentId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(library) = op.api.library(op.cx, id).await? else { return Ok(Reading::Absent) };
        let publication = prior.and_then(|prior| prior.outputs.get(Outputs::PUBLICATION));
        let subscription = prior.and_then(|prior| prior.outputs.get(Outputs::SUBSCRIPTION));
        let outputs = outputs(library, publication.as_ref(), subscription.as_ref());
        Ok(Reading::Live(State { id: id.clone(), outputs, facts: facts(id) }))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (id, want) = (&live.id, &change.want);
        let new_name = want.name.as_ref().filter(|_| change.touches(Inputs::NAME));
        if let Some(name) = new_name.filter(|name| **name != live.outputs.name) {
            ensure_free_for_rename(op.cx, id, name, || namesake(op, name)).await?;
        }
        let subscription = in_effect(want.subscription.as_ref());
        let publishes = change.touches(Inputs::PUBLICATION) && subscription.is_none();
        let publication = publishes.then(|| match &want.publication {
            Some(publication) => publish_info(publication),
            None => json!({ "published": false, "authentication_method": AuthenticationMethod::None }),
        });
        let subscription = subscription.filter(|_| change.touches(Inputs::SUBSCRIPTION));
        let spec = json!({
            "name": new_name,
            "description": change.touches(Inputs::DESCRIPTION).then(|| want.description.clone().unwrap_or_default()),
            "publish_info": publication,
            "subscription_info": subscription.map(subscription_info),
        });
        if spec.as_object().is_some_and(|spec| spec.values().any(|value| !value.is_null())) {
            patch(op, &live, spec, change).await?;
        }
        let outputs = read_back(op, id, want, |seen| !reflects(seen, want, publishes)).await?;
        Ok(State { outputs, ..live.clone() })
    }

    async fn delete(op: &Op<'_, Self>, id: &ContentId, prior: &Prior) -> Result<Deletion> {
        let Some(library) = op.api.library(op.cx, id).await? else { return Ok(Deletion::Absent) };
        if let Some(advice) = why_items_stay(op, id, &library, prior)? {
            // A stale list may miss a new item as well as show a deleted one.
            let look = || op.api.items_in(op.cx, id);
            // If it is not found, the next attempt's read of the library decides.
            let items =
                confirm(op.cx, READ_LAG, |_| true, look).await.map_err(|error| error.maybe_lag(READ_LAG))?;
            if let Some(first) = items.first() {
                let example = op.api.item(op.cx, first).await?.map_or(first.to_string(), |item| item.name);
                return Err(Error::permanent(format!(
                    "library `{}` was not deleted, because it still has items: {} in all, `{example}` among them",
                    library.name,
                    items.len()
                ))
                .advise(advice));
            }
        }
        op.api.delete_library(op.cx, id, library.is_subscribed()).await
    }
}

/// vCenter would allow a namesake, and look-ups could then find neither.
async fn namesake(op: &Op<'_, ContentLibrary>, name: &str) -> Result<Option<ContentId>> {
    let found = op.api.libraries_named(op.cx, name).await?;
    Ok(found.into_iter().find(|(_, it)| it.name == name).map(|(id, _)| id))
}

/// What to do instead, unless this delete may take the library's items with it.
fn why_items_stay(
    op: &Op<'_, ContentLibrary>,
    id: &ContentId,
    library: &Library,
    prior: &Prior,
) -> Result<Option<&'static str>> {
    Ok(if op.grants_of_others()?.has(&use_of_library(id)) {
        Some("The program declares an item in it. Give that another `libraryId`, or keep the library.")
    } else if library.is_subscribed() {
        // They are copies of the publisher's, and cannot be deleted one by one.
        None
    } else if op.is_declared()? {
        Some(
            "A replacement never takes items with it, even under `forceDestroy`. Give the library a new \
             name, and copy or delete the items that the program does not declare.",
        )
    } else {
        (prior.outputs.get(Inputs::FORCE_DESTROY) != Some(true))
            .then_some("Delete them, or set `forceDestroy` and run `pulumi up` first.")
    })
}

/// vCenter asks for the present password of a protected library. That is the one in the state, or
/// the new one if an earlier attempt got through or the library was imported.
async fn patch(
    op: &Op<'_, ContentLibrary>,
    live: &StateOf<ContentLibrary>,
    spec: Json,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let route = format!("{}/{{}}", library_route(in_effect(live.outputs.subscription.as_ref()).is_some()));
    let subscription =
        in_effect(change.want.subscription.as_ref()).filter(|_| change.touches(Inputs::SUBSCRIPTION));
    let recorded = change.prior.outputs.get(Outputs::PUBLICATION);
    let protected = change.touches(Inputs::PUBLICATION)
        && recorded
            .iter()
            .chain(&live.outputs.publication)
            .any(|it| it.authentication_method == AuthenticationMethod::Basic);
    let password = |publication: Option<&Publication>| text(&publication?.password).filter(|_| protected);
    let (old, new) = (password(recorded.as_ref()), password(change.want.publication.as_ref()));
    let (old, new) = (old.as_ref().or(new.as_ref()), new.as_ref());
    let send = |current: Option<&String>| {
        let mut spec = spec.clone();
        if let Some(current) = current {
            spec["publish_info"]["current_password"] = json!(current);
        }
        let call = VcenterCall::content(Method::PATCH, &route, format!("update library {}", live.id));
        let call = call.id(&live.id).body("update_spec", spec);
        async move {
            retry(op.cx, || attempt_subscribing::<IgnoredAny>(&op.api, op.cx, &call, subscription)).await
        }
    };
    let sent = match send(old).await {
        Err(error) if error.has_code(INVALID_ARGUMENT) && new.is_some() && old != new => send(new).await,
        sent => sent,
    };
    sent.map(drop).map_err(|error| {
        match error.has_code(INVALID_ARGUMENT) && old.is_none() && error.message.contains("password") {
            true => error.advise(
                "An import cannot read the password: declare `publication` with the current one first.",
            ),
            false => error,
        }
    })
}

/// The library after a write.
async fn read_back(
    op: &Op<'_, ContentLibrary>,
    id: &ContentId,
    want: &Inputs,
    is_stale: impl Fn(&Outputs) -> bool,
) -> Result<Outputs> {
    let look = || async {
        let library = op.api.library(op.cx, id).await?;
        Ok(library.map(|library| outputs(library, want.publication.as_ref(), want.subscription.as_ref())))
    };
    let seen =
        confirm(op.cx, READ_LAG, |seen: &Option<Outputs>| seen.as_ref().is_none_or(&is_stale), look).await?;
    seen.ok_or_else(|| Error::permanent(format!("library {id} was deleted meanwhile")))
}
