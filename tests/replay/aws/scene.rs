//! Makes the state and the request of a call from its reply alone.

use serde_json::{Value as Json, json};
use steady_sim::aws::IMAGE;

use super::super::cloud::{Cloud, Refusal};
use super::super::exchange::{items, pick, text};
use super::super::stage::Stage;
use super::{Aws, INSTANCE, KEY, NAME, TEMPLATE, action, each, instances, policy_arn};
use crate::cases::aws::{READ_ONLY, allowing, ec2_trust};
use crate::kit::values::with;
use crate::replay::recording::Exchange;

/// `None` if the reply does not tell it.
type Request = Result<Option<Json>, String>;

/// Makes what a reply shows, or stand-ins for what it implies.
pub struct Scene<'a> {
    pub stage: &'a Stage,
    /// The reply is a not-found, so nothing is made.
    pub is_empty: bool,
}

impl Scene<'_> {
    pub fn request(&self, entry: &Exchange) -> Result<Json, String> {
        let (service, verb) = action(entry).split_once(':').unwrap_or_default();
        let request = match service {
            _ if !entry.succeeded() && !self.is_empty => self.provoke(verb, &Aws.refusal(entry)),
            "iam" => self.iam(verb, &entry.response),
            "kms" => self.kms(verb, &entry.response),
            _ => self.ec2(verb, &entry.response),
        }?;
        request.ok_or_else(|| format!("the reply does not tell what state {verb} met"))
    }

    /// For the refusals that name their cause.
    fn provoke(&self, verb: &str, Refusal { code, message, .. }: &Refusal) -> Request {
        let (none, says) =
            (&Json::Null, |words: &str| message.to_lowercase().contains(&words.to_lowercase()));
        Ok(Some(match (verb, code.as_str()) {
            ("StopInstances" | "TerminateInstances", "OperationNotPermitted") if says("disableApi") => {
                let protection =
                    if says("disableApiStop") { "DisableApiStop" } else { "DisableApiTermination" };
                let id = self.instance(none)?;
                self.make(
                    "ec2:ModifyInstanceAttribute",
                    json!({"InstanceId": id, protection: {"Value": true}}),
                )?;
                json!({"InstanceIds": [id]})
            }
            ("CreateKey", "TagException") if says("too many") => {
                let tags = (0..=50).map(|key| json!({"TagKey": key.to_string(), "TagValue": ""}));
                json!({"Tags": tags.collect::<Json>()})
            }
            ("CreateAlias", "ValidationException") if says("prefix") => {
                json!({"AliasName": NAME, "TargetKeyId": self.key(none)?["KeyId"]})
            }
            ("GetKeyRotationStatus", _) if says("origin is EXTERNAL") => {
                self.key(&json!({"Origin": "EXTERNAL"}))?
            }
            ("AttachRolePolicy", _) if says("invalid ARN") => {
                with(&self.role(none)?, &json!({"PolicyArn": NAME.repeat(3)}))
            }
            ("DeleteRole", "UnmodifiableEntity") => {
                let made = self.make(
                    "iam:CreateServiceLinkedRole",
                    json!({"AWSServiceName": "autoscaling.amazonaws.com"}),
                )?;
                pick(&made["Role"], &["RoleName"])
            }
            _ => return Ok(None),
        }))
    }

    fn iam(&self, verb: &str, reply: &Json) -> Request {
        let none = &Json::Null;
        let (role, profile) = (json!({"RoleName": NAME}), json!({"InstanceProfileName": NAME}));
        let inline = json!({"RoleName": NAME, "PolicyName": NAME});
        Ok(Some(match verb {
            "CreateRole" => new_role(&reply["Role"]),
            "GetRole" | "DeleteRole" => self.role(&reply["Role"])?,
            "ListRolePolicies" | "GetRolePolicy" | "DeleteRolePolicy" => {
                self.role(none)?;
                self.make("iam:PutRolePolicy", with(&inline, &json!({"PolicyDocument": allowing("s3:*")})))?;
                if verb == "ListRolePolicies" { role } else { inline }
            }
            "AttachRolePolicy" => with(&self.role(none)?, &self.policy(none)?),
            "DetachRolePolicy" | "ListAttachedRolePolicies" => {
                let attachment = with(&self.role(none)?, &self.policy(none)?);
                self.make("iam:AttachRolePolicy", attachment.clone())?;
                if verb == "DetachRolePolicy" { attachment } else { role }
            }
            "CreatePolicy" => new_policy(&reply["Policy"]),
            "GetPolicy" | "DeletePolicy" | "ListPolicyVersions" => self.policy(&reply["Policy"])?,
            "GetPolicyVersion" => with(&self.policy(none)?, &json!({"VersionId": "v1"})),
            "CreateInstanceProfile" => with(&profile, &pick(&reply["InstanceProfile"], &["Tags"])),
            "DeleteInstanceProfile" => self.profile(none, false)?,
            "GetInstanceProfile" => self
                .profile(&reply["InstanceProfile"], !items(&reply["InstanceProfile"]["Roles"]).is_empty())?,
            "AddRoleToInstanceProfile" => with(&self.profile(none, false)?, &self.role(none)?),
            "RemoveRoleFromInstanceProfile" => with(&self.profile(none, true)?, &role),
            "ListInstanceProfilesForRole" => {
                self.profile(&reply["InstanceProfiles"][0], true).map(|_| role)?
            }

            _ => return Ok(None),
        }))
    }

    fn kms(&self, verb: &str, reply: &Json) -> Request {
        let none = &Json::Null;
        Ok(Some(match verb {
            "CreateKey" => new_key(&reply["KeyMetadata"]),
            "GetKeyRotationStatus" if reply["KeyRotationEnabled"] == true => {
                let key = self.key(none)?;
                self.make("kms:EnableKeyRotation", key.clone()).map(|_| key)?
            }
            "ListResourceTags" => self.key(reply)?,
            "DescribeKey" | "GetKeyRotationStatus" | "ScheduleKeyDeletion" => {
                self.key(&reply["KeyMetadata"])?
            }
            "GetKeyPolicy" => with(&self.key(none)?, &json!({"PolicyName": "default"})),
            "PutKeyPolicy" => {
                let policy = crate::cases::aws::kms::key_policy(super::ACCOUNT.into());
                with(&self.key(none)?, &json!({"PolicyName": "default", "Policy": policy}))
            }
            "ListAliases" => {
                let key = self.key(none)?;
                self.make(
                    "kms:CreateAlias",
                    json!({"AliasName": format!("alias/{NAME}"), "TargetKeyId": key["KeyId"]}),
                )?;
                key
            }

            _ => return Ok(None),
        }))
    }

    fn ec2(&self, verb: &str, reply: &Json) -> Request {
        let none = &Json::Null;
        Ok(Some(match verb {
            "RunInstances" => self.new_instance(&reply["Instances"][0])?,
            "DescribeInstances" => {
                let ids: Result<Vec<_>, _> =
                    instances(reply).into_iter().map(|it| self.instance(it)).collect();
                json!({"InstanceIds": if self.is_empty { vec![INSTANCE.into()] } else { ids? }})
            }
            "StopInstances" | "TerminateInstances" => json!({"InstanceIds": [self.instance(none)?]}),
            "DescribeInstanceAttribute" => {
                let Some((name, value)) =
                    reply.as_object().into_iter().flatten().find(|(_, it)| it.is_object())
                else {
                    return Ok(None);
                };
                let id = self.instance(none)?;
                if value["Value"] == true {
                    self.make("ec2:ModifyInstanceAttribute", json!({"InstanceId": id, name: value}))?;
                }
                json!({"InstanceId": id, "Attribute": name[..1].to_lowercase() + &name[1..]})
            }
            "ModifyInstanceAttribute" => {
                json!({"InstanceId": self.instance(none)?, "SourceDestCheck": {"Value": false}})
            }
            "ModifyInstanceMetadataOptions" => {
                json!({"InstanceId": self.instance(none)?, "HttpTokens": "required"})
            }
            "AssociateIamInstanceProfile" => {
                self.profile(none, true)?;
                json!({"InstanceId": self.instance(none)?, "IamInstanceProfile": {"Name": NAME}})
            }
            "DescribeIamInstanceProfileAssociations" => {
                self.instance(&json!({"IamInstanceProfile": {}})).map(|_| json!({}))?
            }
            "ReplaceIamInstanceProfileAssociation" | "DisassociateIamInstanceProfile" => {
                self.instance(&json!({"IamInstanceProfile": {}}))?;
                let all = self.make("ec2:DescribeIamInstanceProfileAssociations", json!({}))?;
                let new = verb.starts_with("Replace").then(|| json!({"Name": NAME}));
                with(
                    &pick(&all["IamInstanceProfileAssociations"][0], &["AssociationId"]),
                    &json!({"IamInstanceProfile": new}),
                )
            }
            "DescribeVolumes" => {
                let ids: Result<Json, _> = each(reply, "Volume").map(|it| self.volume(it)).collect();
                json!({"VolumeIds": ids?})
            }
            "ModifyVolume" => json!({"VolumeId": self.volume(&json!({"VolumeType": "gp3"}))?, "Size": 9}),
            "DescribeVolumesModifications" => self
                .make("ec2:ModifyVolume", json!({"VolumeId": self.volume(none)?, "Size": 9}))
                .map(|_| json!({}))?,
            "DescribeSpotInstanceRequests" => {
                let shown = &reply["SpotInstanceRequests"][0];
                let terms = json!({"MaxPrice": shown["SpotPrice"], "SpotInstanceType": shown["Type"]});
                let terms = with(&terms, &pick(shown, &["ValidUntil", "InstanceInterruptionBehavior"]));
                let market = json!({"InstanceMarketOptions": {"MarketType": "spot", "SpotOptions": terms}});
                self.make("ec2:RunInstances", with(&self.new_instance(none)?, &market))?;
                let all = self.make("ec2:DescribeInstances", json!({}))?;
                json!({"SpotInstanceRequestIds": [all["Reservations"][0]["Instances"][0]["SpotInstanceRequestId"]]})
            }
            "DescribeImages" => json!({"ImageIds": [IMAGE]}),

            "DescribeLaunchTemplates" => {
                json!({"LaunchTemplateIds": [self.template(&reply["LaunchTemplates"][0])?]})
            }
            "DescribeLaunchTemplateVersions" => {
                let id = self.template(none)?;
                for version in each(reply, "LaunchTemplateVersion") {
                    let version = pick(version, &["LaunchTemplateData", "VersionDescription"]);
                    self.make(
                        "ec2:CreateLaunchTemplateVersion",
                        with(&version, &json!({"LaunchTemplateId": id})),
                    )?;
                }
                json!({"LaunchTemplateId": id})
            }
            "DescribeLaunchConfigurations" => {
                for shown in each(reply, "LaunchConfiguration") {
                    let mut new = with(
                        shown,
                        &json!({
                            "LaunchConfigurationARN": null, "CreatedTime": null, "ImageId": IMAGE,
                            "IamInstanceProfile": null,
                        }),
                    );
                    new.as_object_mut()
                        .into_iter()
                        .for_each(|it| it.retain(|_, value| *value != "" && *value != json!([])));
                    if shown["IamInstanceProfile"].is_string() {
                        new["IamInstanceProfile"] = self.profile(none, true).map(|_| NAME)?.into();
                    }
                    self.make("autoscaling:CreateLaunchConfiguration", new)?;
                }
                json!({})
            }
            _ => return Ok(None),
        }))
    }

    fn make(&self, action: &str, params: Json) -> Result<Json, String> {
        if self.is_empty {
            return Ok(Json::Null);
        }
        // The instances of one reply share a profile and a key pair.
        self.stage.seed(&Exchange::of_action(action, params)).or_else(|why| {
            match why.contains("already exists") {
                true => Ok(Json::Null),
                false => Err(why),
            }
        })
    }

    fn role(&self, shown: &Json) -> Result<Json, String> {
        self.make("iam:CreateRole", new_role(shown)).map(|_| json!({"RoleName": NAME}))
    }

    fn policy(&self, shown: &Json) -> Result<Json, String> {
        self.make("iam:CreatePolicy", new_policy(shown)).map(|_| json!({"PolicyArn": policy_arn()}))
    }

    fn profile(&self, shown: &Json, with_role: bool) -> Result<Json, String> {
        let profile = json!({"InstanceProfileName": NAME});
        let made = self.make("iam:CreateInstanceProfile", with(&profile, &pick(shown, &["Tags"])))?;
        if with_role && !made.is_null() {
            self.make("iam:AddRoleToInstanceProfile", with(&profile, &self.role(&Json::Null)?))?;
        }
        Ok(profile)
    }

    fn key(&self, shown: &Json) -> Result<Json, String> {
        let made = self.make("kms:CreateKey", new_key(shown))?;
        let key = json!({"KeyId": made["KeyMetadata"]["KeyId"].as_str().unwrap_or(KEY)});
        if shown["DeletionDate"].is_string() {
            self.make("kms:ScheduleKeyDeletion", key.clone())?;
        }
        Ok(key)
    }

    fn new_instance(&self, shown: &Json) -> Result<Json, String> {
        let market = (shown["InstanceLifecycle"] == "spot").then(|| json!({"MarketType": "spot"}));
        let mut new = json!({
            "ImageId": IMAGE, "MinCount": 1, "MaxCount": 1,
            "TagSpecifications": tagging("instance", shown),
            "InstanceMarketOptions": market,
        });
        if shown["IamInstanceProfile"].is_object() {
            new["IamInstanceProfile"] = self.profile(&Json::Null, true).map(|_| json!({"Name": NAME}))?;
        }
        if shown["KeyName"].is_string() {
            self.make("ec2:CreateKeyPair", pick(shown, &["KeyName"]))?;
        }
        let subnet = &self.make("ec2:DescribeSubnets", json!({}))?["Subnets"][0]["SubnetId"];
        let group = &self.make("ec2:DescribeSecurityGroups", json!({}))?["SecurityGroups"][0]["GroupId"];
        let is_public = shown["PublicIpAddress"].is_string();
        let interface = json!({
            "DeviceIndex": 0, "SubnetId": subnet, "Groups": [group], "AssociatePublicIpAddress": is_public,
        });
        new["NetworkInterfaces"] = if subnet.is_null() { Json::Null } else { json!([interface]) };
        Ok(with(&new, &pick(shown, &["InstanceType", "KeyName", "EbsOptimized"])))
    }

    fn instance(&self, shown: &Json) -> Result<Json, String> {
        let made = self.make("ec2:RunInstances", self.new_instance(shown)?)?;
        let id = made["Instances"][0]["InstanceId"].as_str().unwrap_or(INSTANCE);
        match text(&shown["State"]["Name"]) {
            "stopping" | "stopped" => self.make("ec2:StopInstances", json!({"InstanceIds": [id]})),
            "shutting-down" | "terminated" => {
                self.make("ec2:TerminateInstances", json!({"InstanceIds": [id]}))
            }
            _ => Ok(Json::Null),
        }
        .map(|_| id.into())
    }

    /// As steady meets one: made by a launch.
    fn volume(&self, shown: &Json) -> Result<Json, String> {
        let mut disk =
            with(&json!({"VolumeSize": 8}), &pick(shown, &["VolumeType", "Encrypted", "Throughput"]));
        if shown["VolumeType"].as_str().is_some_and(|kind| kind.starts_with("io")) {
            disk["Iops"] = 100.into();
        }
        let device = if text(&shown["SnapshotId"]).is_empty() { "/dev/sdf" } else { "/dev/xvda" };
        let more = json!({
            "BlockDeviceMappings": [{"DeviceName": device, "Ebs": disk}],
            "TagSpecifications": tagging("volume", shown),
        });
        let made = self.make("ec2:RunInstances", with(&self.new_instance(&Json::Null)?, &more))?;
        let filters = json!([
            {"Name": "attachment.instance-id", "Values": [made["Instances"][0]["InstanceId"]]},
            {"Name": "attachment.device", "Values": [device]},
        ]);
        Ok(self.make("ec2:DescribeVolumes", json!({"Filters": filters}))?["Volumes"][0]["VolumeId"].clone())
    }

    fn template(&self, shown: &Json) -> Result<Json, String> {
        let new = json!({"LaunchTemplateName": NAME, "LaunchTemplateData": {"ImageId": IMAGE}});
        let made = self.make(
            "ec2:CreateLaunchTemplate",
            with(&new, &json!({"TagSpecifications": tagging("launch-template", shown)})),
        )?;
        Ok(made["LaunchTemplate"]["LaunchTemplateId"].as_str().unwrap_or(TEMPLATE).into())
    }
}

fn tagging(kind: &str, shown: &Json) -> Option<Json> {
    let tags = items(&shown["Tags"]);
    (!tags.is_empty()).then(|| json!([{"ResourceType": kind, "Tags": [{"Key": NAME, "Value": ""}]}]))
}

pub fn new_role(shown: &Json) -> Json {
    let boundary = shown.get("PermissionsBoundary").map(|_| READ_ONLY);
    let role =
        json!({"RoleName": NAME, "AssumeRolePolicyDocument": ec2_trust(), "PermissionsBoundary": boundary});
    with(&role, &pick(shown, &["Description", "MaxSessionDuration", "Tags"]))
}

pub fn new_policy(shown: &Json) -> Json {
    with(
        &json!({"PolicyName": NAME, "PolicyDocument": allowing("s3:*")}),
        &pick(shown, &["Description", "Tags"]),
    )
}

fn new_key(shown: &Json) -> Json {
    pick(shown, &["Description", "KeyUsage", "KeySpec", "Origin", "MultiRegion", "Tags"])
}
