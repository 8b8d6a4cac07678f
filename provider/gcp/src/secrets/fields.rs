//! Between a secret's inputs and the API's fields.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use steady_core::resource::{Change, Prior};
use steady_core::value::{Path, Properties, Value};

use crate::formats::{Location, Time};
use crate::rest::rename;
use crate::types::gcp_secretmanager::{SecretInputs as Inputs, SecretRotation};

/// Without the labels and the aliases.
pub fn to_wire(want: &Inputs) -> Json {
    let mut fields = json!(want);
    let sent = [
        "replication",
        "annotations",
        "tags",
        "topics",
        "rotation",
        "expireTime",
        "ttl",
        "versionDestroyTtl",
        "secretType",
    ];
    fields.as_object_mut().into_iter().for_each(|all| all.retain(|name, _| sent.contains(&name.as_str())));
    rename(&mut fields["replication"], "auto", "automatic");
    fields
}

/// The paths of the mask, other than those of the maps. It takes the expiry that is not meant out of `fields`.
pub fn mask(change: &Change<'_, Inputs>, fields: &mut Json) -> Vec<&'static str> {
    let plain = [Inputs::REPLICATION.name, Inputs::TOPICS.name, Inputs::VERSION_DESTROY_TTL.name];
    let mut mask: Vec<_> = plain.into_iter().filter(|name| change.touched.contains(*name)).collect();
    if change.touches(Inputs::ROTATION) {
        // A time that Google has moved on may lie in the past.
        let next = |rotation: Option<&SecretRotation>| rotation.and_then(|it| it.next_rotation_time);
        let (had, want) =
            (next(change.prior.outputs.get(Inputs::ROTATION).as_ref()), next(change.want.rotation.as_ref()));
        mask.push(if had.is_some() && had == want && !change.prior.unfinished {
            "rotation.rotationPeriod"
        } else {
            "rotation"
        });
    }
    let has_ttl = change.want.ttl.is_some();
    if change.touches(Inputs::TTL) || change.touches(Inputs::EXPIRE_TIME) {
        mask.push(if has_ttl { Inputs::TTL.name } else { Inputs::EXPIRE_TIME.name });
    }
    let is_meant = |name: &str| {
        mask.iter().any(|path| path.split('.').next() == Some(name))
            && (name != Inputs::EXPIRE_TIME.name || !change.declared.is_unset(Inputs::EXPIRE_TIME))
    };
    fields.as_object_mut().into_iter().for_each(|all| all.retain(|name, _| is_meant(name)));
    mask
}

/// The schedule as declared, for as long as Google has only moved it on.
pub fn rotation(
    live: Option<SecretRotation>,
    known: Option<SecretRotation>,
    now: Time,
) -> Option<SecretRotation> {
    let Some(known) = known else { return live };
    let has_passed = known.next_rotation_time.is_some_and(|time| time <= now);
    match live {
        None => Some(known).filter(|known| has_passed && known.rotation_period.is_none()),
        // The documents say that the period is never shown.
        Some(live) => Some(SecretRotation {
            next_rotation_time: if has_passed { known.next_rotation_time } else { live.next_rotation_time },
            rotation_period: live.rotation_period.or(known.rotation_period),
        }),
    }
}

/// The locations, of which there are none in automatic replication. `None` while they are not known.
pub fn locations(properties: &Properties) -> Option<BTreeSet<String>> {
    let replication = properties.values.get(Inputs::REPLICATION.name)?.as_object()?;
    let Some(managed) = replication.get("userManaged").filter(|it| **it != Value::Null) else {
        return Some(BTreeSet::new());
    };
    let location = |replica: &Value| {
        Some(replica.as_object()?.get("location")?.as_str()?.parse::<Location>().ok()?.to_string())
    };
    managed.as_object()?.get("replicas")?.as_list()?.iter().map(location).collect()
}

/// The established provider's older state says `automatic: true`.
pub fn respell_replication(prior: &mut Prior) {
    let auto = Path::of(Inputs::REPLICATION.name).key("auto");
    let is_missing = auto.find(&prior.outputs.values).is_none_or(|it| *it == Value::Null);
    if is_missing && locations(&prior.outputs).is_none_or(|all| all.is_empty()) {
        prior.outputs.values.insert(Inputs::REPLICATION.name.into(), json!({"auto": {}}).into());
    }
}
