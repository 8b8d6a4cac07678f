//! Local and subscribed libraries.

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::store::{Authentication, Library, Publication, Store, Subscription};
use super::sync::FirstSync;
use super::{Env, Settings, trust};

const PUBLISH_PREFIX: &str = "https://vcenter.internal.example:443/cls/vcsp/lib/";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    name: Option<String>,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    storage_backings: Option<Vec<Backing>>,
    publish_info: Option<Publication>,
    subscription_info: Option<Subscription>,
}

#[derive(Deserialize)]
#[serde(tag = "type", deny_unknown_fields)]
enum Backing {
    #[serde(rename = "DATASTORE")]
    Datastore { datastore_id: String },
    #[serde(rename = "OTHER")]
    Other { storage_uri: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    name: Option<String>,
}

fn kind(subscribed: bool) -> &'static str {
    if subscribed { "SUBSCRIBED" } else { "LOCAL" }
}

pub(super) fn publish_url(id: &str) -> String {
    format!("{PUBLISH_PREFIX}{id}/lib.json")
}

impl Store {
    pub fn create_library(&mut self, mut spec: Spec, subscribed: bool, env: Env) -> Result<Value> {
        let backings = spec.storage_backings.take().unwrap_or_default();
        let mut datastores = env.settings.datacenters.iter().flat_map(|center| &center.datastores);
        let storage = match &backings[..] {
            [Backing::Datastore { datastore_id }] => match datastores.any(|it| it.id == *datastore_id) {
                true => datastore_id,
                false => return Err(Error::invalid(format!("Datastore {datastore_id} does not exist."))),
            },
            [Backing::Other { storage_uri }] if storage_uri.contains("://") => storage_uri,
            _ => return Err(Error::invalid("A library needs exactly one storage backing.")),
        };
        let blank = Library {
            name: String::new(),
            description: String::new(),
            datastore: storage.clone(),
            publication: Publication::default(),
            subscription: None,
        };
        let library = self.changed(blank, spec, subscribed, env.settings)?;
        let id = self.new_id();
        self.syncs.extend(subscribed.then(|| FirstSync { library: id.clone(), begun: env.now }));
        self.libraries.put(id.clone(), library);
        Ok(id.into())
    }

    pub fn update_library(
        &mut self,
        id: &str,
        spec: Spec,
        subscribed: bool,
        settings: &Settings,
    ) -> Result<Value> {
        if spec.storage_backings.is_some() {
            return Err(Error::invalid("The storage backings cannot be changed."));
        }
        let library =
            self.changed(self.library_of_kind(id, subscribed)?.clone(), spec, subscribed, settings)?;
        self.libraries.put(id.into(), library);
        Ok(Value::Null)
    }

    pub fn delete_library(&mut self, id: &str, subscribed: bool) -> Result<Value> {
        self.library_of_kind(id, subscribed)?;
        self.items_in(id).iter().for_each(|item| self.remove_item(item));
        self.libraries.delete(&id.into());
        Ok(Value::Null)
    }

    pub fn find_libraries(&self, query: Query) -> Result<Value> {
        let name = query.name.ok_or_else(|| Error::invalid("Nothing to search by."))?.to_lowercase();
        let found = self.libraries.iter().filter(|(_, library)| library.name.to_lowercase() == name);
        Ok(found.map(|(id, _)| id.as_str()).collect())
    }

    pub fn show_library(&self, id: &str) -> Result<Value> {
        let library = self.library(id)?;
        let backing = match library.datastore.contains("://") {
            true => json!({ "type": "OTHER", "storage_uri": library.datastore }),
            false => json!({ "type": "DATASTORE", "datastore_id": library.datastore }),
        };
        let mut shown = json!({
            "name": library.name,
            "description": library.description,
            "type": kind(library.subscription.is_some()),
            "storage_backings": [backing],
        });
        let (key, mut info) = match &library.subscription {
            Some(subscription) => ("subscription_info", json!(subscription)),
            None => ("publish_info", json!(library.publication)),
        };
        if library.publication.published {
            info["publish_url"] = publish_url(id).into();
        }
        if let Some(members) = info.as_object_mut() {
            members.retain(|name, value| {
                !["password", "ssl_thumbprint"].contains(&name.as_str()) && !value.is_null()
            });
        }
        shown[key] = info;
        Ok(shown)
    }

    pub fn library_of_kind(&self, id: &str, subscribed: bool) -> Result<&Library> {
        let library = self.library(id)?;
        match library.subscription.is_some() == subscribed {
            true => Ok(library),
            false => Err(Error::wrong_type(format!("Library {id} is not {}.", kind(subscribed)))),
        }
    }

    fn changed(
        &self,
        mut library: Library,
        spec: Spec,
        subscribed: bool,
        settings: &Settings,
    ) -> Result<Library> {
        library.name = spec.name.unwrap_or(library.name);
        library.description = spec.description.unwrap_or(library.description);
        if library.name.is_empty() {
            return Err(Error::invalid("The library needs a name."));
        }
        if let Some(mut subscription) = spec.subscription_info {
            if let Some(old) = library.subscription.take() {
                let basic = subscription.authentication_method == Authentication::Basic;
                subscription.password = subscription.password.or(old.password.filter(|_| basic));
                subscription.ssl_thumbprint = subscription.ssl_thumbprint.or(old.ssl_thumbprint);
            }
            self.reach_publisher(&subscription, settings)?;
            library.subscription = Some(subscription);
        }
        if library.subscription.is_some() != subscribed
            || (subscribed && spec.publish_info.is_some())
            || spec.kind.is_some_and(|given| given != kind(subscribed))
        {
            return Err(Error::invalid(format!("This is not a {} library's spec.", kind(subscribed))));
        }
        if let Some(publication) = spec.publish_info {
            library.publication = republished(&library.publication, publication)?;
        }
        Ok(library)
    }

    /// Publishers elsewhere always answer.
    fn reach_publisher(&self, subscription: &Subscription, settings: &Settings) -> Result<()> {
        let url = &subscription.subscription_url;
        if let Some(objection) = trust::objection(url, subscription.ssl_thumbprint.as_ref(), settings) {
            return Err(Error::new(500, "RESOURCE_INACCESSIBLE", objection));
        }
        let admits = |(id, Library { publication, .. }): (&String, &Library)| {
            let login = (&subscription.user_name, &subscription.password);
            let open = publication.authentication_method == Authentication::None;
            *url == publish_url(id)
                && publication.published
                && (open || login == (&publication.user_name, &publication.password))
        };
        match url.starts_with(PUBLISH_PREFIX) && !self.libraries.iter().any(admits) {
            true => Err(Error::new(500, "RESOURCE_INACCESSIBLE", format!("Cannot subscribe to {url}."))),
            false => Ok(()),
        }
    }
}

fn republished(old: &Publication, mut new: Publication) -> Result<Publication> {
    if new.user_name.as_ref().is_some_and(|name| name != "vcsp") {
        return Err(Error::invalid("The user name of a published library must be vcsp."));
    }
    let basic = new.authentication_method == Authentication::Basic;
    new.user_name = basic.then(|| "vcsp".into());
    new.password = new.password.or_else(|| old.password.clone()).filter(|_| basic);
    if basic && new.password.is_none() {
        return Err(Error::invalid("Basic authentication needs a password."));
    }
    let guarded = new.password != old.password || (old.published && !new.published);
    let current = new.current_password.take();
    if old.password.is_some() && guarded && current != old.password {
        return Err(Error::invalid("The current password is missing or wrong."));
    }
    Ok(new)
}
