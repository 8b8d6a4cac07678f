"""Content libraries with the real CLI, a real tinyproxy, real TLS and govmomi's vcsim."""

import base64
import json
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest
from pulumi.runtime.proto.provider_pb2 import CheckRequest, ConfigureRequest, InvokeRequest

from harness import plugin as rpc
from harness.images import DESCRIPTOR, DISK_DATA, DISK_HEADER, OVA, ImageHost
from harness.paths import ROOT, built
from harness.process import PATIENCE_SECONDS
from harness.stack import Stack
from harness.tinyproxy import Tinyproxy
from harness.tls import Authority, TlsFront
from harness.vcsim import Vcsim
from stories import proxy as behind_a_proxy

LOGIN = ("tester", "hunter2")
PROGRAM = """
    import pulumi
    from pulumi_steady import vsphere

    library = vsphere.ContentLibrary(
        "library", storage_backings=["{datastore}"], publication={{"published": True}}
    )
    item = vsphere.ContentLibraryItem("item", library_id=library.id, {item})
    found = vsphere.get_content_library_item_output(name=item.name, library_id=item.library_id)
    pulumi.export("ids", [item.id, found.id])
"""


@pytest.fixture
def vcsim(servers, tmp_path_factory):
    return servers(Vcsim(tmp_path_factory.mktemp("vcsim")))


@pytest.fixture
def images(servers):
    return servers(ImageHost())


@pytest.fixture
def proxy(servers, images, tmp_path_factory):
    names = {"images.example": images.address, "mirror.example": images.address}
    return servers(Tinyproxy(tmp_path_factory.mktemp("proxy"), LOGIN, names))


@pytest.fixture
def proxy_env(proxy):
    url = f"http://{':'.join(LOGIN)}@{proxy.address}"
    # The last keeps the program's calls to the engine out of the proxy's log.
    return {"http_proxy": url, "https_proxy": url, "no_grpc_proxy": "127.0.0.1"}


def test_an_ova_that_only_the_proxy_can_reach_is_imported(project, vcsim, images, proxy, proxy_env):
    images.location = "http://mirror.example/app?signature=s3cret"
    source = 'file_url="http://images.example/latest?version=2"'
    exemptions = {"no_proxy": "localhost,127.*,10.*", "NO_PROXY": "localhost,192.168.0./16"}
    stack = project(
        PROGRAM.format(datastore=vcsim.datastore, item=f'name="app", {source}'),
        env=vcsim.env | proxy_env | exemptions,
    )
    up = stack.up()
    item, found = stack.outputs()["ids"]
    files = vcsim.files(item)
    assert (found, files["app.ovf"]) == (item, DESCRIPTOR)
    assert files["disk-flat.vmdk"] == DISK_DATA
    # Each hop logs in to the proxy; the break costs a second round and no byte; vCenter is direct.
    hops = ["GET http://images.example/latest?version=2", f"GET {images.location}"]
    assert (proxy.requests(), images.sent) == (hops * 2, len(OVA))
    assert "downloading http://images.example/latest" in up.output
    assert "s3cret" not in up.output
    assert "hunter2" not in up.output

    renamed = f'name="web", description="The web tier", {source}'
    stack.write(PROGRAM.format(datastore=vcsim.datastore, item=renamed))
    assert stack.up().counts == {"same": 1, "update": 1}
    stack.refresh("--expect-no-changes")

    state = stack.export_state()
    stack.destroy()
    assert (vcsim.files(), images.sent) == ({}, len(OVA))
    # vcsim's not-found is a bare page.
    stack.import_state(state)
    assert stack.destroy().counts == {"delete": 2}


