"""Proxies, certificates and `doctor`, with a real tinyproxy and real TLS on loopback."""

import json
import re
import socket
import socketserver
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from harness.paths import built
from harness.process import PATIENCE_SECONDS
from harness.tinyproxy import Tinyproxy
from harness.tls import Authority, TlsFront

LOGIN = ("tester", "hunter2")
ROBOT = "robot@steady-sim.iam.gserviceaccount.com"
RING = """
    from pulumi_steady import gcp

    gcp.kms.KeyRing("ring", location="global")
"""


@pytest.fixture
def proxy(servers, tmp_path_factory):
    return servers(Tinyproxy(tmp_path_factory.mktemp("proxy"), LOGIN))


@pytest.fixture
def proxy_url(proxy):
    return f"http://{':'.join(LOGIN)}@{proxy.address}"


@pytest.fixture
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def front(servers, authority, sim):
    """Makes TLS servers with the simulator behind them."""
    return lambda **options: servers(TlsFront(authority.server_context(**options), sim.url))


@pytest.fixture
def closed_port():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def web_server():
    """Starts a server whose `answer` maps a path to status, headers and body; gives its address."""

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = answer(self.path)
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode())

            def do_POST(self):
                self.do_GET()

            def do_HEAD(self):
                self.do_GET()

        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return f"127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture
def google(sim):
    """The simulator's variables for Google, without its access token."""
    own = {name: value for name, value in sim.env.items() if name.startswith(("GOOGLE_", "GCE_"))}
    return own | {"GOOGLE_OAUTH_ACCESS_TOKEN": ""}


def user_file(sim, token_server):
    file = sim.control("POST", "google/userCredentials", {"email": "ada@example.com"})
    return json.dumps(file | {"token_uri": f"{token_server}/token"})


