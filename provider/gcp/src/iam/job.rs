//! One resource's edit, on its way into the policy.

use std::collections::BTreeSet;
use std::sync::Arc;

use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::Retry;
use steady_core::resource::{Facts, Op};

use super::aliases::{Aliases, holder_in};
use super::edit::Edit;
use super::grant::Terms;
use super::project_numbers::other_names;
use super::queue::{Outcome, Queue, Queues, Verdict};
use super::taken::Taken;
use super::ticket::Ticket;
use super::{Grant, GrantInputs, Holder, Member, PolicyApi, Role};
use crate::access::NewGrants;
use crate::errors::is_refusal;
use crate::newcomers::{NEWCOMER_PATIENCE, Newcomer, Newcomers};

/// The grant, a probe of its aliases, and the probe's removal.
const MOST_WRITES: usize = 3;

pub struct Job<'a, I: GrantInputs> {
    op: &'a Op<'a, Grant<I>>,
    role: Role,
    /// Whom the state says that the resource granted the role to.
    before: BTreeSet<Member>,
    taken: Taken,
    queue: Arc<Queue>,
    ticket: Arc<Ticket>,
}

impl<'a, I: GrantInputs> Job<'a, I> {
    /// An edit from the members `before` to those of `terms`.
    pub fn new(
        op: &'a Op<'a, Grant<I>>,
        holder: &I::Holder,
        terms: &Terms,
        before: &[Member],
        facts: &Facts,
    ) -> Result<Self> {
        let (grant, before): (BTreeSet<_>, BTreeSet<_>) =
            (terms.members.iter().cloned().collect(), before.iter().cloned().collect());
        // IAM quotes a member without its kind, and in the spelling that was sent.
        for member in grant.union(&before) {
            if op.cx.report.conceals(|text| text.parse::<Member>().as_ref() == Ok(member)) {
                op.cx.report.conceal([member.address()]);
            }
        }

        let holder = holder.full_name();
        let queue = op.run.service::<Queues>()?.of(&holder);
        let edit = Edit {
            aliases: Aliases::recorded(&holder, &terms.slot, grant.union(&before), facts),
            holder,
            other_names: Vec::new(),
            slot: terms.slot.clone(),
            withdrawn: &before - &grant,
            grant,
            is_exclusive: I::IS_BINDING,
            declared_grants: op.grants_of_others()?,
            probe_role: <I::Holder as Holder>::Api::HARMLESS_ROLE.parse().map_err(Error::bug)?,
            unlisted: BTreeSet::new(),
            settled: BTreeSet::new(),
        };
        let (role, taken) = (terms.slot.role.clone(), Taken::of(facts));
        Ok(Self { op, role, before, taken, queue, ticket: Ticket::new(op.cx, edit) })
    }

    /// Keeps what the program declares under another name of the holder.
    pub async fn heed_other_names(&self) -> Result<()> {
        let holder = self.ticket.edit().holder.clone();
        let declared = self.op.grants_of_others()?.among_own_instance(|key| holder_in(key).map(String::from));
        let names = other_names(self.op.cx, &*self.op.api, &holder, declared.into_iter().collect())
            .await
            .or_gone()?;
        self.ticket.edit().other_names = names.unwrap_or_default();
        Ok(())
    }

    /// Waits for the accounts, roles and pools that IAM cannot see yet.
    pub async fn submit(&self) -> Result<Outcome> {
        let (mut waits, mut unseen, mut writes) = (Retry::default(), None, 0);
        let error = loop {
            let refusal = match self.queue.submit(&*self.op.api, &self.ticket, unseen.as_ref()).await {
                Ok(Verdict::InEffect(outcome)) => return Ok(outcome),
                Ok(Verdict::Unfinished(missing)) => {
                    writes += 1;
                    if writes == MOST_WRITES {
                        return Err(self.left_out(missing));
                    }
                    continue;
                }
                Ok(Verdict::Failed(error)) if self.does_without_probe(&error) => continue,
                Ok(Verdict::Failed(error)) => return Err(error),
                Ok(Verdict::Unseen(subject, refusal)) => {
                    let is_new = Newcomers::of(self.op.run)?.has(unseen.insert(subject));
                    let refusal = refusal.with_kind(Kind::NotVisibleYet);
                    match is_new {
                        true => refusal.with_patience(NEWCOMER_PATIENCE).promptly(),
                        false => refusal.with_patience(<I::Holder as Holder>::Api::GRACE),
                    }
                }
                Err(stopped) => break stopped,
            };
            if let Err(error) = waits.after(self.op.cx, refusal).await {
                break error;
            }
        };
        let account = match unseen {
            None => return Err(error),
            Some(account @ Newcomer::Account(_)) => account,
            Some(other) => return Err(error.advise(format!(
                "IAM still cannot see {other}. Check its name for a typo, and that it has not been deleted. A pool is \
                 named with its project's number. A very new one may just need another `pulumi up`."
            ))),
        };
        Err(error.advise(format!(
            "IAM still cannot see {account}. Check the address for a typo, and that the account has not been \
             deleted. One of Google's service agents exists only once its service has been used in the project, or \
             after `gcloud beta services identity create`. A very new account may just need another `pulumi up`."
        )))
    }

