//! The further IPv4 addresses and the IPv6 addresses of an instance's primary interface.

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::format::Text;
use steady_core::net::{confirm, create_once};
use steady_core::resource::{Change, Review};

use super::api::{self, Described, Interface};
use super::{Inputs, Outputs};
use crate::client::{Client, READ_LAG};
use crate::formats::Ipv6Address;
use crate::known::in_order_of;

/// Each of the two follows from the other.
pub fn review(review: &mut Review<'_>) {
    if review.differs(Inputs::IPV6_ADDRESSES) || review.differs(Inputs::IPV6_ADDRESS_COUNT) {
        review.mark_unknown(Outputs::IPV6_ADDRESSES);
        review.mark_unknown(Outputs::IPV6_ADDRESS_COUNT);
    }
}

pub fn are_declared(want: &Inputs) -> bool {
    !(want.secondary_private_ips.is_empty() && want.ipv6_addresses.is_empty())
        || want.ipv6_address_count.is_some()
}

/// Only an interface can be given further IPv4 addresses, so all of these go into it.
pub fn add_to(primary: &mut Json, want: &Inputs) {
    if !want.secondary_private_ips.is_empty() {
        primary["secondaryPrivateIpAddressCount"] = Json::Null;
        primary["privateIpAddresses"] = want
            .secondary_private_ips
            .iter()
            .map(|it| json!({"privateIpAddress": it, "primary": false}))
            .collect();
    }
    if !want.ipv6_addresses.is_empty() || want.ipv6_address_count.is_some() {
        primary["ipv6AddressCount"] = json!(want.ipv6_address_count);
        primary["ipv6Addresses"] = want.ipv6_addresses.iter().map(|it| json!({"ipv6Address": it})).collect();
    }
}

fn secondary(interface: &Interface) -> Vec<String> {
    interface
        .private_ip_addresses_set
        .iter()
        .filter(|it| !it.primary)
        .map(|it| it.private_ip_address.clone())
        .collect()
}

/// The primary one comes first, because it cannot be taken away.
fn ipv6(interface: &Interface) -> Vec<Ipv6Address> {
    let mut all: Vec<_> = interface.ipv6_addresses_set.iter().collect();
    all.sort_by_key(|it| !it.is_primary_ipv6);
    all.into_iter().filter_map(|it| it.ipv6_address.parse().ok()).collect()
}

pub fn show(outputs: &mut Outputs, live: &Described) {
    let Some(primary) = live.primary_interface() else { return };
    outputs.secondary_private_ips =
        in_order_of(&outputs.secondary_private_ips, secondary(primary), String::eq);
    outputs.ipv6_addresses = in_order_of(&outputs.ipv6_addresses, ipv6(primary), Ipv6Address::same);
    outputs.ipv6_address_count = Some(outputs.ipv6_addresses.len() as i64);
    outputs.enable_primary_ipv6 = Some(primary.ipv6_addresses_set.iter().any(|it| it.is_primary_ipv6));
}

