//! A launch template. Its properties are those of its latest version.

pub(super) mod data;
mod names;
pub(super) mod settings;
mod undeclared;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::error::{Kind, OrGone, Result};
use steady_core::ownership::nonce;
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, State, StateOf, Timing,
};
use steady_core::value::{Properties, from_typed, to_typed};

use self::data::{Version, is_versioned};
use super::{is_id, retag, tag_specification};
use crate::Aws;
use crate::client::Client;
use crate::endpoints::Product;
use crate::formats::AwsRegion;
use crate::known::Known;
use crate::named::{self, Marks};
use crate::regional::{self, RegionalId, import_id};
use crate::tags::{self, Tag, Tagged};
use crate::types::Settings;
use crate::types::aws_ec2::{LaunchTemplateInputs as Inputs, LaunchTemplateOutputs as Outputs};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Template {
    launch_template_id: String,
    launch_template_name: String,
    default_version_number: i64,
    latest_version_number: i64,
    #[serde(default)]
    tag_set: Vec<Tag>,
}

pub struct LaunchTemplate;

impl Resource for LaunchTemplate {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = RegionalId;

    const TIMING: Timing = regional::TIMING;

    fn parse_id(text: &str, _: &Settings) -> Result<RegionalId> {
        RegionalId::parse(text, "a launch template's ID such as `lt-0123abcd`", |id| is_id(id, "lt-"))
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, problems);
        problems.if_both(inputs, Inputs::VPC_SECURITY_GROUP_IDS, Inputs::SECURITY_GROUP_NAMES);
        problems.if_both(inputs, Inputs::INSTANCE_REQUIREMENTS, Inputs::INSTANCE_TYPE);
        if inputs.get(Inputs::UPDATE_DEFAULT_VERSION) == Some(true) {
            problems.if_both(inputs, Inputs::DEFAULT_VERSION, Inputs::UPDATE_DEFAULT_VERSION);
        }
    }

    fn review(review: &mut Review<'_>, settings: &Settings) {
        tags::review(review, settings);
        if review.inputs.get(Inputs::UPDATE_DEFAULT_VERSION) == Some(true)
            && awaiting_default(review.prior).is_some()
        {
            review.require_update("the latest version becomes the default", &[Outputs::DEFAULT_VERSION.name]);
        }
        if review.differing().any(is_versioned) {
            review.mark_unknown(Outputs::LATEST_VERSION);
            if review.inputs.get(Inputs::UPDATE_DEFAULT_VERSION) == Some(true) {
                review.mark_unknown(Outputs::DEFAULT_VERSION);
            }
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            launch_template: Template,
        }
        let name = &named::choose(op, &want.name, want.name_prefix.as_ref())?;
        let region = op.api.region(op.cx, want.region.as_ref()).await?;
        let ec2 = op.api.client(op.cx, Product::Ec2, Some(&region), name);
        let (mark, tagged) = Tagged::fresh(op, &want.tags)?;
        let mut params = new_version(want, Version::default(), &Properties::default(), &region)?;
        params["LaunchTemplateName"] = json!(name);
        params["TagSpecification"] =
            Json::from_iter(tag_specification("launch-template", &tagged.with_mark(mark.as_deref())));

        let send =
            || async { Ok(ec2.attempt::<Reply>("CreateLaunchTemplate", &params).await?.launch_template) };
        let look = |ec2| async move { describe(&ec2, "LaunchTemplateName").await };
        let marks: Marks<Template> = (mark.as_deref(), |template| tags::mark(&template.tag_set));
        let id_of = |holder: Option<&Template>| {
            import_id(holder.map_or(name, |it| &it.launch_template_id), want.region.as_ref())
        };
        let template = named::create(op, &ec2, marks, send, look, id_of).await?;
        let ec2 = ec2.about(&template.launch_template_id);
        let mut created = state(&ec2, region, template, Version::default(), tagged).await?;
        (created.facts.owner, created.outputs) = (mark, with_version_of(want, &created.outputs)?);
        op.exists(&created)?;
        read_back(&ec2, &mut created.outputs, want).await?;
        op.exists(&created)?;
        set_default(&ec2, &mut created.outputs, want.default_version.filter(|version| *version != 1)).await?;
        Ok(created)
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let region = op.api.region(op.cx, want.region.as_ref()).await?;
        let ec2 = op.api.client(op.cx, Product::Ec2, Some(&region), "a new launch template");
        let (all, mut leads) = (named::listed(ec2.clone(), "DescribeLaunchTemplates", json!({})), Vec::new());
        for lead in named::locate(op, &want.name, want.name_prefix.as_ref(), all).await? {
            let template = describe(&ec2.about(&lead.id), "LaunchTemplateName").await?;
            leads.extend(
                template
                    .map(|it| Lead { id: import_id(it.launch_template_id, want.region.as_ref()), ..lead }),
            );
        }
        Ok(leads)
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &RegionalId,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let region = id.region(&op.api, op.cx, prior).await?;
        let ec2 = op.api.client(op.cx, Product::Ec2, Some(&region), id);
        let Some(mut template) = describe(&ec2, "LaunchTemplateId").await? else {
            return Ok(Reading::Absent);
        };
        let (number, latest) = latest_known(&ec2, template.latest_version_number, prior).await?;
        template.latest_version_number = number;
        let tagged = Tagged::stored(prior, op.settings()).observe(&template.tag_set, op.settings());
        let mut live = state(&ec2, region, template, latest, tagged).await?;
        show_idle_credits(&mut live.outputs, &Known::stored(prior));
        Ok(Reading::Live(live))
    }

    async fn update(
        op: &Op<'_, Self>,
        mut live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            launch_template_version: Numbered,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Numbered {
            version_number: i64,
        }
        let (ec2, want) =
            (op.api.client(op.cx, Product::Ec2, Some(&live.outputs.region), &live.id), &change.want);
        let versioned = change.touched.iter().any(|name| is_versioned(name));
        if versioned {
            let whole = carrying_over(&live.outputs, change)?;
            let source = version(&ec2, live.outputs.latest_version).await?;
            let mut params = new_version(&whole, source, &change.prior.inputs, &live.outputs.region)?;
            params["LaunchTemplateId"] = json!(ec2.subject);
            let reply: Reply = ec2.call_existing("CreateLaunchTemplateVersion", params).await?;
            live.outputs.latest_version = reply.launch_template_version.version_number;
            read_back(&ec2, &mut live.outputs, &whole).await?;
        }
        // A later version that someone else made was in no preview.
        let latest = match versioned || change.prior.unfinished {
            true => Some(live.outputs.latest_version),
            false => awaiting_default(change.prior),
        };
        let declared = want.default_version.filter(|_| change.touches(Inputs::DEFAULT_VERSION));
        let default = declared.or(latest.filter(|_| want.update_default_version == Some(true)));
        set_default(&ec2, &mut live.outputs, default).await?;
        retag(&ec2, &ec2.subject, tags::retag!(op, live, change)).await?;
        Ok(live)
    }

    async fn find(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Option<Found>> {
        let ec2 =
            op.api.client(op.cx, Product::Ec2, Some(&id.region(&op.api, op.cx, Some(prior)).await?), id);
        let template = describe(&ec2, "LaunchTemplateId").await?;
        Ok(template.map(|it| Found::live(Tagged::default().facts(tags::mark(&it.tag_set), None))))
    }

    async fn delete(op: &Op<'_, Self>, id: &RegionalId, prior: &Prior) -> Result<Deletion> {
        let ec2 =
            op.api.client(op.cx, Product::Ec2, Some(&id.region(&op.api, op.cx, Some(prior)).await?), id);
        ec2.remove("DeleteLaunchTemplate", json!({"LaunchTemplateId": id.name}))
            .await
            .map(|()| Deletion::Done)
    }
}

