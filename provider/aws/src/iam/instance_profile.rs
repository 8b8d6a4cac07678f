//! An instance profile, which holds at most one role.

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, OrGone, Result};
use steady_core::format::Text;
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Found, Function, HasDependents, Lead, Life, Op, Parent, Prior,
    Problems, Reading, Resource, Review, Roles, Seen, Standing, State, StateOf, Timing,
};
use steady_core::value::Properties;

use super::api::{ProfileData, ProfileReply};
use super::lag::{GRACE, conflict_is_lag};
use super::lives;
use crate::Aws;
use crate::client::{Client, READ_LAG};
use crate::errors::{is_denied, lag};
use crate::formats::{IamName, RoleName};
use crate::named::{self, Marks};
use crate::tags::{self, Tagged, retag};
use crate::types::Settings;
use crate::types::aws_iam::{
    GetInstanceProfileArgs, GetInstanceProfileResult, InstanceProfileInputs as Inputs,
    InstanceProfileOutputs as Outputs,
};

pub struct InstanceProfile;

impl Resource for InstanceProfile {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = IamName;

    const TIMING: Timing = super::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.has_dependents().dependent();

    fn parse_id(text: &str, _: &Settings) -> Result<IamName> {
        super::parse(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = &named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let (iam, (mark, tagged)) = (op.api.iam(op.cx, name), Tagged::fresh(op, &want.tags)?);
        let all_tags = tags::to_wire(&tagged.with_mark(mark.as_deref()));
        let params = json!({"InstanceProfileName": name, "Path": want.path, "Tags": all_tags});
        let send = || async {
            Ok(iam.attempt::<ProfileReply>("CreateInstanceProfile", &params).await?.instance_profile)
        };
        let look = |iam| async move { Client::profile(&iam, name.as_str()).await };
        let marks: Marks<ProfileData> = (mark.as_deref(), |profile| tags::mark(&profile.tags));
        let profile = named::create(op, &iam, marks, send, look, |_| name.to_string()).await?;
        let mut created = state(profile, tagged);
        created.facts.owner = mark;
        op.exists(&created)?;
        iam.visible(|| look(iam.clone())).await?;
        if let Some(role) = &want.role {
            add_role(&iam, name, role).await?;
            created.outputs.role = Some(role.clone());
        }
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let iam = op.api.iam(op.cx, "a new instance profile");
        let all = named::listed(iam, "ListInstanceProfiles", json!({"PathPrefix": want.path}));
        named::locate(op, &want.name, want.name_prefix.as_ref(), all).await
    }

    async fn read(
        op: &Op<'_, Self>,
        name: &IamName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let Some(profile) = op.api.iam(op.cx, name).profile(name.as_str()).await? else {
            return Ok(Reading::Absent);
        };
        let tagged = Tagged::stored(prior, op.settings()).observe(&profile.tags, op.settings());
        Ok(Reading::Live(state(profile, tagged)))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (iam, want) = (op.api.iam(op.cx, &live.id), change.want.role.as_ref());
        if change.touches(Inputs::ROLE) || change.parent_is_new {
            let mut old: Vec<_> =
                live.outputs.role.take().into_iter().chain(change.prior.outputs.get(Outputs::ROLE)).collect();
            old.dedup();
            old.retain(|old| want.is_none_or(|want| !want.same(old)));
            if let Some(role) = want.filter(|_| !old.is_empty()) {
                ensure_role_exists(&iam, role).await?;
            }
            for role in &old {
                iam.take_role_out(&live.id, role).await?;
            }
            if let Some(role) = want {
                add_role(&iam, &live.id, role).await?;
            }
            live.outputs.role = want.cloned();
        }
        iam.retag_iam("InstanceProfile", "InstanceProfileName", retag!(op, live, change)).await?;
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, name: &IamName, _: &Prior) -> Result<Option<Found>> {
        let profile = op.api.iam(op.cx, name).profile(name.as_str()).await?;
        let live = profile.map(|profile| state(profile, Tagged::default()));
        Ok(live.map(|live| Found {
            seen: Seen::new::<Option<RoleName>>(live.outputs.role),
            ..Found::live(live.facts)
        }))
    }

    async fn delete(op: &Op<'_, Self>, name: &IamName, prior: &Prior) -> Result<Deletion> {
        let (iam, params) = (op.api.iam(op.cx, name), json!({"InstanceProfileName": name}));
        if let Some(role) = prior.found.seen.get::<Option<RoleName>>()? {
            iam.take_role_out(name, role).await?;
        }
        // After a conflict the lifecycle layer finds the profile again, with the role that it has then.
        let deleted = iam.attempt::<IgnoredAny>("DeleteInstanceProfile", &params).await.or_gone();
        Ok(deleted
            .map_err(|error| conflict_is_lag(error, true))?
            .map_or(Deletion::Absent, |_| Deletion::Done))
    }
}

impl HasDependents for InstanceProfile {
    fn standing(facts: &Facts, _: &Properties) -> Option<Standing> {
        Standing::by_identity(facts)
    }
}

impl Dependent for InstanceProfile {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        lives::role_in(outputs, Outputs::ROLE, Bond::Use(Inputs::ROLE.name))
    }

