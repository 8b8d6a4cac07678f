//! A library's properties, between the program's form and vCenter's.

use serde_json::{Value as Json, json};
use steady_core::format::Text;

use super::{AuthenticationMethod, Inputs, Outputs, Publication};
use crate::api::text;
use crate::types::vsphere::ContentLibrarySubscription as Subscription;
use crate::wire::Library;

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

/// A block without an address is a blank from a generic module. It stays in the outputs, and means nothing.
pub fn in_effect(subscription: Option<&Subscription>) -> Option<&Subscription> {
    subscription.filter(|it| !it.subscription_url.as_str().is_empty())
}

pub fn backing(storage: &str) -> Json {
    match storage.contains("://") {
        true => json!({ "type": "OTHER", "storage_uri": storage }),
        false => json!({ "type": "DATASTORE", "datastore_id": storage }),
    }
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
        "ssl_thumbprint": subscription.ssl_thumbprint,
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

/// vCenter never shows passwords or thumbprints, so they come from what was last declared.
pub fn outputs(
    library: Library,
    published: Option<&Publication>,
    subscribed: Option<&Subscription>,
) -> Outputs {
    let storage_backings = library.storage();
    let method = |method: Option<_>| method.unwrap_or(AuthenticationMethod::None);
    let info = library.publish_info.unwrap_or_default();
    let publication = Publication {
        published: info.published,
        authentication_method: method(info.authentication_method),
        username: text(&info.user_name),
        password: published.and_then(|declared| text(&declared.password)),
        publish_url: text(&info.publish_url),
    };
    let subscription = library.subscription_info.map(|info| {
        let authentication_method = method(info.authentication_method);
        let url =
            subscribed.map(|it| it.subscription_url.clone()).filter(|it| it.same(&info.subscription_url));
        // vCenter need not keep a name that it has no use for.
        let unused = subscribed.filter(|_| authentication_method == AuthenticationMethod::None);
        Subscription {
            subscription_url: url.unwrap_or(info.subscription_url),
            authentication_method,
            username: text(&info.user_name).or_else(|| text(&unused?.username)),
            password: subscribed.and_then(|declared| text(&declared.password)),
            ssl_thumbprint: subscribed.and_then(|declared| declared.ssl_thumbprint.clone()),
            on_demand: info.on_demand,
            automatic_sync: info.automatic_sync_enabled,
        }
    });
    let subscription =
        subscription.or_else(|| subscribed.filter(|_| in_effect(subscribed).is_none()).cloned());
    Outputs {
        name: library.name,
        description: text(&library.description),
        storage_backings,
        publication: (published.is_some() || publication.published).then_some(publication),
        subscription,
    }
}
