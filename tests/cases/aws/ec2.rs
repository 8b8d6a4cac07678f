//! Instances, launch configurations and launch templates.

use steady_sim::aws::IMAGE;

use super::*;
use crate::kit::values::with;

pub const NEWER_IMAGE: &str = "ami-0000000000000a002";
pub const GROUP: &str = "sg-00000000000000001";
const SUBNET: &str = "subnet-00000000000000001";
const SHA1_OF_ABC: &str = "a9993e364706816aba3e25717850c26c9cd0d89d";
const INSTANCE: &str = "steady:aws/ec2:Instance";

pub fn cases() -> Vec<Case> {
    vec![instance(), protected_instance(), launch_configuration(), launch_template()]
}

fn ec2(sim: &Simulator, action: &str, params: Json) -> Json {
    outside(sim, "ec2", action, params)
}

fn make_template(sim: &Simulator) {
    let tagging = json!([{"ResourceType": "instance", "Tags": [{"Key": "from", "Value": "template"}]}]);
    let data = json!({"ImageId": IMAGE, "TagSpecifications": tagging});
    ec2(sim, "CreateLaunchTemplate", json!({"LaunchTemplateName": "base", "LaunchTemplateData": data}));
}

fn make_bystander(sim: &Simulator) {
    ec2(sim, "RunInstances", json!({"ImageId": IMAGE, "MinCount": 1, "MaxCount": 1}));
}

fn terminate(sim: &Simulator, id: &str) {
    for protection in ["DisableApiTermination", "DisableApiStop"] {
        ec2(sim, "ModifyInstanceAttribute", json!({"InstanceId": id, protection: {"Value": false}}));
    }
    ec2(sim, "TerminateInstances", json!({"InstanceIds": [id]}));
}

pub fn instance_case(name: &'static str, inputs: Json) -> Case {
    let inputs = with(&json!({"ami": IMAGE, "instanceType": "t3.micro"}), &inputs);
    Case {
        removals: vec![terminate],
        import_ids: with_region,
        ..Case::new(name, INSTANCE, inputs, |sim| objects(sim, "instance"))
    }
}

fn instance() -> Case {
    let prepare = |sim: &Simulator| {
        make_bystander(sim);
        make_profile(sim, "web");
        make_template(sim);
        ec2(sim, "CreateSecurityGroup", json!({"GroupName": "app", "Description": "app", "ChosenId": GROUP}));
        let vpc = &ec2(sim, "DescribeVpcs", json!({}))["Vpcs"][0]["VpcId"];
        ec2(sim, "CreateSubnet", json!({"VpcId": vpc, "CidrBlock": "172.31.200.0/24", "ChosenId": SUBNET}));
    };
    let unmonitor =
        |sim: &Simulator, id: &str| drop(ec2(sim, "UnmonitorInstances", json!({"InstanceIds": [id]})));
    Case {
        prepare,
        updates: vec![
            json!({"iamInstanceProfile": "web", "tags": {"team": "blue"}, "sourceDestCheck": false}),
            // What is null here is undeclared, and follows from the rest.
            json!({"instanceType": "t3.small", "userData": "#!/bin/sh\n", "cpuOptions": null, "creditSpecification": null}),
            json!({"securityGroups": ["app"], "vpcSecurityGroupIds": null}),
            json!({"vpcSecurityGroupIds": [GROUP], "securityGroups": null, "monitoring": true}),
            json!({"metadataOptions": {"httpPutResponseHopLimit": 2}, "rootBlockDevice": {"volumeSize": 20}}),
        ],
        replacements: [
            each(json!({
                "ami": NEWER_IMAGE, "region": "eu-west-1", "availabilityZone": "us-east-1b", "keyName": "ssh",
                "ebsOptimized": true, "cpuOptions": {"amdSevSnp": "enabled"},
                "launchTemplate": {"name": "base"}, "instanceMarketOptions": {"spotOptions": {"maxPrice": "0.05"}},
            })),
            vec![json!({"subnetId": SUBNET, "privateIp": "172.31.200.9", "associatePublicIpAddress": false})],
        ]
        .concat(),
        drifts: vec![unmonitor],
        parent: Parent::of("aws/InstanceProfile", json!({"iamInstanceProfile": "${parent.name}"})),
        incumbent: Some(Incumbent { inputs: json!({"userData": "abc", "iamInstanceProfile": "web", "rootBlockDevice": {"volumeSize": 20}}), outputs: |ours| {
let root = with(&ours["rootBlockDevice"], &json!({"kmsKeyId": "", "throughput": 0, "tagsAll": {}}));
json!({"userData": SHA1_OF_ABC, "region": null, "rootBlockDevice": root})
}, ..Incumbent::with_blanks(json!({"tenancy": "default", "ebsBlockDevices": []})) }),
..instance_case("aws/Instance", json!({}))
    }
}

