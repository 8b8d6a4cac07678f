"""The harness drives each CLI and the simulator as the other tests assume."""

import http.client
import json

import pytest

from harness.paths import VERSION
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


def test_a_project_has_the_packed_sdk_and_the_plugin(project, python_sdk):
    stack = project("""
        import pulumi, pulumi_steady

        pulumi.export("sdk", pulumi_steady.__file__)
    """)
    assert stack.up().messages("warning") == []
    assert stack.outputs()["sdk"].startswith(str(python_sdk))
    (plugin,) = json.loads(stack.run("plugin", "ls", "--json").stdout)
    assert (plugin["name"], plugin["version"]) == ("steady", VERSION)


def test_the_simulator_can_be_steered(sim):
    rings = f"projects/{sim.project}/locations/global/keyRings"
    sim.kms("POST", f"{rings}?keyRingId=first", {})
    sim.advance(86400)
    sim.kms("POST", f"{rings}?keyRingId=second", {})
    first, second = (sim.kms("GET", f"{rings}/{name}") for name in ("first", "second"))
    assert first["createTime"][:10] < second["createTime"][:10]

    sim.inject("unavailable", method="POST", path="keyRings")
    connection = http.client.HTTPConnection(sim.url.removeprefix("http://"))
    connection.request("POST", f"/v1/{rings}?keyRingId=third", "{}")
    assert connection.getresponse().status == 503
    assert [request["fault"] for request in sim.writes()] == ["unavailable"]
    sim.kms("GET", f"{rings}/third", status=404)


@pytest.mark.newest
def test_a_yaml_program_runs(bare_project, tmp_path):
    folder = tmp_path / "yaml"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("{name: test, runtime: yaml, outputs: {answer: 42}}")
    stack = bare_project(folder)
    stack.up()
    assert stack.outputs() == {"answer": 42}
