//! An image definition.

use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::resource::{
    Change, Deletion, Found, Lead, Op, Prior, Problems, Reading, Resource, Review, StateOf, Timing, generated,
};
use steady_core::value::Properties;

use crate::arm::{self, Managed, managed_as};
use crate::document::Document;
use crate::types::Settings;
use crate::types::azure_compute::{
    Architecture, HyperVGeneration, SharedImageIdentifier, SharedImageInputs as Inputs,
    SharedImageOutputs as Outputs, SharedImagePurchasePlan,
};
use crate::{ResourceId, TIMING, ids, tags};

/// A feature's name, and the value that turns it on.
type Feature = (&'static str, &'static str);

const TRUSTED_LAUNCH: Feature = ("SecurityType", "TrustedLaunch");
const TRUSTED_LAUNCH_SUPPORTED: Feature = ("SecurityType", "TrustedLaunchSupported");
const CONFIDENTIAL: Feature = ("SecurityType", "ConfidentialVM");
const CONFIDENTIAL_SUPPORTED: Feature = ("SecurityType", "ConfidentialVmSupported");
const ACCELERATED_NETWORK: Feature = ("IsAcceleratedNetworkSupported", "true");
const HIBERNATION: Feature = ("IsHibernateSupported", "true");
const NVME: Feature = ("DiskControllerTypes", "SCSI, NVMe");

pub struct SharedImage;

impl Managed for SharedImage {
    fn outputs(id: &ResourceId, live: &Document) -> Outputs {
        let it = live.part("/properties").unwrap_or_default();
        let feature =
            |name| it.items("/features").find(|feature| feature.is("/name", name)).unwrap_or_default();
        let has = |(name, value): Feature| Some(feature(name).is("/value", value));
        let advice = |at: &str| it.get(&format!("/recommended/{at}")).unwrap_or(0);
        Outputs {
            name: id.name(),
            resource_group_name: id.name_at(0),
            gallery_name: id.name_at(1),
            location: live.word("/location"),
            os_type: it.word("/osType"),
            identifier: SharedImageIdentifier {
                publisher: it.word("/identifier/publisher"),
                offer: it.word("/identifier/offer"),
                sku: it.word("/identifier/sku"),
            },
            specialized: Some(it.is("/osState", "Specialized")),
            hyper_v_generation: it.optional("/hyperVGeneration").unwrap_or(HyperVGeneration::V1),
            architecture: it.optional("/architecture").unwrap_or(Architecture::X64),
            eula: it.optional("/eula"),
            privacy_statement_uri: it.optional("/privacyStatementUri"),
            purchase_plan: it.optional("/purchasePlan/name").map(|name| SharedImagePurchasePlan {
                name,
                publisher: it.optional("/purchasePlan/publisher"),
                product: it.optional("/purchasePlan/product"),
            }),
            description: it.optional("/description"),
            release_note_uri: it.optional("/releaseNoteUri"),
            end_of_life_date: it.get("/endOfLifeDate"),
            disk_types_not_alloweds: it.words("/disallowed/diskTypes"),
            min_recommended_vcpu_count: advice("vCPUs/min"),
            max_recommended_vcpu_count: advice("vCPUs/max"),
            min_recommended_memory_in_gb: advice("memory/min"),
            max_recommended_memory_in_gb: advice("memory/max"),
            disk_controller_type_nvme_enabled: Some(
                feature(NVME.0).text("/value").to_lowercase().contains("nvme"),
            ),
            accelerated_network_support_enabled: has(ACCELERATED_NETWORK),
            hibernation_enabled: has(HIBERNATION),
            trusted_launch_enabled: has(TRUSTED_LAUNCH),
            trusted_launch_supported: has(TRUSTED_LAUNCH_SUPPORTED),
            confidential_vm_enabled: has(CONFIDENTIAL),
            confidential_vm_supported: has(CONFIDENTIAL_SUPPORTED),
            tags: tags::shown(live),
        }
    }
}

