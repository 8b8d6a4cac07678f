"""Run the real Pulumi CLI on an example, against the simulator: `make demo`.

It uses the harness of the end-to-end tests, so Pulumi gets a scratch home, a file backend and none
of the caller's variables: no login, stack, credential or proxy of theirs is ever seen.
"""

import argparse
import signal
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from harness.cli import ENGINES, find_cli
from harness.fence import Fence
from harness.paths import built
from harness.sdk import install_python_sdk
from harness.sim import Sim
from harness.stack import Stack
from stories import gallery, kms, profile, proxy, restore, vault
from stories.stage import Stage, expect, narrate

STORIES = {
    "kms": ("Cloud KMS", kms.tell),
    "restore": ("Cloud KMS", restore.tell),
    "vault": ("Azure Key Vault", vault.tell),
    "gallery": ("Azure gallery", gallery.tell),
    "proxy": ("vCenter, behind a proxy", proxy.tell),
    "profile": ("AWS", profile.tell),
}


def demo(story: str, cli: Path) -> None:
    cloud, tell = STORIES[story]
    narrate(
        f"steady on a simulated {cloud}",
        "All of it runs on loopback and in a temporary folder, with no account.\n"
        f"The CLI is {cli}.",
    )
    with ExitStack() as started:
        scratch = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="steady-demo-")))
        sim = started.enter_context(closing(Sim()))
        fence = started.enter_context(closing(Fence()))

        def project(program: Path, *, config: Mapping[str, str], env: Mapping[str, str]) -> Stack:
            stack = Stack(cli, scratch, {**fence.env, **sim.env, **env})
            started.callback(stack.close)
            stack.install_plugin(built("pulumi-resource-steady"))
            stack.add_python_path(install_python_sdk(scratch))
            stack.copy(program)
            stack.init()
            if config:
                stack.set_config(config)
            return stack

        tell(Stage(sim, project, lambda server: started.callback(server.close), scratch))
        expect(fence.refused, [], "requests that tried to leave loopback")
    others = "|".join(name for name in STORIES if name != story)
    print(f"\nThe other stories: make demo STORY={others}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("story", nargs="?", choices=STORIES, default="kms")
    parser.add_argument("--pulumi", choices=ENGINES, help="by default the one on PATH")
    arguments = parser.parse_args()
    # SIGINT too, which a shell makes its background jobs ignore.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        demo(arguments.story, find_cli(arguments.pulumi))
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The demo has stopped what it started.")
    # The harness reports a command that failed, with its output, as a failed assertion.
    except (AssertionError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
