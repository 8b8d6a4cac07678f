"""The KMS example in each language, through up, a preview with no changes, and destroy."""

import os
import shutil

import pytest

from harness.node import install_node_sdk
from harness.paths import ROOT, SCHEMA, VERSION, built
from harness.process import run
from support.generated import PROGRAMS, pulumi_codegen
from support.kms_example import check_story, check_typescript_story

EXAMPLES = ROOT / "examples"


def test_python(project, sim):
    check_story(project(EXAMPLES / "kms-python"), sim)


def test_typescript(project, sim):
    stack = project(EXAMPLES / "kms-typescript")
    install_node_sdk(stack.folder)
    check_typescript_story(stack, sim)


@pytest.mark.newest
def test_yaml(project, sim):
    check_story(project(EXAMPLES / "kms-yaml"), sim)


@pytest.mark.newest
def test_yaml_after_package_add(project, sim):
    stack = project(EXAMPLES / "kms-yaml")
    stack.run("package", "add", str(built("pulumi-resource-steady")))
    assert f"steady: steady@{VERSION}" in (stack.folder / "Pulumi.yaml").read_text()
    check_story(stack, sim)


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
