//! One resource's edit, on its way into the policy.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::edit::{Edit, Revoke};
use super::grant::Terms;
use super::queue::{Outcome, Queue, Queues, Ticket, Verdict};
use super::taken::Taken;
use super::{Grant, GrantInputs, Member, Role};
use crate::error::{Kind, Result};
use crate::net::Retry;
use crate::resource::Op;

/// A new service account takes a minute or more to reach IAM, and a typo looks just the same.
const NEW_ACCOUNT_PATIENCE: Duration = Duration::from_secs(180);

pub struct Job<'a, I: GrantInputs> {
    op: &'a Op<'a, Grant<I>>,
    role: &'a Role,
    queue: Arc<Queue>,
    ticket: Arc<Ticket>,
}

impl<'a, I: GrantInputs> Job<'a, I> {
    pub fn new(
        op: &'a Op<'a, Grant<I>>,
        holder: &I::Holder,
        terms: &'a Terms,
        grant: BTreeSet<Member>,
        revoke: Revoke,
    ) -> Result<Self> {
        // IAM quotes a member without its kind, and in the spelling that was sent.
        for member in &terms.members {
            if op.cx.report.conceals(|text| text.parse::<Member>().as_ref() == Ok(member)) {
                op.cx.report.conceal([member.address()]);
            }
        }

        let holder = holder.to_string();
        let queue = op.run.service::<Queues>()?.of(&holder);
        let edit = Edit { holder, slot: terms.slot.clone(), grant, revoke, claims: op.claims_of_others()? };
        Ok(Self { op, role: &terms.slot.role, queue, ticket: Ticket::new(op.cx, edit) })
    }

    /// Waits for service accounts that IAM cannot see yet.
    pub async fn submit(&self) -> Result<Outcome> {
        let (mut waits, mut unseen) = (Retry::default(), None);
        let error = loop {
            let refusal = match self.queue.submit(&*self.op.api, &self.ticket, unseen.is_some()).await {
                Ok(Verdict::InEffect(outcome)) => return Ok(outcome),
                Ok(Verdict::Failed(error)) => return Err(error),
                Ok(Verdict::Unseen(account, refusal)) => {
                    unseen = Some(account);
                    refusal.with_kind(Kind::NotVisibleYet).with_patience(NEW_ACCOUNT_PATIENCE)
                }
                Err(stopped) => break stopped,
            };
            if let Err(error) = waits.after(self.op.cx, refusal).await {
                break error;
            }
        };
        let Some(account) = unseen else { return Err(error) };
        Err(error.advise(format!(
            "IAM still cannot see {account}. Check the address for a typo, and that the account has not been \
             deleted. One of Google's service agents exists only once its service has been used in the project, or \
             after `gcloud beta services identity create`. A very new account may just need another `pulumi up`."
        )))
    }

    pub fn may_have_applied(&self) -> bool {
        self.ticket.may_have_applied()
    }

    /// Warns of the members that had the role already without being `known`, and gives them.
    pub fn report_found(&self, known: &[Member]) -> BTreeSet<Member> {
        let mut found = self.ticket.found();
        found.retain(|member| !known.contains(member));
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
    pub fn report(&self, outcome: &Outcome, known: &[Member], taken: &Taken) {
        let (removed, role) = (self.ticket.removed(), self.role);
        if let Some(names) = self.names(removed.iter().filter(|member| !known.contains(member))) {
            self.op.cx.report.warn(format!("this binding owns {role}, so it took the role from {names}"));
        }
        if let Some(names) = self.names(removed.iter().filter(|member| taken.has(member))) {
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
