//! Datacenters and datastores.

use serde_json::{Value, json};

use super::Settings;
use super::error::Result;
use super::route::Route;

const CAPACITY: u64 = 4 << 40;

fn admits(filter: &[&str], value: &str) -> bool {
    filter.is_empty() || filter.contains(&value)
}

pub(super) fn datacenters(route: &Route, settings: &Settings) -> Result<Value> {
    let [names] = route.filters(["names"])?;
    let found = settings.datacenters.iter().filter(|center| admits(&names, &center.name));
    Ok(found.map(|center| json!({ "datacenter": center.id, "name": center.name })).collect())
}

pub(super) fn datastores(route: &Route, settings: &Settings) -> Result<Value> {
    let [names, centers] = route.filters(["names", "datacenters"])?;
    let centers = settings.datacenters.iter().filter(|center| admits(&centers, &center.id));
    let found = centers.flat_map(|center| &center.datastores).filter(|store| admits(&names, &store.name));
    let summaries = found.map(|store| {
        json!({
            "datastore": store.id, "name": store.name, "type": "VMFS",
            "capacity": CAPACITY, "free_space": CAPACITY / 4,
        })
    });
    Ok(summaries.collect())
}