/// The latest version in the state, if it has yet to become the default. A takeover alone writes nothing.
fn awaiting_default(prior: &Prior) -> Option<i64> {
    let stored = &prior.outputs;
    let taken_over = prior.is_inherited() && stored.get(Inputs::UPDATE_DEFAULT_VERSION) == Some(true);
    stored
        .get(Outputs::LATEST_VERSION)
        .filter(|it| !taken_over && stored.get(Outputs::DEFAULT_VERSION) != Some(*it))
}

/// A version is written whole, so it repeats what the update does not touch, declared or not.
fn carrying_over(live: &Outputs, change: &Change<'_, Inputs>) -> Result<Inputs> {
    let is_stale =
        change.prior.outputs.get(Outputs::LATEST_VERSION).is_some_and(|it| it > live.latest_version);
    let carried = |name: &String| !is_stale && is_versioned(name) && !change.touched.contains(name);
    let mut merged = from_typed(&change.want)?;
    merged
        .extend(data::as_declared(live, &change.prior.inputs)?.into_iter().filter(|(name, _)| carried(name)));
    to_typed(&merged)
}

/// The state's version if it is the later one: then the read was stale, unless that version is gone.
async fn latest_known(ec2: &Client<'_>, read: i64, prior: Option<&Prior>) -> Result<(i64, Version)> {
    let stored = prior.and_then(|prior| prior.outputs.get(Outputs::LATEST_VERSION));
    if let Some(later) = stored.filter(|it| *it > read)
        && let Some(found) = find_version(ec2, later).await?
    {
        return Ok((later, found));
    }
    Ok((read, version(ec2, read).await?))
}

