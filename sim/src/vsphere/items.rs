//! Library items.

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::store::{Item, Store};

const LONGEST_NAME: usize = 80;
const LONGEST_DESCRIPTION: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    library_id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Store {
    pub fn create_item(&mut self, spec: Spec) -> Result<Value> {
        let item = Item {
            library: spec.library_id.ok_or_else(|| Error::invalid("The item needs a library."))?,
            name: spec.name.unwrap_or_default(),
            description: spec.description.unwrap_or_default(),
            kind: spec.kind,
            files: Default::default(),
            content_version: 1,
            source: None,
            cached: true,
        };
        let id = self.new_id();
        self.put_item(&id, item).map(|()| id.into())
    }

    pub fn update_item(&mut self, id: &str, spec: Spec) -> Result<Value> {
        if spec.library_id.is_some() {
            return Err(Error::invalid("An item cannot move to another library."));
        }
        let mut item = self.item(id)?.clone();
        item.name = spec.name.unwrap_or(item.name);
        item.description = spec.description.unwrap_or(item.description);
        item.kind = spec.kind.or(item.kind);
        self.put_item(id, item).map(|()| Value::Null)
    }

    pub fn delete_item(&mut self, id: &str) -> Result<Value> {
        self.library_of_kind(&self.item(id)?.library, false)?;
        self.remove_item(id);
        Ok(Value::Null)
    }

    pub fn remove_item(&mut self, id: &str) {
        self.sessions_of(id).iter().for_each(|session| self.sessions.delete(session));
        self.items.delete(&id.into());
    }

    pub fn items_in(&self, library: &str) -> Vec<String> {
        self.items.iter().filter(|(_, item)| item.library == library).map(|(id, _)| id.clone()).collect()
    }

    pub fn find_items(&self, query: Spec) -> Result<Value> {
        if query.library_id.is_none() && query.name.is_none() {
            return Err(Error::invalid("Nothing to search by."));
        }
        let found = self.items.iter().filter(|(_, item)| {
            query.library_id.as_ref().is_none_or(|library| *library == item.library)
                && query.name.as_ref().is_none_or(|name| name.to_lowercase() == item.name.to_lowercase())
        });
        Ok(found.map(|(id, _)| id.as_str()).collect())
    }

    pub fn show_item(&self, id: &str) -> Result<Value> {
        let item = self.item(id)?;
        Ok(json!({
            "library_id": item.library, "name": item.name, "description": item.description,
            "type": item.kind, "cached": item.cached, "source_id": item.source,
            "content_version": item.content_version.to_string(),
            "size": item.files.values().map(|content| content.len()).sum::<usize>(),
        }))
    }

    pub fn show_item_files(&self, id: &str) -> Result<Value> {
        let Item { files, cached, .. } = self.item(id)?;
        Ok(files
            .iter()
            .map(|(name, content)| json!({ "name": name, "size": content.len(), "cached": cached }))
            .collect())
    }

    fn put_item(&mut self, id: &str, item: Item) -> Result<()> {
        self.library_of_kind(&item.library, false)?;
        if !(1..=LONGEST_NAME).contains(&item.name.chars().count())
            || item.description.chars().count() > LONGEST_DESCRIPTION
        {
            return Err(Error::invalid("The item's name or description has the wrong length."));
        }
        let clashes = |other: &Item| other.library == item.library && other.name == item.name;
        if self.items.iter().any(|(other_id, other)| other_id != id && clashes(other)) {
            let message = format!("Duplicate item name {} is not supported in the library.", item.name);
            return Err(Error::new(400, "ALREADY_EXISTS", message)
                .with_id("com.vmware.vdcs.cls-main.duplicate_item_name_unsupported_in_library"));
        }
        self.items.put(id.into(), item);
        Ok(())
    }
}
