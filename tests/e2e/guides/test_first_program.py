"""Installing, and then the tutorial, in an empty home and with no simulator of the test's own."""

import tarfile
from contextlib import closing

import pytest

from guides.manual import Reader, guide, write_commands
from harness.node import install_node_sdk, tsc
from harness.paths import DIST, VERSION, program_python
from harness.stack import Stack
from support.generated import PROGRAMS

INSTALL, TUTORIAL = guide("install"), guide("first-program")


@pytest.fixture
def debug_dist(tmp_path):
    """Stands in for dist/, with scripts that run the debug build."""
    dist, commands = tmp_path / "dist", tmp_path / "built"
    dist.mkdir()
    commands.mkdir()
    write_commands(commands)
    for command in commands.iterdir():
        with tarfile.open(
            dist / f"{command.name}-v{VERSION}-linux-amd64.tar.gz", "w:gz"
        ) as archive:
            archive.add(command, command.name)
    return dist


@pytest.fixture
def new_user(cli, fence, cached_pip_env, tmp_path):
    """Installs from a folder of packages, and makes the tutorial's folder."""
    with closing(Stack(cli, tmp_path, fence.env | cached_pip_env)) as stack:
        for name in ("BACKEND_URL", "CONFIG_PASSPHRASE", "PYTHON_CMD", "IGNORE_AMBIENT_PLUGINS"):
            del stack.env[f"PULUMI_{name}"]
        reader = Reader(stack, installed=False)

        def install(dist):
            stack.env["STEADY_DIST"] = str(dist)
            reader.follow(INSTALL, "Put the commands on PATH", "Give the plugin to Pulumi")
            reader.follow(TUTORIAL, "Make a folder")
            return reader

        yield install
        # A world outlasts its commands, so a test that fails must not leave one behind.
        if (stack.folder / ".sim").exists():
            reader.shell("steady-sim stop --world .sim")


def follow_in_python(reader):
    # In place of a registry, pip finds the SDK's dependencies installed already.
    (packages,) = program_python().parents[1].glob("lib/*/site-packages")
    reader.stack.add_python_path(packages)
    reader.stack.env["PIP_NO_INDEX"] = "1"
    reader.follow(TUTORIAL, "Write it in Python")
    reader.follow(INSTALL, "Python")
    steps = ("Make a stack", "Bring it up", "Destroy it", "Bring it up again", "Clean up")
    output = "".join(reader.follow(TUTORIAL, step) for step in steps)
    assert "$PATH" not in output
    assert "refused a request" not in output
    assert reader.stack.run("stack", "ls", "--json").stdout.strip() == "[]"


def test_python(new_user, debug_dist, python_sdk):
    (wheel,) = python_sdk.parent.rglob("pulumi_steady-*.whl")
    (debug_dist / wheel.name).symlink_to(wheel)
    follow_in_python(new_user(debug_dist))


@pytest.mark.dist
def test_python_from_the_real_packages(new_user):
    follow_in_python(new_user(DIST))


def test_typescript(new_user, debug_dist):
    reader = new_user(debug_dist)
    reader.follow(TUTORIAL, "Write it in TypeScript", "Make a stack")
    install_node_sdk(reader.stack.folder)
    tsc(cwd=reader.stack.folder)
    # The pinned CLIs have no Node host, so `up` goes through the Automation API.
    inline = (PROGRAMS / "inline.cjs").read_text("utf-8").replace("kms-typescript", "orders")
    reader.stack.write(inline, "inline.cjs")
    commands, shown = TUTORIAL.blocks("Bring it up")
    assert shown.text in reader.shell(commands.text.replace("pulumi up", "node inline.cjs up sim"))