    async fn parent_life(op: &Op<'_, Self>, role: &str) -> Result<Option<Life>> {
        lives::role_life(&op.api, op.cx, role).await
    }
}

/// A mistyped role must not cost running instances the one that they have.
async fn ensure_role_exists(iam: &Client<'_>, role: &RoleName) -> Result<()> {
    let missing =
        || Error::permanent(format!("IAM has no role `{role}`")).advise("The profile keeps its role.");
    let look = || async { iam.role(role.as_str()).await?.map(drop).ok_or_else(|| lag(missing(), GRACE)) };
    match retry(&iam.cx, look).await {
        Err(error) if is_denied(&error) => Ok(()),
        other => other,
    }
}

pub(super) async fn add_role(iam: &Client<'_>, profile: &IamName, role: &RoleName) -> Result<()> {
    let params = json!({"InstanceProfileName": profile, "RoleName": role});
    let holds = |cx| async move {
        let roles =
            iam.within(cx).profile(profile.as_str()).await?.map(|profile| profile.roles).unwrap_or_default();
        Ok(roles.iter().any(|held| held.role_name.same(role)).then_some(()))
    };
    let send = || async {
        match iam.attempt_on_role("AddRoleToInstanceProfile", &params, role, None).await {
            // The profile is full: of this role, or of one whose removal is on its way.
            Err(error) if error.has_code("LimitExceeded") => {
                holds(iam.cx.clone()).await?.ok_or_else(|| lag(error, GRACE))
            }
            other => other,
        }
    };
    create_once(&iam.cx, format!("the role of {profile}"), READ_LAG, send, holds).await
}

fn state(profile: ProfileData, tagged: Tagged) -> StateOf<InstanceProfile> {
    let facts = tagged.facts(tags::mark(&profile.tags), Some(&profile.instance_profile_id));
    let outputs = Outputs {
        name: profile.instance_profile_name.clone(),
        path: profile.path,
        role: profile.roles.into_iter().next().map(|role| role.role_name),
        tags: tagged.declared,
        tags_all: tagged.all,
        arn: profile.arn,
        unique_id: profile.instance_profile_id,
        create_date: profile.create_date,
    };
    State { id: profile.instance_profile_name, outputs, facts }
}

pub struct GetInstanceProfile;

impl Function for GetInstanceProfile {
    type Args = GetInstanceProfileArgs;
    type Api = Aws;

    async fn call(
        cx: &Context,
        aws: &Aws,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetInstanceProfileResult> {
        aws.caller(cx).await?;
        let (iam, name) = (aws.iam(cx, &args.name), args.name.as_str());
        let profile = confirm(cx, READ_LAG, Option::is_none, || iam.profile(name)).await?;
        let profile =
            profile.ok_or_else(|| Error::permanent(format!("IAM has no instance profile `{name}`")))?;
        let role =
            profile.roles.into_iter().next().map(|role| (role.arn, role.role_id, role.role_name.to_string()));
        let (role_arn, role_id, role_name) = role.unwrap_or_default();
        Ok(GetInstanceProfileResult {
            name: profile.instance_profile_name,
            id: profile.instance_profile_id,
            arn: profile.arn,
            path: profile.path.to_string(),
            create_date: profile.create_date,
            role_arn,
            role_id,
            role_name,
        })
    }
}
