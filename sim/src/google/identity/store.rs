//! The objects and their policies, and the changes that time brings to them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{IdentityCall, secrets, text, versions};
use crate::clock::after;
use crate::google::error::{Error, Result, require};
use crate::google::policy::Identities;
use crate::google::policy::{self, Policy};
use crate::google::{Env, PROJECT, PROJECT_NUMBER, Snapshot};
use crate::table::{History, Table};

pub const DAY: Duration = Duration::from_hours(24);

#[derive(Clone)]
pub struct Object {
    /// As Google shows them.
    pub fields: Value,
    /// What only another call shows, such as a payload.
    pub hidden: Value,
    /// When it was created, or last undeleted.
    pub since: Timestamp,
    pub deleted: Option<Timestamp>,
    /// When nothing is left of it.
    pub end: Option<Timestamp>,
}

impl Object {
    pub fn new(fields: Value, now: Timestamp) -> Self {
        Self { fields, hidden: Value::Null, since: now, deleted: None, end: None }
    }

    pub fn is_new(&self, env: Env) -> bool {
        env.now < after(self.since, env.settings.identity_lag)
    }
}

#[derive(Default)]
pub struct Store {
    pub(super) objects: Table<String, Object>,
    pub(super) policies: Table<String, Policy>,
    /// When each is done.
    pub(super) operations: BTreeMap<String, Timestamp>,
    /// A change of an account's entries that the policies of other services are still to get.
    pub respelt: Option<[String; 2]>,
    /// The ID of each project that has been asked about, by its number.
    projects: BTreeMap<String, String>,
    serial: u64,
}

pub fn number_of(project: &str) -> String {
    match project {
        PROJECT => PROJECT_NUMBER.into(),
        _ => format!("9{:011}", crc32c::crc32c(project.as_bytes())),
    }
}

pub fn project_in(name: &str) -> &str {
    name.split('/').nth(1).unwrap_or_default()
}

pub fn by_number(name: &str) -> String {
    let project = project_in(name);
    name.replacen(&format!("projects/{project}"), &format!("projects/{}", number_of(project)), 1)
}

impl Store {
    /// `None` for a number that no project is known to have.
    pub(super) fn by_project_id(&mut self, name: &str) -> Option<String> {
        let project = project_in(name);
        if project.parse::<u64>().is_err() {
            self.projects.insert(number_of(project), project.into());
        }
        self.known_name(name)
    }

    fn known_name(&self, name: &str) -> Option<String> {
        let id = match project_in(name) {
            PROJECT_NUMBER => PROJECT,
            "-" => return None,
            number if number.parse::<u64>().is_ok() => self.projects.get(number)?,
            id => id,
        };
        Some(name.replacen(&format!("projects/{}", project_in(name)), &format!("projects/{id}"), 1))
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub(super) fn below(&self, parent: &str) -> Vec<(String, Object)> {
        let inside = self.objects.range(format!("{parent}/")..format!("{parent}0"));
        inside.map(|(name, object)| (name.clone(), object.clone())).collect()
    }

    /// With all that is in it.
    pub(super) fn erase(&mut self, name: &str) {
        for name in self.below(name).into_iter().map(|(name, _)| name).chain([name.to_owned()]) {
            self.objects.delete(&name);
            self.policies.delete(&name);
        }
    }

    pub(super) fn get_policy(&self, holder: &str, version: i64, env: Env) -> Result<Value> {
        policy::get(self.policies.get(holder).cloned().unwrap_or_default(), version, env)
    }

    pub(super) fn set_policy(
        &mut self,
        holder: &str,
        call: &IdentityCall,
        vet: fn(&Policy) -> Result<()>,
    ) -> Result<Value> {
        let (current, revision) =
            (self.policies.get(holder).cloned().unwrap_or_default(), self.next_serial());
        let (stored, reply) = policy::set(current, &call.input, revision, self, call.env)?;
        vet(&stored)?;
        self.policies.put(holder.into(), stored);
        Ok(reply)
    }

    pub fn respell_member(&mut self, spellings: &[String; 2]) {
        let revision = self.next_serial();
        policy::respell(&mut self.policies, spellings, revision);
    }

    fn can_be_granted(&self, name: &str, env: Env) -> bool {
        let found = self.known_name(name).and_then(|name| self.objects.get(&name));
        found.is_some_and(|it| it.deleted.is_none() && !it.is_new(env))
    }

    pub fn catch_up(&mut self, now: Timestamp) {
        let is_over = |(name, it): (&String, &Object)| it.end.filter(|end| *end <= now).map(|_| name.clone());
        self.objects.iter().filter_map(is_over).collect::<Vec<_>>().iter().for_each(|name| self.erase(name));
        let changed = |(name, it): (&String, &Object)| {
            Some((name.clone(), secrets::rotated(it, now).or_else(|| versions::expired(it, now))?))
        };
        for (name, object) in self.objects.iter().filter_map(changed).collect::<Vec<_>>() {
            self.objects.put(name, object);
        }
        self.tables().into_iter().for_each(History::discard);
    }

    fn tables(&mut self) -> [&mut dyn History; 2] {
        [&mut self.objects, &mut self.policies]
    }

    pub(super) fn commit(&mut self) {
        self.tables().into_iter().for_each(History::commit);
    }

    /// Acts on the present, or on the state before the latest write.
    pub(super) fn at<T>(&mut self, is_past: bool, action: impl FnOnce(&mut Self) -> T) -> T {
        self.tables().into_iter().filter(|_| is_past).for_each(History::flip);
        let result = action(self);
        self.tables().into_iter().filter(|_| is_past).for_each(History::flip);
        result
    }

    pub fn add_to(&self, snapshot: &mut Snapshot) {
        for (name, object) in self.objects.iter() {
            let mut shown = object.fields.clone();
            (shown["_hidden"], shown["_deleted"]) = (object.hidden.clone(), object.deleted.is_some().into());
            snapshot.objects.insert(name.clone(), shown);
        }
        let granting = self.policies.iter().filter(|(_, policy)| !policy.is_empty());
        snapshot.policies.extend(granting.map(|(name, policy)| (name.clone(), policy.clone())));
    }
}

impl Identities for Store {
    fn check_role(&self, role: &str, env: Env) -> Result<()> {
        let exists = !role.starts_with("projects/") || self.can_be_granted(role, env);
        require(exists, format!("Role ({role}) does not exist in the resource's hierarchy."))
    }

    fn check_member(&self, member: &str, env: Env) -> Result<()> {
        if let Some(email) = member.strip_prefix("serviceAccount:") {
            let mut made = self
                .objects
                .values()
                .filter(|it| text(&it.fields["email"]).eq_ignore_ascii_case(email))
                .peekable();
            let exists = made.peek().is_none() || made.any(|it| it.deleted.is_none() && !it.is_new(env));
            return require(
                exists && env.settings.sees_account(email, env.now),
                format!("Service account {email} does not exist."),
            );
        }
        let path = member.split_once("://iam.googleapis.com/").map(|(_, path)| path);
        let pool =
            path.filter(|path| path.contains("/workloadIdentityPools/") && !path.contains(".svc.id.goog/"));
        match pool.map(|path| path.split('/').take(6).collect::<Vec<_>>().join("/")) {
            Some(pool) if project_in(&pool).parse::<u64>().is_err() || !self.can_be_granted(&pool, env) => {
                Err(Error::invalid("Identity Pool does not exist."))
            }
            _ => Ok(()),
        }
    }
}
