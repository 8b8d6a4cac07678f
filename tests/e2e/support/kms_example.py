"""Takes the KMS example through up, a preview with no changes, and destroy."""

import json
import shutil

from harness.node import tsc
from harness.process import run
from harness.stack import STACK
from support.generated import PROGRAMS


def check_story(stack, sim, inline=None):
    """`inline` is a command that runs the program itself, for a language without a host."""

    def counts(command):
        if not inline:
            return getattr(stack, command)().counts
        summary = json.loads(run(*inline, command, STACK, env=stack.env, cwd=stack.folder))
        # The summary counts the stack too.
        return {operation: count - 1 for operation, count in summary.items()}

    key = f"projects/{sim.project}/locations/europe-west1/keyRings/app/cryptoKeys/orders"
    assert counts("up") == {"create": 3}
    assert stack.outputs() == {
        "keyId": key,
        "primary": f"{key}/cryptoKeyVersions/1",
        "extraVersion": f"{key}/cryptoKeyVersions/2",
    }
    live = sim.kms("GET", key)
    assert (live["rotationPeriod"], live["labels"]["team"]) == ("7776000s", "payments")

    sim.clear_requests()
    assert counts("preview") == {"same": 3}
    assert sim.requests() == []

    assert stack.destroy().counts == {"delete": 3}
    assert "rotationPeriod" not in sim.kms("GET", key)
    versions = sim.kms("GET", f"{key}/cryptoKeyVersions")["cryptoKeyVersions"]
    assert [version["state"] for version in versions] == ["DESTROY_SCHEDULED"] * 2


def check_typescript_story(stack, sim):
    tsc(cwd=stack.folder)
    check_story(stack, sim, inline=["node", shutil.copy(PROGRAMS / "inline.cjs", stack.folder)])
