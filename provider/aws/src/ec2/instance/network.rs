//! An instance's primary interface: its subnet, address, security groups and source check.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::resource::{Change, Review};
use steady_core::value::{Field, Properties};

use super::api::{self, Described, Group};
use super::{Inputs, Outputs, addresses};
use crate::client::Client;
use crate::ec2::launch_template::settings::drop_primary_address;
use crate::known::in_order_of;

pub const GROUP_LISTS: [Field<Vec<String>>; 2] = [Inputs::VPC_SECURITY_GROUP_IDS, Inputs::SECURITY_GROUPS];

pub fn review(review: &mut Review<'_>) {
    if review.differs(Inputs::VPC_SECURITY_GROUP_IDS) || review.differs(Inputs::SECURITY_GROUPS) {
        review.mark_unknown(Outputs::VPC_SECURITY_GROUP_IDS);
        review.mark_unknown(Outputs::SECURITY_GROUPS);
    } else if drops_a_list(&review.prior.inputs, review.inputs) {
        review.require_update("the security groups are now in one list", &GROUP_LISTS.map(|list| list.name));
    }
}

/// The groups that only the dropped list named have to go, although no output differs.
fn drops_a_list(old: &Properties, new: &Properties) -> bool {
    let count = |inputs: &Properties| {
        let is_given =
            |list: &Field<_>| inputs.values.get(list.name).is_some_and(|it| it.as_list() != Some(&[]));
        GROUP_LISTS.into_iter().filter(is_given).count()
    };
    (count(old), count(new)) == (2, 1)
}

/// Whether the program has anything to say about the interface.
pub fn is_declared(want: &Inputs) -> bool {
    want.subnet_id.is_some()
        || addresses::are_declared(want)
        || want.private_ip.is_some()
        || want.associate_public_ip_address.is_some()
        || !(want.vpc_security_group_ids.is_empty() && want.security_groups.is_empty())
}

/// Adds to the parameters of a launch. `interfaces` are the launch template's. EC2 takes none of
/// this beside an interface, and only an interface can ask for a public address.
pub async fn place(
    ec2: &Client<'_>,
    want: &Inputs,
    mut interfaces: Vec<Json>,
    params: &mut Json,
) -> Result<()> {
    let groups = group_ids(ec2, [&want.vpc_security_group_ids, &want.security_groups], &[]).await?;
    let declared = [
        ("subnetId", json!(want.subnet_id)),
        ("privateIpAddress", json!(want.private_ip)),
        ("associatePublicIpAddress", json!(want.associate_public_ip_address)),
        ("securityGroupId", json!((!groups.is_empty()).then_some(groups))),
    ];
    let lay_over = |target: &mut Json| {
        for (name, value) in declared.into_iter().filter(|(_, value)| !value.is_null()) {
            target[name] = value;
        }
    };
    if interfaces.is_empty() && want.associate_public_ip_address.is_none() && !addresses::are_declared(want) {
        lay_over(params);
        return Ok(());
    }
    let is_primary =
        |it: &Json| ["deviceIndex", "networkCardIndex"].iter().all(|key| it[key].is_null() || it[key] == "0");
    let mut primary =
        interfaces.iter().position(is_primary).map_or(json!({}), |index| interfaces.remove(index));
    primary["deviceIndex"] = json!(0);
    if want.private_ip.is_some() {
        drop_primary_address(&mut primary);
    }
    lay_over(&mut primary);
    addresses::add_to(&mut primary, want);
    // EC2 takes the primary address in one place only.
    if let Some(address) = want.private_ip.as_ref().filter(|_| !want.secondary_private_ips.is_empty()) {
        primary["privateIpAddress"] = Json::Null;
        let entry = json!({"privateIpAddress": address, "primary": true});
        primary["privateIpAddresses"].as_array_mut().into_iter().for_each(|all| all.push(entry.clone()));
    }
    interfaces.insert(0, primary);
    params["NetworkInterface"] = interfaces.into();
    Ok(())
}

