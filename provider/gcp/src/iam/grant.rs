//! Member and binding resources. A member adds one grant; a binding owns a role under one condition.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
use serde_json::json;
use steady_core::error::{Error, Kind, OrGone, Result};
use steady_core::net::{confirm, retry};
use steady_core::resource::{
    Change, Declared, Deletion, Dependent, Facts, Granting, Lead, Life, Normalized, Op, Parent, Prior,
    Problems, Reading, Resource, Review, Roles, State, StateOf,
};
use steady_core::typed;
use steady_core::value::{Field, Path, Properties, Value, from_typed};

use super::aliases::{Aliases, exchanged, grant_key};
use super::id::GrantId;
use super::job::Job;
use super::policy::{Condition, Slot};
use super::queue::Outcome;
use super::reads::Reads;
use super::taken::Taken;
use super::{Holder, Member, PolicyApi, Role};
use crate::types::Settings;

const ROLE: Field<Role> = Field::new("role");
const CONDITION: Field<Condition> = Field::new("condition");
const ETAG: Field<String> = Field::new("etag");
const MEMBER: &str = "member";
const MEMBERS: &str = "members";

const UNLISTED: &str = "IAM does not list this member. Either the grant was revoked, or the address has become an \
    alias of one that is listed. `pulumi up` finds out which, and grants the role again if need be";

/// The inputs of a member or binding resource: the holder's [`Holder::INPUT`], `role`, `member` or
/// `members`, and `condition`. The outputs add `etag`.
pub trait GrantInputs: Declared + Serialize {
    type Holder: Holder;
    const IS_BINDING: bool;
}

pub struct Grant<I>(PhantomData<I>);

/// What a resource grants on its holder.
pub struct Terms {
    pub slot: Slot,
    /// In the program's order. A member resource has exactly one.
    pub members: Vec<Member>,
}

impl<I: GrantInputs> Resource for Grant<I> {
    type Inputs = I;
    type Api = <I::Holder as Holder>::Api;
    type Id = GrantId<I::Holder>;

    const ROLES: Roles<Self> = Roles::NONE.normalized().granting().dependent();

