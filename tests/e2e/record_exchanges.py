"""Records what both CLIs say to the plugin: `make record-exchanges`."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from harness.cli import Json, Run, find_cli
from harness.paths import ROOT, built
from harness.sdk import install_python_sdk
from harness.sim import Sim
from harness.stack import Stack
from support.kms import RING, program

RECORDINGS = ROOT / "tests" / "suite" / "core" / "exchanges"
PROGRAM = """
    key = Key(
        "key", key_ring=ring.id, rotation_period="{period}",
        labels={{"pin": pulumi.Output.secret("1234")}},
        opts=ResourceOptions(ignore_changes=["labels.team"]),
    )
    Version("extra", crypto_key=key.id, state="{state}")
"""
# Request fields that hold a port or a path of the recording machine.
LOCAL = re.compile(r".*(Address|Directory|Target|StatusToken)")
# What differs from run to run. The first half of an owner mark, the hash of the URN, does not.
VARYING = {
    "nonce": re.compile(r'(?<="[0-9a-f]{16}-)[0-9a-f]{16}(?=")'),
    "time": re.compile(r'(?<=")\d{4}-\d\d-\d\dT[\d:.]+Z(?=")'),
}


def commands(stack: Stack) -> Iterator[tuple[str, Run]]:
    stack.write(program(PROGRAM.format(period="86400.0s", state="ENABLED")))
    yield "preview", stack.preview()
    yield "up", stack.up()
    stack.write(program(PROGRAM.format(period="172800s", state="DISABLED")))
    yield "up --refresh", stack.up("--refresh", "--parallel=1")
    yield "destroy", stack.destroy()
    ring = ("steady:gcp/kms:KeyRing", "ring", RING)
    yield "import", stack.import_resource(*ring, "--generate-code=false")


def exchanges(stack: Stack) -> Iterator[Json]:
    for command, run in commands(stack):
        yield {"command": command}
        for call in run.calls("ResourceProvider/"):
            # The engine offers newer forms of some calls, and falls back to those we serve.
            if "code = Unimplemented" in str(call.get("errors")):
                continue
            request = {k: v for k, v in call.get("request", {}).items() if not LOCAL.fullmatch(k)}
            method = call["method"].rpartition("/")[2]
            yield {"method": method, "request": request, "response": call["response"]}


def portable(text: str, sim: Sim) -> str:
    """Names each varying value, so that a replay can tell where the same one comes back."""
    for kind, pattern in VARYING.items():
        for number, value in enumerate(dict.fromkeys(pattern.findall(text)), 1):
            text = text.replace(value, f"<{kind} {number}>")
    return text.replace(sim.url.removeprefix("http://"), "googleapis.com")


def record(engine: str, scratch: Path) -> None:
    with (
        closing(Sim()) as sim,
        closing(Stack(find_cli(engine), scratch, sim.env, record_calls=True)) as stack,
    ):
        stack.install_plugin(built("pulumi-resource-steady"))
        stack.add_python_path(install_python_sdk(scratch))
        stack.init()
        lines = (json.dumps(line, sort_keys=True, separators=",:") for line in exchanges(stack))
        (RECORDINGS / f"{engine}.jsonl").write_text(portable("\n".join(lines) + "\n", sim))


if __name__ == "__main__":
    for engine in ("oldest", "newest"):
        with tempfile.TemporaryDirectory() as scratch:
            record(engine, Path(scratch))
