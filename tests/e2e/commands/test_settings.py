"""`copy-settings` and `doctor`, on a stack's configuration."""

import json

from support.killing import files_with

PASSWORD = "-two\nlines \n"


def config(stack):
    found = json.loads(stack.run("config", "--json", "--show-secrets").stdout)
    own = {key.removeprefix("steady:"): it for key, it in found.items() if "steady:" in key}
    return {name: (entry["value"], entry["secret"]) for name, entry in own.items()}


def test_settings_are_copied_once_with_their_secrets_and_nothing_is_overwritten(bare_project):
    theirs = {
        "gcp:project": "shop",
        "gcp:batching": "{}x",
        "aws:region": "eu-west-1",
        "steady:awsRegion": "us-east-1",
        "azure:features": json.dumps({"keyVault": {"purgeSoftDeleteOnDestroy": True}}),
        "azure:useMsi": "perhaps",
        "vsphere:password": "in clear",
        "other:region": "x",
    }
    stack = bare_project(config=theirs)
    stack.set_config({"azure:clientSecret": PASSWORD, "azure:tenantId": "hunter2"}, secret=True)
    stack.run("config", "set", "--path", "aws:assumeRole.roleArn", "arn:aws:iam::1:role/a")
    before = config(stack)

    assert "Would copy gcp:project to" in stack.steady("copy-settings", "--check").stdout
    assert config(stack) == before
    said = stack.steady("copy-settings").stdout
    assert config(stack) == before | {
        "gcpProject": ("shop", False),
        "awsAssumeRoles": ('[{"roleArn":"arn:aws:iam::1:role/a"}]', False),
        "azureClientSecret": (PASSWORD, True),
        "azureTenantId": ("hunter2", True),
        "vspherePassword": ("in clear", True),
    }
    for words in ("aws:region was not", "useMsi was not", "PurgeOnDestroy true", "of gcp:batching"):
        assert words in said
    assert ("hunter2" in said, files_with("hunter2", stack)) == (False, [])
    assert "Copied" not in stack.steady("copy-settings").stdout


def test_doctor_goes_by_the_stack_and_answers_in_json(project):
    stack = project()
    login = stack.env.pop("ARM_CLIENT_SECRET")

    def doctor(*arguments, fails=False):
        said = stack.steady("doctor", "Azure", "--json", *arguments, fails=fails).stdout
        assert login not in said
        return json.loads(said)

    assert doctor(fails=True)["problems"] == 1
    stack.set_config({"steady:azureClientSecret": login}, secret=True)
    found = doctor()
    assert ([it["title"] for it in found["sections"]], found["error"]) == (["Stack", "Azure"], None)
    assert doctor("--config=azureClientSecret=wrong", fails=True)["error"] == "1 check failed"
    assert doctor("--stack=none", fails=True)["sections"][0]["checks"][0]["failed"]
    assert "`steady:azureUseMsi`" in doctor("--config=azureUseMsi=perhaps", fails=True)["error"]