    fn parse_id(text: &str, settings: &Settings) -> Result<Self::Id> {
        GrantId::parse(text, !I::IS_BINDING, settings)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        for name in ["title", "expression"] {
            let at = Path::of(CONDITION.name).key(name);
            if at.find(&inputs.values).and_then(Value::as_str).is_some_and(|text| text.trim().is_empty()) {
                problems.at(&at, "must not be empty");
            }
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        I::Holder::review(review);
    }

    async fn create(op: &Op<'_, Self>, want: &I) -> Result<StateOf<Self>> {
        let (holder, terms) = Self::declared(&from_typed(want)?.into(), op.settings())?;
        let unsure = || op.exists(&Self::state(&holder, &terms, "")?);
        Self::establish(op, &holder, &terms, &[], &Facts::default(), unsure).await
    }

    async fn locate(op: &Op<'_, Self>, want: &I) -> Result<Vec<Lead>> {
        let (holder, terms) = Self::declared(&from_typed(want)?.into(), op.settings())?;
        let name = &holder.full_name();
        let present = retry(op.cx, || op.api.read_policy(op.cx, name)).await?.members(&terms.slot);
        let id = GrantId::new(holder, &terms.slot, Self::sole_member(&terms));
        Ok(Vec::from_iter(terms.members.iter().any(|it| present.contains(it)).then(|| Lead::at(id))))
    }

    async fn read(op: &Op<'_, Self>, id: &Self::Id, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let holder = id.holder.full_name();
        let Some(policy) = op.run.service::<Reads>()?.policy(op.cx, &*op.api, &holder).await.or_gone()?
        else {
            return Ok(Reading::Absent);
        };
        let mut terms = match prior {
            Some(prior) => Self::terms(&prior.outputs)?,
            None => match id.find(&policy, !I::IS_BINDING)? {
                Some((slot, member)) => Terms { slot, members: member.into_iter().collect() },
                None => {
                    id.alias_advice(&policy).into_iter().for_each(|advice| op.cx.report.warn(advice));
                    return Ok(Reading::Absent);
                }
            },
        };
        let present = policy.members(&terms.slot);
        let mut facts = Facts::default();
        if let Some(prior) = prior {
            facts = Facts { synonyms: prior.facts.synonyms.clone(), ..Taken::of(&prior.facts).facts() };
            let sent = Self::terms(&prior.inputs).map(|sent| sent.members).unwrap_or_default();
            let is_certain = exchanged(&sent, &terms.members).is_some_and(|(aliases, _)| aliases.len() == 1);
            if let Some(synonyms) = Self::inherited_synonyms(prior).filter(|it| is_certain && it.len() == 1) {
                (terms.members, facts.synonyms) = (sent, synonyms);
            }
        }
        let aliases = Aliases::recorded(&holder, &terms.slot, &terms.members, &facts);
        let is_listed = |member: &Member| aliases.entry_for(member, &present).is_some();
        let exists = match I::IS_BINDING {
            // No policy shows a binding that is meant to have no members.
            true if terms.members.is_empty() || !present.is_empty() => true,
            true => !aliases.entries_for(&terms.members, &policy.deleted_members(&terms.slot)).is_empty(),
            false => terms.members.iter().all(is_listed),
        };
        // A grant whose write was in doubt is left for the next update to make.
        if !exists && !prior.is_some_and(|prior| prior.unfinished) {
            if !terms.members.iter().any(|member| member.may_be_alias_among(&present)) {
                return Ok(Reading::Absent);
            }
            facts.drift = Some(UNLISTED.into());
        }
        let recorded = terms.members.clone();
        if I::IS_BINDING {
            let others = &present - &aliases.entries_for(&terms.members, &present);
            terms.members.retain(is_listed);
            terms.members.extend(others);
        }
        // Any other grant's write moves the etag, which would make every refresh show a change.
        let etag = prior.filter(|_| terms.members == recorded).and_then(|prior| prior.outputs.get(ETAG));
        Ok(Reading::Live(State { facts, ..Self::state(&id.holder, &terms, &etag.unwrap_or(policy.etag))? }))
    }

    async fn update(op: &Op<'_, Self>, live: StateOf<Self>, change: &Change<'_, I>) -> Result<StateOf<Self>> {
        let (holder, terms) = (&live.id.holder, Self::terms(&from_typed(&change.want)?.into())?);
        let before = Self::terms(&change.prior.outputs)?.members;
        Self::establish(op, holder, &terms, &before, &change.prior.facts, || Ok(())).await
    }

    async fn delete(op: &Op<'_, Self>, id: &Self::Id, prior: &Prior) -> Result<Deletion> {
        let Terms { slot, members } = Self::terms(&prior.outputs)?;
        let job = Job::new(op, &id.holder, &Terms { slot, members: Vec::new() }, &members, &prior.facts)?;
        job.heed_other_names().await?;
        // The lifecycle layer asks again after an absence, but not after a grant was spared.
        let doubtful = |outcome: &Outcome| !outcome.certain && outcome.spared > 0;
        let outcome = confirm(op.cx, Self::TIMING.read_lag, doubtful, || job.submit()).await;
        let Some(outcome) = outcome.or_gone()? else { return Ok(Deletion::Absent) };
        job.report(&outcome);
        Ok(if outcome.certain || outcome.spared > 0 { Deletion::Done } else { Deletion::Absent })
    }
}

impl<I: GrantInputs> Normalized for Grant<I> {
    /// The established provider lists deleted accounts among a binding's members, and primary addresses
    /// for the aliases that it sent.
    fn normalize_state(prior: &mut Prior, inputs: &Properties) {
        if let Some(Value::List(entries)) = prior.outputs.values.get_mut(MEMBERS) {
            entries.retain(|entry| entry.as_str().is_none_or(|entry| Member::in_policy(entry).is_some()));
        }
        // While no member changes it does not matter which alias is whose.
        if prior.inputs.values.get(MEMBERS) == inputs.values.get(MEMBERS)
            && let Some(synonyms) = Self::inherited_synonyms(prior)
        {
            Path::of(MEMBERS).copy(&inputs.values, &mut prior.outputs.values);
            prior.facts.synonyms = synonyms;
        }
    }
}

impl<I: GrantInputs> Granting for Grant<I> {
    fn grants(inputs: &Properties, settings: &Settings) -> Vec<String> {
        let Ok((holder, terms)) = Self::declared(inputs, settings) else { return Vec::new() };
        terms.members.iter().map(|member| grant_key(&holder.full_name(), &terms.slot, member)).collect()
    }
}

impl<I: GrantInputs> Dependent for Grant<I> {
    fn parent(outputs: &Properties, settings: &Settings) -> Option<Parent> {
        Self::declared(outputs, settings).ok()?.0.as_parent()
    }

