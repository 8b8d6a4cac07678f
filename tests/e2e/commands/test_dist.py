"""Installing steady as docs/guides/install.md says: from dist/, and with `cargo install`."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.version import Version

from harness.node import install_tarball
from harness.paths import DIST, ROOT, VERSION
from harness.process import run
from harness.sdk import install_wheel, pack_wheel, run_module
from support.kms_example import check_story, check_typescript_story

pytestmark = pytest.mark.dist

PLUGIN = "pulumi-resource-steady"


def the(pattern):
    (file,) = DIST.glob(pattern)
    return file


@pytest.fixture(scope="module")
def archive():
    """The plugin's archive for this machine, by the name that Pulumi would ask for."""
    system, *_, machine = os.uname()
    processor = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    return DIST / f"{PLUGIN}-v{VERSION}-{system.lower()}-{processor}.tar.gz"


@pytest.fixture
def new_user(bare_project, sim):
    """Makes a stack from an example, in an empty Pulumi home, and installs the plugin `file`."""

    def make(example, file):
        stack = bare_project(ROOT / "examples" / example, env=sim.env)

        def plugins():
            listed = json.loads(stack.run("plugin", "ls", "--json").stdout)
            return [(it["name"], it["version"]) for it in listed if it["kind"] == "resource"]

        assert plugins() == []
        stack.run("plugin", "install", "resource", "steady", VERSION, f"--file={file}")
        assert plugins() == [("steady", VERSION)]
        return stack

    return make


