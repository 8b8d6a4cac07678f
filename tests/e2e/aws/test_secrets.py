"""Secrets Manager with the real CLI."""

from harness.paths import ROOT


def manager(sim, action, **params):
    return sim.aws("secretsmanager", action, SecretId="app/database", **params)


def test_the_example_goes_up_and_down_and_up_again(project, sim):
    stack = project(ROOT / "examples" / "aws-secret")
    stack.set_config({"password": "hunter2"}, secret=True)
    assert stack.up().counts == {"create": 6}
    arn = manager(sim, "DescribeSecret")["ARN"]

    for turn in range(2):
        manager(sim, "PutSecretValue", SecretString=f"rotated {turn}")
    stack.refresh()
    assert stack.up().counts == {"same": 6}
    assert manager(sim, "GetSecretValue")["SecretString"] == "rotated 1"

    assert "can be restored until" in stack.destroy().output
    assert sim.control("GET", "state")["aws"] == {}
    again = stack.up()
    assert (again.counts, stack.preview().counts) == ({"create": 6}, {"same": 6})
    value = manager(sim, "GetSecretValue")
    assert (value["ARN"], value["SecretString"]) == (arn, "hunter2")
    assert "hunter2" not in str(stack.export_state()) + again.output
