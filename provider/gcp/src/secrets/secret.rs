//! A secret. Nothing undoes its delete, so that spares a value which may be in use.

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, OrGone, Result};
use steady_core::lifecycle::IMPORTED;
use steady_core::net::{confirm, create_once, retry};
use steady_core::ownership::OWNER_LABEL;
use steady_core::resource::{
    Action, Change, Deletion, Facts, Found, HasDependents, Lead, Normalized, Op, Prior, Problems, Reading,
    Resource, Review, Roles, Standing, State, StateOf, generated,
};
use steady_core::value::{Path, Properties, Value, to_typed};

use super::wire::{self, Version, WRITE_LAG, may_lag};
use super::{consent, fields};
use crate::errors::{ALREADY_EXISTS, FAILED_PRECONDITION};
use crate::formats::names::{ObjectName, SECRET};
use crate::formats::{ProjectId, Time};
use crate::labels::{self, Labels, Selection};
use crate::newcomers::Newcomer;
use crate::rest::{Secrets, fill_in, rename, typed};
use crate::types::Settings;
use crate::types::gcp::DeletionPolicy;
use crate::types::gcp_secretmanager::{SecretInputs as Inputs, SecretOutputs as Outputs};
use crate::{GcpCall, deletion_policy, project};

pub struct Secret;

impl Resource for Secret {
    type Inputs = Inputs;
    type Api = Secrets;
    type Id = ObjectName;

    const ROLES: Roles<Self> = Roles::NONE.normalized().has_dependents();

