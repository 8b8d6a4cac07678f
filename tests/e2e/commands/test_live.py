"""`make test-live`, with the simulator for a cloud and a fence around it."""

import base64
import io
import json
import os
import pty
import re
import subprocess
import tarfile
from contextlib import ExitStack, closing
from itertools import count

import pytest

from harness.paths import ROOT, TOOLS, built
from harness.process import PATIENCE_SECONDS, Process, run, wait_until
from harness.tinyproxy import Tinyproxy

CLOUDS = ["gcp", "azure", "aws", "vsphere"]
MAKE = ["make", "--old-file=debug", "--old-file=install-moto", f"TOOLS={TOOLS}"]
PRINCIPAL = "user:jo@corp.test"
GROUP = "/subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/their-group"
RING = "projects/steady-sim/locations/global/keyRings/their-ring"

# What a live run never tries.
LEFT_OUT = {
    "gcp": {
        *["gcp/CryptoKeyVersion/external", "gcp/Account", "gcp/AccountMember", "gcp/ProjectMember"],
        *["gcp/Pool", "gcp/Pool/domain", "gcp/Role", "gcp/Secret", "gcp/SecretMember"],
        *["gcp/Provider", "gcp/Provider/aws", "gcp/Provider/saml", "gcp/Provider/x509"],
        "gcp/SecretVersion",
    },
    "azure": {
        *["azure/KeyVault+tenant", "azure/Key+releasePolicy", "azure/FederatedIdentityCredential"],
        *["azure/Assignment", "azure/Assignment+roleName", "azure/RoleDefinition"],
        *["azure/ScaleSetExtension", "azure/ScaleSetExtension+protected"],
    },
    "aws": {"aws/Instance-options", "aws/LaunchTemplate-options"},
    "vsphere": set(),
}
# A case, and a write in its life that comes when its object and its parents exist.
MIDWAY = {
    "gcp": ("gcp/CryptoKey", {"method": "POST", "path": "other/cryptoKeys"}),
    "azure": ("azure/Secret", {"method": "PUT", "path": "01second"}),
    "aws": ("aws/InstanceProfile", {"action": "CreateInstanceProfile", "skip": 1}),
    "vsphere": ("vsphere/ContentLibraryItem", {"method": "PUT", "path": "/cls/data/", "skip": 1}),
}
SECRETS = [
    *["correct horse", "battery staple", "orders table", "first phrase", "second phrase"],
    *["open sesame", "#!/bin/sh\n", "s1gnature"],
]


class Account:
    """A user's machine, and a simulated cloud in which they already have things."""

    def __init__(self, sim, fence, folder, closers):
        self.sim, self.folder, self.closers, self.numbers = sim, folder, closers, count()
        (folder / "tmp").mkdir()
        self.env = fence.env | sim.env
        del self.env["STEADY_SIM_URL"]
        self.env |= {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TMPDIR": str(folder / "tmp"),
            "LIVE_PRINCIPAL": PRINCIPAL,
            "LIVE_IMAGE": f"{GROUP}/providers/Microsoft.Compute/images/their-image",
            "LIVE_LAUNCH_CONFIGURATIONS": "true",
            "LIVE_DATACENTER": "lab",
            "LIVE_DATASTORE": "slow",
            "LIVE_MACHINE": "vm-42",
            "LIVE_MACHINE_UUID": "4210f0a3-6c1e-4b7d-9a02-5eed00000042",
            "LIVE_OVA_URL": f"{sim.url}/images/their.ova?sig=s1gnature",
        }

    def command(self, cloud, *options):
        plugin = built("pulumi-resource-steady")
        live = " ".join([f"--out={self.folder}/out", *options])
        return [*MAKE, "test-live", f"CLOUD={cloud}", f"PLUGIN={plugin}", f"LIVE={live}"]

    def start(self, cloud, *options):
        logs = self.folder / f"logs-{next(self.numbers)}"
        logs.mkdir()
        process = Process(self.command(cloud, *options), self.env, ROOT, logs)
        return self.closers.enter_context(closing(process))

    def written(self, name):
        (path,) = self.folder.glob(f"out/*/{name}")
        return path

    def furnish(self, cloud):
        sim = self.sim
        if cloud == "gcp":
            sim.kms("POST", RING.replace("/their", "?keyRingId=their"), {})
            sim.kms("POST", f"{RING}/cryptoKeys?cryptoKeyId=key", {"purpose": "ENCRYPT_DECRYPT"})
        elif cloud == "azure":
            seeds = {"group": "their-group", "prefix": "their-vault", "count": 2}
            sim.control("POST", "azure/seedVaults", seeds)
            sim.advance(1)
        elif cloud == "aws":
            key = sim.aws("kms", "CreateKey")["KeyMetadata"]["KeyId"]
            sim.aws("kms", "CreateAlias", AliasName="alias/their-alias", TargetKeyId=key)
            sim.aws("iam", "CreateInstanceProfile", InstanceProfileName="web")
            sim.aws("ec2", "RunInstances", ImageId="ami-0000000000000a001", MinCount=1, MaxCount=1)
        else:
            backings = [{"type": "DATASTORE", "datastore_id": "datastore-11"}]
            library = {"name": "shelf", "storage_backings": backings}
            call = {"method": "POST", "path": "/api/content/local-library", "body": library}
            sim.control("POST", "call", call)
            image = {"name": "their.ova", "base64": base64.b64encode(ova()).decode()}
            sim.control("POST", "vsphere/hostImage", image)
        assert self.live_objects(cloud)

    def live_objects(self, cloud):
        state = self.sim.control("GET", "state")
        if cloud == "gcp":
            keys = state["google"]["keys"].items()
            grants = state["google"]["policies"].items()
            return {name: key for name, key in keys if is_in_use(key)} | {
                f"grants on {name}": policy for name, policy in grants if policy["bindings"]
            }
        if cloud == "vsphere":
            return state["vsphere"]["libraries"] | state["vsphere"]["items"]
        return state["azure"]["resources"] if cloud == "azure" else state["aws"]


