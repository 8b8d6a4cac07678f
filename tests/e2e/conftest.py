"""Fixtures for end-to-end tests. docs/internals/development.md has an example."""

from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

import harness
from harness.cli import ENGINES, find_cli
from harness.fence import Fence
from harness.paths import built
from harness.sdk import install_python_sdk
from harness.sim import Sim
from harness.stack import Stack
from stories.stage import Stage

pytest.register_assert_rewrite("support.kms_example")


def pytest_addoption(parser):
    parser.addoption(
        "--pulumi",
        choices=ENGINES,
        help="the Pulumi CLI to run (default: the one on PATH, or else the oldest)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "cli" in item.fixturenames:
            item.add_marker(pytest.mark.engine)


@pytest.fixture(scope="session")
def cli(pytestconfig):
    """The path of the Pulumi CLI under test."""
    return find_cli(pytestconfig.getoption("pulumi"))


@pytest.fixture(scope="session")
def python_sdk(tmp_path_factory):
    """A folder in which `pulumi_steady` is installed from its wheel."""
    return install_python_sdk(tmp_path_factory.mktemp("python-sdk"))


@pytest.fixture(scope="session")
def cached_pip_env(tmp_path_factory):
    return {
        "PYTHONPATH": str(Path(harness.__file__).with_name("cached_pip")),
        "STEADY_TEST_PIP_ANSWERS": str(tmp_path_factory.mktemp("pip-answers")),
    }


@pytest.fixture
def fence():
    """The proxy of every command. The test fails if anything asked it for the way out."""
    with closing(Fence()) as fence:
        yield fence
    assert not fence.refused, "something tried to leave loopback"


@pytest.fixture
def bare_project(cli, fence, cached_pip_env, tmp_path):
    """Makes stacks that have no provider, from Python text or a copy of a project's folder."""
    numbers = count()

    def make(program="", *, config=None, env=None, record_calls=False):
        root = tmp_path / f"stack-{next(numbers)}"
        root.mkdir()
        stack = Stack(cli, root, fence.env | cached_pip_env | (env or {}), record_calls)
        stacks.callback(stack.close)
        if isinstance(program, Path):
            stack.copy(program)
        else:
            stack.write(program)
        stack.init()
        if config:
            stack.set_config(config)
        return stack

    with ExitStack() as stacks:
        yield make


@pytest.fixture
def servers():
    """Takes a server, gives it back, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(closing(server))


@pytest.fixture
def sim():
    """A simulator for this test alone."""
    with closing(Sim()) as sim:
        yield sim


@pytest.fixture
def project(sim, python_sdk, bare_project):
    """Like `bare_project`, with the plugin, the Python SDK and the simulator's variables."""

    def make(program="", *, env=None, **options):
        stack = bare_project(program, env=sim.env | (env or {}), **options)
        stack.install_plugin(built("pulumi-resource-steady"))
        stack.add_python_path(python_sdk)
        return stack

    return make


@pytest.fixture
def stage(sim, project, servers, tmp_path):
    """What a story of `make demo` is told on."""
    return Stage(sim, project, servers, tmp_path)
