//! Keeps a dependent's link to its parent, and acts when the parent has begun another life.

use super::revision::Comparison;
use super::{ResourceCall, record};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::resource::erased::RawState;
use crate::resource::{Bond, Life, Link, Parent, Prior, Reading};
use crate::value::Properties;

const NEW_PARENT: &str = "what it depends on has been created again";

impl ResourceCall<'_> {
    pub(super) fn parent(&self, outputs: &Properties) -> Option<Parent> {
        let parent = self.resource.parent(outputs)?;
        let account = record::account_in(outputs).or_else(|| self.resource.inherited_account(outputs));
        Some(Parent { account: account.filter(|_| self.resource.ids_are_per_account()), ..parent })
    }

    /// Asks for an update if the link needs one. It uses no network.
    pub(super) fn review_link(&self, comparison: &mut Comparison) -> Result<()> {
        let Some(reason) = self.link_due(comparison)? else { return Ok(()) };
        comparison.verdict.due.get_or_insert(reason);
        // The parent's end has cleared this input in the cloud, which is no outside change to spare.
        if let Some(Parent { bond: Bond::Use(input), .. }) = self.parent(&comparison.prior.outputs) {
            comparison.verdict.unknown.push(input);
        }
        Ok(())
    }

    fn link_due(&self, comparison: &Comparison) -> Result<Option<&'static str>> {
        let mut outputs = comparison.prior.outputs.clone();
        self.copy_local(&comparison.inputs.values, &mut outputs.values);
        let Some(parent) = self.parent(&outputs) else { return Ok(None) };
        let Some(declared) = self.held(&parent)? else { return Ok(None) };
        let (link, standing) = (comparison.prior.facts.link.as_ref(), &declared.standing);
        if parent.bond == Bond::Content {
            let differs = standing.protected != link.is_some_and(|link| link.protected);
            return Ok(differs.then_some("it shares the protection of what holds it, which has changed"));
        }
        let is_new = match link {
            Some(link) if !standing.life.is_blank() => {
                *link.declared.as_ref().unwrap_or(&link.life) != standing.life
            }
            _ => declared.is_new,
        };
        Ok(is_new.then_some(NEW_PARENT))
    }

    /// Links an object that has just been created or updated. Having done its work, the operation
    /// does not fail for want of this read.
    pub(super) async fn link(&self, cx: &Context, outputs: &mut Properties) {
        let link = match self.parent(outputs) {
            Some(parent) => self.new_link(cx, &parent).await.unwrap_or_default(),
            None => None,
        };
        record::set_link(outputs, link.as_ref());
    }

    /// The same after an update that failed, which may not have got a hold on the new parent.
    pub(super) async fn link_unfinished(&self, cx: &Context, prior: &Prior, outputs: &mut Properties) {
        match self.parent(outputs).map(|parent| parent.bond) {
            Some(Bond::Part | Bond::Grant) => self.link(cx, outputs).await,
            _ => record::set_link(outputs, prior.facts.link.as_ref()),
        }
    }

    async fn new_link(&self, cx: &Context, parent: &Parent) -> Result<Option<Link>> {
        let standing = self.held(parent)?.map(|declared| declared.standing);
        if parent.bond == Bond::Content {
            return Ok(standing
                .filter(|it| it.protected)
                .map(|_| Link { protected: true, ..Link::default() }));
        }
        let declared = standing.map(|standing| standing.life);
        let seen = self.life_of(cx, parent, declared.as_ref()).await.unwrap_or_default();
        let life = seen.filter(|seen| declared.is_none() || !seen.is_blank()).or_else(|| declared.clone());
        Ok(life.map(|life| Link { life, declared, ..Link::default() }))
    }

    /// The parent's present life, if it is not the linked one.
    async fn next_life(&self, cx: &Context, parent: &Parent, link: Option<&Link>) -> Result<Option<Life>> {
        let Some(link) = link.filter(|_| parent.bond != Bond::Content) else { return Ok(None) };
        Ok(self.life_of(cx, parent, Some(&link.life)).await?.filter(|life| life.rules_out(&link.life)))
    }

    fn declared_life(&self, parent: &Parent) -> Result<Option<Life>> {
        Ok(self.held(parent)?.map(|declared| declared.standing.life))
    }

    /// Gives what a refresh has read its link, or finds that it is not the object in state.
    pub(super) async fn refresh_link(
        &self,
        cx: &Context,
        prior: &Prior,
        mut live: RawState,
    ) -> Result<Reading<RawState>> {
        let mut outputs = Properties::from(live.outputs.clone());
        self.copy_local(&prior.outputs.values, &mut outputs.values);
        let Some(parent) = self.parent(&outputs) else { return Ok(Reading::Live(live)) };
        if !parent.is_read_in_refresh {
            live.facts.link.clone_from(&prior.facts.link);
            return Ok(Reading::Live(live));
        }
        let is_same = self.parent(&prior.outputs).is_some_and(|old| old.id == parent.id);
        let Some(link) = prior.facts.link.clone().filter(|_| is_same) else {
            live.facts.link = self.new_link(cx, &parent).await?;
            return Ok(Reading::Live(live));
        };
        let Some(life) = self.next_life(cx, &parent, Some(&link)).await? else {
            live.facts.link = Some(link);
            return Ok(Reading::Live(live));
        };
        live.facts.link = Some(match parent.bond {
            Bond::Part => return Ok(Reading::Ended(ended_with(prior, &parent).into())),
            Bond::Grant if !link.is_to_own_parent() => Link { life, ..Link::default() },
            bond => {
                live.facts.drift = Some(format!("{} has been deleted and created again", parent.id));
                Link { lapsed: bond == Bond::Grant, ..link }
            }
        });
        Ok(Reading::Live(live))
    }

    /// Whether an update has to take hold of a new parent. It refuses to touch a successor's object.
    pub(super) async fn has_new_parent(&self, cx: &Context, comparison: &Comparison) -> Result<bool> {
        let prior = &comparison.prior;
        let Some(parent) = self.parent(&prior.outputs) else { return Ok(false) };
        self.ensure_id_applies(cx, prior).await?;
        let Some(life) = self.next_life(cx, &parent, prior.facts.link.as_ref()).await? else {
            return Ok(self.link_due(comparison)? == Some(NEW_PARENT));
        };
        match (parent.bond, self.declared_life(&parent)?) {
            (Bond::Part, declared) if declared.as_ref() != Some(&life) => Err(Error::permanent(ended_with(
                prior, &parent,
            ))
            .advise(
                "Run `pulumi up --refresh` to create it again. If this error stays, someone else has made it \
                     again too: forget it with `pulumi state delete`.",
            )),
            (Bond::Grant, Some(declared)) if life.rules_out(&declared) => {
                Err(Error::permanent(format!("{} is no longer the object that this stack made", parent.id))
                    .advise(format!("{} was not touched. Forget both with `pulumi state delete`.", prior.id)))
            }
            _ => Ok(true),
        }
    }

    /// What an update starts from when the object may have ended with its old parent.
    pub(super) async fn left_by_old_parent(
        &self,
        cx: &Context,
        prior: &Prior,
        parent_is_new: bool,
    ) -> Result<Option<RawState>> {
        let bond = self.parent(&prior.outputs).map(|parent| parent.bond);
        if !parent_is_new || !matches!(bond, Some(Bond::Part | Bond::Grant)) {
            return Ok(None);
        }
        Ok(Some(match self.observe(cx, &prior.id, Some(prior)).await? {
            Reading::Live(live) => live,
            _ => RawState {
                id: prior.id.clone(),
                outputs: prior.outputs.values.clone(),
                facts: Default::default(),
            },
        }))
    }

    /// False if what has the ID now belongs to a later life of the parent.
    pub(super) async fn link_allows_delete(&self, cx: &Context, prior: &Prior) -> Result<bool> {
        let parent = self.parent(&prior.outputs).filter(|parent| !matches!(parent.bond, Bond::Use(_)));
        let Some((parent, link)) = parent.zip(prior.facts.link.as_ref()) else { return Ok(true) };
        let (id, holder, declared) = (&prior.id, &parent.id, self.declared_life(&parent)?);
        if link.protected && declared.is_none() {
            return Err(Error::permanent(format!(
                "{id} was not touched, because {holder} is protected from deletion and this run does not keep it"
            ))
            .advise(
                "To delete both, first change the `deletionPolicy` of the latter, in a `pulumi up` of its own. \
                 To delete only the former, take it out of the program and run `pulumi up` without `--target`.",
            ));
        }
        let Some(life) = self.next_life(cx, &parent, Some(link)).await? else { return Ok(true) };
        if parent.bond == Bond::Grant && declared == Some(life) {
            return Ok(true);
        }
        self.ensure_same_account(cx, prior).await?;
        if !matches!(self.observe(cx, id, Some(prior)).await?, Reading::Live(_)) {
            return Ok(false);
        }
        if parent.bond == Bond::Part || link.lapsed {
            self.report.warn(format!(
                "{id} was left in place, because {holder} is no longer the one that it was made on"
            ));
            return Ok(false);
        }
        // The grant may have come back with its parent, so skipping it could leave access behind.
        let problem = format!(
            "{id} was not revoked: {holder} has been deleted and taken again since, so the grant may be another stack's"
        );
        Err(Error::permanent(problem).advise(match link.is_to_own_parent() {
            true => {
                "If this stack took it again, run `pulumi up` first. If this state is an old copy, run \
                 `pulumi refresh`, after which a delete leaves the grant alone."
            }
            false => {
                "If this state is an old copy, forget the grant with `pulumi state delete`. Otherwise run \
                 `pulumi refresh`, after which a delete revokes it."
            }
        }))
    }
}

fn ended_with(prior: &Prior, parent: &Parent) -> String {
    format!("{} ended with {}, which has been deleted and created again", prior.id, parent.id)
}