def dist(*arguments, out, env=None, umask=-1):
    return subprocess.run(
        [sys.executable, ROOT / "tools" / "dist.py", *arguments, f"--out={out}"],
        env=os.environ | (env or {}),
        umask=umask,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def test_everything_has_the_version_in_cargo_toml(archive, tmp_path):
    with tarfile.open(archive) as plugin:
        assert plugin.getnames() == [PLUGIN]
        plugin.extractall(tmp_path, filter="data")
    with zipfile.ZipFile(the("*.whl")) as wheel:
        (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        python_version = message_from_bytes(wheel.read(metadata))["Version"]
        python_plugin = json.loads(wheel.read("pulumi_steady/pulumi-plugin.json"))
    with tarfile.open(the("*.tgz")) as tarball:
        package = json.load(tarball.extractfile("package/package.json"))

    assert run(tmp_path / PLUGIN, "--version", env={}) == f"{PLUGIN} {VERSION}\n"
    assert json.loads(run(tmp_path / PLUGIN, "schema", env={}))["version"] == VERSION
    assert (Version(python_version), package["version"]) == (Version(VERSION), VERSION)
    wanted = {"resource": True, "name": "steady", "version": VERSION}
    assert python_plugin == package["pulumi"] == wanted


def test_the_simulator_installs_moto_and_runs_away_from_the_checkout(archive, tmp_path):
    for packed in (archive, the("steady-sim-*.tar.gz")):
        with tarfile.open(packed) as programs:
            programs.extractall(tmp_path, filter="data")
    sim, env = tmp_path / "steady-sim", {"STEADY_TOOLS": str(tmp_path / "tools")}
    # Like every install, it needs the user's way to the package index.
    run(sim, "install-moto", env=os.environ | env)
    said = run(sim, "run", "--", tmp_path / PLUGIN, "doctor", "aws", env=env, cwd=tmp_path)
    assert "arn:aws:" in said


def test_the_checksums_cover_every_package(archive):
    checksums = DIST / f"pulumi-steady_{VERSION}_checksums.txt"
    lines = re.findall(r"(?m)^([0-9a-f]{64})  (\S+)$", checksums.read_text())
    for file in (archive, the("steady-sim-*.tar.gz"), the("*.whl"), the("*.tgz")):
        assert (hashlib.sha256(file.read_bytes()).hexdigest(), file.name) in lines


def test_packing_again_elsewhere_gives_the_same_bytes_in_place_of_an_older_version(
    archive, tmp_path
):
    for older in (archive.name.replace(VERSION, "0.0.1"), "pulumi_steady-0.0.1-py3-none-any.whl"):
        (tmp_path / older).touch()
    for part in ("sdks", "plugin"):
        done = dist(part, out=tmp_path, env={"TZ": "Pacific/Auckland"}, umask=0o077)
        assert done.returncode == 0, done.stderr
    packages = [file for file in tmp_path.iterdir() if file.suffix != ".txt"]
    assert sorted(file.suffix for file in packages) == [".gz", ".gz", ".tgz", ".whl"]
    assert [it.name for it in packages if it.read_bytes() != (DIST / it.name).read_bytes()] == []


@pytest.mark.parametrize(
    ("target", "platform", "binary"),
    [
        ("aarch64-unknown-linux-musl", "linux-arm64", PLUGIN),
        ("x86_64-apple-darwin", "darwin-amd64", PLUGIN),
        ("x86_64-pc-windows-msvc", "windows-amd64", f"{PLUGIN}.exe"),
    ],
)
def test_another_target_gets_pulumis_name(target, platform, binary, tmp_path):
    # A stand-in for a cross-compiler, whose binary holds the arguments that it was given.
    message = json.dumps({"executable": str(tmp_path / binary)})
    cargo = tmp_path / "cargo"
    cargo.write_text(f"#!/bin/sh\necho \"$@\" > '{tmp_path / binary}'\necho '{message}'\n")
    cargo.chmod(0o755)
    done = dist("plugin", f"--target={target}", out=tmp_path / "out", env={"PATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    with tarfile.open(tmp_path / "out" / f"{PLUGIN}-v{VERSION}-{platform}.tar.gz") as plugin:
        assert [(member.name, member.mode) for member in plugin] == [(binary, 0o755)]
        assert f"--target={target}" in plugin.extractfile(binary).read().decode().split()


@pytest.mark.parametrize("target", ["i686-pc-windows-msvc", "aarch64-linux-android", "linux-amd64"])
def test_a_target_that_pulumi_lacks_is_refused(target, tmp_path):
    done = dist("plugin", f"--target={target}", out=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert done.stderr.startswith(f"error: Pulumi has no plugins for `{target}`")


def test_python_runs_from_dist(new_user, archive, sim, tmp_path):
    stack = new_user("kms-python", archive)
    # It needs nothing that a Pulumi program lacks.
    run_module("pip", "install", "--dry-run", "--no-index", the("*.whl"), home=tmp_path)
    stack.add_python_path(install_wheel(the("*.whl"), tmp_path))
    check_story(stack, sim)


def test_typescript_runs_from_dist(new_user, archive, sim):
    stack = new_user("kms-typescript", archive)
    install_tarball(the("*.tgz"), stack.folder)
    check_typescript_story(stack, sim)


def test_python_runs_after_cargo_install_on_the_sdk_of_pulumis_generator(new_user, sim, tmp_path):
    binary = cargo_install(commit_working_tree(), tmp_path / "cargo")
    stack = new_user("kms-python", binary)
    stack.run("package", "gen-sdk", str(binary), "--language=python", "--out=sdk")
    site = install_wheel(pack_wheel(stack.folder / "sdk" / "python", tmp_path), tmp_path)
    # What pip would fetch for that SDK.
    (site / "parver").symlink_to(Path(find_spec("parver").origin).parent)
    stack.add_python_path(site)
    check_story(stack, sim)


def commit_working_tree():
    """A repository of the files as they are now. The same files give the same commit and build."""
    repository = ROOT / "target" / "install-source.git"
    shutil.rmtree(repository, ignore_errors=True)
    env = {"PATH": os.environ["PATH"], "GIT_DIR": str(repository), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        signature = {"NAME": "steady", "EMAIL": "", "DATE": "2000-01-01T00:00:00Z"}
        env |= {f"GIT_{role}_{key}": value for key, value in signature.items()}
    run("git", "init", "--bare", env=env)
    for command in (["add", "--all"], ["commit", "--message=Working tree"]):
        run("git", f"--work-tree={ROOT}", *command, env=env, cwd=ROOT)
    return repository


def cargo_install(repository, root):
    # Cargo reuses what `make dist` compiled from the same files. A build may outlast `run`.
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target"), "CARGO_INSTALL_ROOT": str(root)}
    command = ["cargo", "install", "--locked", "--git", repository.as_uri(), "steady-provider"]
    subprocess.run(command, env=env, cwd=root.parent, check=True)
    (binary,) = (root / "bin").iterdir()
    assert binary.name == PLUGIN
    return binary