fn protected_instance() -> Case {
    let inputs = json!({
        "disableApiTermination": true, "disableApiStop": true, "forceDestroy": true,
        "ebsBlockDevices": [{"deviceName": "/dev/sdf"}],
    });
    Case {
        prepare: make_bystander,
        updates: vec![
            json!({"disableApiTermination": false, "volumeTags": {"kind": "disk"}, "creditSpecification": {"cpuCredits": "unlimited"}}),
            json!({"ebsBlockDevices": [{"deviceName": "/dev/sdf", "deleteOnTermination": false}]}),
            json!({"disableApiStop": false, "userDataBase64": "/w==", "cpuOptions": {"threadsPerCore": 1}}),
        ],
        ..instance_case("aws/Instance-protected", inputs)
    }
}

fn launch_configuration() -> Case {
    let prepare = |sim: &Simulator| {
        make_profile(sim, "web");
        let params =
            json!({"LaunchConfigurationName": "theirs", "ImageId": IMAGE, "InstanceType": "t3.nano"});
        outside(sim, "autoscaling", "CreateLaunchConfiguration", params);
    };
    let remove = |sim: &Simulator, id: &str| {
        outside(sim, "autoscaling", "DeleteLaunchConfiguration", json!({"LaunchConfigurationName": id}));
    };
    let changes = json!({
        "region": "eu-west-1", "imageId": NEWER_IMAGE, "instanceType": "t3.small", "iamInstanceProfile": "web",
        "keyName": "ssh", "securityGroups": [GROUP], "userData": "#!/bin/sh\n", "userDataBase64": "/w==",
        "associatePublicIpAddress": true, "enableMonitoring": false, "ebsOptimized": true, "spotPrice": "0.050",
        "metadataOptions": {"httpTokens": "required"}, "rootBlockDevice": {"volumeSize": 30},
        "ebsBlockDevices": [{"deviceName": "/dev/sdf", "volumeSize": 9}],
    });
    let inputs = json!({"imageId": IMAGE, "instanceType": "t3.micro", "rootBlockDevice": {"volumeSize": 20}});
    let token = "steady:aws/ec2:LaunchConfiguration";
    Case {
        prepare,
        replacements: renamed_or("named", "pre-", changes),
        removals: vec![remove],
        import_ids: with_region,
        incumbent: Some(Incumbent {
            inputs: json!({"userData": "abc"}),
            outputs: |_| json!({"userData": SHA1_OF_ABC, "region": null}),
            ..Incumbent::with_blanks(json!({"spotPrice": "", "iamInstanceProfile": "", "namePrefix": ""}))
        }),
        ..Case::new("aws/LaunchConfiguration", token, inputs, |sim| objects(sim, "launch-configuration"))
    }
}

fn launch_template() -> Case {
    let add_version = |sim: &Simulator, id: &str| {
        ec2(
            sim,
            "CreateLaunchTemplateVersion",
            json!({"LaunchTemplateId": id, "LaunchTemplateData": {"KeyName": "x"}}),
        );
    };
    let inputs = json!({"imageId": IMAGE, "securityGroupNames": ["app"]});
    Case {
        prepare: make_template,
        updates: vec![
            json!({
                "description": "second", "imageId": NEWER_IMAGE, "instanceType": "t3.small", "keyName": "ssh",
                "iamInstanceProfile": {"name": "web"}, "userData": "aGk=", "monitoring": {"enabled": true},
                "vpcSecurityGroupIds": [GROUP], "securityGroupNames": null, "defaultVersion": 1,
            }),
            json!({
                "metadataOptions": {"httpTokens": "required"}, "cpuOptions": {"coreCount": 2},
                "creditSpecification": {"cpuCredits": "unlimited"}, "instanceMarketOptions": {"marketType": "spot"},
                "blockDeviceMappings": [{"deviceName": "/dev/sdf", "ebs": {"volumeSize": 9}}],
                "networkInterfaces": [{"associatePublicIpAddress": "true", "securityGroups": ["sg-2"]}],
                "tagSpecifications": [{"resourceType": "volume", "tags": {"kind": "disk"}}],
            }),
            json!({"tags": {"team": "blue"}}),
        ],
        replacements: renamed_or("named", "pre-", json!({"region": "eu-west-1"})),
        drifts: vec![add_version],
        removals: vec![|sim, id| drop(ec2(sim, "DeleteLaunchTemplate", json!({"LaunchTemplateId": id})))],
        import_ids: with_region,
        incumbent: Some(incumbent_template()),
        ..Case::new("aws/LaunchTemplate", "steady:aws/ec2:LaunchTemplate", inputs, |sim| {
            objects(sim, "launch-template")
        })
    }
}

fn incumbent_template() -> Incumbent {
    let outputs = |_: &Json| {
        let ebs = json!({
            "volumeSize": 9, "iops": 0, "throughput": 0, "encrypted": "", "deleteOnTermination": "", "volumeType": "",
        });
        json!({"blockDeviceMappings": [{"deviceName": "/dev/sdf", "noDevice": "", "virtualName": "", "ebs": ebs}]})
    };
    let blanks = json!({
        "description": "", "keyName": "", "userData": "", "networkInterfaces": [], "ebsOptimized": "", "namePrefix": "",
    });
    let inputs = json!({"blockDeviceMappings": [{"deviceName": "/dev/sdf", "ebs": {"volumeSize": 9}}]});
    Incumbent { inputs, outputs, ..Incumbent::with_blanks(blanks) }
}
