"""The harness drives each CLI as the other tests assume, shown without any provider."""

import http.client

import pytest

from harness.process import wait_until

PROGRAM = """
    import pulumi

    config = pulumi.Config()
    for name in config.require("names").split(","):
        pulumi.ComponentResource("test:index:Thing", name).register_outputs({})
    pulumi.export("password", config.require_secret("password"))
    pulumi.log.warn("mind the gap")
"""
STUCK_PROGRAM = """
    import pathlib, signal, subprocess

    subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    pathlib.Path("started").touch()
    signal.pause()
"""


def test_a_python_program_goes_through_its_life(bare_project):
    stack = bare_project(PROGRAM, config={"names": "a,b"}, record_calls=True)
    assert "password" in stack.preview(fails=True).output

    stack.set_config({"password": 'a="b", é'}, secret=True)
    up = stack.up()
    assert up.counts == {"create": 2}
    assert up.messages("warning") == ["mind the gap"]
    assert len(up.calls("ResourceMonitor/RegisterResource")) == 3
    assert stack.outputs() == {"password": 'a="b", é'}

    stack.set_config({"names": "b,c"})
    assert stack.preview().counts == {"create": 1, "same": 1, "delete": 1}

    state = stack.export_state()
    assert stack.destroy().counts == {"delete": 2}
    stack.import_state(state)
    assert stack.resources().keys() == {"a", "b"}


def test_a_killed_cli_leaves_no_process_behind(bare_project):
    stack = bare_project(STUCK_PROGRAM)
    up = stack.start_up()
    up.wait_for((stack.folder / "started").exists, "the program started")

    up.kill()
    up.wait(fails=True)
    assert "sleep 600" in up.children().values()

    stack.close()
    wait_until(lambda: not up.children(), "the children to end")


def test_ctrl_c_reaches_the_cli(bare_project):
    stack = bare_project(STUCK_PROGRAM)
    up = stack.start_up()
    up.wait_for((stack.folder / "started").exists, "the program started")

    up.interrupt()
    assert "cancel" in up.wait(fails=True).output


def test_the_fence_refuses_and_records(fence):
    connection = http.client.HTTPConnection(fence.address)
    connection.request("CONNECT", "127.0.0.1:1")
    assert connection.getresponse().status == 403
    assert fence.refused.pop() == "CONNECT 127.0.0.1:1 HTTP/1.1"


@pytest.mark.newest
def test_a_yaml_program_runs(bare_project, tmp_path):
    folder = tmp_path / "yaml"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("{name: test, runtime: yaml, outputs: {answer: 42}}")
    stack = bare_project(folder)
    stack.up()
    assert stack.outputs() == {"answer": 42}
