"""`steady-sim run`, and what an ordinary program expects to find in the simulated clouds."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest

from harness.paths import SCHEMA, TOOLS, built
from harness.process import PATIENCE_SECONDS, Process, wait_until

ORDINARY = """
    import json
    import pulumi
    from pulumi_steady import aws, azure, gcp

    gcp.kms.KeyRing("ring", location="europe-west1")
    azure.core.ResourceGroup("canada", location="Canada Central")
    azure.core.ResourceGroup("added", location="Moon Central")
    ec2 = {"Service": "ec2.amazonaws.com"}
    trust = dict(Effect="Allow", Action="sts:AssumeRole", Principal=ec2)
    role = aws.iam.Role(
        "role", assume_role_policy=json.dumps(dict(Version="2012-10-17", Statement=[trust]))
    )
    for name in ("AmazonSSMManagedInstanceCore", "service-role/AWSLambdaRole", "Added"):
        arn = f"arn:aws:iam::aws:policy/{name}"
        aws.iam.RolePolicyAttachment(name, role=role.name, policy_arn=arn)
    for owner, name in [
        ("099720109477", "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-*"),
        ("amazon", "Windows_Server-2022-English-Full-Base-*"),
        ("111111111111", "golden"),
    ]:
        image = aws.ec2.get_ami(owners=[owner], filters=[dict(name="name", values=[name])])
        aws.ec2.Instance(owner, ami=image.id, instance_type="t3.micro")
"""
ADDED = {
    "azure": {"regions": ["Moon Central"]},
    "aws": {
        "managedPolicies": ["Added"],
        "images": [{"id": "ami-0123456789abcdef0", "name": "golden", "owner": "111111111111"}],
    },
}
PRINT_VARIABLES = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


def steady_sim(*arguments, env, cwd=None):
    return subprocess.run(
        [built("steady-sim"), *arguments],
        env=env | {"STEADY_TOOLS": str(TOOLS)},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


@pytest.fixture
def env(tmp_path):
    (tmp_path / "tmp").mkdir()
    return {"TMPDIR": str(tmp_path / "tmp"), "PATH": os.environ["PATH"]}


@pytest.fixture
def world(tmp_path, env):
    yield tmp_path / "world"
    assert steady_sim("stop", "--world", tmp_path / "world", env=env).returncode == 0


def test_an_ordinary_program_lives_through_several_commands(bare_project, python_sdk, world):
    stack = bare_project(ORDINARY)
    stack.install_plugin(built("pulumi-resource-steady"))
    stack.add_python_path(python_sdk)
    (stack.folder / "sim.json").write_text(json.dumps(ADDED), "utf-16")

    def pulumi(*words, options=()):
        command = ["pulumi", *words, "--yes", "--skip-preview"]
        run = ["run", "--world", world, *options, "--", *command]
        done = steady_sim(*run, env=stack.env, cwd=stack.folder)
        assert done.returncode == 0, done.stdout + done.stderr

    pulumi("up", options=["--settings", "sim.json"])
    pulumi("refresh", "--expect-no-changes")
    assert len(stack.resources()) == 10
    pulumi("destroy")


@pytest.mark.parametrize(
    ("command", "code"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["no-such-program"], 127)],
)
def test_the_exit_code_is_passed_on_and_nothing_stays(env, command, code):
    assert steady_sim("run", "--", *command, env=env).returncode == code
    assert not any(Path(env["TMPDIR"]).iterdir())


def test_moto_has_ended_when_the_simulator_has(env, tmp_path):
    program = dedent("""
        import os, urllib.request
        call = b'{"service": "iam", "action": "ListRoles", "params": {}}'
        urllib.request.urlopen(os.environ["STEADY_SIM_URL"] + "/_sim/aws/call", call).read()
    """)
    command = [built("steady-sim"), "run", "--", sys.executable, "-c", program]
    with closing(Process(command, env | {"STEADY_TOOLS": str(TOOLS)}, tmp_path, tmp_path)) as run:
        assert run.exit_code() == 0, run.stderr
        assert not run.children()


def test_no_credential_gets_in_and_no_request_gets_out(env):
    settings = json.loads(SCHEMA.read_text("utf-8"))["config"]["variables"].values()
    rules = (it.get("language", {}).get("steady", {}) for it in settings)
    names = [name for rule in rules for name in rule.get("environment", [])]
    names += ["AWS_PROFILE", "AWS_SESSION_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS", "Https_Proxy"]
    given = env | dict.fromkeys([*names, "NO_PROXY", "OWN"], "real")
    inside = json.loads(steady_sim("run", "--", *PRINT_VARIABLES, env=given).stdout)
    assert [name for name, value in inside.items() if value == "real"] == ["OWN"]

    # Without the proxy, this address would lead to loopback too.
    doctor = [built("pulumi-resource-steady"), "doctor", "https://127.0.0.2:1"]
    refused = steady_sim("run", "--", *doctor, env=env)
    assert (refused.returncode, "refused a request to 127.0.0.2" in refused.stderr) == (1, True)


@pytest.mark.parametrize("to_all", [True, False])
def test_the_simulator_serves_until_an_interrupted_command_has_finished(env, tmp_path, to_all):
    program = dedent("""
        import os, signal, sys, urllib.request
        signal.pthread_sigmask(signal.SIG_BLOCK, ending := [signal.SIGINT, signal.SIGTERM])
        print(os.getppid(), flush=True)
        signal.sigwait(ending)
        sys.exit(urllib.request.urlopen(os.environ["STEADY_SIM_URL"] + "/_sim/clock").status)
    """)
    command = [built("steady-sim"), "run", "--", sys.executable, "-c", program]
    with closing(Process(command, env, tmp_path, tmp_path)) as process:
        pid = int(wait_until(lambda: process.stdout, "the command"))
        process.interrupt() if to_all else os.kill(pid, signal.SIGTERM)
        assert process.exit_code() == 200


def test_a_world_keeps_its_address_until_it_is_stopped(env, world, tmp_path):
    def address():
        done = steady_sim("run", "--world", world, "--", *PRINT_VARIABLES, env=env)
        return json.loads(done.stdout)["STEADY_CA_BUNDLE"]

    (tmp_path / "bad.json").write_text('{"azur": {}}')
    bad = ["--settings", tmp_path / "bad.json"]
    refused = steady_sim("run", "--world", world, *bad, "--", "true", env=env)
    assert (refused.returncode, "unknown field `azur`" in refused.stderr) == (1, True)

    first = address()
    assert address() == first
    steady_sim("stop", "--world", world, env=env)
    wait_until(lambda: not any(Path(env["TMPDIR"]).iterdir()), "the clean-up")
    assert address() != first
