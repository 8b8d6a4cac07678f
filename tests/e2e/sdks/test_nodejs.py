"""The TypeScript SDK from its tarball, for steady's schema and for an awkward one."""

import json
import shutil

import pytest

from harness.node import install_node_sdk, node, tsc
from harness.paths import SCHEMA
from harness.process import run
from harness.stack import STACK
from support.generated import (
    AWKWARD,
    PROGRAMS,
    pulumi_codegen,
    schemas_for_pulumi,
    write_reference_examples,
)

STRICT = ["--strict", "--skipLibCheck", "--target", "es2022", "--lib", "es2022", "--types", "node"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A project with both SDKs, which packing has compiled under `strict`, and the programs."""
    folder = shutil.copytree(PROGRAMS, tmp_path_factory.mktemp("node") / "app")
    for schema in (SCHEMA, AWKWARD):
        install_node_sdk(folder, schema)
    return folder


def test_programs_pass_strict_checks_and_wrong_programs_fail(app):
    examples = write_reference_examples(app, "typescript", ".ts")
    as_es_module = shutil.copy(app / "typed.ts", app / "typed.mts")
    tsc(*STRICT, "--noEmit", "--module", "node16", "typed.ts", as_es_module, *examples, cwd=app)
    # What `pulumi new typescript` has long chosen, which does not read a package's `exports`.
    older = ["--module", "commonjs", "--moduleResolution", "node10"]
    tsc(*STRICT, "--noEmit", *older, "typed.ts", cwd=app)


def test_programs_run_under_mocks(app):
    assert "# fail 0" in node("--test-reporter=tap", "behaviour.mjs", cwd=app)


def test_only_what_is_used_is_loaded(app):
    required, imported = (
        json.loads(node("loading.mjs", way, cwd=app)) for way in ("require", "import")
    )
    always = {"index.js", "references.js", "utilities.js", "gcp/index.js"}
    key = ["gcp/kms/cryptoKey.js", "gcp/kms/index.js", "types/input.js", "uncopied.js"]
    role = ["aws/iam/role.js"]
    assert required["steps"] == {
        "package": sorted(always),
        "key": key,
        "reference": [*role, "provider.js"],
    }
    # Node reads every export of what an ES module imports, which here are mostly indexes.
    indexes = {f"{name}/index.js" for name in ("aws", "azure", "vsphere", "config", "types")}
    assert imported["steps"] == {
        "package": sorted(always | indexes | {"provider.js"}),
        "key": key,
        "reference": role,
    }
    assert required["rebuilt"] == imported["rebuilt"] == [True, "role", True]


def test_an_input_inside_an_output_is_refused_before_the_engine_sees_it(app):
    registered, errors = json.loads(node("late.cjs", cwd=app))
    assert {"sound", "nested", "whole"} & set(registered) == {"sound"}
    assert "'tree.children.leaf.veinCount': Nobody counts." in errors
    assert "has no input 'zone'" in errors


def test_an_unknown_key_of_a_block_stops_the_real_engine(app, project, sim):
    stack = project("")
    output = run("node", app / "unknown.cjs", STACK, env=stack.env, cwd=stack.folder)
    for path in ("versionTemplate.keySize", "statements[0].verbs", "steady:awsDefaultTags.tagList"):
        assert f"`{path}` is not a property that steady supports" in output
    assert sim.requests() == []


@pytest.mark.newest
def test_a_program_runs_alike_on_the_sdk_of_the_newest_generator(app):
    official = shutil.copytree(PROGRAMS, app.parent / "official")
    for schema in schemas_for_pulumi(official):
        declared = json.loads(schema.read_text("utf-8"))
        name = declared["language"]["nodejs"]["packageName"]
        source, installed = official / schema.stem, official / "node_modules" / name
        pulumi_codegen("nodejs", schema, source)
        # Its `exists` needs a runtime that needs Node 22, so it does not pass a check here.
        tsc("--noCheck", "--outDir", installed, cwd=source)
        shutil.copy(source / "package.json", installed)

        ours = app / "node_modules" / name / "dist"
        report = json.loads(
            node("surface.cjs", installed / "index.d.ts", ours / "index.d.ts", cwd=app)
        )
        assert report["compared"] > 200
        assert [line for line in report["differences"] if not is_left_out(line)] == []

    theirs, ours = (json.loads(node("parity.cjs", cwd=folder)) for folder in (official, app))
    assert ours == theirs


def is_left_out(difference):
    """Pulumi's SDK has helpers for output types that nothing calls."""
    return difference.startswith("types.output.") and "ProvideDefaults is missing" in difference
