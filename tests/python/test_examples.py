"""The KMS example in each language, through up, a preview with no changes, and destroy."""

import json
import os
import shutil

import pytest

from harness.generated import PROGRAMS, pulumi_codegen
from harness.node import install_node_sdk, tsc
from harness.paths import ROOT, SCHEMA
from harness.process import run
from harness.stack import STACK

EXAMPLES = ROOT / "examples"


def check_story(stack, sim, inline=None):
    """`inline` is a command that runs the program itself, for a language without a host."""

    def counts(command):
        if not inline:
            return getattr(stack, command)().counts
        summary = json.loads(run(*inline, command, STACK, env=stack.env, cwd=stack.folder))
        # The summary counts the stack too.
        return {operation: count - 1 for operation, count in summary.items()}

    key = f"projects/{sim.project}/locations/europe-west1/keyRings/app/cryptoKeys/orders"
    assert counts("up") == {"create": 3}
    assert stack.outputs() == {
        "keyId": key,
        "primary": f"{key}/cryptoKeyVersions/1",
        "extraVersion": f"{key}/cryptoKeyVersions/2",
    }
    live = sim.kms("GET", key)
    assert (live["rotationPeriod"], live["labels"]["team"]) == ("7776000s", "payments")

    sim.clear_requests()
    assert counts("preview") == {"same": 3}
    assert sim.requests() == []

    assert stack.destroy().counts == {"delete": 3}
    assert "rotationPeriod" not in sim.kms("GET", key)
    versions = sim.kms("GET", f"{key}/cryptoKeyVersions")["cryptoKeyVersions"]
    assert [version["state"] for version in versions] == ["DESTROY_SCHEDULED"] * 2


def test_python(project, sim):
    check_story(project(EXAMPLES / "kms-python"), sim)


def test_typescript(project, sim):
    stack = project(EXAMPLES / "kms-typescript")
    install_node_sdk(stack.folder)
    tsc(cwd=stack.folder)
    check_story(stack, sim, inline=["node", shutil.copy(PROGRAMS / "inline.cjs", stack.folder)])


@pytest.mark.newest
def test_yaml(project, sim):
    check_story(project(EXAMPLES / "kms-yaml"), sim)


@pytest.mark.newest
def test_go_with_an_sdk_from_pulumis_generator(project, sim, tmp_path):
    module = shutil.copytree(PROGRAMS / "go", tmp_path / "module")
    pulumi_codegen("go", SCHEMA, module / "sdk" / "go")
    # The libraries that the newest CLI was built from are in Go's caches already.
    for pin in ("go.mod", "go.sum"):
        shutil.copy(ROOT / "tools" / "pulumi-newest" / pin, module)
    env = os.environ | {"GOPROXY": "off", "CGO_ENABLED": "0"}
    run("go", "mod", "edit", "-module=pulumi-steady", env=env, cwd=module)
    run("go", "build", "-trimpath", "-ldflags=-s -w", "-o", "program", env=env, cwd=module)
    check_story(project(PROGRAMS / "go"), sim, inline=[module / "program"])
