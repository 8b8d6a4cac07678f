//! AWS: what its replies show, and what its refusals mean.

mod scene;
mod sequence;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::aws::{ACCOUNT, IMAGE};

use super::cloud::{Cloud, Object, Refusal};
use super::exchange::{items, pick, text};
use super::stage::Stage;
use crate::cases::aws::{allowing, ec2_trust};
use crate::kit::values::with;
use crate::replay::recording::Exchange;

pub struct Aws;

// What stands in for an object whose request was not kept.
const NAME: &str = "stand-in";
const KEY: &str = "00000000-0000-4000-8000-000000000000";
const INSTANCE: &str = "i-00000000000000000";
const TEMPLATE: &str = "lt-00000000000000000";
const TIME: &str = "2020-01-01T00:00:00Z";

/// The year by whose start AWS sent each member, where recordings of earlier ones are about.
const ADDED: [(&str, &str); 10] = [
    ("MaxSessionDuration", "2019"),
    ("CpuOptions", "2019"),
    ("MetadataOptions", "2020"),
    ("CustomerMasterKeySpec", "2020"),
    ("Throughput", "2021"),
    ("NetworkCardIndex", "2021"),
    ("KeySpec", "2022"),
    ("MultiRegion", "2022"),
    ("HttpProtocolIpv6", "2022"),
    ("InstanceMetadataTags", "2023"),
];

fn action(call: &Exchange) -> &str {
    call.action.as_deref().unwrap_or_default()
}

fn policy_arn() -> String {
    format!("arn:aws:iam::{ACCOUNT}:policy/{NAME}")
}

fn instances(reply: &Json) -> Vec<&Json> {
    items(&reply["Reservations"]).iter().chain([reply]).flat_map(|it| items(&it["Instances"])).collect()
}

/// The one in a create's reply, or those in a list.
fn each<'a>(reply: &'a Json, name: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    items(&reply[format!("{name}s")]).iter().chain(reply.get(name))
}

fn reserved(instance: &Json) -> Json {
    json!({"Reservations": [{"Instances": [instance]}]})
}

fn stand_in_instance(more: Json) -> Json {
    let instance = json!({
        "InstanceId": INSTANCE, "ImageId": IMAGE, "InstanceType": "t3.micro", "State": {"Name": "running"},
        "RootDeviceName": "/dev/xvda",
    });
    reserved(&with(&instance, &more))
}

fn instance_part(route: &str, reply: &Json, instance: Json) -> Object {
    Object::new("aws/ec2:Instance", INSTANCE, route, reply)
        .within("ec2:DescribeInstances", stand_in_instance(instance))
}

impl Cloud for Aws {
    fn owns(&self, call: &Exchange) -> bool {
        ["autoscaling:", "ec2:", "iam:", "kms:"].iter().any(|service| action(call).starts_with(service))
    }

    fn admit(&self, sim: &Simulator, entry: &mut Exchange) -> Result<(), String> {
        // Through the wire and back, which evens out how the recorders wrote policies and times.
        let written = sim.aws().write_reply(action(entry), entry.status, &entry.response);
        let written =
            written.map_err(|why| format!("it was edited, or is newer than the simulator: {why}"))?;
        entry.response = sim.aws().parse_reply(action(entry), entry.status, &written)?;
        if !entry.succeeded() {
            entry.response = json!({"Error": pick(&entry.response["Error"], &["Code", "Message"])});
        }
        // No program can declare AWS's own aliases.
        if let Some(aliases) = entry.response.get_mut("Aliases").and_then(Json::as_array_mut) {
            aliases.retain(|alias| !text(&alias["AliasName"]).starts_with("alias/aws/"));
        }
        Ok(())
    }

    fn route(&self, call: &Exchange) -> String {
        format!("{}{}", action(call), text(&call.request["Attribute"]).to_lowercase())
    }

    fn is_read(&self, call: &Exchange) -> bool {
        [":Describe", ":Get", ":List"].iter().any(|verb| action(call).contains(verb))
    }

