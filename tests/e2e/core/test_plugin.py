"""The plugin as a process: its command line, its start and end, and its limits on sockets."""

import json
import subprocess
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2 as rpc

from harness.paths import SCHEMA, VERSION, built
from harness.plugin import Plugin, secret, struct
from harness.process import run

MIB = 1 << 20
KEY_URN = "urn:pulumi:dev::test::steady:gcp/kms:CryptoKey::key"
RING = "projects/steady-sim/locations/global/keyRings/ring"
PROGRAM = """
    import pulumi
    from pulumi_steady import gcp

    ring = gcp.kms.KeyRing("ring", name="ring", location="global")
    gcp.kms.CryptoKey("key", key_ring=ring.id, labels={"pin": pulumi.Output.secret("hunter2")})
"""


@pytest.fixture
def start(sim, fence, tmp_path):
    """Starts the plugin, by default as an engine does."""
    with ExitStack() as started:

        def start(*arguments, **env):
            arguments = arguments or [sim.url.removeprefix("http://")]
            plugin = Plugin(arguments, fence.env | sim.env | env, tmp_path / "plugin.log")
            return started.enter_context(closing(plugin))

        yield start


def configured(plugin, **settings):
    plugin.stub.Configure(rpc.ConfigureRequest(args=struct(settings)))
    return plugin.stub


def check(stub, **inputs):
    return stub.Check(rpc.CheckRequest(urn=KEY_URN, news=struct({"keyRing": RING, **inputs})))


def refusal(call, *arguments, **keywords):
    with pytest.raises(grpc.RpcError) as refused:
        call(*arguments, **keywords)
    return refused.value.details()


def test_it_does_not_depend_on_the_size_of_the_main_threads_stack(sim, fence):
    limited = ["/bin/sh", "-c", 'ulimit -s 128 && exec "$@"', "sh"]
    said = run(*limited, built("pulumi-resource-steady"), "doctor", env=fence.env | sim.env)
    assert "Azure" in said


def test_run_by_hand_it_explains_itself():
    plugin = built("pulumi-resource-steady")
    assert run(plugin, "--version", env={}) == f"pulumi-resource-steady {VERSION}\n"
    assert all(word in run(plugin, "--help", env={}) for word in ("schema", "serve", "STEADY_LOG"))
    assert run(plugin, "schema", env={}) == SCHEMA.read_text("utf-8")
    for arguments, hint in [([], "Usage:"), (["shema"], "'schema'")]:
        wrong = subprocess.run([plugin, *arguments], env={}, capture_output=True, text=True)
        assert (wrong.returncode, wrong.stdout) == (2, "")
        assert hint in wrong.stderr


def test_it_takes_the_engines_flags_and_ends_when_the_engine_does(start, sim):
    engine = sim.url.removeprefix("http://")
    plugin = start("--logtostderr", "-v=9", "--tracing", f"tcp://{engine}", engine)
    assert plugin.stub.GetPluginInfo(Empty()).version == VERSION

    plugin.stub.Cancel(Empty())
    assert plugin.stub.GetSchema(rpc.GetSchemaRequest()).schema == SCHEMA.read_text("utf-8")
    assert "has not been configured" in refusal(check, plugin.stub)

    plugin.close_stdin()
    assert plugin.exit_code() == 0
    assert plugin.stderr == ""


def test_handshake_and_configure_agree(start):
    stub = start().stub
    first = stub.Handshake(rpc.ProviderHandshakeRequest())
    second = stub.Configure(rpc.ConfigureRequest())
    assert first.accept_secrets is second.acceptSecrets is True
    assert first.accept_resources is second.acceptResources is True
    assert first.accept_outputs is second.acceptOutputs is False
    assert first.supports_autonaming_configuration is second.supports_autonaming_configuration
    assert second.supportsPreview
    with pytest.raises(grpc.RpcError) as left_out:
        stub.GetMappings(rpc.GetMappingsRequest(key="terraform"))
    assert left_out.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_large_and_deep_values_are_taken_up_to_a_stated_limit(start):
    stub = configured(start())
    large = check(stub, cryptoKeyBackend="x" * 5 * MIB)
    assert len(large.inputs["cryptoKeyBackend"]) == 5 * MIB
    assert "larger than 16 MiB" in refusal(check, stub, cryptoKeyBackend="x" * 17 * MIB)

    def nested(levels):
        return {"a": nested(levels - 1)} if levels > 1 else "x"

    [failure] = check(stub, labels=nested(20)).failures
    # The engine would print the whole value of a property that is named outside the reason.
    assert (failure.property, failure.reason.split()[0]) == ("", "`labels.a`")
    assert refusal(check, stub, labels=nested(21)) == "`labels` is nested more than 20 levels deep"
    assert not check(stub).failures


