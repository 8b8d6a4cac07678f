//! An instance.

mod addresses;
mod api;
mod defaults;
mod inherited;
mod interfaces;
mod launch;
mod metadata;
mod need;
mod network;
mod observe;
mod options;
mod password;
mod processor;
mod profile;
mod public_address;
mod resize;
mod restart;
mod spot;
mod update;
mod volumes;

use serde_json::json;
use steady_core::error::{Error, Result};
use steady_core::net::{Progress, wait_until};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Found, Lead, Life, Normalized, Op, Parent, Prior, Problems, Reading,
    Resource, Resumable, Review, Roles, Seen, StateOf, Timing,
};
use steady_core::value::{Field, Object, Properties};

use super::is_id;
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::iam::profile_life;
use crate::known::Known;
use crate::optional::{Optional, is_lacking};
use crate::regional::{self, RegionalId};
use crate::tags::{self, Tagged};
use crate::types::Settings;
use crate::types::aws_ec2::{InstanceInputs as Inputs, InstanceOutputs as Outputs};
use crate::types::aws_iam::InstanceProfileInputs;

const PROTECTIONS: [Field<bool>; 2] = [Inputs::DISABLE_API_TERMINATION, Inputs::DISABLE_API_STOP];

const UNPROTECT: &str = "Turn the protection off, or set `forceDestroy`, and run `pulumi up` first.";

pub struct Instance;

impl Resource for Instance {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RegionalId;

    const TIMING: Timing = regional::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().resumable();