def doctor(*arguments, env=None, fails=False):
    done = subprocess.run(
        [built("pulumi-resource-steady"), "doctor", *arguments],
        env={"STEADY_LOG": "debug", **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    said = done.stdout + done.stderr
    assert done.returncode == int(fails), said
    assert not re.search("hunter2|steady-sim-(token|issued|refresh|client)|PRIVATE KEY|eyJ", said)
    return said


def test_an_up_sends_token_calls_and_kms_calls_through_the_proxy_in_its_settings(
    project, sim, proxy, proxy_url, authority, front
):
    oauth, iam, kms = front(), front(), front()
    config = {
        "steady:proxy": proxy_url,
        "steady:noProxy": "192.168.0./16",
        "steady:caBundle": str(authority.file),
        "steady:gcpCredentials": user_file(sim, oauth.url),
        "steady:gcpImpersonateServiceAccount": ROBOT,
        "steady:gcpIamCredentialsCustomEndpoint": f"{iam.url}/v1/",
        "steady:gcpKmsCustomEndpoint": f"{kms.url}/v1/",
    }
    stack = project(RING, config=config)
    up = stack.up()

    assert proxy.requests() == [f"CONNECT {server.address}" for server in (oauth, iam, kms)]
    assert [write["principal"] for write in sim.writes()] == [ROBOT]
    assert sum("192.168.0./16" in warning for warning in up.messages("warning")) == 1
    assert not re.search("hunter2|steady-sim-refresh", up.output)


def test_aws_token_calls_take_the_proxy_and_trust_aws_ca_bundle(
    project, sim, proxy, proxy_url, authority, front
):
    sts, kms = front(), front()
    config = {
        "steady:proxy": proxy_url,
        "steady:noProxy": "example.com",
        "steady:awsAssumeRoles": json.dumps([{"roleArn": "arn:aws:iam::123456789012:role/ci"}]),
        "steady:awsEndpoints": json.dumps([{"sts": sts.url, "kms": kms.url}]),
    }
    program = "from pulumi_steady import aws\naws.kms.Key('key')"
    project(program, config=config, env={"AWS_CA_BUNDLE": str(authority.file)}).up()

    assert proxy.requests() == [f"CONNECT {server.address}" for server in (sts, kms)]
    assert [request["action"] for request in sim.requests()][:3] == [
        "AssumeRole",
        "GetCallerIdentity",
        "CreateKey",
    ]


def test_an_explicit_provider_keeps_its_credentials_secret_in_the_state(project, sim, proxy_url):
    program = """
        import os

        import pulumi
        from pulumi_steady import Provider, gcp

        provider = Provider("p", proxy=os.environ["PROXY"], gcp_credentials=os.environ["FILE"])
        gcp.kms.KeyRing("ring", location="global", opts=pulumi.ResourceOptions(provider=provider))
    """
    stack = project(program, env={"PROXY": proxy_url, "FILE": user_file(sim, sim.url)})
    stack.up()
    assert [write["principal"] for write in sim.writes()] == ["ada@example.com"]
    assert not re.search("hunter2|steady-sim-refresh", json.dumps(stack.export_state()))


def test_the_metadata_server_is_asked_directly(sim, google, proxy, proxy_url):
    said = doctor(env=google | {"http_proxy": proxy_url})
    assert "credentials  the metadata server" in said
    assert any(request["service"] == "metadata" for request in sim.requests())
    assert [request.split("?")[0] for request in proxy.requests()] == [
        f"HEAD {sim.url}/v1/",
        f"GET {sim.url}/v1/projects/{sim.project}/locations/global/keyRings",
    ]


def test_an_exempt_host_is_reached_directly_and_never_sees_the_login(sim, proxy, proxy_url):
    said = doctor(sim.url, env={"http_proxy": proxy_url, "NO_PROXY": "127.*"})
    assert "direct, as NO_PROXY has `127.*`" in said
    assert proxy.requests() == []
    assert "proxy-authorization" not in sim.requests()[0]["headers"]


def test_a_proxy_variable_that_is_not_utf8_is_not_passed_over(sim, proxy):
    latin1 = b"tester:gr\xfcn@" + proxy.address.encode()
    assert f"through the proxy {proxy.address}" in doctor(
        sim.url, env={"http_proxy": latin1}, fails=True
    )
    assert sim.requests() == []


def test_doctor_follows_each_redirect_by_its_own_route(sim, proxy, proxy_url, web_server):
    target = f"{sim.url}/images/app.ova?signature=hunter2"
    places = {"/latest": target, "/loop": "/loop", "/ftp": "ftp://127.0.0.1/"}
    address = web_server(lambda path: (302, {"Location": places[path]}, ""))
    said = doctor(f"http://{address}/latest", env={"http_proxy": proxy_url, "no_proxy": address})
    assert f"redirect     {sim.url}\n  route        through the proxy" in said
    assert proxy.requests() == [f"HEAD {target}"]
    assert "more than 10" in doctor(f"http://{address}/loop", fails=True)
    assert "`ftp:`" in doctor(f"http://{address}/ftp", fails=True)


def test_the_proxy_may_itself_be_behind_tls(sim, servers, authority, proxy):
    secure = servers(TlsFront(authority.server_context(), f"http://{proxy.address}"))
    env = {"http_proxy": f"https://{':'.join(LOGIN)}@{secure.address}"}
    doctor(sim.url, "--config", f"caBundle={authority.file}", env=env)
    assert proxy.requests() == [f"HEAD {sim.url}/"]


@pytest.mark.parametrize(
    ("login", "host", "reason", "asked"),
    [
        ("", "127.0.0.1", "the proxy wants a login (HTTP 407", 1),
        ("tester:not-hunter2@", "127.0.0.1", "the proxy refused the login (HTTP 401", 2),
        ("tester:hunter2@", "localhost", "the proxy does not allow it (HTTP 403", 2),
    ],
)
def test_a_proxys_refusal_is_final(sim, proxy, front, login, host, reason, asked):
    address = front().address.replace("127.0.0.1", host)
    said = doctor(f"https://{address}", env={"HTTPS_PROXY": login + proxy.address}, fails=True)
    route = f"through the proxy {proxy.address} from HTTPS_PROXY"
    assert f"cannot use {address} ({route}): {reason}" in said
    assert len(proxy.requests()) == asked
    assert sim.requests() == []


def test_a_refusal_of_plain_http_is_a_problem_too(sim, proxy):
    assert "wants a login" in doctor(sim.url, env={"http_proxy": proxy.address}, fails=True)
    wrong = {"http_proxy": f"tester:not-hunter2@{proxy.address}"}
    assert "HTTP 401" in doctor(sim.url, env=wrong, fails=True)
    assert sim.requests() == []


def test_a_refused_login_and_a_bad_certificate_are_not_retried(project, sim, proxy, front):
    env = {"GOOGLE_KMS_CUSTOM_ENDPOINT": f"{front().url}/v1/"}
    stack = project(RING, env=env, config={"steady:noProxy": "example.com"})
    for login, reason in [("", "wants a login"), ("tester:hunter2@", "unknown authority")]:
        stack.set_config({"steady:proxy": f"http://{login}{proxy.address}"})
        before = len(proxy.requests())
        assert reason in stack.up("--skip-preview", fails=True).output
        assert len(proxy.requests()) == before + 1


def test_an_outage_names_the_host_the_route_and_the_cause(sim, proxy, proxy_url, closed_port):
    said = doctor(f"https://{closed_port}", fails=True)
    assert f"connect to {closed_port} (direct, as no proxy is set): Connection refused" in said

    said = doctor(f"https://{closed_port}", env={"all_proxy": proxy_url}, fails=True)
    assert f"cannot connect to {closed_port} (through the proxy {proxy.address}" in said
    assert "the proxy could not reach it (HTTP 5" in said

    said = doctor(sim.url, env={"all_proxy": closed_port}, fails=True)
    assert f"(through the proxy {closed_port} from all_proxy): Connection refused" in said
    assert sim.requests() == []


class PlainHttp(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(65536)
        self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


def test_a_bad_certificate_is_explained(sim, authority, front):
    assert "from an unknown authority" in doctor(front().url, fails=True)
    trusting = {"SSL_CERT_FILE": str(authority.file)}
    assert "expired" in doctor(front(days_left=-1).url, env=trusting, fails=True)
    assert "not valid for name" in doctor(front(address="127.0.0.2").url, env=trusting, fails=True)
    with socketserver.TCPServer(("127.0.0.1", 0), PlainHttp) as plain:
        Thread(target=plain.handle_request, daemon=True).start()
        assert "not TLS" in doctor(f"https://127.0.0.1:{plain.server_address[1]}", fails=True)
    assert sim.requests() == []


def test_every_bundle_adds_to_the_others(sim, servers, tmp_path_factory):
    authorities = [Authority(tmp_path_factory.mktemp("authority")) for _ in range(3)]
    setting, ssl, aws = (authority.file for authority in authorities)
    env = {"SSL_CERT_FILE": str(ssl), "AWS_CA_BUNDLE": str(aws)}
    for authority in authorities:
        server = servers(TlsFront(authority.server_context(), sim.url))
        doctor(server.url, "--config", f"caBundle={setting}", env=env)


def test_ssl_cert_file_does_not_displace_the_systems_roots(authority, front):
    def trusted(env):
        said = doctor(front().url, env=env)
        return int(re.search(r"trusting (\d+) certificates besides", said)[1])

    assert trusted({"AWS_CA_BUNDLE": str(authority.file)}) == 1
    # Elsewhere the system's own verifier does not read the variable.
    assert (trusted({"SSL_CERT_FILE": str(authority.file)}) > 1) == (sys.platform == "linux")


def test_a_bundle_may_be_pasted_or_saved_on_windows(authority, front):
    url, pem = front().url, authority.file.read_text()
    doctor(url, "--config", f"caBundle={textwrap.indent(pem, '  ')}")
    authority.file.write_text(f"Our authority\n{pem}", "utf-16", newline="\r\n")
    doctor(url, "--config", f"caBundle={authority.file}")


def test_an_unusable_bundle_is_named(authority, front):
    url, pem = front().url, authority.file.read_text()
    garbage = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    env = {"AWS_CA_BUNDLE": str(authority.file)}
    for text, problem in [
        ("", "holds no certificate"),
        (pem[:200], "has a PEM block that is damaged"),
        (pem + garbage, "has a damaged certificate: number 2"),
    ]:
        authority.file.write_text(text)
        assert f"{authority.file} from AWS_CA_BUNDLE {problem}" in doctor(url, env=env, fails=True)
    authority.file.unlink()
    assert "cannot be read" in doctor(url, env=env, fails=True)


def test_doctor_asks_the_metadata_server_whose_machine_it_is(google, web_server):
    def answer(path):
        token = json.dumps({"access_token": "hunter2", "expires_in": 60})
        return 200, {"Metadata-Flavor": "Google"}, ROBOT if path.endswith("/email") else token

    said = doctor(env=google | {"GCE_METADATA_HOST": web_server(answer), "GOOGLE_PROJECT": ""})
    assert f"identity     {ROBOT}" in said
    assert "not tried, as no project is set" in said


def test_a_redirect_does_not_take_a_credential_elsewhere(sim, google, web_server):
    address = web_server(lambda _: (307, {"Location": f"{sim.url}/token"}, ""))
    file = user_file(sim, f"http://{address}")
    assert "HTTP 307" in doctor(env=google | {"GOOGLE_CREDENTIALS": file}, fails=True)
    assert not any(request["tokenCall"] for request in sim.requests())


def test_doctor_tells_source_identity_route_and_access(sim, google, tmp_path):
    key = tmp_path / "key.json"
    key.write_text(json.dumps(sim.control("POST", "google/serviceAccountKey", {"email": ROBOT})))
    env = google | {"GOOGLE_APPLICATION_CREDENTIALS": str(key)}
    assert doctor(env=env | {"STEADY_LOG": "off"}).splitlines() == [
        "Google Cloud",
        f"  credentials  the file {key} in GOOGLE_APPLICATION_CREDENTIALS",
        f"  identity     {ROBOT}",
        "  token        issued for 1h",
        f"  endpoint     {sim.url}/v1/",
        "  route        direct, as no proxy is set",
        "  connection   works (HTTP 404 without credentials)",
        f"  access       may list key rings in {sim.project}",
    ]

    sim.inject("forbidden", path="keyRings")
    assert "signed in, but cannot list key rings" in doctor(env=env)
    sim.control("POST", "google/deleteServiceAccount", {"email": ROBOT})
    assert re.search("token +FAILED: .*account not found", doctor(env=env, fails=True))
    assert sim.writes() == []


def test_doctor_finds_a_stale_token_and_missing_credentials(sim, google, closed_port):
    said = doctor(env=google | {"GOOGLE_OAUTH_ACCESS_TOKEN": "hunter2"}, fails=True)
    assert re.search("access +FAILED: .*UNAUTHENTICATED", said)
    said = doctor(env=google | {"GCE_METADATA_HOST": closed_port}, fails=True)
    assert "gcloud auth application-default login" in said


def test_doctor_keeps_the_secrets_of_a_url_to_itself(sim):
    doctor(sim.url.replace("//", "//user:hunter2@") + "/image?signature=hunter2")
    assert "authorization" not in sim.requests()[0]["headers"]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["not a URL"], "name one of the clouds azure, aws, gcp, vsphere, or a whole http"),
        (["--config", "proxy"], "takes NAME=VALUE"),
        (["--config", "cabundle=x"], "did you mean `steady:caBundle`"),
    ],
)
def test_doctor_refuses_what_it_cannot_understand(sim, arguments, problem):
    assert problem in doctor(*arguments, env=sim.env, fails=True)
    assert sim.requests() == []
