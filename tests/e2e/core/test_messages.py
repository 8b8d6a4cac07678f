"""What a user reads while a run goes on, and when it fails."""

import json
import re
import subprocess

from harness.paths import built
from harness.process import PATIENCE_SECONDS

ROLE = """
    import json
    from pulumi_steady import aws

    ec2 = {"Service": "ec2.amazonaws.com"}
    trust = dict(Effect="Allow", Action="sts:AssumeRole", Principal=ec2)
    aws.iam.Role("role", assume_role_policy=json.dumps(dict(Statement=[trust])) + "SUFFIX")
"""


def test_a_finished_resource_shows_no_retry_and_the_log_names_each_request(project, sim):
    stack = project(ROLE.replace("SUFFIX", ""), env={"STEADY_LOG": "debug"})
    sim.inject("throttled", action="CreateRole")
    logged = stack.up("--debug").output
    assert re.search(r"POST \S+ CreateRole \(.*200 OK, x-amzn-requestid [-0-9a-f]{36}", logged)

    del stack.env["STEADY_LOG"]
    sim.inject("throttled", action="DeleteRole")
    lines = [line for line in stack.destroy().output.splitlines() if ":Role role delet" in line]
    assert any("retrying" in line for line in lines)
    assert re.search(r"deleted \(\S+\) *$", lines[-1]), lines


def test_an_error_repeats_no_whole_input(project):
    output = project(ROLE.replace('"SUFFIX"', '"filler " * 500')).up(fails=True).output
    assert "`assumeRolePolicy`" in output
    assert output.count("filler") < 20


def test_takeover_refuses_a_huge_export_without_reading_it(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(1 << 40)
    done = subprocess.run(
        [built("pulumi-resource-steady"), "takeover", file.name],
        env={},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert (done.returncode, done.stdout, "larger than 256 MiB" in done.stderr) == (1, "", True)


def test_takeover_accepts_a_stack_that_was_never_brought_up(bare_project):
    stack = bare_project()
    stack.run("stack", "export", "--file=empty.json")
    done = stack.steady("takeover", "empty.json")
    assert "Nothing was moved" in done.stderr
    assert json.loads(done.stdout) == stack.export_state()
