//! A map that can step back to before its latest write, at the cost of only the rows written.

use std::collections::BTreeMap;
use std::ops::Deref;

pub(crate) struct Table<K, V> {
    rows: BTreeMap<K, V>,
    /// What the rows changed since the last `commit` or `discard` held before.
    journal: BTreeMap<K, Option<V>>,
    undo: BTreeMap<K, Option<V>>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), journal: BTreeMap::new(), undo: BTreeMap::new() }
    }
}

impl<K, V> Deref for Table<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl<K: Ord + Clone, V> Table<K, V> {
    pub fn put(&mut self, key: K, value: V) {
        let before = self.rows.insert(key.clone(), value);
        self.journal.entry(key).or_insert(before);
    }

    pub fn delete(&mut self, key: &K) {
        let before = self.rows.remove(key);
        self.journal.entry(key.clone()).or_insert(before);
    }
}

pub(crate) trait History {
    /// Makes the changes so far the latest write.
    fn commit(&mut self);
    /// Keeps the changes so far, without counting them as a write.
    fn discard(&mut self);
    /// Switches between the present and the state before the latest write.
    fn flip(&mut self);
}

impl<K: Ord + Clone, V> History for Table<K, V> {
    fn commit(&mut self) {
        self.undo = std::mem::take(&mut self.journal);
    }

    fn discard(&mut self) {
        self.journal.clear();
    }

    fn flip(&mut self) {
        for (key, other) in &mut self.undo {
            *other = match other.take() {
                Some(value) => self.rows.insert(key.clone(), value),
                None => self.rows.remove(key),
            };
        }
    }
}
