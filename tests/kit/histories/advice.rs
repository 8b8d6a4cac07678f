//! A user who does what an error says, and nothing that it does not say.

use super::history::Edit;
use super::player::Player;
use super::pulumi::{Listed, Pulumi};
use crate::kit::engine::Flags;

/// What a delete says if it may have come some way.
pub const KEEPING: &str = "instead, run `pulumi up --refresh`";

pub const STILL_ASSIGNED: &str = "still assigned by ";

impl<P: Pulumi> Player<'_, P> {
    /// False if the message has no advice to follow.
    pub async fn follow(&mut self, name: &str, message: &str) -> Result<bool, String> {
        if let Some((_, assignments)) = message.split_once(STILL_ASSIGNED) {
            let named = self.pulumi.list().await.into_iter().filter(|entry| assignments.contains(&entry.id));
            return Ok(self.destroy_targets(named.map(|entry| entry.name).collect()).await);
        }
        if self.empty_the_library(message).await {
            return Ok(true);
        }
        if let Some(index) = part_to_remove(message).and_then(|part| self.draft.position(part)) {
            self.draft.edit(index, Edit::Remove, None);
            return Ok(true);
        }
        let asks_for_a_name =
            ["new name", "another name", "another `identifier`"].iter().any(|it| message.contains(it));
        let only_to_keep_it = asks_for_a_name && message.contains(KEEPING);
        if (message.contains("pulumi refresh`") || message.contains("--refresh`")) && !only_to_keep_it {
            return self.refresh().await.map(|()| true);
        }
        if message.contains("pulumi state delete`") {
            self.log.push(format!("state delete {name}"));
            self.pulumi.forget(name).await;
            return Ok(true);
        }
        let is_known_as = |aliases: &[String]| aliases.iter().any(|alias| alias == name);
        let aliased = self.draft.resources.iter().position(|it| is_known_as(&it.identity.aliases));
        let Some(index) = self.draft.position(name).or(aliased) else { return Ok(false) };
        if let Some(id) = id_to_import(message)
            && (self.take_over(index, &id).await? || self.take_the_unproven(index, &id).await)
        {
            return Ok(true);
        }

        if ["declare `publication`", "needs `deletionOfReplicatedLocationsEnabled`"]
            .iter()
            .any(|it| message.contains(it))
        {
            self.draft.edit(index, Edit::Mutable(self.results.len()), None);
            return Ok(true);
        }
        let is_due_for_delete = |it: &Listed| it.condemned && message.contains(&it.id);
        if message.contains("without the interface") && self.pulumi.list().await.iter().any(is_due_for_delete)
        {
            self.draft.edit(index, Edit::Immutable(None), None);
            return Ok(true);
        }
        if asks_for_a_name && self.draft.give_unused_cloud_name(index) {
            return Ok(true);
        }
        let Some(id) = id_to_import(message).filter(|_| message.contains("destroy --target")) else {
            return Ok(false);
        };
        let is_it = |entry: &Listed| entry.id == self.history.case().id_in_state(&id);
        let holders = self.pulumi.list().await.into_iter().filter(is_it);
        let targets: Vec<_> =
            holders.map(|it| it.name).filter(|it| self.draft.position(it).is_none()).collect();
        Ok(self.destroy_targets(targets).await)
    }

    /// Deletes by hand the items that `recover` has called unproven, and that no import has taken.
    pub async fn empty_the_library(&mut self, message: &str) -> bool {
        if !message.contains("still has items") {
            return false;
        }
        let (case, listed) = (self.history.case(), self.pulumi.list().await);
        let is_stray = |id: &String| {
            self.unproven.iter().any(|(_, unproven)| unproven == id) && listed.iter().all(|it| it.id != *id)
        };
        let strays: Vec<_> = (case.objects)(&self.sim).into_keys().filter(is_stray).collect();
        for id in &strays {
            self.log.push(format!("delete {id} by hand"));
            case.removals[0](&self.sim, id);
        }
        !strays.is_empty()
    }

    async fn destroy_targets(&mut self, targets: Vec<String>) -> bool {
        !targets.is_empty()
            && self.destroy(&Flags { targets, ..Flags::default() }, None).await.errors.is_empty()
    }

    /// Gives the `import` option to a resource whose replacement was killed, as `recover` has advised.
    async fn take_the_unproven(&mut self, index: usize, id: &str) -> bool {
        let resource = self.draft.resources[index].clone();
        let is_held = self.pulumi.list().await.iter().any(|entry| entry.id == id);
        let is_advised = self.unproven.contains(&(resource.identity.name, id.into()));
        if is_held || !is_advised || resource.import.is_some() {
            return false;
        }
        self.draft.resources[index].import = Some(id.into());
        true
    }

    /// Gives the resource a live object, through an alias or the printed command. False if the
    /// resource has an object already, or the program still needs this one elsewhere.
    async fn take_over(&mut self, index: usize, id: &str) -> Result<bool, String> {
        let (listed, resource) = (self.pulumi.list().await, self.draft.resources[index].clone());
        let (case, identity) = (self.draft.case(&resource), &resource.identity);
        let holders: Vec<_> =
            listed.iter().filter(|it| (case.object_id)(&it.id) == (case.object_id)(id)).collect();
        let is_declared = |name: &String| {
            self.draft
                .resources
                .iter()
                .any(|it| it.identity.name == *name || it.identity.aliases.contains(name))
        };
        if listed.iter().any(|it| it.name == identity.name || identity.aliases.contains(&it.name))
            || holders.iter().any(|holder| !holder.condemned && is_declared(&holder.name))
        {
            return Ok(false);
        }
        // Half of all users take the first advice that fits, and half the command at the end.
        match holders.iter().find(|holder| !holder.condemned && self.history.seed.is_multiple_of(2)) {
            Some(holder) => self.draft.add_alias(index, &holder.name),
            None => {
                self.log.push(format!("import {} {id}", identity.name));
                let imported = self.pulumi.import(case.token, &identity.name, id).await;
                imported.map_err(|error| format!("the printed import command fails: {error}"))?;
                self.oracle.note_import(&self.draft, &resource, id);
            }
        }
        Ok(true)
    }
}

/// The last word of the printed command.
fn id_to_import(message: &str) -> Option<String> {
    let command = message.lines().find(|line| line.trim_start().starts_with("pulumi import"))?;
    let (_, arguments) = command.split_once(" -- ")?;
    Some(arguments.splitn(3, ' ').nth(2)?.trim().trim_matches('\'').to_owned())
}

fn part_to_remove(message: &str) -> Option<&str> {
    Some(message.split_once("` would end with it")?.0.rsplit_once('`')?.1)
}
