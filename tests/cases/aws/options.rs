//! The inputs of instances and launch templates that few programs set.

use steady_sim::aws::IMAGE;

use super::ec2::instance_case;
use super::*;

pub const INTERFACE: &str = "eni-00000000000000001";
const HOSTS: &str = "arn:aws:resource-groups:us-east-1:123456789012:group/hosts";

pub fn cases() -> Vec<Case> {
    vec![instance(), template()]
}

pub fn make_interface(sim: &Simulator) {
    let subnet = &outside(sim, "ec2", "DescribeSubnets", json!({}))["Subnets"][0]["SubnetId"];
    outside(sim, "ec2", "CreateNetworkInterface", json!({"SubnetId": subnet, "ChosenId": INTERFACE}));
}

fn instance() -> Case {
    let stop_recovery = |sim: &Simulator, id: &str| {
        outside(
            sim,
            "ec2",
            "ModifyInstanceMaintenanceOptions",
            json!({"InstanceId": id, "AutoRecovery": "default"}),
        );
    };
    let secondary = json!({"secondarySubnetId": "ss-1", "networkCardIndex": 1, "privateIpAddressCount": 2});
    Case {
        prepare: |sim| {
            outside(sim, "ec2", "RunInstances", json!({"ImageId": IMAGE, "MinCount": 1, "MaxCount": 1}));
            make_interface(sim);
        },
        updates: vec![
            json!({"tenancy": "host", "hostId": "h-1", "hostResourceGroupArn": HOSTS}),
            // What is null here is undeclared, and follows from the rest.
            json!({"placementGroupId": "pg-rows", "placementPartitionNumber": 2, "placementGroup": null}),
            json!({"tenancy": "dedicated", "hostId": null, "hostResourceGroupArn": null, "cpuOptions": {"nestedVirtualization": "enabled"}}),
            json!({"placementGroup": "racks", "placementGroupId": null, "placementPartitionNumber": null}),
            json!({"ipv6AddressCount": 2, "ipv6Addresses": null}),
            json!({"capacityReservationSpecification": {"capacityReservationTarget": {"capacityReservationId": "cr-1"}}}),
            json!({"instanceInitiatedShutdownBehavior": "terminate", "maintenanceOptions": {"autoRecovery": "disabled"}, "getPasswordData": true}),
            json!({"privateDnsNameOptions": {"hostnameType": "resource-name", "enableResourceNameDnsAaaaRecord": true}}),
            json!({"secondaryPrivateIps": ["172.31.0.201", "172.31.0.200"], "ipv6Addresses": ["2001:db8::7"], "ipv6AddressCount": null}),
        ],
        replacements: vec![
            json!({"hibernation": true, "ipv6AddressCount": 2, "enablePrimaryIpv6": true}),
            json!({"enclaveOptions": {"enabled": true}, "tenancy": "host", "hostId": "h-1"}),
            json!({"ephemeralBlockDevices": [{"deviceName": "/dev/sdb", "virtualName": "ephemeral0"}, {"deviceName": "/dev/sdc", "noDevice": true}]}),
            json!({"secondaryNetworkInterfaces": [secondary], "placementGroupId": "pg-racks", "placementPartitionNumber": 2}),
            json!({"primaryNetworkInterface": {"networkInterfaceId": INTERFACE}}),
            json!({"networkInterfaces": [{"networkInterfaceId": INTERFACE, "deviceIndex": 0}]}),
        ],
        drifts: vec![stop_recovery],
        ..instance_case(
            "aws/Instance-options",
            json!({
                "cpuOptions": {"nestedVirtualization": "disabled"}, "tags": {"team": "blue"},
                "privateDnsNameOptions": {"hostnameType": "ip-name", "enableResourceNameDnsAaaaRecord": false},
            }),
        )
    }
}