def ova():
    archive, descriptor = io.BytesIO(), b"<Envelope><References/></Envelope>"
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("their.ovf")
        member.size = len(descriptor)
        tar.addfile(member, io.BytesIO(descriptor))
    return archive.getvalue()


def is_in_use(key):
    states = {version["state"] for version in key["versions"].values()}
    return key["rotationSeconds"] or states - {"DESTROY_SCHEDULED"}


def changes(sim):
    """A vCenter login is a write too."""
    return [write for write in sim.writes() if not write["path"].endswith("/session")]


def results(output, verdict):
    return set(re.findall(rf"^  {verdict} +([^:\n]+)", output, re.MULTILINE))


@pytest.fixture
def account(sim, fence, tmp_path):
    with ExitStack() as closers:
        yield Account(sim, fence, tmp_path, closers)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_whole_run_leaves_the_account_as_it_was_and_a_clean_recording(account, sim, cloud):
    account.furnish(cloud)
    before, control_calls = account.live_objects(cloud), sim.control("GET", "controlCalls")
    live = account.start(cloud, "--yes")
    assert live.exit_code(4 * PATIENCE_SECONDS) == 0, live.stdout + live.stderr

    assert sim.control("GET", "controlCalls") == control_calls + 1
    assert results(live.stdout, "left out") == LEFT_OUT[cloud]
    assert account.live_objects(cloud) == before
    assert not live.children()
    temporary = [path.name for path in (account.folder / "tmp").iterdir()]
    assert temporary == [f"steady-holds-{os.getuid()}"]

    sent = json.dumps([[write["path"], write["body"]] for write in changes(sim)])
    dangers = 'example.com"|Community|enablePurgeProtection": true|210987654321|ReadOnlyAccess'
    assert not re.search(rf'{dangers}|Allow\W+Action|PublicIpAddress": "true|55555555', sent)

    report = account.written("report.txt").read_text()
    recording = account.written(f"recording/{cloud}/traffic.json").read_text()
    assert results(report, "passed") == results(live.stdout, "passed")
    identities = [value for name, value in account.env.items() if is_private(name)]
    identities += ["123456789012", "developer", "44444444-4444", "jo@corp", "their-"]
    tokens = [text for request in sim.requests() for text in credentials_in(request)]
    for private in [*identities, *tokens, *SECRETS]:
        for form in [private, base64.b64encode(private.encode()).decode()]:
            assert json.dumps(form)[1:-1] not in recording
            assert form not in report
    assert not re.search(r'127\.0\.0\.1|/token"|/session"|"sts:Get|"authorization"', recording)

    replay = [*MAKE, "replay", f"RECORDINGS={account.written('recording')}"]
    assert re.search(r"replay: \d{3,} agree, 0 differ", run(*replay, env=account.env, cwd=ROOT))


