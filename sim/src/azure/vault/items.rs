//! The life cycle that secrets, keys and certificates share.

use http::StatusCode;
use serde_json::{Value, json};

use super::super::error::{Error, Result, require};
use super::super::shape::{self, text};
use super::super::store::{Item, ItemState as State, Resource, Store, below};
use super::super::{AzureCall, empty, scrambled, spelling};
use super::{BAD, forbidden, keys};
use crate::clock::after;
use crate::message::{Response, json_response};

/// The item that a request is about.
pub struct Target<'a> {
    pub call: &'a AzureCall<'a>,
    pub vault: &'a Resource,
    /// `secrets`, `keys` or `certificates`.
    pub collection: &'a str,
    pub name: &'a str,
}

impl Target<'_> {
    fn folder(&self) -> String {
        format!("{}/{}", text(&self.vault.body["name"]), self.collection).to_lowercase()
    }

    pub fn key(&self) -> String {
        format!("{}/{}", self.folder(), self.name.to_lowercase())
    }

    fn is_secret(&self) -> bool {
        self.collection == "secrets"
    }

    fn is_key(&self) -> bool {
        self.collection == "keys"
    }

    /// The item of the same name in another collection.
    pub fn namesake<'a>(&self, store: &'a Store, collection: &str) -> Option<&'a Item> {
        store.items.get(&Target { collection, ..*self }.key())
    }

    pub fn url(&self, collection: &str, rest: &str) -> String {
        format!(
            "https://{}/{collection}/{rest}",
            self.call.request.host.trim_end_matches(":443").to_lowercase()
        )
    }

    pub fn newest<'a>(&self, store: &'a Store) -> Option<&'a Value> {
        store.items.get(&self.key())?.versions.last()
    }

    fn not_found(&self) -> Error {
        let code = match self.collection {
            "secrets" => "SecretNotFound",
            "keys" => "KeyNotFound",
            _ => "CertificateNotFound",
        };
        Error::new(
            404,
            code,
            format!("An object with (name/id) {} was not found in this key vault.", self.name),
        )
    }

    pub fn in_state(&self, store: &Store, state: State) -> Result<Item> {
        store
            .items
            .get(&self.key())
            .filter(|item| item.state == state)
            .cloned()
            .ok_or_else(|| self.not_found())
    }

    /// Refuses a request that needs the item to be settled in one of these states, or not there.
    fn refuse_unless(&self, store: &Store, states: [State; 2]) -> Result<()> {
        let (inner, how) = match store.items.get(&self.key()).map(|item| item.state) {
            None | Some(State::Live) => return Ok(()),
            Some(state) if states.contains(&state) => return Ok(()),
            Some(State::Deleted) => ("ObjectIsDeletedButRecoverable", "in a deleted but recoverable state"),
            Some(State::Recovering) => ("ObjectIsBeingRecovered", "being recovered"),
            Some(State::Deleting | State::Purging) => ("ObjectIsBeingDeleted", "being deleted"),
        };
        Err(Error::new(409, "Conflict", format!("{} is currently {how}.", self.name)).inner(inner))
    }

    /// The position of the version that the path names, or of the newest.
    pub fn position(&self, item: &Item) -> Result<usize> {
        let named = self.call.segments.get(2);
        let position =
            item.versions.iter().rposition(|bundle| named.is_none_or(|name| bundle["version"] == *name));
        position.ok_or_else(|| self.not_found())
    }

    fn render(&self, item: &Item, bundle: &Value) -> Value {
        let mut bundle = bundle.clone();
        let version = shape::take(&mut bundle, "version");
        let id = self.url(self.collection, &format!("{}/{}", item.name, text(&version)));
        *if self.is_key() { &mut bundle["key"]["kid"] } else { &mut bundle["id"] } = id.into();
        if let Some(policy) = &item.policy {
            if !shape::take(&mut bundle, "value").is_null() {
                [bundle["kid"], bundle["sid"]] = ["keys", "secrets"]
                    .map(|it| self.url(it, &format!("{}/{}", item.name, text(&version))).into());
            }
            if self.call.method() != "GET" || self.call.segments.len() == 2 {
                bundle["policy"] = policy.clone();
            }
        }
        let days = self.vault.retention().as_secs() / 86_400;
        let (prefix, suffix) = (
            if days < 90 { "Customized" } else { "" },
            if self.vault.is_purge_protected() { "" } else { "+Purgeable" },
        );
        let recovery = match self.vault.has_soft_delete() {
            true => {
                json!({ "recoveryLevel": format!("{prefix}Recoverable{suffix}"), "recoverableDays": days })
            }
            false => json!({ "recoveryLevel": "Purgeable", "recoverableDays": 0 }),
        };
        shape::overlay(&mut bundle["attributes"], &recovery);
        if self.call.settings.variations.respells && self.is_key() {
            spelling::key(&mut bundle);
        }
        if let Some((deleted, purge_date)) = item.deleted.zip(item.purge_date) {
            shape::overlay(
                &mut bundle,
                &json!({
                    "recoveryId": self.url(&format!("deleted{}", self.collection), &item.name),
                    "deletedDate": deleted.as_second(), "scheduledPurgeDate": purge_date.as_second(),
                }),
            );
        }
        bundle
    }

    /// Only a GET and a PUT of a live secret show its value.
    fn describe(&self, item: &Item, position: usize) -> Value {
        let mut bundle = self.render(item, &item.versions[position]);
        shape::take(&mut bundle, "value");
        bundle
    }

    pub fn reply(&self, item: &Item) -> Result<Response> {
        Ok(json_response(200, &self.describe(item, item.versions.len() - 1)))
    }

    fn page(&self, mut entries: Vec<Value>) -> Result<Response> {
        let size = self.call.parameter("maxresults").map_or(Ok(25), str::parse).unwrap_or(0);
        require((1..=25).contains(&size), BAD, "maxresults must be from 1 to 25.")?;
        for entry in entries.iter_mut().filter(|_| self.is_key()) {
            entry["kid"] = shape::take(entry, "key")["kid"].take();
        }
        let host = &self.call.request.host;
        Ok(self.call.page(
            &format!("https://{host}{}", if host.contains(':') { "" } else { ":443" }),
            entries,
            size,
        ))
    }

    /// The body of a write, which may have these members besides tags and attributes.
    pub fn body(&self, mut template: Value) -> Result<Value> {
        shape::fill(
            &mut template,
            &json!({ "tags": { "*": "" }, "attributes": { "enabled": true, "nbf": 0, "exp": 0 } }),
        );
        let body = shape::body(self.call, &template, BAD)?;
        let tags = body["tags"].as_object().cloned().unwrap_or_default();
        let fits =
            tags.iter().all(|(name, value)| name.chars().count().max(text(value).chars().count()) <= 512);
        require(tags.len() <= 15 && fits, BAD, "Property tags has invalid value.")?;
        require(
            text(&body["contentType"]).chars().count() <= 255,
            BAD,
            "Property contentType has invalid value.",
        )?;
        Ok(body)
    }

    /// The item that a new version would be of.
    pub fn writable(&self, store: &Store) -> Result<Item> {
        require(shape::is_word(self.name, 127, "-"), BAD, "The request URI contains an invalid name.")?;
        self.refuse_unless(store, [State::Live; 2])?;
        let rivals: &[&str] =
            if self.collection == "certificates" { &["secrets", "keys"] } else { &["certificates"] };
        if rivals.iter().any(|it| self.namesake(store, it).is_some()) {
            return Err(Error::new(
                409,
                "Conflict",
                format!("Another kind of object is named {}.", self.name),
            ));
        }
        Ok(self.in_state(store, State::Live).unwrap_or_else(|_| Item {
            name: self.name.to_owned(),
            state: State::Live,
            versions: Vec::new(),
            rotation_policy: None,
            policy: None,
            request: None,
            deleted: None,
            purge_date: None,
            due: None,
        }))
    }

    /// Gives a bundle what every new version has.
    pub fn stamp(&self, store: &mut Store, bundle: &mut Value) {
        let now = self.call.now.as_second();
        shape::fill(&mut bundle["attributes"], &json!({ "enabled": true, "created": now, "updated": now }));
        bundle["version"] = scrambled(store.serial()).into();
    }

    pub fn add_version(&self, store: &mut Store, mut bundle: Value) -> Result<Response> {
        let mut item = self.writable(store)?;
        self.stamp(store, &mut bundle);
        let response = json_response(200, &self.render(&item, &bundle));
        item.versions.push(bundle);
        store.items.put(self.key(), item);
        Ok(response)
    }

    fn begin(&self, store: &mut Store, item: Item, state: State) {
        store.put_passing(&self.key(), item, state, after(self.call.now, self.call.settings.transition));
    }
}

