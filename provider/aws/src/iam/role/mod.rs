//! A role.

mod policies;

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{OrGone, Result};
use steady_core::net::retry;
use steady_core::resource::{
    Change, Deletion, Facts, Found, Granting, HasDependents, Lead, Op, Prior, Problems, Reading, Resource,
    Resumable, Review, Roles, Standing, State, StateOf, Timing,
};
use steady_core::value::Properties;

use super::api::{RoleData, RoleReply};
use super::history::Tie;
use super::instance_profile::add_role;
use super::lag::conflict_is_lag;
use super::{attachment, role_policy};
use crate::Aws;
use crate::client::{Client, missing_is_lag};
use crate::formats::{IamName, RoleName};
use crate::known::Known;
use crate::named::{self, Marks};
use crate::optional::Optional;
use crate::tags::{self, Tagged, retag};
use crate::types::Settings;
use crate::types::aws_iam::{RoleInputs as Inputs, RoleOutputs as Outputs};

const SESSION_SECONDS: std::ops::RangeInclusive<i64> = 3600..=43200;

pub struct Role;

impl Resource for Role {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RoleName;

    const TIMING: Timing = super::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.granting().has_dependents().resumable();

    fn parse_id(text: &str, _: &Settings) -> Result<RoleName> {
        super::parse(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
        problems.unless_within(inputs, Inputs::MAX_SESSION_DURATION, SESSION_SECONDS);
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let name = &named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let (iam, (mark, tagged)) = (op.api.iam(op.cx, name), Tagged::fresh(op, &want.tags)?);
        let params = json!({
            "RoleName": name,
            "Path": want.path,
            "AssumeRolePolicyDocument": want.assume_role_policy.to_wire(),
            "Description": want.description,
            "MaxSessionDuration": want.max_session_duration,
            "PermissionsBoundary": want.permissions_boundary,
            "Tags": tags::to_wire(&tagged.with_mark(mark.as_deref())),
        });
        let send = || async {
            let reply =
                iam.attempt_with_principals("CreateRole", &params, Some(&want.assume_role_policy)).await;
            reply.map(|reply: RoleReply| reply.role).map_err(policies::boundary_may_lag)
        };
        let look = |iam| async move { Client::role(&iam, name.as_str()).await };
        let marks: Marks<RoleData> = (mark.as_deref(), |role| tags::mark(&role.tags));
        let role = named::create(op, &iam, marks, send, look, |_| name.to_string()).await?;

        // The reply to a create leaves some properties out.
        let mut created = state(role, &Known::wanted(want)?, tagged);
        created.facts.owner = mark;
        set_properties(&mut created.outputs, want);
        op.exists(&created)?;
        iam.visible(|| look(iam.clone())).await?;
        // A profile that steady does not hold in this stack has no update to bring it the new role.
        for profile in op.api.iam_history().take_emptied(name) {
            add_role(&iam, &profile, name).await?;
            op.cx.report.info(format!("the instance profile `{profile}` holds the new role"));
        }
        policies::give(op, &iam, &mut created, want).await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let all =
            named::listed(op.api.iam(op.cx, "a new role"), "ListRoles", json!({"PathPrefix": want.path}));
        named::locate(op, &want.name, want.name_prefix.as_ref(), all).await
    }

    async fn read(
        op: &Op<'_, Self>,
        name: &RoleName,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let (iam, known) = (op.api.iam(op.cx, name), Known::stored(prior));
        let Some(role) = iam.role(name.as_str()).await? else { return Ok(Reading::Absent) };
        let tagged = Tagged::stored(prior, op.settings()).observe(&role.tags, op.settings());
        let mut live = state(role, &known, tagged);
        live.facts.notes.extend(prior.and_then(|prior| prior.unfinished_note(policies::BEING_ADDED)));
        let listed = policies::read(&iam, prior, &mut live.outputs).await.or_gone()?;
        Ok(listed.map_or(Reading::Absent, |()| Reading::Live(live)))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (name, want) = (live.id.clone(), &change.want);
        let iam = op.api.iam(op.cx, &name);
        if change.touches(Inputs::ASSUME_ROLE_POLICY) {
            let policy = &want.assume_role_policy;
            let params = json!({"RoleName": name, "PolicyDocument": policy.to_wire()});
            let send =
                || iam.attempt_with_principals::<IgnoredAny>("UpdateAssumeRolePolicy", &params, Some(policy));
            retry(op.cx, || async { send().await.map_err(missing_is_lag) }).await?;
        }
        if change.touches(Inputs::DESCRIPTION) || change.touches(Inputs::MAX_SESSION_DURATION) {
            let (description, seconds) =
                (want.description.as_deref().unwrap_or_default(), want.max_session_duration);
            let params = json!({"RoleName": name, "Description": description, "MaxSessionDuration": seconds});
            iam.write("UpdateRole", params).await?;
        }
        if change.touches(Inputs::PERMISSIONS_BOUNDARY) {
            policies::set_boundary(&iam, &name, want.permissions_boundary.as_ref()).await?;
            policies::note_boundary_released(&iam, &name, change.prior);
        }
        policies::update(op, &iam, &mut live, change).await?;
        iam.retag_iam("Role", "RoleName", retag!(op, live, change)).await?;
        set_properties(&mut live.outputs, want);
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, name: &RoleName, _: &Prior) -> Result<Option<Found>> {
        let role = op.api.iam(op.cx, name).role(name.as_str()).await?;
        Ok(role.map(|role| Found::live(Tagged::default().facts(tags::mark(&role.tags), Some(&role.role_id)))))
    }

    async fn delete(op: &Op<'_, Self>, name: &RoleName, prior: &Prior) -> Result<Deletion> {
        let iam = op.api.iam(op.cx, name);
        let params = json!({"RoleName": name});
        // The policies go first: if one of them holds the role, its instances keep working.
        let attempt = || async {
            let policies_listed = policies::release(&iam, name, prior).await?;
            let profiles = iam.profiles_holding(name.as_str()).await.optional(false)?;
            let listed = policies_listed && profiles.is_some();
            leave_profiles(&iam, name, profiles.unwrap_or_default()).await?;
            iam.attempt::<IgnoredAny>("DeleteRole", &params)
                .await
                .map_err(|error| conflict_is_lag(error, listed))
        };
        let deleted = retry(op.cx, attempt).await.or_gone()?;
        policies::note_boundary_released(&iam, name, prior);
        Ok(deleted.map_or(Deletion::Absent, |_| Deletion::Done))
    }
}

impl Granting for Role {
    fn grants(inputs: &Properties, _: &Settings) -> Vec<String> {
        let Some(role) = inputs.get(Inputs::NAME) else { return Vec::new() };
        let attached = inputs.get(Inputs::MANAGED_POLICY_ARNS).into_iter().flatten();
        let inline = inputs.get(Inputs::INLINE_POLICIES).into_iter().flatten();
        let inline = inline.map(|policy| role_policy::grant_key(&role, &policy.name));
        attached.map(|arn| attachment::grant_key(&role, &arn)).chain(inline).collect()
    }
}

impl Resumable for Role {
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        let (attached, inline) =
            (inputs.get(Inputs::MANAGED_POLICY_ARNS), inputs.get(Inputs::INLINE_POLICIES));
        policies::note_additions(
            &mut prior.facts,
            &attached.unwrap_or_default(),
            &inline.unwrap_or_default(),
        );
    }
}