def test_a_template_outlasts_a_mistyped_source_and_is_then_overwritten(
    project: Callable[..., Stack], vcsim: Vcsim, tmp_path: Path
) -> None:
    def program(source: str) -> str:
        item = f'name="app", file_url={str(tmp_path / source)!r}'
        return PROGRAM.format(datastore=vcsim.datastore, item=item)

    newer = DESCRIPTOR + b"<!-- newer -->"
    (tmp_path / "app.ova").write_bytes(OVA)
    (tmp_path / "app.ovf").write_bytes(newer)
    (tmp_path / "disk.vmdk").write_bytes(DISK_HEADER + DISK_DATA[::-1])
    stack = project(program("app.ova"), env=vcsim.env)
    stack.up()
    ids, working = stack.outputs()["ids"], vcsim.files()

    stack.write(program("typo.ova"))
    assert "typo.ova" in stack.up(fails=True).output
    assert vcsim.files() == working

    stack.write(program("app.ovf"))
    assert stack.up().counts == {"same": 1, "update": 1}
    files = vcsim.files()
    assert (stack.outputs()["ids"], files["app.ovf"]) == (ids, newer)
    assert files["disk-flat.vmdk"] == DISK_DATA[::-1]
    stack.refresh("--expect-no-changes")


def test_the_example_imports_from_behind_a_proxy(stage):
    assert behind_a_proxy.tell(stage).resources() == {}


def test_only_vcenter_goes_unverified_and_all_of_it_takes_the_proxy(
    project, servers, vcsim, images, proxy, proxy_env, tmp_path_factory
):
    authority = Authority(tmp_path_factory.mktemp("authority"))
    secure = servers(TlsFront(authority.server_context(), f"http://{images.address}"))
    images.location = f"{secure.url}/app.ova"
    program = PROGRAM.format(
        datastore=vcsim.datastore, item='file_url="http://images.example/latest"'
    )
    stack = project(program, env=vcsim.env | proxy_env | {"NO_PROXY": "localhost"})
    failed = stack.up(fails=True)
    assert f"cannot use {secure.address}" in failed.output
    assert "unknown authority" in failed.output
    assert (list(stack.resources()), images.sent) == (["library"], 0)
    assert proxy.requests()[0] == f"CONNECT {vcsim.address}"

    # The redirect's target alone is exempt now, so the two hops take different routes.
    stack.env |= {"SSL_CERT_FILE": str(authority.file), "NO_PROXY": secure.address}
    stack.up()
    assert vcsim.files()["disk-flat.vmdk"] == DISK_DATA
    assert proxy.requests().count(f"CONNECT {secure.address}") == 1


