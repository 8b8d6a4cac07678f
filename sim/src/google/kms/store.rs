//! The resources, and the changes that time brings to them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::Duration;

use jiff::Timestamp;

use super::model::{CryptoKey, KeyRing, KeySnapshot, RetiredKey, Snapshot, Version, VersionId, location_of};
use crate::clock::after;
use crate::google::error::{Error, Result};
use crate::google::policy::Policy;
use crate::google::{Env, ProtectionLevel, VersionState};
use crate::table::{History, Table};

const EXTERNAL_DESTRUCTION_TIME: Duration = Duration::from_secs(1);

/// A reminder to look at a resource. The resource itself says whether anything is still due.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reminder {
    Rotation { key: String, planned: Timestamp },
    Version(VersionId),
}

#[derive(Default)]
pub struct Store {
    pub rings: Table<String, KeyRing>,
    pub keys: Table<String, CryptoKey>,
    pub versions: Table<VersionId, Version>,
    pub policies: Table<String, Policy>,
    pub retired: Table<String, RetiredKey>,
    /// Until when the name of each deleted ring cannot be used.
    pub held_ring_names: BTreeMap<String, Timestamp>,
    agenda: BTreeSet<(Timestamp, Reminder)>,
    serial: u64,
}

/// The rows whose names lie below `parent`.
pub fn below<'a, V>(
    rows: &'a BTreeMap<String, V>,
    parent: &str,
) -> impl Iterator<Item = (&'a String, &'a V)> + use<'a, V> {
    // '0' is the character after '/'.
    rows.range((Bound::Included(format!("{parent}/")), Bound::Excluded(format!("{parent}0"))))
}

impl Store {
    pub fn ring(&self, name: &str) -> Result<&KeyRing> {
        self.rings.get(name).ok_or_else(|| Error::not_found("KeyRing", name))
    }

    pub fn key(&self, name: &str) -> Result<&CryptoKey> {
        self.keys.get(name).ok_or_else(|| Error::not_found("CryptoKey", name))
    }

    pub fn version(&self, id: &VersionId) -> Result<&Version> {
        self.versions.get(id).ok_or_else(|| Error::not_found("CryptoKeyVersion", &id.to_string()).guessed())
    }