def is_private(variable):
    return re.search("_(SECRET|PASSWORD|TOKEN|KEY|ID|USER|PROJECT)$", variable)


def credentials_in(request):
    """What the simulator issued, and the passwords that the run made up."""
    if request["tokenCall"] and isinstance(request["reply"], str):
        yield request["reply"]
    text = json.dumps([request["body"], request["reply"]])
    yield from re.findall(r'"(?:access_token|password)": "([^"]+)"', text)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_without_a_terminal_or_the_flag_it_prints_the_plan_and_stops(account, sim, cloud):
    account.env["LIVE"] = "--yes"
    live = account.start(cloud)
    assert live.exit_code() != 0
    assert "no terminal" in live.stderr
    for heading in ["Account", "Will create", "an estimate", "Cannot be deleted"]:
        assert heading in live.stdout
    assert "no terms" not in live.stdout, "give the new case its terms in tests/live/clouds"
    assert not changes(sim)


@pytest.mark.parametrize("agrees", [True, False])
def test_only_the_typed_prefix_confirms(account, sim, agrees):
    keyboard, terminal = pty.openpty()
    command = account.command("gcp", "--case=gcp/KeyRing")
    with subprocess.Popen(
        command, env=account.env, cwd=ROOT, stdin=terminal, stdout=subprocess.PIPE, text=True
    ) as live:
        question = next(line for line in live.stdout if line.startswith("Type "))
        made_before = changes(sim)
        os.write(keyboard, f"{question.split()[1] if agrees else 'yes'}\n".encode())
        live.communicate(timeout=PATIENCE_SECONDS)
    os.close(keyboard)
    os.close(terminal)
    assert not made_before
    assert (live.returncode == 0, bool(changes(sim))) == (agrees, agrees)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_it_cleans_up_after_a_failure(account, sim, cloud):
    account.furnish(cloud)
    before, (case, write) = account.live_objects(cloud), MIDWAY[cloud]
    sim.inject({"reply": {"status": 400, "body": "no"}}, times=None, **write)
    live = account.start(cloud, "--yes", f"--case={case}")
    assert live.exit_code() != 0
    assert results(account.written("report.txt").read_text(), "FAILED") == {case}
    assert account.live_objects(cloud) == before


@pytest.mark.parametrize("cloud", CLOUDS)
def test_it_cleans_up_after_ctrl_c_during_a_write(account, sim, cloud):
    account.furnish(cloud)
    before, (case, write) = account.live_objects(cloud), MIDWAY[cloud]
    sim.inject("appliedThenNoAnswer", **write)
    live = account.start(cloud, "--yes", f"--case={case}")
    wait_until(lambda: any(request["fault"] for request in sim.requests()), "the write")
    live.interrupt()
    assert live.exit_code() != 0
    assert results(account.written("report.txt").read_text(), "interrupted") == {case}
    assert account.live_objects(cloud) == before
    assert json.loads(account.written(f"recording/{cloud}/traffic.json").read_text())


def test_what_cannot_be_deleted_is_listed(account, sim):
    sim.inject("forbidden", method="POST", path=":destroy", times=None)
    live = account.start("gcp", "--yes", "--case=gcp/CryptoKey/signing")
    assert live.exit_code() != 0
    (key,) = account.live_objects("gcp")
    assert key in live.stdout.partition("LEFT BEHIND")[2]
    assert account.written("left-behind.txt").read_text().split()[1:] == [key]


def test_a_third_ctrl_c_gives_up_the_clean_up_and_lists_what_stays(account, sim):
    sim.inject("noAnswer", method="POST", path=":destroy", times=None)
    live = account.start("gcp", "--yes", "--case=gcp/CryptoKey/signing")
    wait_until(lambda: any(request["fault"] for request in sim.requests()), "the delete")
    for answer in ["Interrupted", "Still cleaning up", "Giving up"]:
        live.interrupt()
        wait_until(lambda answer=answer: answer in live.stdout, answer)
    assert live.exit_code() != 0
    (key,) = account.live_objects("gcp")
    assert key in account.written("left-behind.txt").read_text()


