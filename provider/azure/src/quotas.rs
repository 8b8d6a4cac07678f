//! Azure's published rate limits, and the headers that say what is left of them.

use std::time::Duration;

use http::{HeaderMap, Method};
use steady_core::net::{Limit, Quota};

use super::formats::Guid;

const VAULT_WINDOW: Duration = Duration::from_secs(10);
const VAULTS_PER_SUBSCRIPTION: usize = 5;

/// Resource Manager's class of request, and its bucket's size and milliseconds for each refill;
/// then the same for Compute's own budget for image versions.
fn buckets(method: &Method) -> (&'static str, (u32, u64), (u32, u64)) {
    match *method {
        Method::GET => ("reads", (250, 40), (2000, 180)),
        Method::DELETE => ("deletes", (200, 100), (150, 1800)),
        _ => ("writes", (200, 100), (375, 1500)),
    }
}

pub fn arm(subscription: &Guid, method: &Method, path: &str) -> Vec<Quota> {
    let (class, general, versions) = buckets(method);
    let quota = |(what, (size, refill)): (&str, (u32, u64))| Quota {
        name: format!("{subscription}/{what}/{class}"),
        limit: Limit::Bucket { size, refill: Duration::from_millis(refill) },
    };
    let collection = path.rsplit('/').nth(1).unwrap_or_default();
    let own = match (collection, class) {
        ("versions", _) => Some(versions),
        ("userAssignedIdentities", "reads") => Some((10, 100)),
        ("userAssignedIdentities", _) => Some((2, 500)),
        _ => None,
    };
    [("all", general)].into_iter().chain(own.map(|own| (collection, own))).map(quota).collect()
}

/// What a reply says is left of each quota of [`arm`].
pub fn remaining(method: &Method, headers: &HeaderMap) -> [Option<u32>; 2] {
    let header = |name: &str| headers.get(format!("x-ms-ratelimit-remaining-{name}"))?.to_str().ok();
    let class = buckets(method).0;
    let general = ["subscription", "subscription-global"]
        .map(|scope| header(&format!("{scope}-{class}"))?.parse().ok());
    let budgets = header("resource").unwrap_or_default().split(',');
    [
        general.into_iter().flatten().min(),
        budgets.filter_map(|budget| budget.rsplit_once(';')?.1.parse().ok()).min(),
    ]
}

pub fn vault(subscription: &Guid, vault: &str, method: &Method, path: &str) -> Vec<Quota> {
    let (class, size) = match (path.starts_with("/secrets") || path.starts_with("/deletedsecrets"), method) {
        (true, &Method::PUT) => ("secret writes", 300),
        (true, _) => ("secrets", 4000),
        (false, &Method::POST) if path.ends_with("/create") => ("key creations", 20),
        (false, _) => ("keys", 4000),
    };
    let quota = |(scope, size)| Quota {
        name: format!("{scope}/{class}"),
        limit: Limit::Window { size, length: VAULT_WINDOW },
    };
    [(vault, size), (subscription.as_str(), size * VAULTS_PER_SUBSCRIPTION)].map(quota).into()
}
