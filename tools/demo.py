"""Run the real Pulumi CLI on examples/kms-python, against the simulator: `make demo`.

It uses the harness of the end-to-end tests, so Pulumi gets a scratch home, a file backend and none
of the caller's variables: no login, stack, credential or proxy of theirs is ever seen.
"""

import argparse
import re
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from textwrap import indent

from harness.cli import ENGINES, Run, find_cli
from harness.paths import ROOT, built
from harness.sdk import install_python_sdk
from harness.sim import Sim
from harness.stack import Stack

EXAMPLE = "examples/kms-python"
LIVE, SCHEDULED = "ENABLED", "DESTROY_SCHEDULED"
# Without a terminal, the CLI prints each state of a step, with its messages again and again.
PROGRESS = re.compile(r"^(@ .*|.* (creating|deleting) \(\d+s\).*)\n|(?<=\ds\)) .*", re.MULTILINE)


class Story:
    def __init__(self, sim: Sim, stack: Stack) -> None:
        self._sim = sim
        self._stack = stack
        self._ring = f"projects/{sim.project}/locations/europe-west1/keyRings/app"
        self._key = f"{self._ring}/cryptoKeys/orders"

    def tell(self) -> None:
        narrate("1. pulumi up", "It makes a key ring, a key that rotates, and a second version.")
        show(self._stack.up("--suppress-outputs"))
        self._expect([LIVE, LIVE], primary=1, rotates=True)

        narrate(
            "2. Behind Pulumi's back",
            "Someone schedules version 2 for destruction. Cloud KMS refuses to do that twice.",
        )
        self._sim.kms("POST", f"{self._key}/cryptoKeyVersions/2:destroy", {})
        self._expect([LIVE, SCHEDULED], primary=1, rotates=True)

        narrate(
            "3. pulumi destroy",
            "steady goes by the state that it finds: it stops rotation and ends what is live.",
        )
        show(self._stack.destroy("--suppress-outputs"))
        self._expect([SCHEDULED] * 2, primary=1, rotates=False)

        narrate(
            "4. pulumi up, again",
            "The ring and the key still hold their names. steady reuses both, with fresh material.",
        )
        show(self._stack.up("--suppress-outputs"))
        self._expect([SCHEDULED] * 2 + [LIVE] * 2, primary=3, rotates=True)

        narrate("5. pulumi destroy", "Again nothing is left live.")
        show(self._stack.destroy("--suppress-outputs"))
        self._expect([SCHEDULED] * 4, primary=3, rotates=False)
        if left := self._stack.resources():
            sys.exit(f"error: the stack still holds {', '.join(left)}")

        narrate("Done", "The stack is empty, no version is live, and the key does not rotate.")

    def _expect(self, states: list[str], primary: int, rotates: bool) -> None:
        """Shows the simulator's own state, and ends the demo if it is another than this."""
        key = self._sim.kms("GET", self._key)
        versions = self._sim.kms("GET", f"{self._key}/cryptoKeyVersions")["cryptoKeyVersions"]
        found_primary = number(key["primary"]["name"])
        rotation = f"every {key.get('rotationPeriod')}" if "nextRotationTime" in key else "off"
        print(f"\nThe simulator now has {key['name']}\n    rotation   {rotation}")
        for version in versions:
            role = " (primary)" if number(version["name"]) == found_primary else ""
            print(f"    version {number(version['name'])}  {version['state']}{role}")

        found = [version["state"] for version in versions], found_primary, rotation != "off"
        if found != (states, primary, rotates):
            sys.exit(
                f"error: expected the versions {', '.join(states)}, with version {primary} as the "
                f"primary and rotation {'on' if rotates else 'off'}"
            )


def number(version: str) -> int:
    return int(version.rpartition("/")[2])


def narrate(title: str, text: str) -> None:
    print(f"\n== {title} ==\n{text}", flush=True)


def show(run: Run) -> None:
    print("\n" + indent(PROGRESS.sub("", run.output).strip(), "  | ", lambda _: True))


def demo(cli: Path) -> None:
    narrate(
        "steady on a simulated Cloud KMS",
        f"The program is {EXAMPLE}, and the CLI is {cli}.\n"
        "All of it runs on loopback and in a temporary folder, with no account.",
    )
    with ExitStack() as started:
        scratch = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="steady-demo-")))
        sim = started.enter_context(closing(Sim()))
        stack = started.enter_context(closing(Stack(cli, scratch, sim.env)))
        stack.install_plugin(built("pulumi-resource-steady"))
        stack.add_python_path(install_python_sdk(scratch))
        stack.copy(ROOT / EXAMPLE)
        stack.init()
        Story(sim, stack).tell()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulumi", choices=ENGINES, help="by default the one on PATH")
    engine = parser.parse_args().pulumi
    # SIGINT too, which a shell makes its background jobs ignore.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        demo(find_cli(engine))
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The demo has stopped what it started.")
    # The harness reports a command that failed, with its output, as a failed assertion.
    except (AssertionError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