pub fn set_secret(target: &Target, store: &mut Store) -> Result<Response> {
    let body = target.body(json!({ "value!": "", "contentType": "" }))?;
    require(text(&body["value"]).len() <= 25 * 1024, BAD, "Secret is beyond the maximum permitted length.")?;
    target.add_version(store, body)
}

pub fn get(target: &Target, store: &mut Store) -> Result<Response> {
    let item = target.in_state(store, State::Live)?;
    let bundle = &item.versions[target.position(&item)?];
    if bundle["attributes"]["enabled"] == false {
        if target.is_secret() {
            return Err(forbidden("SecretDisabled", "Operation get is not allowed on a disabled secret."));
        } else if target.is_key() && target.call.settings.variations.disabled_keys_refused {
            return Err(forbidden("KeyDisabled", "Operation get is not allowed on a disabled key."));
        }
    }
    Ok(json_response(200, &target.render(&item, bundle)))
}

pub fn update(target: &Target, store: &mut Store) -> Result<Response> {
    let mut body = target.body(match target.collection {
        "secrets" => json!({ "contentType": "" }),
        "keys" => keys::editable(),
        _ => json!({}),
    })?;
    let mut item = target.in_state(store, State::Live)?;
    let position = target.position(&item)?;
    let bundle = &mut item.versions[position];
    if target.is_key() {
        keys::edit(target.call, bundle, &mut body)?;
    }
    shape::overlay(&mut bundle["attributes"], &shape::take(&mut body, "attributes"));
    bundle["attributes"]["updated"] = target.call.now.as_second().into();
    shape::overlay(bundle, &body);
    let response = json_response(200, &target.describe(&item, position));
    store.items.put(target.key(), item);
    Ok(response)
}

