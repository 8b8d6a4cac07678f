"""Both routes of docs/guides/migration.md, from a stack that pulumi-aws's SDK made."""

import json
import re
from textwrap import dedent

import pulumi_aws
import pytest
from pulumi import _types

from harness.paths import SCHEMA
from support.incumbent import copy_settings, install_incumbent, rewrite_state

# A sample for the routes. The conformance cases take over every type.
PROGRAM = dedent("""
    import json
    def allow(**statement):
        statement["Effect"] = "Allow"
        return json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    trust = allow(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
    role = aws.iam.Role("role", assume_role_policy=trust, tags={"team": "blue"})
    policy = aws.iam.Policy("policy", policy=allow(Action="s3:*", Resource="*"))
    aws.iam.RolePolicy("inline", role=role.name, policy=allow(Action="sqs:*", Resource="*"))
    aws.iam.RolePolicyAttachment("attached", role=role.name, policy_arn=policy.arn)
    profile = aws.iam.InstanceProfile("profile", role=role.name)
    key = aws.kms.Key("key")
    aws.kms.Alias("alias", name="alias/app", target_key_id=key.key_id)
    image, size = "ami-0000000000000a001", dict(instance_type="t3.micro")
    aws.ec2.LaunchConfiguration("configuration", image_id=image, **size)
    aws.ec2.LaunchTemplate("template", image_id=image, **size)
    size |= dict(tenancy="default", hibernation=False, enclave_options={"enabled": False})
    aws.ec2.Instance("vm", ami=image, iam_instance_profile=profile.name, tags={"a": "b"}, **size)
    secret = aws.secretsmanager.Secret("secret", recovery_window_in_days=7)
    aws.secretsmanager.SecretVersion("value", secret_id=secret.id, secret_string="hunter2")
    reader = allow(Action="secretsmanager:*", Principal={"AWS": "210987654321"}, Resource="*")
    aws.secretsmanager.SecretPolicy("readers", secret_arn=secret.arn, policy=reader)
""")
SWITCHED = "from pulumi_steady import aws\n" + PROGRAM


@pytest.fixture
def stack(project, sim, request):
    """Its region is not the environment's."""
    config = {"aws:region": "eu-west-1", "aws:defaultTags": '{"tags": {"env": "prod"}}'}
    stack = project("import pulumi_aws as aws\n" + PROGRAM, config=config)
    stack.env |= getattr(request, "param", {})
    stack.plugin = install_incumbent(stack, "aws")
    assert stack.up().counts == {"create": 13}
    return stack


def test_a_rewritten_stack_is_destroyed(stack, sim):
    stack.plugin.unlink()
    assert "Not moved" not in rewrite_state(stack)[1]
    assert stack.destroy().counts == {"delete": 13}
    assert sim.control("GET", "state")["aws"] == {}


def test_a_rewritten_and_refreshed_stack_suits_the_program_changed_or_not(stack, sim):
    rewrite_state(stack)
    stack.refresh()
    assert stack.preview().counts == {"same": 13}
    stack.set_config({"steady:awsRegion": "eu-west-1"})
    stack.write(SWITCHED)
    assert (stack.up().counts, sim.writes()) == ({"same": 13}, [])


@pytest.mark.parametrize("stack", [{}, {"STAND_IN_FOR_AWS_6": "1"}], indirect=True)
def test_a_takeover_by_alias_touches_nothing_and_lists_the_settings(stack, sim):
    stack.plugin.unlink()
    stack.write(SWITCHED)
    refusal = "\n".join(stack.preview(fails=True).messages("error"))
    assert copy_settings(stack, refusal) == {"steady:awsRegion"}
    moved = stack.up()
    assert (moved.counts, sim.requests()) == ({"same": 13}, [])
    assert stack.preview().counts == {"same": 13}
    (warning,) = moved.messages("warning")
    assert copy_settings(stack, warning) == {"steady:awsRegion", "steady:awsDefaultTags"}

    stack.refresh()
    assert len(stack.resources()) == 13
    assert not sim.writes()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_real_sdk_has_each_of_steadys_properties():
    compared = 0
    for token, ours in json.loads(SCHEMA.read_text())["resources"].items():
        if named := re.fullmatch(r"steady:aws/(\w+):(\w+)", token):
            module, compared = getattr(pulumi_aws, named[1]), compared + 1
            inputs = _types.input_type_types(getattr(module, f"{named[2]}Args"))
            outputs = _types.resource_types(getattr(module, named[2]))
            assert ours["inputProperties"].keys() <= inputs.keys()
            assert ours["properties"].keys() <= outputs.keys()
    assert compared >= 13
