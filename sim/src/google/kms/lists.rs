//! The list calls.

use serde_json::{Value, json};

use super::paging::{Listing, Position};
use super::store::{Store, below};
use super::{KmsCall, render};
use crate::google::error::Result;

/// The top-level fields that a filter may name.
const RING_FIELDS: &str = "name createTime";
const KEY_FIELDS: &str = "name primary purpose createTime nextRotationTime rotationPeriod versionTemplate labels \
    importOnly destroyScheduledDuration cryptoKeyBackend keyAccessJustificationsPolicy";
const VERSION_FIELDS: &str = "name state protectionLevel algorithm attestation createTime generateTime destroyTime \
    destroyEventTime importJob importTime importFailureReason generationFailureReason \
    externalDestructionFailureReason externalProtectionLevelOptions reimportEligible";

fn by_name<'a, V>(row: (&'a String, V)) -> (Position<'a>, (&'a String, V)) {
    (Position::Text(row.0.into()), row)
}

pub fn rings(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let listing = Listing::filtered(call, RING_FIELDS)?;
    let page =
        listing.page(below(&store.rings, call.name).map(by_name), |(name, ring)| render::ring(name, ring));
    Ok(json!({ "keyRings": page.items, "nextPageToken": page.next_token, "totalSize": page.total }))
}

pub fn keys(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let view = call.input.enumeration("versionView")?.unwrap_or_default();
    let listing = Listing::filtered(call, KEY_FIELDS)?;
    store.ring(call.name)?;
    let rows = below(&store.keys, call.name).map(by_name);
    let page = listing.page(rows, |(name, key)| render::key(store, name, key, view));
    Ok(json!({ "cryptoKeys": page.items, "nextPageToken": page.next_token, "totalSize": page.total }))
}

pub fn versions(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let view = call.input.enumeration("view")?.unwrap_or_default();
    let listing = Listing::filtered(call, VERSION_FIELDS)?;
    store.key(call.name)?;
    let as_text = call.env.settings.paging.versions_as_text;
    let position = |number: u64| {
        if as_text { Position::Text(number.to_string().into()) } else { Position::Number(number) }
    };
    let rows = store.versions_of(call.name).map(|row| (position(row.0.number), row));
    let page = listing.page(rows, |(id, version)| render::version(id, version, view));
    Ok(json!({ "cryptoKeyVersions": page.items, "nextPageToken": page.next_token, "totalSize": page.total }))
}

pub fn retired(store: &Store, call: &mut KmsCall) -> Result<Value> {
    let listing = Listing::plain(call)?;
    let rows = below(&store.retired, call.name).map(by_name);
    let page = listing.page(rows, |(key, record)| render::retired(key, record));
    // Here the total is an int64, which JSON carries in a string.
    let total = (page.total > 0).then(|| page.total.to_string());
    Ok(json!({ "retiredResources": page.items, "nextPageToken": page.next_token, "totalSize": total }))
}