    pub fn versions_of(&self, key: &str) -> impl Iterator<Item = (&VersionId, &Version)> + use<'_> {
        self.versions.range(VersionId::new(key, 0)..=VersionId::new(key, u64::MAX))
    }

    /// A number that was not given out before.
    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn next_uuid(&mut self) -> String {
        format!("00000000-0000-4000-8000-{:012x}", self.next_serial())
    }

    /// Stores a key, and sees to its next rotation.
    pub fn put_key(&mut self, name: &str, key: CryptoKey, now: Timestamp) {
        if let Some(planned) = key.next_rotation_time {
            self.agenda.insert((planned.max(now), Reminder::Rotation { key: name.to_owned(), planned }));
        }
        self.keys.put(name.to_owned(), key);
    }

    /// Adds the key's next version, ready or being generated as its purpose has it.
    pub fn add_version(&mut self, name: &str, env: Env) -> Result<VersionId> {
        let mut key = self.key(name)?.clone();
        key.last_version += 1;
        let id = VersionId::new(name, key.last_version);
        let version = Version {
            state: VersionState::PendingGeneration,
            algorithm: key.algorithm.clone(),
            protection_level: key.protection_level,
            create_time: env.now,
            generate_time: None,
            import_time: None,
            destroy_time: None,
            destroy_event_time: None,
            external_options: None,
            next: None,
        };
        let takes_time = key.purpose.is_asymmetric();
        self.keys.put(name.to_owned(), key);
        self.versions.put(id.clone(), version);
        if takes_time {
            let fails = env.settings.generation_fails;
            let outcome = if fails { VersionState::GenerationFailed } else { VersionState::Enabled };
            self.plan_state(&id, outcome, after(env.now, env.settings.generation_time))?;
        } else {
            self.enter_state(&id, VersionState::Enabled, env.now)?;
        }
        Ok(id)
    }

    pub fn plan_state(&mut self, id: &VersionId, state: VersionState, time: Timestamp) -> Result<()> {
        let version = Version { next: Some((time, state)), ..self.version(id)?.clone() };
        self.versions.put(id.clone(), version);
        self.agenda.insert((time, Reminder::Version(id.clone())));
        Ok(())
    }

    /// Sets a state and the fields that go with it. Whether the change is legal is not asked here.
    pub fn enter_state(&mut self, id: &VersionId, state: VersionState, now: Timestamp) -> Result<()> {
        use VersionState::*;
        let key = self.key(&id.key)?;
        let mut version = self.version(id)?.clone();
        match state {
            PendingGeneration | GenerationFailed | PendingImport | ImportFailed => {
                (version.generate_time, version.import_time) = (None, None);
            }
            _ if version.generate_time.or(version.import_time).is_some() => {}
            _ if key.import_only || version.state == PendingImport => version.import_time = Some(now),
            _ => version.generate_time = Some(now),
        }
        let destroy_time = (state == DestroyScheduled).then(|| after(now, key.destroy_scheduled_duration));
        let is_coordinated = version.protection_level == ProtectionLevel::ExternalVpc;
        let destroy_event_time = (state == Destroyed).then_some(now);
        self.versions
            .put(id.clone(), Version { state, destroy_time, destroy_event_time, next: None, ..version });
        match destroy_time {
            Some(time) if is_coordinated => self.plan_state(id, PendingExternalDestruction, time),
            Some(time) => self.plan_state(id, Destroyed, time),
            None => Ok(()),
        }
    }

    pub fn catch_up(&mut self, env: Env) {
        while self.agenda.first().is_some_and(|(time, _)| *time <= env.now)
            && let Some((now, reminder)) = self.agenda.pop_first()
        {
            // An error says that the resource is gone, and then nothing is due.
            let _ = match reminder {
                Reminder::Rotation { key, planned } => self.rotate(&key, planned, Env { now, ..env }),
                Reminder::Version(id) => self.progress(&id, now),
            };
        }
        self.tables().into_iter().for_each(History::discard);
    }

    fn rotate(&mut self, name: &str, planned: Timestamp, env: Env) -> Result<()> {
        if self.key(name)?.next_rotation_time != Some(planned) {
            return Ok(());
        }
        let primary = Some(self.add_version(name, env)?.number);
        let key = self.key(name)?.clone();
        let next_rotation_time = key.rotation_period.and_then(|period| env.now.checked_add(period).ok());
        self.put_key(name, CryptoKey { primary, next_rotation_time, ..key }, env.now);
        Ok(())
    }

    fn progress(&mut self, id: &VersionId, now: Timestamp) -> Result<()> {
        let version = self.version(id)?;
        let Some((_, state)) = version.next.filter(|(time, _)| *time == now) else { return Ok(()) };
        let was_scheduled = version.state == VersionState::DestroyScheduled;
        self.enter_state(id, state, now)?;
        if was_scheduled && state == VersionState::PendingExternalDestruction {
            self.plan_state(id, VersionState::Destroyed, after(now, EXTERNAL_DESTRUCTION_TIME))?;
        }
        Ok(())
    }

    /// Removes a ring, key or version with its contents, and gives the versions that went.
    pub fn erase(&mut self, name: &str) -> Result<Vec<VersionId>> {
        if let Ok(id) = VersionId::parse(name) {
            self.version(&id)?;
            self.versions.delete(&id);
            let key = self.key(&id.key)?.clone();
            let primary = key.primary.filter(|primary| *primary != id.number);
            self.keys.put(id.key.clone(), CryptoKey { primary, ..key });
            return Ok(vec![id]);
        }
        self.ring_or_key(name)?;
        let inside: Vec<String> = below(&self.keys, name).map(|(key, _)| key.clone()).collect();
        let mut erased = Vec::new();
        for name in inside.into_iter().chain([name.to_owned()]) {
            erased.extend(self.versions_of(&name).map(|(id, _)| id.clone()));
            self.rings.delete(&name);
            self.keys.delete(&name);
            self.policies.delete(&name);
        }
        erased.iter().for_each(|id| self.versions.delete(id));
        Ok(erased)
    }

    pub fn ring_or_key(&self, name: &str) -> Result<()> {
        if name.split('/').nth(6).is_some() { self.key(name).map(drop) } else { self.ring(name).map(drop) }
    }

    /// Gives the name of the record.
    pub fn retire(&mut self, key: &str, now: Timestamp) -> String {
        let name = format!("{}/retiredResources/{}", location_of(key), self.next_uuid());
        self.retired.put(key.to_owned(), RetiredKey { name: name.clone(), delete_time: now });
        name
    }

    fn tables(&mut self) -> [&mut dyn History; 5] {
        [&mut self.rings, &mut self.keys, &mut self.versions, &mut self.policies, &mut self.retired]
    }

    pub fn commit(&mut self) {
        self.tables().into_iter().for_each(History::commit);
    }

    pub fn flip(&mut self) {
        self.tables().into_iter().for_each(History::flip);
    }

    /// Makes it so that things have always been as they are.
    pub fn forget_history(&mut self) {
        self.tables().into_iter().for_each(History::discard);
        self.commit();
    }

    pub fn key_snapshot(&self, name: &str) -> Option<KeySnapshot> {
        let versions = self.versions_of(name).map(|(id, version)| (id.number, version.clone())).collect();
        Some(KeySnapshot { key: self.keys.get(name)?.clone(), versions })
    }

    pub fn snapshot(&self) -> Snapshot {
        let policies = self.policies.iter().filter(|(_, policy)| !policy.is_empty());
        Snapshot {
            rings: self.rings.clone(),
            keys: self
                .keys
                .keys()
                .filter_map(|name| Some((name.clone(), self.key_snapshot(name)?)))
                .collect(),
            policies: policies.map(|(name, policy)| (name.clone(), policy.clone())).collect(),
            retired: self.retired.clone(),
            objects: BTreeMap::new(),
        }
    }
}
