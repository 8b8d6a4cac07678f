"""A plugin that stands in for pulumi-aws's, under its real SDK. It deletes nothing."""

import json
import os
from functools import partial
from typing import Any

from plugin import ApiError, Incumbent, Json, control, serve
from pulumi_aws import ec2, iam, kms, secretsmanager
from shapes import state_of

DEFAULTS: dict[str, Json] = {
    "Role": {"forceDetachPolicies": False, "maxSessionDuration": 3600, "path": "/"},
    "Policy": {"path": "/"},
    "InstanceProfile": {"path": "/"},
    "Instance": {
        "forceDestroy": False,
        "getPasswordData": False,
        "sourceDestCheck": True,
        "userDataReplaceOnChange": False,
    },
    "LaunchConfiguration": {"enableMonitoring": True},
    "Secret": {"forceOverwriteReplicaSecret": False, "recoveryWindowInDays": 30},
    "Key": {
        "bypassPolicyLockoutSafetyCheck": False,
        "customerMasterKeySpec": "SYMMETRIC_DEFAULT",
        "enableKeyRotation": False,
        "isEnabled": True,
        "keyUsage": "ENCRYPT_DECRYPT",
    },
}
UNNAMED = ("RolePolicyAttachment", "Instance", "Key", "SecretVersion", "SecretPolicy")


class Cloud(Incumbent):
    def __init__(self, config: Json) -> None:
        self.region = config["region"]
        self.default_tags = json.loads(config["defaultTags"])["tags"]

    def call(self, service: str, action: str, **params: Any) -> Json:
        call = {"service": service, "action": action, "params": params, "region": self.region}
        return control("aws/call", call)

    def defaults(self, kind: str, name: str) -> Json:
        return DEFAULTS.get(kind, {}) | ({} if kind in UNNAMED else {"name": name})

    def additions(self, kind: str, inputs: Json) -> Json:
        added = {} if hasattr(iam, kind) else {"region": self.region}
        if "tags" in inputs:
            added["tagsAll"] = self.default_tags | inputs["tags"]
            if os.environ.get("STAND_IN_FOR_AWS_6"):
                added["tags"] = added["tagsAll"]
        return added

    def create(self, kind: str, inputs: Json) -> tuple[str, Json]:
        module = next(module for module in (iam, ec2, kms, secretsmanager) if hasattr(module, kind))
        tags = [{"Key": key, "Value": value} for key, value in inputs.get("tagsAll", {}).items()]
        make = {iam: self.make_iam, secretsmanager: self.make_secret}.get(
            module, self.make_regional
        )
        name, outputs = make(kind, inputs, tags)
        # No read fills this one in, so it stays null.
        unread = {"deletionWindowInDays": None} if kind == "Key" else {}
        return name, state_of(getattr(module, kind), inputs | outputs) | unread

    def make_iam(self, kind: str, inputs: Json, tags: list[Json]) -> tuple[str, Json]:
        name, role, policy = (inputs.get(key, "") for key in ("name", "role", "policy"))
        match kind:
            case "Role":
                trust = {"AssumeRolePolicyDocument": inputs["assumeRolePolicy"]}
                made = self.call("iam", "CreateRole", RoleName=name, Tags=tags, **trust)[kind]
                return name, {"arn": made["Arn"], "uniqueId": made["RoleId"]}
            case "Policy":
                made = self.call("iam", "CreatePolicy", PolicyName=name, PolicyDocument=policy)[
                    kind
                ]
                return made["Arn"], {"arn": made["Arn"], "policyId": made["PolicyId"]}
            case "RolePolicy":
                self.call(
                    "iam", "PutRolePolicy", RoleName=role, PolicyName=name, PolicyDocument=policy
                )
                return f"{role}:{name}", {}
            case "RolePolicyAttachment":
                self.call("iam", "AttachRolePolicy", RoleName=role, PolicyArn=inputs["policyArn"])
                return f"{role}/{inputs['policyArn']}", {}
            case _:
                made = self.call("iam", "CreateInstanceProfile", InstanceProfileName=name)[kind]
                self.call(
                    "iam", "AddRoleToInstanceProfile", InstanceProfileName=name, RoleName=role
                )
                return name, {"arn": made["Arn"], "uniqueId": made["InstanceProfileId"]}

    def make_secret(self, kind: str, inputs: Json, tags: list[Json]) -> tuple[str, Json]:
        call = partial(self.call, "secretsmanager")
        arn = inputs.get("secretId") or inputs.get("secretArn", "")
        match kind:
            case "Secret":
                arn = call("CreateSecret", Name=inputs["name"])["ARN"]
                return arn, {"arn": arn}
            case "SecretVersion":
                made = call("PutSecretValue", SecretId=arn, SecretString=inputs["secretString"])
                version, labels = made["VersionId"], made["VersionStages"]
                outputs = {
                    "arn": arn,
                    "secretArn": arn,
                    "versionId": version,
                    "versionStages": labels,
                }
                return f"{arn}|{version}", outputs
            case _:
                call("PutResourcePolicy", SecretId=arn, ResourcePolicy=inputs["policy"])
                return arn, {}

    def make_regional(self, kind: str, inputs: Json, tags: list[Json]) -> tuple[str, Json]:
        name = inputs.get("name", "")
        machine = {"ImageId": inputs.get("imageId"), "InstanceType": inputs.get("instanceType")}
        match kind:
            case "Key":
                made = self.call("kms", "CreateKey")["KeyMetadata"]
                return made["KeyId"], {"arn": made["Arn"], "keyId": made["KeyId"]}
            case "Alias":
                self.call("kms", "CreateAlias", AliasName=name, TargetKeyId=inputs["targetKeyId"])
                return name, {}
            case "LaunchConfiguration":
                action = "CreateLaunchConfiguration"
                machine["InstanceMonitoring"] = {"Enabled": inputs["enableMonitoring"]}
                self.call("autoscaling", action, LaunchConfigurationName=name, **machine)
                return name, {}
            case "LaunchTemplate":
                data = {"LaunchTemplateName": name, "LaunchTemplateData": machine}
                made = self.call("ec2", "CreateLaunchTemplate", **data)[kind]
                return made["LaunchTemplateId"], {"defaultVersion": 1, "latestVersion": 1}
            case _:
                machine |= {
                    "ImageId": inputs["ami"],
                    "IamInstanceProfile": {"Name": inputs["iamInstanceProfile"]},
                    "TagSpecifications": [{"ResourceType": "instance", "Tags": tags}],
                }
                launched = self.call("ec2", "RunInstances", MinCount=1, MaxCount=1, **machine)
                return launched["Instances"][0]["InstanceId"], {"instanceState": "running"}

    def delete(self, kind: str, name: str) -> None:
        raise ApiError("the stand-in deletes nothing")


if __name__ == "__main__":
    serve(Cloud)
