//! The settings that a template keeps for as long as the program does not declare them.

use serde_json::Value as Json;

/// Paths, without the index of a list's item.
pub const KEPT: [&str; 34] = [
    "capacityReservationSpecification",
    "disableApiStop",
    "disableApiTermination",
    "ebsOptimized",
    "enclaveOptions",
    "hibernationOptions",
    "instanceInitiatedShutdownBehavior",
    "instanceRequirements",
    "kernelId",
    "licenseSpecifications",
    "maintenanceOptions",
    "networkPerformanceOptions",
    "placement",
    "privateDnsNameOptions",
    "ramDiskId",
    "secondaryInterfaces",
    "blockDeviceMappings.noDevice",
    "blockDeviceMappings.ebs.volumeInitializationRate",
    "cpuOptions.nestedVirtualization",
    "instanceMarketOptions.spotOptions.blockDurationMinutes",
    "networkInterfaces.associateCarrierIpAddress",
    "networkInterfaces.connectionTrackingSpecification",
    "networkInterfaces.enaQueueCount",
    "networkInterfaces.enaSrdSpecification",
    "networkInterfaces.networkCardIndex",
    "networkInterfaces.ipv4AddressCount",
    "networkInterfaces.ipv4Addresses",
    "networkInterfaces.ipv4PrefixCount",
    "networkInterfaces.ipv4Prefixes",
    "networkInterfaces.ipv6AddressCount",
    "networkInterfaces.ipv6Addresses",
    "networkInterfaces.ipv6PrefixCount",
    "networkInterfaces.ipv6Prefixes",
    "networkInterfaces.primaryIpv6",
];

/// Takes out of a version's outputs those settings, and the parts of them, that `declared` lacks.
pub fn drop_from(outputs: &mut Json, declared: &Json) {
    visit(outputs, declared, "", false);
}

fn visit(value: &mut Json, declared: &Json, at: &str, is_inside: bool) {
    match value {
        Json::Object(members) => members.retain(|name, member| {
            let path = format!("{at}.{name}");
            let is_kept = is_inside || KEPT.contains(&path.trim_start_matches('.'));
            visit(member, &declared[name], &path, is_kept);
            !is_kept || !declared[name].is_null()
        }),
        // A list inside such a setting is declared whole, or not at all.
        Json::Array(items) if !is_inside => {
            for (index, item) in items.iter_mut().enumerate() {
                let named =
                    |it: &&Json| !it["deviceName"].is_null() && it["deviceName"] == item["deviceName"];
                let twin = declared.as_array().into_iter().flatten().find(named).unwrap_or(&declared[index]);
                visit(item, twin, at, false);
            }
        }
        _ => {}
    }
}