    async fn parent_life(op: &Op<'_, Self>, id: &str) -> Result<Option<Life>> {
        let Some(holder) = I::Holder::recognise(id, op.settings()) else { return Ok(None) };
        holder?.life(op.cx, &op.api).await
    }
}

impl<I: GrantInputs> Grant<I> {
    /// Reads inputs or outputs, whichever provider wrote them.
    fn terms(properties: &Properties) -> Result<Terms> {
        let entries: Option<Vec<String>> = match I::IS_BINDING {
            true if !properties.values.get(MEMBERS).is_some_and(|value| *value != Value::Null) => {
                Some(Vec::new())
            }
            true => properties.get(Field::new(MEMBERS)),
            false => properties.get(Field::new(MEMBER)).map(|member| vec![member]),
        };
        let condition = properties.get(CONDITION);
        let readable = condition.is_some() || properties.is_unset(CONDITION);
        let members =
            entries.map(|entries| entries.iter().filter_map(|entry| Member::in_policy(entry)).collect());
        let members = members.filter(|members: &Vec<_>| readable && (I::IS_BINDING || members.len() == 1));
        let (role, members) = properties
            .get(ROLE)
            .zip(members)
            .ok_or_else(|| Error::permanent("the grant's role, members or condition cannot be read"))?;
        let condition = condition.filter(|condition| *condition != Condition::default());
        Ok(Terms { slot: Slot { role, condition }, members })
    }

    /// Pairs, in no particular order, the aliases of an inherited binding with what IAM stored for them.
    fn inherited_synonyms(prior: &Prior) -> Option<BTreeMap<String, String>> {
        let holder = prior.outputs.values.get(I::Holder::INPUT)?.as_str()?;
        let (sent, stored) = Self::terms(&prior.inputs).ok().zip(Self::terms(&prior.outputs).ok())?;
        let (aliases, primaries) =
            exchanged(&sent.members, &stored.members).filter(|_| I::IS_BINDING && prior.is_inherited())?;
        let names = Aliases::recorded(holder, &stored.slot, [], &prior.facts);
        Some(aliases.iter().zip(&primaries).map(|(alias, it)| (names.hash(alias), names.hash(it))).collect())
    }

    fn declared(inputs: &Properties, settings: &Settings) -> Result<(I::Holder, Terms)> {
        let holder = I::Holder::named_in(inputs, settings);
        let holder =
            holder.ok_or_else(|| Error::permanent(format!("`{}` cannot be read", I::Holder::INPUT)))?;
        Ok((holder?, Self::terms(inputs)?))
    }

    fn sole_member(terms: &Terms) -> Option<&Member> {
        terms.members.first().filter(|_| !I::IS_BINDING)
    }

    fn state(holder: &I::Holder, terms: &Terms, etag: &str) -> Result<StateOf<Self>> {
        let mut outputs = json!(terms.slot);
        holder.show_in(&mut outputs);
        outputs[ETAG.name] = etag.into();
        match Self::sole_member(terms) {
            Some(member) => outputs[MEMBER] = json!(member),
            None => outputs[MEMBERS] = json!(terms.members),
        }
        Ok(State {
            id: GrantId::new(holder.clone(), &terms.slot, Self::sole_member(terms)),
            outputs: typed::read(&outputs).map_err(Error::bug)?,
            facts: Facts::default(),
        })
    }

    /// Brings the terms into effect. `unsure` is called after a failure if they may be in effect
    /// all the same.
    async fn establish(
        op: &Op<'_, Self>,
        holder: &I::Holder,
        terms: &Terms,
        before: &[Member],
        facts: &Facts,
        unsure: impl Fn() -> Result<()>,
    ) -> Result<StateOf<Self>> {
        let job = Job::new(op, holder, terms, before, facts)?;
        let doubtful = |result: &Result<Outcome>| match result {
            Ok(outcome) => !outcome.certain,
            Err(error) => error.kind == Kind::Gone,
        };
        let result =
            confirm(op.cx, Self::TIMING.read_lag, doubtful, || async { Ok(job.submit().await) }).await;
        let outcome = match result.flatten() {
            Ok(outcome) => outcome,
            Err(error) if error.kind == Kind::Gone => {
                return Err(error.advise(format!("Check `{}`.", I::Holder::INPUT)));
            }
            Err(error) if job.may_have_applied() => return unsure().and(Err(error)),
            Err(error) => return Err(error),
        };
        let facts = job.conclude(&outcome, &terms.members).or_else(|error| unsure().and(Err(error)))?;
        Ok(State { facts, ..Self::state(holder, terms, &outcome.etag)? })
    }
}