/// The token makes a repeat give the first result.
fn new_version(want: &Inputs, source: Version, declared: &Properties, region: &AwsRegion) -> Result<Json> {
    let data = data::to_wire(want, source, declared, region)?;
    Ok(json!({"ClientToken": nonce()?, "VersionDescription": want.description, "LaunchTemplateData": data}))
}

/// Credits that the type has no use for are not in the template, and stay as they were declared.
fn show_idle_credits(outputs: &mut Outputs, known: &Known) {
    if outputs.credit_specification.is_none() && data::has_no_credits(outputs.instance_type.as_deref()) {
        outputs.credit_specification = known.get(Outputs::CREDIT_SPECIFICATION);
    }
}

/// `key` says whether the client's subject is an ID or a name.
async fn describe(ec2: &Client<'_>, key: &str) -> Result<Option<Template>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        launch_templates: Vec<Template>,
    }
    let found =
        ec2.list("DescribeLaunchTemplates", json!({key: [ec2.subject]}), |page: Page| page.launch_templates);
    Ok(found.await.or_gone()?.and_then(|mut found| found.pop()))
}

async fn find_version(ec2: &Client<'_>, number: i64) -> Result<Option<Version>> {
    data::version(ec2, json!({"LaunchTemplateId": ec2.subject}), &number.to_string()).await.or_gone()
}

/// A version that is known to exist.
async fn version(ec2: &Client<'_>, number: i64) -> Result<Version> {
    ec2.visible(|| find_version(ec2, number)).await
}

/// Waits for the latest version to show, so that a group can use it.
async fn read_back(ec2: &Client<'_>, outputs: &mut Outputs, written: &Inputs) -> Result<()> {
    let read = version(ec2, outputs.latest_version).await?.into_outputs(outputs.region.clone())?;
    *outputs = with_version_of(&read, outputs)?;
    show_idle_credits(outputs, &Known::wanted(written)?);
    Ok(())
}

/// `outputs` with the versioned properties of `source`.
fn with_version_of(source: &impl serde::Serialize, outputs: &Outputs) -> Result<Outputs> {
    let mut merged = from_typed(outputs)?;
    merged.retain(|name, _| !is_versioned(name));
    merged.extend(from_typed(source)?.into_iter().filter(|(name, _)| is_versioned(name)));
    to_typed(&merged)
}

async fn set_default(ec2: &Client<'_>, outputs: &mut Outputs, version: Option<i64>) -> Result<()> {
    let Some(version) = version else { return Ok(()) };
    let params = json!({"LaunchTemplateId": ec2.subject, "SetDefaultVersion": version.to_string()});
    let set = match version == outputs.latest_version {
        true => ec2.call_existing::<IgnoredAny>("ModifyLaunchTemplate", params).await,
        false => ec2.call("ModifyLaunchTemplate", params).await,
    };
    set.map_err(
        |error| if error.kind == Kind::Gone { error.advise("Check `defaultVersion`.") } else { error },
    )?;
    outputs.default_version = version;
    Ok(())
}

async fn state(
    ec2: &Client<'_>,
    region: AwsRegion,
    template: Template,
    latest: Version,
    tagged: Tagged,
) -> Result<StateOf<LaunchTemplate>> {
    let (id, facts) = (template.launch_template_id, tagged.facts(tags::mark(&template.tag_set), None));
    let outputs = Outputs {
        arn: ec2.aws.caller(&ec2.cx).await?.arn_of(
            Product::Ec2,
            &region.to_string(),
            &format!("launch-template/{id}"),
        ),
        name: template.launch_template_name,
        tags: tagged.declared,
        tags_all: tagged.all,
        default_version: template.default_version_number,
        latest_version: template.latest_version_number,
        ..latest.into_outputs(region)?
    };
    Ok(State { id: RegionalId::new(id), outputs, facts })
}