    pub fn may_have_applied(&self) -> bool {
        self.ticket.may_have_applied()
    }

    fn left_out(&self, missing: Option<Member>) -> Error {
        let (holder, what) = (self.ticket.edit().holder.clone(), self.names(missing.iter()));
        let what = what.unwrap_or_else(|| "a part of the change".into());
        Error::permanent(format!("IAM accepted the policy of {holder}, but left out {what}"))
            .advise("If it lists the account under another address, declare that one.")
    }

    /// IAM may refuse the probe of a member that it does not list, which must not stop its delete.
    fn does_without_probe(&self, error: &Error) -> bool {
        let mut edit = self.ticket.edit();
        let unsettled = &edit.withdrawn - &edit.settled;
        if edit.is_exclusive || !is_refusal(error) {
            return false;
        }
        let Some(names) = self.names(unsettled.iter()) else { return false };
        self.op.cx.report.warn(format!(
            "IAM does not list {names} for {}. If that is an alias, revoke the role from its primary address \
             yourself, because IAM would not say which that is: {error}",
            self.role
        ));
        edit.settled.extend(unsettled);
        true
    }

    /// Reports on an edit that has granted the role to `members`, and gives what the state is to keep.
    pub fn conclude(&self, outcome: &Outcome, members: &[Member]) -> Result<Facts> {
        self.report(outcome);
        let taken = self.taken.among(members, &self.report_found());
        let edit = self.ticket.edit();
        if self.ticket.has_added() {
            NewGrants(self.op.run.service()?).note(&edit.holder, &self.role)?;
        }
        Ok(Facts { synonyms: edit.aliases.synonyms(members), ..taken.facts() })
    }

    /// Warns of the members that had the role already without the state knowing, and gives them.
    fn report_found(&self) -> BTreeSet<Member> {
        let mut found = self.ticket.found();
        found.retain(|member| self.ticket.edit().aliases.entry_for(member, &self.before).is_none());
        if let Some(names) = self.names(found.iter()) {
            self.op.cx.report.warn(format!(
                "{names} had {} already. Deleting this resource will revoke it; \
                 if something else relies on it, give this resource the `retainOnDelete` option",
                self.role
            ));
        }
        found
    }

    /// Tells who lost the role without having got it from this resource, and how many kept it.
    pub fn report(&self, outcome: &Outcome) {
        let (removed, role) = (self.ticket.removed(), &self.role);
        let aliases = &self.ticket.edit().aliases;
        if let Some(names) = self.names(removed.difference(&aliases.entries_for(&self.before, &removed))) {
            self.op.cx.report.warn(format!("this binding owns {role}, so it took the role from {names}"));
        }
        let taken = self.before.iter().filter(|member| self.taken.has(member));
        if let Some(names) = self.names(aliases.entries_for(taken, &removed).iter()) {
            self.op.cx.report.warn(format!(
                "{role} was revoked from {names}, who had it before this resource granted it. \
                 If something else relies on it, grant it again"
            ));
        }
        let who = match outcome.spared {
            0 => return,
            1 => "1 member keeps".into(),
            count => format!("{count} members keep"),
        };
        self.op.cx.report.info(format!("{who} {}, because another resource grants it", self.role));
    }

    fn names<'m>(&self, members: impl Iterator<Item = &'m Member>) -> Option<String> {
        let names: Vec<_> = members.map(Member::to_string).collect();
        (!names.is_empty()).then(|| self.queue.scrub(&names.join(", ")))
    }
}