fn template() -> Case {
    let requirements = json!({
        "vcpuCount": {"min": 2, "max": 4}, "memoryMib": {"min": 1024}, "memoryGibPerVcpu": {"min": 0.5},
        "acceleratorCount": {"max": 0}, "acceleratorTotalMemoryMib": {"min": 8}, "totalLocalStorageGb": {"max": 9.5},
        "baselineEbsBandwidthMbps": {"min": 5}, "networkBandwidthGbps": {"min": 1.5}, "networkInterfaceCount": {"min": 1},
        "acceleratorManufacturers": ["nvidia"], "acceleratorNames": ["t4"], "acceleratorTypes": ["gpu"],
        "allowedInstanceTypes": ["m5.*"], "cpuManufacturers": ["amd"], "instanceGenerations": ["current"],
        "localStorageTypes": ["ssd"], "bareMetal": "excluded", "burstablePerformance": "included", "localStorage": "included",
        "requireHibernateSupport": true, "spotMaxPricePercentageOverLowestPrice": 50, "onDemandMaxPricePercentageOverLowestPrice": 30,
    });
    let interfaces = json!([
        {
            "associateCarrierIpAddress": "false", "primaryIpv6": "true", "enaQueueCount": 4, "ipv4Addresses": ["10.0.0.7"],
            "ipv6Addresses": ["2001:db8::7"], "ipv4Prefixes": ["10.0.1.0/28"], "ipv6Prefixes": ["2001:db8:1::/80"],
            "connectionTrackingSpecification": {"tcpEstablishedTimeout": 60, "udpStreamTimeout": 90, "udpTimeout": 40},
            "enaSrdSpecification": {"enaSrdEnabled": true, "enaSrdUdpSpecification": {"enaSrdUdpEnabled": true}},
        },
        {"deviceIndex": 1, "networkCardIndex": 1, "ipv4AddressCount": 2, "ipv6AddressCount": 1, "ipv4PrefixCount": 1, "ipv6PrefixCount": 1},
    ]);
    let license = "arn:aws:license-manager:us-east-1:123456789012:license-configuration:lic-1";
    Case {
        prepare: |sim| {
            let theirs = json!({"LaunchTemplateName": "theirs", "LaunchTemplateData": {"ImageId": IMAGE}});
            outside(sim, "ec2", "CreateLaunchTemplate", theirs);
        },
        updates: vec![
            json!({
                "disableApiStop": true, "disableApiTermination": true, "ebsOptimized": "true", "kernelId": "aki-1", "ramDiskId": "ari-1",
                "enclaveOptions": {"enabled": true}, "hibernationOptions": {"configured": false}, "instanceInitiatedShutdownBehavior": "terminate",
                "capacityReservationSpecification": {"capacityReservationTarget": {"capacityReservationId": "cr-1"}},
                "licenseSpecifications": [{"licenseConfigurationArn": license}], "maintenanceOptions": {"autoRecovery": "disabled"},
                "networkPerformanceOptions": {"bandwidthWeighting": "vpc-1"}, "cpuOptions": {"nestedVirtualization": "enabled"},
                "placement": {"tenancy": "dedicated", "groupName": "racks", "partitionNumber": 2},
                "privateDnsNameOptions": {"hostnameType": "resource-name", "enableResourceNameDnsAaaaRecord": true},
            }),
            json!({
                "instanceRequirements": requirements, "networkInterfaces": interfaces,
                "secondaryInterfaces": [{"secondarySubnetId": "ss-1", "networkCardIndex": 1, "privateIpAddresses": ["10.9.0.4"]}],
                "instanceMarketOptions": {"marketType": "spot", "spotOptions": {"blockDurationMinutes": 60}},
                "blockDeviceMappings": [{"deviceName": "/dev/sdb", "noDevice": "true"}, {"deviceName": "/dev/sdf", "ebs": {"volumeInitializationRate": 200}}],
            }),
        ],
        replacements: each(json!({"name": "named"})),
        removals: vec![|sim, id| {
            drop(outside(sim, "ec2", "DeleteLaunchTemplate", json!({"LaunchTemplateId": id})))
        }],
        ..Case::new(
            "aws/LaunchTemplate-options",
            "steady:aws/ec2:LaunchTemplate",
            json!({"imageId": IMAGE}),
            |sim| objects(sim, "launch-template"),
        )
    }
}