impl Resource for SharedImage {
    type Inputs = Inputs;
    managed_as!(ids::IMAGE);

    const TIMING: Timing = TIMING;

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_ON_RESOURCES, problems);
        let security = [
            Inputs::TRUSTED_LAUNCH_ENABLED,
            Inputs::TRUSTED_LAUNCH_SUPPORTED,
            Inputs::CONFIDENTIAL_VM_ENABLED,
            Inputs::CONFIDENTIAL_VM_SUPPORTED,
        ];
        let mut chosen = security.into_iter().filter(|field| inputs.get(*field) == Some(true));
        if let Some((first, second)) = chosen.next().zip(chosen.next()) {
            problems.with(second, format!("cannot be true together with `{}`", first.name));
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        tags::review(review);
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let id = op
            .api
            .image(op.cx, &want.resource_group_name, &want.gallery_name, &generated(&want.name)?)
            .await?;
        let location = op.api.location(op.cx, &id, &want.location).await?;
        let body =
            json!({ "location": location, "properties": Document(fixed(want)).merged(editable(want)) });
        arm::create(op, &id, body, &want.tags).await.map_err(|error| match error.has_code("Conflict") {
            true => error.advise(
                "Give this image another `identifier`. To replace an image that has no versions, the \
                 `deleteBeforeReplace` option will do too.",
            ),
            false => error,
        })
    }

    async fn locate(op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        let name = generated(&want.name)?;
        Ok(vec![Lead::at(op.api.image(op.cx, &want.resource_group_name, &want.gallery_name, &name).await?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &ResourceId,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        arm::read(op, id).await
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        arm::update(op, &live, &change.want.tags, |_| json!({ "properties": editable(&change.want) })).await
    }

    async fn find(op: &Op<'_, Self>, id: &ResourceId, _prior: &Prior) -> Result<Option<Found>> {
        arm::find(&op.api, op.cx, id).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ResourceId, prior: &Prior) -> Result<Deletion> {
        arm::delete(op, id, prior, Some(&ids::VERSION), |_| async { Ok(()) }).await
    }
}

/// The properties that only a create can set.
fn fixed(want: &Inputs) -> Json {
    let features = [
        (want.trusted_launch_enabled, TRUSTED_LAUNCH),
        (want.trusted_launch_supported, TRUSTED_LAUNCH_SUPPORTED),
        (want.confidential_vm_enabled, CONFIDENTIAL),
        (want.confidential_vm_supported, CONFIDENTIAL_SUPPORTED),
        (want.accelerated_network_support_enabled, ACCELERATED_NETWORK),
        (want.hibernation_enabled, HIBERNATION),
        (want.disk_controller_type_nvme_enabled, NVME),
    ];
    let features = features.into_iter().filter(|(on, _)| *on == Some(true));
    json!({
        "osType": want.os_type,
        "osState": if want.specialized == Some(true) { "Specialized" } else { "Generalized" },
        "identifier": want.identifier,
        "hyperVGeneration": want.hyper_v_generation,
        "architecture": want.architecture,
        "eula": want.eula,
        "privacyStatementUri": want.privacy_statement_uri,
        "purchasePlan": want.purchase_plan,
        "features": features.map(|(_, (name, value))| json!({ "name": name, "value": value })).collect::<Json>(),
    })
}

fn editable(want: &Inputs) -> Json {
    let range =
        |min: i64, max: i64| json!({ "min": (min > 0).then_some(min), "max": (max > 0).then_some(max) });
    let mut properties = json!({
        "description": want.description,
        "releaseNoteUri": want.release_note_uri,
        "disallowed": { "diskTypes": want.disk_types_not_alloweds },
        "recommended": {
            "vCPUs": range(want.min_recommended_vcpu_count, want.max_recommended_vcpu_count),
            "memory": range(want.min_recommended_memory_in_gb, want.max_recommended_memory_in_gb),
        },
    });
    // One that the program never declared stays.
    if let Some(date) = want.end_of_life_date {
        properties["endOfLifeDate"] = json!(date);
    }
    properties
}