def test_an_endless_reply_is_refused(start):
    class Endless(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(ConnectionError):
                while True:
                    self.wfile.write(b" " * MIB)

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        Thread(target=server.handle_request, daemon=True).start()
        stub = configured(
            start(), gcpKmsCustomEndpoint=f"http://127.0.0.1:{server.server_port}/v1/"
        )
        read = rpc.ReadRequest(urn=KEY_URN, id=f"{RING}/cryptoKeys/key")
        assert "its reply is over 32 MiB" in refusal(stub.Read, read)


def test_an_endless_list_is_refused(start, sim):
    sim.kms("POST", RING.replace("/ring", "?keyRingId=ring"), {})
    plugin = start()
    stub = configured(plugin)
    inputs = check(stub, name="key").inputs
    key = stub.Create(rpc.CreateRequest(urn=KEY_URN, properties=inputs))

    sim.control("PATCH", "settings", {"google": {"paging": {"endless": True}}})
    delete = rpc.DeleteRequest(urn=KEY_URN, id=key.id, properties=key.properties)
    assert "repeated a page token" in refusal(configured(plugin).Delete, delete)


def test_the_debug_log_has_each_request_and_no_secret(start, sim):
    sim.kms("POST", RING.replace("/ring", "?keyRingId=ring"), {})
    token = sim.env["GOOGLE_OAUTH_ACCESS_TOKEN"]
    plugin = start(STEADY_LOG="debug")
    stub = configured(plugin, gcpAccessToken=token, gcpDefaultLabels=secret('{"a": "swordfish"}'))
    assert check(stub, labels={"pin": secret("Hunter2")}, lables=secret("misspelt")).failures
    sim.inject("throttled", method="POST")
    inputs = check(stub, name="key", labels={"pin": secret("hunter2"), "team": "open"}).inputs
    stub.Create(rpc.CreateRequest(urn=KEY_URN, properties=inputs))

    log = plugin.stderr
    requests = [line for line in log.splitlines() if f"POST {sim.url}/v1/{RING}/cryptoKeys" in line]
    assert len(requests) == len(sim.requests()) == 2
    assert "429" in requests[0]
    assert all(text in log for text in ("Configure", "Check", "Create", KEY_URN, '"team":"open"'))
    assert not [text for text in (token, "swordfish", "unter2", "misspelt") if text in log]


def test_the_cli_accepts_the_schema_and_shows_the_debug_log(project, sim):
    stack = project(PROGRAM, env={"STEADY_LOG": "debug"})
    printed = stack.run("package", "get-schema", str(built("pulumi-resource-steady")))
    declared = json.loads(SCHEMA.read_text("utf-8"))
    assert json.loads(printed.stdout)["resources"].keys() == declared["resources"].keys()
    assert "warning" not in printed.stderr

    output = stack.up("--debug").output
    assert f"POST {sim.url}/v1/{RING}/cryptoKeys" in output
    assert "hunter2" not in output


def test_the_cli_attaches_to_a_running_plugin(start, bare_project, python_sdk, sim):
    plugin = start("serve")
    plugin.close_stdin()
    stack = bare_project(PROGRAM, env={"PULUMI_DEBUG_PROVIDERS": f"steady:{plugin.port}"})
    stack.add_python_path(python_sdk)

    assert stack.up("--skip-preview=false").operations == {"ring": "create", "key": "create"}
    # One process serves every phase, so neither a Cancel nor what it created may carry over.
    destroy = stack.destroy()
    (deadline,) = destroy.messages("warning")
    assert "1 version can be restored" in deadline
    assert sim.writes()[-1]["path"].endswith(":destroy")