    fn objects(&self, entry: &Exchange) -> Vec<Object> {
        let (route, reply) = (action(entry), &entry.response);
        let whole =
            |kind: &str, id: &Json, route: &str, reply: Json| Object::new(kind, text(id), route, &reply);
        match route.split_once(':').unwrap_or_default().1 {
            "GetRole" | "CreateRole" => {
                vec![whole("aws/iam:Role", &reply["Role"]["RoleName"], "iam:GetRole", reply.clone())]
            }
            "ListRolePolicies" => vec![Object::new("aws/iam:Role", NAME, route, reply)],
            "GetRolePolicy" => {
                let id = format!("{}:{}", text(&reply["RoleName"]), text(&reply["PolicyName"]));
                vec![Object::new("aws/iam:RolePolicy", id, route, reply)]
            }
            "ListAttachedRolePolicies" => {
                let id = |policy: &Json| format!("{NAME}/{}", text(&policy["PolicyArn"]));
                let policies = items(&reply["AttachedPolicies"]).iter();
                policies.map(|it| Object::new("aws/iam:RolePolicyAttachment", id(it), route, reply)).collect()
            }
            "GetInstanceProfile" | "CreateInstanceProfile" | "ListInstanceProfilesForRole" => {
                each(reply, "InstanceProfile")
                    .map(|it| {
                        whole(
                            "aws/iam:InstanceProfile",
                            &it["InstanceProfileName"],
                            "iam:GetInstanceProfile",
                            json!({"InstanceProfile": it}),
                        )
                    })
                    .collect()
            }
            "GetPolicy" | "CreatePolicy" => {
                vec![whole("aws/iam:Policy", &reply["Policy"]["Arn"], "iam:GetPolicy", reply.clone())]
            }
            "GetPolicyVersion" => vec![Object::new("aws/iam:Policy", policy_arn(), route, reply)],
            "DescribeKey" | "CreateKey" => {
                let mut key = reply["KeyMetadata"].clone();
                if self.predates(entry, "KeySpec") {
                    let spec = key["CustomerMasterKeySpec"].as_str().unwrap_or("SYMMETRIC_DEFAULT");
                    key = with(&json!({"KeySpec": spec}), &key);
                }
                let (id, ending) = (key["KeyId"].clone(), text(&key["KeyState"]).ends_with("Deletion"));
                vec![Object {
                    ending,
                    ..whole("aws/kms:Key", &id, "kms:DescribeKey", json!({"KeyMetadata": key}))
                }]
            }
            "GetKeyPolicy" | "GetKeyRotationStatus" | "ListResourceTags" => {
                vec![Object::new("aws/kms:Key", KEY, route, reply)]
            }
            "ListAliases" => items(&reply["Aliases"])
                .iter()
                .map(|it| whole("aws/kms:Alias", &it["AliasName"], route, json!({"Aliases": [it]})))
                .collect(),
            "DescribeInstances" | "RunInstances" => {
                let object = |it: &Json| Object {
                    ending: matches!(text(&it["State"]["Name"]), "shutting-down" | "terminated"),
                    ..whole("aws/ec2:Instance", &it["InstanceId"], "ec2:DescribeInstances", reserved(it))
                };
                instances(reply).into_iter().map(object).collect()
            }
            "DescribeInstanceAttribute" => {
                let read = ["UserData", "DisableApiStop", "DisableApiTermination"]
                    .into_iter()
                    .filter(|it| reply[it].is_object());
                read.map(|name| instance_part(&format!("{route}{}", name.to_lowercase()), reply, json!({})))
                    .collect()
            }
            "DescribeInstanceCreditSpecifications" => vec![instance_part(route, reply, json!({}))],
            "DescribeVolumes" => {
                let root = |it: &Json| {
                    json!({
                        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": pick(it, &["VolumeId"])}],
                    })
                };
                each(reply, "Volume")
                    .map(|it| instance_part(route, &json!({"Volumes": [it]}), root(it)))
                    .collect()
            }
            "DescribeSpotInstanceRequests" => {
                let spot = |it: &Json| {
                    with(&pick(it, &["SpotInstanceRequestId"]), &json!({"InstanceLifecycle": "spot"}))
                };
                each(reply, "SpotInstanceRequest")
                    .map(|it| instance_part(route, &json!({"SpotInstanceRequests": [it]}), spot(it)))
                    .collect()
            }
            "DescribeLaunchTemplates" | "CreateLaunchTemplate" => each(reply, "LaunchTemplate")
                .map(|it| {
                    whole(
                        "aws/ec2:LaunchTemplate",
                        &it["LaunchTemplateId"],
                        "ec2:DescribeLaunchTemplates",
                        json!({"LaunchTemplates": [it]}),
                    )
                })
                .collect(),
            "DescribeLaunchTemplateVersions" | "CreateLaunchTemplateVersion" => {
                let object = |it: &Json| {
                    let numbers = json!({
                        "DefaultVersionNumber": it["VersionNumber"],
                        "LatestVersionNumber": it["VersionNumber"],
                    });
                    let template =
                        with(&pick(it, &["LaunchTemplateId", "LaunchTemplateName", "CreateTime"]), &numbers);
                    let versions = json!({"LaunchTemplateVersions": [it]});
                    whole(
                        "aws/ec2:LaunchTemplate",
                        &it["LaunchTemplateId"],
                        "ec2:DescribeLaunchTemplateVersions",
                        versions,
                    )
                    .within("ec2:DescribeLaunchTemplates", json!({"LaunchTemplates": [template]}))
                };
                each(reply, "LaunchTemplateVersion").map(object).collect()
            }
            "DescribeLaunchConfigurations" => each(reply, "LaunchConfiguration")
                .map(|it| {
                    whole(
                        "aws/ec2:LaunchConfiguration",
                        &it["LaunchConfigurationName"],
                        route,
                        json!({"LaunchConfigurations": [it]}),
                    )
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    fn refusal(&self, entry: &Exchange) -> Refusal {
        let (code, message) =
            (text(&entry.response["Error"]["Code"]), text(&entry.response["Error"]["Message"]));
        let is_not_found =
            code == "NoSuchEntity" || code.ends_with("NotFound") || code.ends_with("NotFoundException");
        Refusal { code: code.into(), message: message.into(), is_not_found }
    }

    fn subject(&self, entry: &Exchange) -> Option<Object> {
        let Refusal { code, is_not_found, .. } = self.refusal(entry);
        let (kind, id, route) = match action(entry).split_once(':')?.0 {
            "iam" => ("aws/iam:Role", NAME, "iam:GetRole"),
            "kms" => ("aws/kms:Key", KEY, "kms:DescribeKey"),
            "autoscaling" => {
                ("aws/ec2:LaunchConfiguration", NAME, "autoscaling:DescribeLaunchConfigurations")
            }
            _ if code.contains("LaunchTemplate") => {
                ("aws/ec2:LaunchTemplate", TEMPLATE, "ec2:DescribeLaunchTemplates")
            }
            // EC2 names what is missing, which may be a group or an image.
            _ if is_not_found && !code.starts_with("InvalidInstanceID") => return None,
            _ => ("aws/ec2:Instance", INSTANCE, "ec2:DescribeInstances"),
        };
        Some(Object::new(kind, id, route, &entry.response))
    }

    fn emptiest(&self, call: &Exchange, _: &Object) -> Option<(u16, Json)> {
        let (asked, document) =
            (&call.request, |text: String| json!(serde_json::from_str::<Json>(&text).ok()));
        let reply = match action(call).split_once(':')?.1 {
            "GetRole" => json!({"Role": {
                "RoleName": asked["RoleName"], "RoleId": "AROASTANDIN0000000000", "Path": "/",
                "CreateDate": TIME,
                "Arn": format!("arn:aws:iam::{ACCOUNT}:role/{}", text(&asked["RoleName"])),
                "AssumeRolePolicyDocument": document(ec2_trust()),
            }}),
            "GetInstanceProfile" => json!({"InstanceProfile": {
                "InstanceProfileName": asked["InstanceProfileName"],
                "InstanceProfileId": "AIPASTANDIN0000000000",
                "Arn": format!("arn:aws:iam::{ACCOUNT}:instance-profile/{NAME}"),
                "Path": "/", "CreateDate": TIME, "Roles": [],
            }}),
            "GetPolicy" => json!({"Policy": {
                "PolicyName": NAME, "PolicyId": "ANPASTANDIN0000000000", "Arn": asked["PolicyArn"], "Path": "/",
                "DefaultVersionId": "v1", "CreateDate": TIME,
            }}),
            "GetRolePolicy" => with(asked, &json!({"PolicyDocument": document(allowing("s3:GetObject"))})),
            "GetPolicyVersion" => json!({"PolicyVersion": {"Document": document(allowing("s3:GetObject"))}}),
            "ListRolePolicies" => json!({"PolicyNames": []}),
            "DescribeKey" => json!({"KeyMetadata": {
                "KeyId": KEY, "Arn": format!("arn:aws:kms:us-east-1:{ACCOUNT}:key/{KEY}"), "CreationDate": TIME,
                "Enabled": true, "KeyState": "Enabled", "KeyUsage": "ENCRYPT_DECRYPT",
                "KeySpec": "SYMMETRIC_DEFAULT",
            }}),
            "GetKeyPolicy" => json!({"Policy": crate::cases::aws::kms::key_policy(ACCOUNT.into())}),
            "GetKeyRotationStatus" => json!({"KeyRotationEnabled": false}),
            "DescribeVolumes" => {
                let volume = |id| json!({"VolumeId": id, "Size": 8, "VolumeType": "standard"});
                json!({"Volumes": items(&asked["VolumeIds"]).iter().map(volume).collect::<Json>()})
            }
            "DescribeImages" => {
                json!({"Images": [{"ImageId": asked["ImageIds"][0], "RootDeviceName": "/dev/xvda"}]})
            }
            "DescribeLaunchTemplateVersions" => {
                let number = text(&asked["Versions"][0]).parse().unwrap_or(1);
                let version = json!({"VersionNumber": number, "LaunchTemplateData": {}});
                json!({"LaunchTemplateVersions": [with(&pick(asked, &["LaunchTemplateId"]), &version)]})
            }
            _ => json!({}),
        };
        self.is_read(call).then_some((200, reply))
    }

    fn predates(&self, entry: &Exchange, member: &str) -> bool {
        let date = entry.date().map(|date| date.to_string());
        ADDED.iter().any(|(name, year)| *name == member && date.as_deref().is_some_and(|date| date < *year))
    }

    /// moto is another project's, and sends much that steady never looks at.
    fn has_own_simulator(&self) -> bool {
        false
    }

    fn prepare(&self, stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
        sequence::prepare(stage, entry)
    }

    fn is_not_simulated(&self, reply: &Exchange) -> bool {
        text(&reply.response).contains("NotImplementedError")
    }
}