def test_each_way_of_signing_in_to_google_is_tried_on_its_own(account, sim):
    robot = "robot@steady-sim.iam.gserviceaccount.com"
    key = sim.control("POST", "google/serviceAccountKey", {"email": robot})
    login = sim.control("POST", "google/userCredentials", {"email": "jo@corp.test"})
    gcloud = account.folder / ".config/gcloud/application_default_credentials.json"
    gcloud.parent.mkdir(parents=True)
    gcloud.write_text(json.dumps(login | {"token_uri": f"{sim.url}/token"}))
    del account.env["GOOGLE_OAUTH_ACCESS_TOKEN"], account.env["LIVE_PRINCIPAL"]
    account.env["GOOGLE_CREDENTIALS"] = json.dumps(key)
    account.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(account.folder / "missing.json")

    live = account.start("gcp", "--yes", "--case=gcp/KeyRingIAMMember")
    assert live.exit_code() != 0
    assert results(live.stdout, "FAILED") == {"signing in with GOOGLE_APPLICATION_CREDENTIALS"}
    assert len(results(live.stdout, "passed")) == 4
    lists = [request for request in sim.requests() if request["path"].endswith("/keyRings")]
    assert len({request["principal"] for request in lists}) == 3
    assert f"serviceAccount:{robot}" in json.dumps(changes(sim))
    assert robot not in account.written("recording/gcp/traffic.json").read_text()


def test_each_way_of_signing_in_to_aws_is_tried_on_its_own(account, sim):
    del account.env["AWS_EC2_METADATA_DISABLED"]
    account.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = sim.url
    account.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{sim.url}/aws/container-credentials"
    live = account.start("aws", "--yes", "--case=aws/Policy")
    assert live.exit_code() == 0, live.stdout + live.stderr
    assert len(results(live.stdout, "passed")) == 4
    paths = {request["path"] for request in sim.requests()}
    assert {"/aws/container-credentials", "/latest/api/token"} <= paths


# Like the real one, it goes by the variables that Python's `requests` reads.
AZ = """#!{python}
import json, os, sys, requests
scope = sys.argv[sys.argv.index("--scope") + 1]
form = dict(grant_type="client_credentials", client_id="{client}", client_secret="{secret}")
reply = requests.post("{url}", data=form | dict(scope=scope)).json()
print(json.dumps(dict(accessToken=reply["access_token"])))
"""


def test_az_can_sign_in_through_the_recorder(account):
    env, az = account.env, account.folder / "az"
    login = f"https://{env['ARM_METADATA_HOSTNAME']}/{env['ARM_TENANT_ID']}/oauth2/v2.0/token"
    client, secret = env.pop("ARM_CLIENT_ID"), env.pop("ARM_CLIENT_SECRET")
    python = TOOLS / "moto/bin/python"
    az.write_text(AZ.format(python=python, client=client, secret=secret, url=login))
    az.chmod(0o700)
    del env["ARM_USE_CLI"]
    env["PATH"] = f"{account.folder}{os.pathsep}{env['PATH']}"
    env["REQUESTS_CA_BUNDLE"] = env["STEADY_CA_BUNDLE"]

    live = account.start("azure", "--yes", "--case=azure/ResourceGroup")
    assert live.exit_code() == 0, live.stdout + live.stderr
    assert "signing in with the az CLI" in results(live.stdout, "passed")


def test_the_recorder_goes_through_the_users_proxy(account, sim, tmp_path):
    (tmp_path / "proxy").mkdir()
    with closing(Tinyproxy(tmp_path / "proxy", ("jo", "hunter22"))) as proxy:
        del account.env["NO_PROXY"]
        account.env["HTTP_PROXY"] = f"http://jo:hunter22@{proxy.address}"
        live = account.start("gcp", "--yes", "--case=gcp/KeyRing")
        assert live.exit_code() == 0, live.stdout + live.stderr
        proxied = proxy.requests()
    assert len(proxied) == len([call for call in sim.requests() if not call["tokenCall"]])


def test_the_recorder_accepts_a_vcenter_that_the_user_does_not_verify(account, sim):
    del account.env["STEADY_CA_BUNDLE"]
    account.env["VSPHERE_SERVER"] = sim.url.removeprefix("http://")
    account.env["VSPHERE_ALLOW_UNVERIFIED_SSL"] = "true"
    live = account.start("vsphere", "--yes", "--case=vsphere/ContentLibraryItem-iso")
    assert live.exit_code() == 0, live.stdout + live.stderr