impl HasDependents for Role {
    fn standing(facts: &Facts, _: &Properties) -> Option<Standing> {
        Standing::by_identity(facts)
    }
}

async fn leave_profiles(iam: &Client<'_>, role: &RoleName, profiles: Vec<IamName>) -> Result<()> {
    let history = iam.aws.iam_history();
    for profile in profiles {
        let is_stale = history.was_cut(role.as_str(), Tie::Profile, profile.as_str());
        iam.take_role_out(&profile, role).await?;
        if !is_stale {
            iam.cx.report.warn(format!(
                "the role was taken out of the instance profile `{profile}`. \
                 If another stack holds the profile and no successor takes its place in this run, refresh that stack"
            ));
            history.note_emptied(profile, role);
        }
    }
    Ok(())
}

fn set_properties(outputs: &mut Outputs, want: &Inputs) {
    outputs.assume_role_policy = want.assume_role_policy.clone();
    outputs.description = want.description.clone();
    outputs.max_session_duration = want.max_session_duration;
    outputs.permissions_boundary = want.permissions_boundary.clone();
}

/// Without the role's policies.
fn state(role: RoleData, known: &Known, tagged: Tagged) -> StateOf<Role> {
    let facts = tagged.facts(tags::mark(&role.tags), Some(&role.role_id));
    let outputs = Outputs {
        name: role.role_name.clone(),
        path: role.path,
        assume_role_policy: known.spelling(Inputs::ASSUME_ROLE_POLICY, role.assume_role_policy_document),
        description: role.description,
        max_session_duration: role.max_session_duration.unwrap_or(*SESSION_SECONDS.start()),
        permissions_boundary: role
            .permissions_boundary
            .and_then(|boundary| boundary.permissions_boundary_arn),
        managed_policy_arns: Vec::new(),
        inline_policies: Vec::new(),
        tags: tagged.declared,
        tags_all: tagged.all,
        arn: role.arn,
        unique_id: role.role_id,
        create_date: role.create_date,
    };
    State { id: role.role_name, outputs, facts }
}
