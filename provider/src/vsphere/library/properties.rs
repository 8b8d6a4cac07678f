//! A library's properties, between the program's form and vCenter's.

use serde_json::{Value as Json, json};

use super::{AuthenticationMethod, Inputs, Outputs, Publication};
use crate::types::vsphere::ContentLibrarySubscription as Subscription;
use crate::vsphere::api::text;
use crate::vsphere::wire::Library;

/// Whether a read shows an update. A publication that the update left alone may be anything.
pub fn reflects(seen: &Outputs, want: &Inputs, publishes: bool) -> bool {
    let offer = |publication: &Option<Publication>| {
        publication.as_ref().map(|it| (it.published, it.authentication_method.clone()))
    };
    let options = |subscription: &Option<Subscription>| {
        subscription.as_ref().map(|it| (it.on_demand, it.automatic_sync, it.authentication_method.clone()))
    };
    (Some(&seen.name), &seen.description) == (want.name.as_ref(), &want.description)
        && options(&seen.subscription) == options(&want.subscription)
        && (!publishes || offer(&seen.publication) == offer(&want.publication))
}

pub fn publish_info(publication: &Publication) -> Json {
    let basic = publication.authentication_method == AuthenticationMethod::Basic;
    json!({
        "published": publication.published,
        "authentication_method": publication.authentication_method,
        "password": publication.password.as_ref().filter(|_| basic),
    })
}

pub fn subscription_info(subscription: &Subscription) -> Json {
    json!({
        "subscription_url": subscription.subscription_url,
        "authentication_method": subscription.authentication_method,
        "automatic_sync_enabled": subscription.automatic_sync,
        "on_demand": subscription.on_demand,
        "user_name": subscription.username,
        "password": subscription.password,
    })
}

pub fn as_declared(want: &Inputs, name: &str) -> Outputs {
    Outputs {
        name: name.into(),
        description: want.description.clone(),
        storage_backings: want.storage_backings.clone(),
        publication: want.publication.clone(),
        subscription: want.subscription.clone(),
    }
}

/// vCenter never shows passwords, so they come from what was last declared.
pub fn outputs(
    library: Library,
    published: Option<&Publication>,
    subscribed: Option<&Subscription>,
) -> Outputs {
    let storage_backings = library.datastores();
    let method = |method: Option<_>| method.unwrap_or(AuthenticationMethod::None);
    let info = library.publish_info.unwrap_or_default();
    let publication = Publication {
        published: info.published,
        authentication_method: method(info.authentication_method),
        username: text(&info.user_name),
        password: published.and_then(|declared| text(&declared.password)),
        publish_url: text(&info.publish_url),
    };
    let subscription = library.subscription_info.map(|info| Subscription {
        subscription_url: info.subscription_url,
        authentication_method: method(info.authentication_method),
        username: text(&info.user_name),
        password: subscribed.and_then(|declared| text(&declared.password)),
        on_demand: info.on_demand,
        automatic_sync: info.automatic_sync_enabled,
    });
    Outputs {
        name: library.name,
        description: text(&library.description),
        storage_backings,
        publication: (published.is_some() || publication.published).then_some(publication),
        subscription,
    }
}
