//! Changes that need a stopped instance: its type, CPU options and user data, and some of its `options`.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{Error, Kind, Result};
use steady_core::format::Base64;
use steady_core::net::retry;
use steady_core::resource::{Action, Change, Op, Prior, Review, StateOf};
use steady_core::value::{Path, Properties};

use super::api::{self, Described};
use super::observe::show_condition;
use super::options::{self, Modification};
use super::processor::{self, Layout};
use super::{Inputs, Instance, Outputs, spot};
use crate::client::{Client, missing_is_lag};
use crate::ec2::user_data;
use crate::errors::{lag, says};
use crate::types::aws_ec2::{InstanceCpuOptions, Switch};

/// A note in the state of an unfinished update: the next one has to start the instance.
pub const STOPPED_BY_US: &str = "stoppedForUpdate";

/// How long EC2 may go by an instance's old type or state.
const SETTLING: Duration = Duration::from_secs(5 * 60);

/// Refusals that an earlier attempt, whose reply was lost, must have met too.
const NEVER_STOPS: [&str; 2] = ["UnsupportedOperation", "OperationNotPermitted"];

pub fn review(review: &mut Review<'_>) {
    let data_of = |side: &Properties| {
        user_data(side.get(Inputs::USER_DATA).as_ref(), side.get(Inputs::USER_DATA_BASE64).as_ref())
    };
    let (old, new) = (data_of(&review.prior.outputs), data_of(review.inputs));
    let respelt = new.is_some() && old == new;
    let new_data =
        !respelt && (review.differs(Inputs::USER_DATA) || review.differs(Inputs::USER_DATA_BASE64));
    if new_data && review.inputs.get(Inputs::USER_DATA_REPLACE_ON_CHANGE) == Some(true) {
        review.treat_as(Inputs::USER_DATA, Action::Replace);
        review.treat_as(Inputs::USER_DATA_BASE64, Action::Replace);
    }
    // One that cannot be stopped gets other CPU options only by a new launch.
    if spot::refusal(review.prior, false).is_some() {
        review.treat_as(Inputs::CPU_OPTIONS, Action::Replace);
    }
    let causes = [
        (review.differs(Inputs::INSTANCE_TYPE), "type"),
        (review.differs(Inputs::CPU_OPTIONS), "CPU options"),
        (new_data, "user data"),
        (
            options::needs_a_stop(
                |name| review.differing().any(|it| it == name),
                review.inputs,
                &review.prior.outputs,
            ),
            "placement or host name",
        ),
    ];
    let causes: Vec<_> = causes.into_iter().filter_map(|(changes, what)| changes.then_some(what)).collect();
    if causes.is_empty() {
        return;
    }
    let id = &review.prior.id;
    // A refusal here would also stop a program that has `replaceOnChanges`.
    let warning = match spot::refusal(review.prior, review.differs(Inputs::INSTANCE_TYPE)) {
        Some(refusal) => format!("an update in place will be refused: {refusal}"),
        None => format!(
            "changing its {} needs a stopped instance. If {id} is running, it is stopped and started again, \
             and loses its instance store and any automatic public address",
            causes.join(" and ")
        ),
    };
    review.update().warn(warning);
    for output in [Outputs::INSTANCE_STATE, Outputs::PUBLIC_IP, Outputs::PUBLIC_DNS] {
        review.mark_unknown(output);
    }
    if review.differs(Inputs::PRIVATE_DNS_NAME_OPTIONS) {
        review.mark_unknown(Outputs::PRIVATE_DNS);
    }
    if review.differs(Inputs::PLACEMENT_GROUP) || review.differs(Inputs::PLACEMENT_GROUP_ID) {
        review.mark_unknown(Outputs::PLACEMENT_GROUP);
        review.mark_unknown(Outputs::PLACEMENT_GROUP_ID);
        review.mark_unknown(Outputs::PLACEMENT_PARTITION_NUMBER);
    }
    if review.differs(Inputs::INSTANCE_TYPE) {
        review.mark_unknown(Outputs::CPU_OPTIONS);
        review.mark_unknown(Outputs::CREDIT_SPECIFICATION);
    }
}

/// A killed update may have stopped the instance. Starting one that runs does nothing.
pub fn note_begun(prior: &mut Prior, inputs: &Properties) {
    let offline = [
        Inputs::INSTANCE_TYPE.name,
        Inputs::CPU_OPTIONS.name,
        Inputs::USER_DATA.name,
        Inputs::USER_DATA_BASE64.name,
    ];
    let changes = |path: Path| path.find(&prior.inputs.values) != path.find(&inputs.values);
    if offline.into_iter().map(Path::of).chain(options::offline_paths()).any(changes)
        && prior.outputs.get(Outputs::INSTANCE_STATE).as_deref() == Some("running")
    {
        prior.facts.notes.insert(STOPPED_BY_US.into(), "true".into());
    }
}

/// What has to be set while the instance is stopped.
pub struct Offline<'a> {
    instance_type: Option<&'a str>,
    layout: Option<Layout>,
    user_data: Option<Base64>,
    others: Vec<Modification>,
}