    fn parse_id(text: &str, _: &Settings) -> Result<RegionalId> {
        RegionalId::parse(text, "an instance's ID such as `i-0123abcd`", |id| is_id(id, "i-"))
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
        super::check_user_data(inputs, problems);
        volumes::check(inputs, problems);
        interfaces::check(inputs, problems);
        for field in [Inputs::AMI, Inputs::INSTANCE_TYPE] {
            if inputs.is_unset(Inputs::LAUNCH_TEMPLATE) && !inputs.values.contains_key(field.name) {
                problems.with(field, "is required without a `launchTemplate`");
            }
        }
        if inputs.get(Inputs::LAUNCH_TEMPLATE).is_some_and(|it| it.id.is_none() && it.name.is_none()) {
            problems.with(Inputs::LAUNCH_TEMPLATE, "needs an `id` or a `name`");
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
        defaults::review(review);
        password::review(review);
        restart::review(review);
        network::review(review);
        addresses::review(review);
        public_address::review(review);
        let Prior { id, outputs, .. } = review.prior;
        let is_on = |field| outputs.get(field) == Some(true);
        let protection = PROTECTIONS.into_iter().find(|it| is_on(*it) && !is_on(Inputs::FORCE_DESTROY));
        let refusal =
            |it: Field<bool>| Error::permanent(format!("`{}` protects it", it.name)).advise(UNPROTECT);
        review.replacement().refuse(protection.map(refusal));
        review.replacement().warn(format!(
            "replacing this instance terminates {id}, with the volumes that are deleted on termination"
        ));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        launch::launch(op, want).await
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        launch::locate(op, want).await
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RegionalId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let region = id.region(&op.api, op.cx, prior).await?;
        let ec2 = op.api.client(op.cx, Product::Ec2, Some(&region), id);
        let instance = match api::describe(&ec2).await? {
            None => return Ok(Reading::Absent),
            Some(instance) if instance.is_ending() => {
                return Ok(Reading::Ended(
                    (instance.condition() + &spot::successor_warning(&instance, prior)).into(),
                ));
            }
            Some(instance) => instance,
        };
        let tagged = match Tagged::stored(prior, op.settings()) {
            // An interrupted launch has not seen its template's tags yet.
            stored if prior.is_some_and(launch::was_interrupted) => {
                stored.leaving_the_rest(&instance.tag_set, op.settings())
            }
            stored => stored.observe(&instance.tag_set, op.settings()),
        };
        let trimmed = prior.map(|prior| {
            let mut trimmed = prior.clone();
            Self::normalize_state(&mut trimmed, &prior.inputs);
            trimmed
        });
        let prior = trimmed.as_ref();
        let (stored, declared) = (Known::stored(prior), prior.map_or(Known::stored(None), Known::declared));
        let mut live = observe::fully(&ec2, region, &instance, [&stored, &declared], tagged).await?;
        public_address::note_guess(&mut live, &instance, prior);
        if let Some(prior) = prior {
            volumes::keep_detached(&ec2, prior, &mut live.outputs);
        }
        live.facts.notes.extend(prior.and_then(|prior| prior.unfinished_note(restart::STOPPED_BY_US)));
        Ok(Reading::Live(live))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        update::update(op, live, change).await
    }

    async fn find(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Option<Found>> {
        let ec2 =
            op.api.client(op.cx, Product::Ec2, Some(&id.region(&op.api, op.cx, Some(prior)).await?), id);
        Ok(api::describe(&ec2).await?.map(|instance| Found {
            facts: Tagged::default().facts(tags::mark(&instance.tag_set), None),
            ended: instance.is_ending(),
            seen: Seen::new(instance),
        }))
    }

    async fn delete(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Deletion> {
        let ec2 =
            op.api.client(op.cx, Product::Ec2, Some(&id.region(&op.api, op.cx, Some(prior)).await?), id);
        let instance: &api::Described = prior.found.seen.get()?;
        spot::cancel_request(&ec2, instance).await.optional(spot::may_relaunch(prior))?;
        if !instance.is_ending() {
            // A spot instance has no protections, and refuses to be told so.
            let has_protections = instance.spot_instance_request_id.is_none();
            terminate(&ec2, has_protections && prior.outputs.get(Inputs::FORCE_DESTROY) == Some(true))
                .await?;
        }
        // Its subnet and security groups cannot be deleted any earlier.
        let look = || async {
            Ok(match api::describe(&ec2).await?.filter(|instance| instance.state() != "terminated") {
                Some(instance) => {
                    Progress::Waiting(format!("the instance to be terminated; it is {}", instance.state()))
                }
                None => Progress::Done(()),
            })
        };
        wait_until(op.cx, look).await?;
        let kept = instance.block_device_mapping.iter().filter(|device| !device.ebs.delete_on_termination);
        let kept: Vec<_> = kept.map(|device| device.ebs.volume_id.as_str()).collect();
        if !kept.is_empty() {
            op.cx
                .report
                .info(format!("these volumes remain, and are charged until deleted: {}", kept.join(", ")));
        }
        Ok(Deletion::Done)
    }
}

impl Normalized for Instance {
    fn normalize_import(inputs: &mut Object) {
        volumes::normalize_import(inputs);
    }

    fn normalize_state(prior: &mut Prior, inputs: &Properties) {
        inherited::respell(prior, inputs);
        defaults::fill_in(prior, inputs);
        volumes::forget_undeclared(prior, inputs);
        volumes::forget_detached(&mut prior.outputs.values, inputs);
    }
}

impl Resumable for Instance {
    fn note_begun(prior: &mut Prior, inputs: &Properties) {
        restart::note_begun(prior, inputs);
    }
}

impl Dependent for Instance {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        let profile = Outputs::IAM_INSTANCE_PROFILE;
        Some(Parent::new::<InstanceProfileInputs>(outputs.get(profile)?, Bond::Use(profile.name)))
    }

    async fn parent_life(op: &Op<'_, Self>, profile: &str) -> Result<Option<Life>> {
        profile_life(&op.api, op.cx, profile).await
    }
}

/// A protection that cannot be lifted matters only if it is on, which the terminate shows.
async fn terminate(ec2: &Client<'_>, force: bool) -> Result<()> {
    let mut not_lifted = None;
    for protection in PROTECTIONS.iter().filter(|_| force) {
        match api::set_attribute(ec2, protection.name, false).await {
            Err(error) if is_lacking(&error) => not_lifted = Some(error),
            lifted => lifted?,
        }
    }
    ec2.write("TerminateInstances", json!({"InstanceId": [ec2.subject]})).await.map_err(|error| {
        match error.has_code("OperationNotPermitted") {
            true => not_lifted.unwrap_or_else(|| error.advise(UNPROTECT)),
            false => error,
        }
    })
}
