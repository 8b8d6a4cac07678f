//! The first sync of a library that subscribes to a simulated one.

use bytes::Bytes;
use jiff::Timestamp;

use super::Env;
use super::libraries::publish_url;
use super::store::{Item, Store};
use crate::clock::after;

const ITEMS_APPEAR: u32 = 1;
const FILES_ARE_LISTED: u32 = 2;
const FILES_ARRIVE: u32 = 3;

pub(super) struct FirstSync {
    pub library: String,
    pub begun: Timestamp,
}

impl Store {
    pub fn sync(&mut self, env: Env) {
        for sync in std::mem::take(&mut self.syncs) {
            let is_due = |step: &u32| after(sync.begun, env.settings.sync_step * *step) <= env.now;
            let step = (ITEMS_APPEAR..=FILES_ARRIVE).rfind(is_due);
            if let Some(step) = step {
                self.copy_items(&sync.library, step);
            }
            self.syncs.extend((step != Some(FILES_ARRIVE)).then_some(sync));
        }
    }

    fn copy_items(&mut self, library: &str, step: u32) {
        let Some(subscription) = self.libraries.get(library).and_then(|it| it.subscription.clone()) else {
            return;
        };
        let published =
            self.items.iter().filter(|(_, it)| publish_url(&it.library) == subscription.subscription_url);
        let published: Vec<_> = published.map(|(id, item)| (id.clone(), item.clone())).collect();
        let cached = step == FILES_ARRIVE && !subscription.on_demand;
        for (source, mut item) in published {
            item.files.retain(|_, _| step >= FILES_ARE_LISTED);
            item.files.values_mut().filter(|_| !cached).for_each(|content| *content = Bytes::new());
            let is_copy = |id: &String| self.items[id].source.as_ref() == Some(&source);
            let id = self.items_in(library).into_iter().find(is_copy).unwrap_or_else(|| self.new_id());
            self.items.put(id, Item { library: library.into(), source: Some(source), cached, ..item });
        }
    }
}