impl<'a> Offline<'a> {
    /// Stopping is costly, so only what two reads agree on is skipped. Fails, before anything has
    /// been changed, if the instance could not be stopped or started.
    pub async fn plan(
        ec2: &Client<'_>,
        now: &Described,
        live: &Outputs,
        change: &'a Change<'_, Inputs>,
    ) -> Result<Self> {
        let want = &change.want;
        let instance_type = want.instance_type.as_deref();
        let instance_type = instance_type.filter(|kind| {
            change.touches(Inputs::INSTANCE_TYPE) && [&live.instance_type, &now.instance_type] != [kind; 2]
        });
        let mut data = None;
        if change.touches(Inputs::USER_DATA) || change.touches(Inputs::USER_DATA_BASE64) {
            let wanted = user_data(want.user_data.as_ref(), want.user_data_base64.as_ref());
            let read = user_data(live.user_data.as_ref(), live.user_data_base64.as_ref());
            if wanted != read || wanted != api::attribute(ec2, "userData").await? {
                data = Some(wanted.unwrap_or(Base64(Vec::new())));
            }
        }
        // A new type comes with its own CPU options.
        let declared = processor::layout(want.cpu_options.as_ref());
        let [read, again] = [&live.cpu_options, &now.cpu_options].map(|it| processor::layout(it.as_ref()));
        let lacks = |layout| processor::completed(declared, layout) != layout;
        let relaid = (instance_type.is_some() && declared != [None; 2])
            || (change.touches(Inputs::CPU_OPTIONS) && (lacks(read) || lacks(again)));
        let layout = relaid
            .then(|| processor::completed(declared, if instance_type.is_some() { [None; 2] } else { again }));
        let mut others = options::offline(now, live, change);
        let nested =
            |options: Option<&InstanceCpuOptions>| options.and_then(|it| it.nested_virtualization.clone());
        let has = |wanted: &Switch| {
            [&live.cpu_options, &now.cpu_options]
                .iter()
                .all(|it| nested(it.as_ref()).unwrap_or(Switch::Disabled) == *wanted)
        };
        if let Some(wanted) =
            nested(want.cpu_options.as_ref()).filter(|it| change.touches(Inputs::CPU_OPTIONS) && !has(it))
        {
            others.push(("ModifyInstanceCpuOptions", json!({"NestedVirtualization": wanted})));
        }
        let mut plan = Self { instance_type, layout, user_data: data, others };
        if let Some(refusal) =
            spot::refusal(change.prior, instance_type.is_some()).filter(|_| plan.is_needed())
        {
            return Err(refusal);
        }
        if instance_type.is_some() {
            spot::ensure_type_can_change(now)?;
        }
        let kind = want.instance_type.as_deref().unwrap_or(&now.instance_type);
        if (instance_type.is_some() || relaid)
            && let Some(offer) = processor::offer(ec2, kind).await?
        {
            offer.ensure_runs(&now.architecture)?;
            offer.ensure_allows(declared)?;
            plan.layout = layout
                .filter(|_| offer.has_choices())
                .map(|it| processor::completed(it, offer.default_layout()));
        }
        if plan.is_needed()
            && now.state() == "running"
            && want.disable_api_stop.unwrap_or(live.disable_api_stop)
            && live.disable_api_stop
        {
            return Err(Error::permanent(
                "the change needs a stopped instance, but `disableApiStop` forbids a stop",
            )
            .advise("Nothing was touched. Set it to false for this update."));
        }
        Ok(plan)
    }

    fn is_needed(&self) -> bool {
        self.instance_type.is_some()
            || self.layout.is_some()
            || self.user_data.is_some()
            || !self.others.is_empty()
    }

    /// Leaves the instance running if it was, also when a change is refused.
    pub async fn carry_out(
        &self,
        op: &Op<'_, Instance>,
        ec2: &Client<'_>,
        live: &mut StateOf<Instance>,
        now: &mut Described,
    ) -> Result<()> {
        let instances = json!({"InstanceId": [ec2.subject]});
        if self.is_needed() && now.state() == "running" {
            live.facts.notes.insert(STOPPED_BY_US.into(), "true".into());
            op.exists(live)?;
            if let Err(error) = ec2.write("StopInstances", instances.clone()).await {
                if NEVER_STOPS.iter().any(|code| error.has_code(code)) {
                    live.facts.notes.remove(STOPPED_BY_US);
                    op.exists(live)?;
                }
                return Err(error);
            }
            *now = api::ensure_reaches(ec2, &["stopped"]).await?;
        }
        let changed = self.set(ec2).await;
        if live.facts.notes.contains_key(STOPPED_BY_US) {
            let start =
                || async { ec2.attempt::<IgnoredAny>("StartInstances", &instances).await.map_err(settling) };
            let started = async {
                retry(op.cx, start).await.map(drop)?;
                api::ensure_reaches(ec2, &["running"]).await
            };
            *now = started
                .await
                .map_err(|error| error.advise("The instance is stopped; the next `pulumi up` starts it."))?;
            live.facts.notes.remove(STOPPED_BY_US);
            op.exists(live)?;
        }
        show_condition(&mut live.outputs, now);
        changed
    }

    async fn set(&self, ec2: &Client<'_>) -> Result<()> {
        let changes = [
            ("InstanceType", self.instance_type.map(String::from)),
            ("UserData", self.user_data.as_ref().map(Base64::to_string)),
        ];
        let attributes = changes
            .into_iter()
            .filter(|(_, value)| value.is_some())
            .map(|(name, value)| ("ModifyInstanceAttribute", json!({name: {"Value": value}})));
        let layout = self.layout.map(|[cores, threads]| {
            ("ModifyInstanceCpuOptions", json!({"CoreCount": cores, "ThreadsPerCore": threads}))
        });
        for (action, mut params) in attributes.chain(layout).chain(self.others.clone()).collect::<Vec<_>>() {
            params["InstanceId"] = json!(ec2.subject);
            retry(&ec2.cx, || async { ec2.attempt::<IgnoredAny>(action, &params).await.map_err(settling) })
                .await?;
        }
        Ok(())
    }
}

fn settling(error: Error) -> Error {
    match error.kind == Kind::Conflict || says(&error, "LaunchPlan instance type does not match") {
        true => lag(error, SETTLING),
        false => missing_is_lag(error),
    }
}