def test_doctor_logs_in_by_the_route_of_a_run(vcsim, proxy, proxy_env):
    def doctor(**changes):
        done = subprocess.run(
            [built("pulumi-resource-steady"), "doctor"],
            env=vcsim.env | proxy_env | {"STEADY_LOG": "debug"} | changes,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert vcsim.env["VSPHERE_PASSWORD"] not in done.stdout + done.stderr
        return done.returncode, done.stdout

    code, said = doctor()
    assert (code, set(proxy.requests())) == (0, {f"CONNECT {vcsim.address}"}), said
    for words in ("VSPHERE_PASSWORD", "tester", proxy.address, "logged in on /rest"):
        assert words in said
    for change, words in [
        ({"VSPHERE_PASSWORD": "wrong"}, "refused the user or the password"),
        ({"VSPHERE_ALLOW_UNVERIFIED_SSL": "false"}, "certificate"),
        ({"https_proxy": f"https://{proxy.address}"}, "cannot go unverified"),
    ]:
        code, said = doctor(**change)
        assert (code, words in said) == (1, True), said


def logins(sim):
    calls = [request for request in sim.requests() if request["path"] == "/api/session"]
    return [(request["method"], request["status"]) for request in calls]


@pytest.mark.parametrize("end", ["interrupt", "engine gone"])
def test_a_plugin_logs_out_before_it_exits(sim, tmp_path, end):
    with closing(
        rpc.Plugin([sim.url.removeprefix("http://")], sim.env, tmp_path / "log")
    ) as plugin:
        plugin.stub.Configure(ConfigureRequest())
        plugin.stub.Invoke(InvokeRequest(tok="steady:vsphere:getDatacenter"))
        if end == "interrupt":
            os.kill(plugin.pid, signal.SIGINT)
        else:
            plugin.close_stdin()
        assert plugin.exit_code() == 0
    assert logins(sim) == [("POST", 201), ("DELETE", 204)]


@pytest.mark.newest
def test_an_up_leaves_no_login_open(project, sim):
    program = """
        from pulumi_steady import vsphere

        vsphere.ContentLibrary("library", storage_backings=["datastore-11"])
    """
    assert project(program).up().messages("error") == []
    assert logins(sim) == [("POST", 201), ("DELETE", 204)]


def test_doctor_logs_out(sim):
    env = {name: value for name, value in sim.env.items() if name.startswith("VSPHERE_")}
    subprocess.run([built("pulumi-resource-steady"), "doctor"], env=env, check=True)
    assert logins(sim) == [("POST", 201), ("DELETE", 204)]


def test_the_log_shows_no_credential_of_a_source(tmp_path):
    urn = "urn:pulumi:dev::app::steady:vsphere:ContentLibraryItem::item"
    with closing(rpc.Plugin(["serve"], {"STEADY_LOG": "debug"}, tmp_path / "log")) as plugin:
        plugin.stub.Configure(ConfigureRequest())
        for url in ("https://me:hunter2@images.example/", "https://images.example/?sig=hunter2"):
            inputs = rpc.struct({"libraryId": "1", "fileUrl": url})
            plugin.stub.Check(CheckRequest(urn=urn, news=inputs))
        assert plugin.stderr.count('"fileUrl":"[secret]"') == 2
        assert "hunter2" not in plugin.stderr


def test_the_example_survives_ctrl_c_in_an_upload_and_takes_state_over(project, sim):
    image = {"name": "app.ova", "base64": base64.b64encode(OVA).decode()}
    sim.control("POST", "vsphere/hostImage", image)
    config = {"datastore": "fast", "imageUrl": f"{sim.url}/images/app.ova"}
    stack = project(ROOT / "examples" / "vsphere-python", config=config)

    def items():
        return list(sim.control("GET", "state")["vsphere"]["items"].values())

    sim.inject("noAnswer", method="PUT", path="app.ovf")
    up = stack.start_up()
    up.wait_for(lambda: any(write["method"] == "PUT" for write in sim.writes()), "the upload")
    up.interrupt()
    up.wait(fails=True)
    assert items() == []

    assert stack.up().counts == {"same": 1, "create": 1}
    [item] = items()
    assert item["files"] == {"app.ovf": len(DESCRIPTOR), "disk.vmdk": 1024 + len(DISK_DATA)}
    assert not any(Path(stack.env["TMPDIR"]).glob(".tmp*"))

    inherited = as_the_incumbent_stores_it(stack.export_state())
    stack.import_state(inherited)
    sim.clear_requests()
    assert stack.up().counts == {"same": 2}
    assert sim.writes() == []

    takeover = [built("pulumi-resource-steady"), "takeover"]
    rewritten = subprocess.check_output(takeover, input=json.dumps(inherited).encode(), env={})
    stack.import_state(json.loads(rewritten))
    stack.destroy()
    assert items() == []


def as_the_incumbent_stores_it(state):
    text = json.dumps(state).replace("pulumi:providers:steady", "pulumi:providers:vsphere")
    for name in ("ContentLibraryItem", "ContentLibrary"):
        text = text.replace(f"steady:vsphere:{name}", f"vsphere:index/c{name[1:]}:{name}")
    state = json.loads(text)
    for resource in state["deployment"]["resources"]:
        if resource["type"].startswith("vsphere:"):
            del resource["outputs"]["__steady"]
            resource["outputs"] |= {"id": resource["id"], "description": ""}
            resource.pop("aliases", None)
    return state