    fn parse_id(text: &str, settings: &Settings) -> Result<ObjectName> {
        ObjectName::parse(text, SECRET, settings)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        labels::check(inputs, problems);
        problems.if_both(inputs, Inputs::TTL, Inputs::EXPIRE_TIME);
        if inputs.get(Inputs::REPLICATION).is_some_and(|it| it.auto.is_some() == it.user_managed.is_some()) {
            problems.with(Inputs::REPLICATION, "must have `auto: {}` or `userManaged`, and only one of them");
        }
        let aliases = inputs.values.get(Inputs::VERSION_ALIASES.name).and_then(Value::as_object);
        for (alias, _) in aliases
            .into_iter()
            .flatten()
            .filter(|(_, it)| it.as_str().is_some_and(|it| it.parse::<u64>().is_err()))
        {
            problems
                .at(&Path::of(Inputs::VERSION_ALIASES.name).key(alias), "must be the number of a version");
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        project::review(review);
        labels::review(review, settings);
        consent::review(review);
        if fields::locations(review.inputs)
            .is_some_and(|wanted| Some(wanted) == fields::locations(&review.prior.outputs))
        {
            review.treat_as(Inputs::REPLICATION, Action::Update);
        }
        // No read shows them.
        if review.prior.inputs.values.contains_key(IMPORTED) {
            review.treat_as(Inputs::TAGS, Action::Update);
        }
        if review.differs(Inputs::TTL) {
            review.mark_unknown(Outputs::EXPIRE_TIME);
        }
        if review.differs(Inputs::ANNOTATIONS) {
            review.mark_unknown(Outputs::EFFECTIVE_ANNOTATIONS);
        }
        let (loss, protection) = (
            format!("replacing this resource erases {} with all its versions", review.prior.id),
            protection(review.prior),
        );
        review.replacement().refuse(protection);
        deletion_policy::review(review, settings, consent::POLICY, &loss);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (name, mark, managed) =
            (&name(want, op.settings())?, &op.new_mark()?, labels::initial(&want.labels, op.settings()));
        // Without a mark, only this read tells a later find from another's secret.
        let before = &if mark.is_none() {
            op.api.get::<Json>(op.cx, name).await?.map(|it| facts(&it).identity)
        } else {
            None
        };
        let mut body = fields::to_wire(want);
        body["labels"] = json!(labels::with_mark(managed.clone(), mark.as_deref()));
        let call = &GcpCall::post(&op.api.endpoint, name.collection(), format!("create {name}"), body)
            .query("secretId", Some(name.id()));
        let is_ours = |live: &Json| facts(live).owner == *mark && Some(facts(live).identity) != *before;
        let find = |cx| async move { Ok(op.api.get(&cx, name).await?.filter(is_ours)) };
        let live = match create_once(op.cx, name, WRITE_LAG, || op.api.attempt(op.cx, call), find).await {
            Err(error) if error.has_code(ALREADY_EXISTS) => {
                let holder = op.api.get::<Json>(op.cx, name).await.ok().flatten();
                return Err(op.name_taken(name, holder.and_then(|it| facts(&it).owner).as_deref()));
            }
            other => other?,
        };
        let mut created = state(op, name, live, &Selection::of(&want.labels, &managed), Some(&json!(want)))?;
        consent::record(&mut created.facts, want.deletion_policy == Some(DeletionPolicy::Delete));
        op.exists(&created)?;
        op.api.newcomers.note(&Newcomer::Secret(name.id().into()))?;
        want.version_aliases.keys().for_each(|alias| defer(op, alias));
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(name(want, op.settings())?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        name: &ObjectName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(live) = op.api.get::<Json>(op.cx, name).await? else { return Ok(Reading::Absent) };
        let selection = match prior {
            Some(prior) => Selection::in_state(prior, op.settings()),
            None => Selection::on_import(&map(&live, "labels"), op.settings()),
        };
        let known = prior.map(|prior| to_typed::<Json>(&prior.outputs.values)).transpose()?;
        let mut read = state(op, name, live, &selection, known.as_ref())?;
        consent::keep(&mut read.facts, prior);
        Ok(Reading::Live(read))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (name, want) = (&live.id.clone(), &change.want);
        if let Some(wanted) = want.project.as_ref().filter(|_| change.touches(Inputs::PROJECT)) {
            project::confirm(op.cx, &op.api, name, &live.outputs.name, wanted).await?;
        }
        let relabelled = labels::relabel(change, &want.labels, &live.outputs.effective_labels, op.settings());
        let selection = Selection::of(&relabelled.declared, &relabelled.managed);
        let aliases = &if change.touches(Inputs::VERSION_ALIASES) {
            Some(possible_aliases(op, name, want).await?)
        } else {
            None
        };
        let sets_labels = change.prior.unfinished
            || labels::need_writing(change.prior, &relabelled.declared, op.settings());
        // An interrupted write may have added these, so the next read has to show them.
        live.outputs.labels.extend(relabelled.declared.clone());
        live.outputs.pulumi_labels.extend(relabelled.managed.clone());
        live.outputs.annotations.extend(want.annotations.clone());
        op.exists(&live)?;
        let attempt = || async {
            let current: Json = op.api.attempt(op.cx, &op.api.reading(name)).await.map_err(may_lag)?;
            let mut body = fields::to_wire(want);
            let mut mask = fields::mask(change, &mut body);
            let mut set = |field, value| {
                mask.push(field);
                body[field] = value;
            };
            if sets_labels {
                let effective =
                    labels::relabel(change, &want.labels, &map(&current, "labels"), op.settings()).effective;
                set("labels", json!(labels::with_mark(effective, facts(&current).owner.as_deref())));
            }
            if change.touches(Inputs::ANNOTATIONS) {
                let (mut all, had) = (
                    map(&current, "annotations"),
                    change.prior.outputs.get(Inputs::ANNOTATIONS).unwrap_or_default(),
                );
                all.retain(|key, _| !had.contains_key(key));
                all.extend(want.annotations.clone());
                set("annotations", json!(all));
            }
            aliases.iter().for_each(|aliases| set("versionAliases", json!(aliases)));
            if mask.is_empty() {
                return Ok(current);
            }
            body["etag"] = current["etag"].clone();
            let patched = op
                .api
                .attempt(op.cx, &op.api.patching(name, body).query("updateMask", Some(mask.join(","))))
                .await;
            // That is also what a stale etag gets.
            patched.map_err(|error| {
                if error.has_code(FAILED_PRECONDITION) { error.maybe_lag(WRITE_LAG) } else { error }
            })
        };
        let written = retry(op.cx, attempt).await?;
        live.outputs = state(op, name, written, &selection, Some(&json!(want)))?.outputs;
        consent::record_declared(&mut live.facts, change.declared);
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, name: &ObjectName, _: &Prior) -> Result<Option<Found>> {
        Ok(op.api.get::<Json>(op.cx, name).await?.map(|live| Found::live(facts(&live))))
    }

    async fn delete(op: &Op<'_, Self>, name: &ObjectName, prior: &Prior) -> Result<Deletion> {
        if !deletion_policy::allows_delete(op, prior, consent::POLICY)? {
            return Ok(Deletion::Done);
        }
        protection(prior).map_or(Ok(()), Err)?;
        let is_in_use =
            |all: &Vec<Version>| !consent::is_given(&prior.facts) && all.iter().any(Version::is_enabled);
        let Some(versions) = confirm(op.cx, WRITE_LAG, is_in_use, || versions(op, name)).await.or_gone()?
        else {
            return Ok(Deletion::Absent);
        };
        if is_in_use(&versions) {
            let enabled: Vec<_> = versions
                .iter()
                .filter(|it| it.is_enabled())
                .take(10)
                .map(|it| it.number().to_string())
                .collect();
            return Err(Error::permanent(format!("{name} was not touched, because it has enabled versions that this stack does not hold: {}", enabled.join(", ")))
                .advise("Disable them. Or, to erase them for good, first set `deletionPolicy` to DELETE, in a `pulumi up` of its own."));
        }
        op.api.call::<IgnoredAny>(op.cx, &op.api.deleting(name)).await.or_gone()?;
        match versions.iter().filter(|it| it.state != "DESTROYED").count() {
            0 => {}
            1 => op.cx.report.info(format!("{name} has been erased for good, with 1 version")),
            count => op.cx.report.info(format!("{name} has been erased for good, with {count} versions")),
        }
        Ok(Deletion::Done)
    }
}

impl Normalized for Secret {
    fn normalize_state(prior: &mut Prior, _: &Properties) {
        fields::respell_replication(prior);
    }
}

impl HasDependents for Secret {
    fn standing(facts: &Facts, inputs: &Properties) -> Option<Standing> {
        let protected = inputs.get(Inputs::DELETION_PROTECTION) == Some(true)
            || inputs.get(consent::POLICY) == Some(DeletionPolicy::Prevent);
        Standing::by_identity(facts).map(|standing| Standing { protected, ..standing })
    }
}

fn name(want: &Inputs, settings: &Settings) -> Result<ObjectName> {
    Ok(ObjectName::new(
        ProjectId::or_default(want.project.as_ref(), settings)?,
        SECRET,
        [generated(&want.secret_id)?],
    ))
}

fn protection(prior: &Prior) -> Option<Error> {
    (prior.outputs.get(Inputs::DELETION_PROTECTION) == Some(true)).then(|| {
        Error::permanent(format!("{} has `deletionProtection`", prior.id))
            .advise("First set that to false, in a `pulumi up` of its own.")
    })
}

/// A list can lag for minutes, so it is trusted only for the versions that are not in the way.
async fn versions(op: &Op<'_, Secret>, name: &ObjectName) -> Result<Vec<Version>> {
    let mut all: Vec<Version> = op.api.list(op.cx, &format!("{name}/versions"), "versions").await?;
    if let Some(first) = all.iter_mut().find(|it| it.is_enabled()) {
        *first = op.api.call(op.cx, &op.api.reading(name.version(first.number()))).await?;
    }
    all.extend(wire::above(op.cx, &op.api, name, all.iter().map(Version::number).max().unwrap_or(0)).await?);
    Ok(all)
}

/// A version depends on its secret, so one that this run adds comes too late for its alias.
async fn possible_aliases(op: &Op<'_, Secret>, name: &ObjectName, want: &Inputs) -> Result<Labels> {
    let highest = wire::highest(op.cx, &op.api, name).await?;
    let (possible, early): (Labels, Labels) = want
        .version_aliases
        .clone()
        .into_iter()
        .partition(|(_, it)| it.parse().is_ok_and(|number: u64| number <= highest));
    early.keys().for_each(|alias| defer(op, alias));
    let had = map(&op.api.call(op.cx, &op.api.reading(name)).await?, "versionAliases");
    Ok(had.into_iter().filter(|(alias, _)| early.contains_key(alias)).chain(possible).collect())
}

fn defer(op: &Op<'_, Secret>, alias: &str) {
    op.cx.report.warn(format!(
        "the alias `{alias}` is left for the next `pulumi up`, because its version does not exist yet"
    ));
}

fn map(live: &Json, field: &str) -> Labels {
    typed(live[field].clone()).unwrap_or_default()
}

pub fn facts(live: &Json) -> Facts {
    let [owner, identity] =
        [&live["labels"][OWNER_LABEL], &live["createTime"]].map(|it| it.as_str().map(String::from));
    Facts { owner, identity, ..Facts::default() }
}

/// `known` has the outputs so far, or the inputs that have just been written. An import has neither.
fn state(
    op: &Op<'_, Secret>,
    name: &ObjectName,
    mut live: Json,
    selection: &Selection,
    known: Option<&Json>,
) -> Result<StateOf<Secret>> {
    let (facts, shown, annotations) =
        (facts(&live), selection.show(&map(&live, "labels")), map(&live, "annotations"));
    live.get_mut("replication").into_iter().for_each(|it| rename(it, "automatic", "auto"));
    let fillers = json!({"secretId": name.id(), "project": name.project, "effectiveAnnotations": annotations, "pulumiLabels": {}, "effectiveLabels": {}});
    fill_in(&mut live, fillers);
    let mut outputs: Outputs = typed(live)?;
    (outputs.labels, outputs.pulumi_labels, outputs.effective_labels) =
        (shown.declared, shown.managed, shown.effective);
    if let Some(known) = known {
        outputs.annotations.retain(|key, _| !known["annotations"][key].is_null());
        outputs.project = typed(known["project"].clone()).unwrap_or(outputs.project);
        outputs.ttl = typed(known["ttl"].clone()).ok().filter(|_| outputs.expire_time.is_some());
        outputs.rotation =
            fields::rotation(outputs.rotation, typed(known["rotation"].clone()).ok(), Time(op.run.now()));
    }
    Ok(State { id: name.clone(), outputs, facts })
}