/// Each output lists every group, except one that only the other listed before: a program may
/// share its groups out between the two.
pub fn show_groups(outputs: &mut Outputs, live: &Described) {
    if live.groups().is_empty() {
        return;
    }
    let (by_name, by_id) = (outputs.security_groups.clone(), outputs.vpc_security_group_ids.clone());
    let share = |own: &[String], other: &[String], usual: fn(&Group) -> &String| {
        let is_in =
            |list: &[String], it: &Group| list.contains(&it.group_id) || list.contains(&it.group_name);
        let groups = live.groups().iter().filter(|it| own.is_empty() || is_in(own, it) || !is_in(other, it));
        let as_listed = groups.map(|it| {
            [&it.group_id, &it.group_name].into_iter().find(|it| own.contains(it)).unwrap_or(usual(it))
        });
        in_order_of(own, as_listed.cloned().collect(), String::eq)
    };
    outputs.security_groups = share(&by_name, &by_id, |group| &group.group_name);
    outputs.vpc_security_group_ids = share(&by_id, &by_name, |group| &group.group_id);
}

pub async fn update_groups(
    ec2: &Client<'_>,
    now: &Described,
    live: &mut Outputs,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    if !GROUP_LISTS.into_iter().any(|list| change.touches(list))
        && !drops_a_list(&change.prior.inputs, change.declared)
    {
        return Ok(());
    }
    // A list whose changes are ignored shows every group, so it would keep those that are to go.
    let [by_id, by_name] = GROUP_LISTS.map(|list| change.declared.get(list).unwrap_or_default());
    let ids = &group_ids(ec2, [&by_id, &by_name], now.groups()).await?;
    let interface = now.primary_interface().filter(|_| !ids.is_empty());
    let interface =
        interface.ok_or_else(|| Error::permanent("an instance needs at least one security group"))?;
    let params = json!({"NetworkInterfaceId": interface.network_interface_id, "SecurityGroupId": ids});
    ec2.write("ModifyNetworkInterfaceAttribute", params).await?;
    // Only a read gives the groups' names.
    let has_them = |it: &Described| {
        it.groups().iter().all(|group| ids.contains(&group.group_id))
            && ids.iter().all(|id| it.groups().iter().any(|group| group.group_id == *id))
    };
    let changed = ec2.visible(|| async { Ok(api::describe(ec2).await?.filter(has_them)) }).await?;
    (live.vpc_security_group_ids, live.security_groups) = (by_id, by_name);
    show_groups(live, &changed);
    Ok(())
}

/// EC2 refuses to guess which of several interfaces is meant.
pub async fn set_source_check(ec2: &Client<'_>, now: &Described, on: bool) -> Result<()> {
    let Some(primary) = now.primary_interface().filter(|_| now.network_interface_set.len() > 1) else {
        return api::set_attribute(ec2, Inputs::SOURCE_DEST_CHECK.name, on).await;
    };
    let params =
        json!({"NetworkInterfaceId": primary.network_interface_id, "SourceDestCheck": {"Value": on}});
    ec2.write("ModifyNetworkInterfaceAttribute", params).await
}

/// Programs put names and IDs in either list, and EC2 takes no names beside a subnet.
async fn group_ids(ec2: &Client<'_>, lists: [&[String]; 2], attached: &[Group]) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        #[serde(default)]
        security_group_info: Vec<Group>,
    }
    let given = lists.concat();
    let (mut ids, mut names): (Vec<_>, Vec<_>) = given.iter().cloned().partition(|it| it.starts_with("sg-"));
    for group in attached.iter().filter(|group| given.contains(&group.group_name)) {
        ids.push(group.group_id.clone());
        names.retain(|name| *name != group.group_name);
    }
    let describe = |params| ec2.list("DescribeSecurityGroups", params, |it: Page| it.security_group_info);
    // A name may repeat one of the IDs, and only the default VPC's groups can be found by name.
    if !names.is_empty() && !ids.is_empty() {
        let known = describe(json!({"GroupId": ids})).await?;
        names.retain(|name| known.iter().all(|group| group.group_name != *name));
    }
    if !names.is_empty() {
        ids.extend(describe(json!({"GroupName": names})).await?.into_iter().map(|group| group.group_id));
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}