pub async fn update(
    ec2: &Client<'_>,
    now: &Described,
    live: &mut Outputs,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let want = &change.want;
    let sets_ipv4 = change.touches(Inputs::SECONDARY_PRIVATE_IPS);
    let sets_ipv6 = change.touches(Inputs::IPV6_ADDRESSES) || change.touches(Inputs::IPV6_ADDRESS_COUNT);
    let makes_primary = change.touches(Inputs::ENABLE_PRIMARY_IPV6) && want.enable_primary_ipv6 == Some(true);
    if !(sets_ipv4 || sets_ipv6 || makes_primary) {
        return Ok(());
    }
    // A count that is assigned twice is there twice, so it is not left to a read that may be stale.
    let count = |it: &Described| {
        it.primary_interface().map(|primary| (secondary(primary).len(), ipv6(primary).len()))
    };
    let expected = Some((live.secondary_private_ips.len(), live.ipv6_addresses.len()));
    let read = confirm(
        &ec2.cx,
        READ_LAG,
        |it| count(it) != expected || count(now) != expected,
        || ec2.visible(|| api::describe(ec2)),
    )
    .await?;
    let primary =
        read.primary_interface().ok_or_else(|| Error::permanent("the instance has no primary interface"))?;

    let has_ipv4 = |it: &Interface| {
        !sets_ipv4
            || (missing(&secondary(it), &want.secondary_private_ips, String::eq).is_empty()
                && secondary(it).len() >= want.secondary_private_ips.len())
    };
    if sets_ipv4 {
        let (had, wanted) = (&secondary(primary), &want.secondary_private_ips);
        let (extra, new) = (missing(had, wanted, String::eq), missing(wanted, had, String::eq));
        let lacks_extra = |it: &Interface| missing(&secondary(it), wanted, String::eq).is_empty();
        send(ec2, primary, "UnassignPrivateIpAddresses", ("PrivateIpAddress", json!(extra)), &lacks_extra)
            .await?;
        send(ec2, primary, "AssignPrivateIpAddresses", ("PrivateIpAddress", json!(new)), &has_ipv4).await?;
    }
    let had = &ipv6(primary);
    let size =
        want.ipv6_address_count.map_or(want.ipv6_addresses.len(), |count| count.try_into().unwrap_or(0));
    let wanted = if want.ipv6_address_count.is_some() {
        had.iter().take(size).cloned().collect()
    } else {
        want.ipv6_addresses.clone()
    };
    let has_ipv6 = |it: &Interface| {
        !sets_ipv6 || (ipv6(it).len() == size && missing(&wanted, &ipv6(it), Ipv6Address::same).is_empty())
    };
    if sets_ipv6 {
        let (extra, new) =
            (missing(had, &wanted, Ipv6Address::same), missing(&wanted, had, Ipv6Address::same));
        let lacks_extra = |it: &Interface| missing(&ipv6(it), &wanted, Ipv6Address::same).is_empty();
        send(ec2, primary, "UnassignIpv6Addresses", ("Ipv6Addresses", json!(extra)), &lacks_extra).await?;
        let added = if size > wanted.len() {
            ("Ipv6AddressCount", json!(size - wanted.len()))
        } else {
            ("Ipv6Addresses", json!(new))
        };
        send(ec2, primary, "AssignIpv6Addresses", added, &has_ipv6).await?;
    }
    if makes_primary {
        let params = json!({"NetworkInterfaceId": primary.network_interface_id, "EnablePrimaryIpv6": true});
        ec2.write("ModifyNetworkInterfaceAttribute", params).await?;
    }
    let has_all = |it: &Described| it.primary_interface().is_some_and(|it| has_ipv4(it) && has_ipv6(it));
    let changed = ec2.visible(|| async { Ok(api::describe(ec2).await?.filter(has_all)) }).await?;
    (live.secondary_private_ips, live.ipv6_addresses) =
        (want.secondary_private_ips.clone(), want.ipv6_addresses.clone());
    let was_primary = live.enable_primary_ipv6;
    show(live, &changed);
    live.enable_primary_ipv6 = if makes_primary { Some(true) } else { was_primary };
    Ok(())
}

/// Those of `all` that are not `among` the others.
fn missing<'a, T>(all: &'a [T], among: &[T], same: fn(&T, &T) -> bool) -> Vec<&'a T> {
    all.iter().filter(|item| !among.iter().any(|other| same(item, other))).collect()
}

/// EC2 refuses a repeat, or with a count carries it out again.
async fn send(
    ec2: &Client<'_>,
    interface: &Interface,
    action: &str,
    (name, value): (&str, Json),
    is_done: &(dyn Fn(&Interface) -> bool + Sync),
) -> Result<()> {
    if value == json!([]) {
        return Ok(());
    }
    let params = &json!({"NetworkInterfaceId": interface.network_interface_id, name: value});
    let send = || async { ec2.attempt::<IgnoredAny>(action, params).await.map(drop) };
    let find = |cx| async move {
        Ok(api::describe(&ec2.within(cx))
            .await?
            .filter(|it| it.primary_interface().is_some_and(is_done))
            .map(drop))
    };
    create_once(&ec2.cx, format!("An address of {}", ec2.subject), READ_LAG, send, find).await
}
