"""Every live object of the default account, straight from moto's models.

A member is named like the provider's output for it, or begins with `_` if it has another form.
"""

import json
from collections.abc import Iterator
from typing import Any

from moto.backends import get_backend

from . import addresses, instance_options
from .catalogue import is_of_aws
from .secret_store import kept
from .wire import Json
from .world import ACCOUNT

Found = Iterator[tuple[str, Json]]


def objects() -> Json:
    found = dict(_iam(get_backend("iam")[ACCOUNT]["aws"]))
    regional = {"ec2": _ec2, "autoscaling": _autoscaling, "kms": _kms, "secretsmanager": _secrets}
    for service, describe in regional.items():
        for region, backend in _in_use(service):
            found |= {name: it | {"region": region} for name, it in describe(backend)}
    return found


def _in_use(service: Any) -> Any:
    return list(dict.items(get_backend(service)[ACCOUNT]))


def _tags(tags: Any) -> Json:
    pairs = ((it.get("Key", it.get("key")), it.get("Value", it.get("value"))) for it in tags)
    return {key: value for key, value in sorted(pairs) if not key.startswith(("steady-", "aws:"))}


def _policy(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)


def _iam(iam: Any) -> Found:
    for role in iam.roles.values():
        yield (
            f"role/{role.name}",
            {
                "description": role.description or None,
                "maxSessionDuration": int(role.max_session_duration),
                "permissionsBoundary": role.permissions_boundary_arn or None,
                "managedPolicyArns": sorted(role.managed_policies),
                "tagsAll": _tags(role.tags or []),
                "_trust": _policy(role.assume_role_policy_document),
                "_inline": {name: _policy(text) for name, text in sorted(role.policies.items())},
            },
        )
        for name, text in role.policies.items():
            yield f"role-policy/{role.name}:{name}", {"_policy": _policy(text)}
        for arn in role.managed_policies:
            yield f"attachment/{role.name}/{arn}", {"policyArn": arn}
    for arn, policy in iam.managed_policies.items():
        if not is_of_aws(arn):
            [default] = (version for version in policy.versions if version.is_default)
            tags = _tags(policy.tags.values())
            yield f"policy/{arn}", {"tagsAll": tags, "_policy": _policy(default.document)}
    for profile in iam.instance_profiles.values():
        role = next((role.name for role in profile.roles), None)
        tags = _tags(profile.tags or [])
        yield f"instance-profile/{profile.name}", {"role": role, "tagsAll": tags}


def _ec2(ec2: Any) -> Found:
    for instance in ec2.all_instances():
        if instance.state != "terminated":
            association = ec2.iam_instance_profile_associations.get(instance.id)
            volumes = {
                name: (
                    volume.size,
                    volume.volume_type,
                    disk.delete_on_termination,
                    _tags(volume.get_tags()),
                )
                for name, disk in instance.block_device_mapping.items()
                for volume in [ec2.get_volume(disk.volume_id)]
            }
            yield (
                f"instance/{instance.id}",
                {
                    "instanceType": instance.instance_type,
                    "iamInstanceProfile": association and association.iam_instance_profile.name,
                    "monitoring": instance.monitored,
                    "sourceDestCheck": instance.source_dest_check,
                    "disableApiTermination": instance.disable_api_termination,
                    "disableApiStop": instance.disable_api_stop,
                    "_tags": _tags(instance.get_tags()),
                    "_state": instance.state,
                    "_userData": instance.user_data,
                    "_groups": sorted(group.name for group in instance.security_groups),
                    "_cpu": instance.cpu_options,
                    "_credits": instance.credits,
                    "_metadata": vars(instance.metadata_options),
                    "_volumes": volumes,
                    "_options": instance_options.shown(instance),
                    "_addresses": addresses.shown(instance),
                },
            )
    for template in ec2.launch_templates.values():
        latest = template.latest_version()
        yield (
            f"launch-template/{template.id}",
            {
                "description": latest.description or None,
                "tagsAll": _tags(template.get_tags()),
                "_data": {name: value for name, value in sorted(latest.data.items()) if value},
            },
        )


def _autoscaling(autoscaling: Any) -> Found:
    for name, configuration in autoscaling.launch_configurations.items():
        yield f"launch-configuration/{name}", {"instanceType": configuration.instance_type}


def _kms(kms: Any) -> Found:
    for key in kms.keys.values():
        yield from ((f"alias/{name}", {"targetKeyId": key.id}) for name in key.aliases)
        if key.key_state != "PendingDeletion":
            tags = kms.list_resource_tags(key.id)["Tags"] if kms.tagger.has_tags(key.id) else []
            yield (
                f"key/{key.id}",
                {
                    "description": key.description,
                    "isEnabled": key.enabled,
                    "enableKeyRotation": key.key_rotation_status,
                    "tagsAll": _tags({"Key": it["TagKey"], "Value": it["TagValue"]} for it in tags),
                    "_policy": _policy(key.policy),
                    "_days": key.key_rotation_status and key.rotation_days,
                },
            )


def _secrets(backend: Any) -> Found:
    for secret in (it for it in backend.secrets.values() if not it.deleted_date):
        policy, replicas = secret.policy and _policy(secret.policy), kept(secret).replicas
        yield (
            f"secret/{secret.arn}",
            {
                "description": secret.description or None,
                "kmsKeyId": secret.kms_key_id or None,
                "tagsAll": _tags(secret.tags or []),
                "_policy": policy,
                "_replicas": {region: it["KmsKeyId"] for region, it in replicas.items()},
            },
        )
        if policy:
            yield f"secret-policy/{secret.arn}", {"_policy": policy}
        for name, version in kept(secret).versions.items():
            own = sorted(label for label in version.labels if not label.startswith("AWS"))
            yield f"secret-version/{name}", {"_value": version.value, "_labels": own}