pub fn delete(target: &Target, store: &mut Store) -> Result<Response> {
    target
        .refuse_unless(store, [State::Deleting, State::Deleted])
        .or_else(|conflict| target.in_state(store, State::Purging).map(drop).map_err(|_| conflict))?;
    let mut item = target.in_state(store, State::Live)?;
    if !target.vault.has_soft_delete() {
        store.items.delete(&target.key());
        return target.reply(&item);
    }
    let now = target.call.now;
    (item.deleted, item.purge_date) = (Some(now), Some(after(now, target.vault.retention())));
    target.begin(store, item.clone(), State::Deleting);
    target.reply(&item)
}

pub fn get_deleted(target: &Target, store: &mut Store) -> Result<Response> {
    target.reply(&target.in_state(store, State::Deleted)?)
}

pub fn recover(target: &Target, store: &mut Store) -> Result<Response> {
    target.refuse_unless(store, [State::Deleted, State::Purging])?;
    let item = Item { deleted: None, purge_date: None, ..target.in_state(store, State::Deleted)? };
    target.begin(store, item.clone(), State::Recovering);
    target.reply(&item)
}

pub fn purge(target: &Target, store: &mut Store) -> Result<Response> {
    target.refuse_unless(store, [State::Deleted, State::Purging])?;
    let item = target.in_state(store, State::Deleted)?;
    if target.vault.is_purge_protected() {
        let message =
            "Operation \"purge\" is not allowed because purge protection is enabled for this vault.";
        return Err(Error::new(403, "Forbidden", message));
    }
    target.begin(store, item, State::Purging);
    Ok(empty(StatusCode::NO_CONTENT))
}

pub fn list(target: &Target, store: &mut Store) -> Result<Response> {
    let state = if target.call.segments[0].starts_with("deleted") { State::Deleted } else { State::Live };
    let entries =
        below(&store.items, &target.folder()).filter(|(_, item)| item.state == state).map(|(_, item)| {
            let mut entry = target.describe(item, item.versions.len() - 1);
            *if target.is_key() { &mut entry["key"]["kid"] } else { &mut entry["id"] } =
                target.url(target.collection, &item.name).into();
            entry
        });
    target.page(entries.collect())
}

/// In the order of their names, which is not that of their making.
pub fn list_versions(target: &Target, store: &mut Store) -> Result<Response> {
    let Ok(item) = target.in_state(store, State::Live) else { return target.page(Vec::new()) };
    let mut positions: Vec<_> = (0..item.versions.len()).collect();
    positions.sort_by_key(|position| text(&item.versions[*position]["version"]));
    target.page(positions.into_iter().map(|position| target.describe(&item, position)).collect())
}
