//! Where EC2's names for a template's settings are not the schema's.

use serde_json::{Map, Value as Json, json};

/// The block that holds a setting, its name in the schema, its name in a request, and the member that
/// each of its items is wrapped in.
type Row = (&'static str, &'static str, &'static str, &'static str);

const INTERFACE: &str = "networkInterfaces";
const NEEDS: &str = "instanceRequirements";

const ROWS: [Row; 28] = [
    ("", "vpcSecurityGroupIds", "securityGroupId", ""),
    ("", "securityGroupNames", "securityGroup", ""),
    ("", "blockDeviceMappings", "blockDeviceMapping", ""),
    ("", INTERFACE, "networkInterface", ""),
    ("", "licenseSpecifications", "licenseSpecification", ""),
    ("", "secondaryInterfaces", "secondaryInterface", ""),
    ("", "tagSpecifications", "tagSpecification", ""),
    (INTERFACE, "securityGroups", "securityGroupId", ""),
    (INTERFACE, "ipv4Addresses", "privateIpAddresses", "privateIpAddress"),
    (INTERFACE, "ipv4AddressCount", "secondaryPrivateIpAddressCount", ""),
    (INTERFACE, "ipv6Addresses", "ipv6Addresses", "ipv6Address"),
    (INTERFACE, "ipv4Prefixes", "ipv4Prefix", "ipv4Prefix"),
    (INTERFACE, "ipv6Prefixes", "ipv6Prefix", "ipv6Prefix"),
    ("secondaryInterfaces", "privateIpAddresses", "privateIpAddress", "privateIpAddress"),
    ("privateDnsNameOptions", "enableResourceNameDnsAaaaRecord", "enableResourceNameDnsAAAARecord", ""),
    (NEEDS, "vcpuCount", "vCpuCount", ""),
    (NEEDS, "memoryMib", "memoryMiB", ""),
    (NEEDS, "memoryGibPerVcpu", "memoryGiBPerVCpu", ""),
    (NEEDS, "acceleratorTotalMemoryMib", "acceleratorTotalMemoryMiB", ""),
    (NEEDS, "totalLocalStorageGb", "totalLocalStorageGB", ""),
    (NEEDS, "acceleratorManufacturers", "acceleratorManufacturer", ""),
    (NEEDS, "acceleratorNames", "acceleratorName", ""),
    (NEEDS, "acceleratorTypes", "acceleratorType", ""),
    (NEEDS, "allowedInstanceTypes", "allowedInstanceType", ""),
    (NEEDS, "excludedInstanceTypes", "excludedInstanceType", ""),
    (NEEDS, "cpuManufacturers", "cpuManufacturer", ""),
    (NEEDS, "instanceGenerations", "instanceGeneration", ""),
    (NEEDS, "localStorageTypes", "localStorageType", ""),
];

/// The schema's name for a setting of a request, and the member that wraps its items.
pub fn in_schema<'a>(block: &str, requested: &'a str) -> (&'a str, &'static str) {
    ROWS.iter().find(|row| (row.0, row.2) == (block, requested)).map_or((requested, ""), |row| (row.1, row.3))
}

/// `value` is the block of that name, or with no name all of a version's inputs.
pub fn to_request(block: &str, value: &Json) -> Json {
    let member = |(name, value): (&String, &Json)| {
        let row = ROWS.iter().find(|row| (row.0, row.1) == (block, name));
        let value = match (row.map_or("", |row| row.3), value) {
            // An empty `noDevice` is how a device is left out.
            _ if name == "noDevice" => "".into(),
            ("", _) => to_request(name, value),
            (wrapper, items) => {
                items.as_array().into_iter().flatten().map(|item| json!({ wrapper: item })).collect()
            }
        };
        (row.map_or(name.as_str(), |row| row.2).to_owned(), value)
    };
    match value {
        Json::Object(members) => members.iter().map(member).collect::<Map<_, _>>().into(),
        Json::Array(items) => items.iter().map(|item| to_request(block, item)).collect(),
        scalar => scalar.clone(),
    }
}
