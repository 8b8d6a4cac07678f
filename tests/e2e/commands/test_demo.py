"""`make demo` holds on a machine that has a proxy, a Pulumi login and Google credentials."""

import os
from contextlib import closing

import pytest

from harness.paths import ROOT, TOOLS
from harness.process import Process, wait_until


@pytest.fixture
def users_folder(tmp_path):
    folder = tmp_path / "user"
    folder.mkdir()
    return folder


@pytest.fixture
def demo(cli, fence, users_folder, tmp_path):
    proxy = f"http://{fence.address}"
    env = {
        "PATH": os.pathsep.join([str(cli.parent), os.environ["PATH"]]),
        **dict.fromkeys(["HOME", "TMPDIR", "PULUMI_HOME"], str(users_folder)),
        **dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], proxy),
        "PULUMI_BACKEND_URL": proxy,
        "GOOGLE_KMS_CUSTOM_ENDPOINT": proxy,
        "GOOGLE_OAUTH_ACCESS_TOKEN": "the-users-own",
    }
    done = ["--old-file=demo-programs", "--old-file=install-demo-venv", "--old-file=install-pulumi"]
    with closing(Process(["make", *done, "demo", f"TOOLS={TOOLS}"], env, ROOT, tmp_path)) as demo:
        yield demo


def test_the_demo_tells_its_story_and_leaves_nothing(demo, users_folder):
    assert demo.exit_code() == 0, demo.stdout + demo.stderr
    assert "version 3  ENABLED (primary)" in demo.stdout
    assert "== Done ==" in demo.stdout
    wait_until(lambda: not demo.children(), "the simulator to end")
    assert list(users_folder.iterdir()) == []


def test_ctrl_c_stops_all_that_the_demo_started(demo, users_folder):
    wait_until(lambda: "== 1." in demo.stdout or not demo.running, "the first step")
    demo.interrupt()

    assert demo.exit_code() != 0
    assert "Interrupted" in demo.stderr
    assert "Traceback" not in demo.stderr
    wait_until(lambda: not demo.children(), "the simulator to end")
    assert list(users_folder.iterdir()) == []
