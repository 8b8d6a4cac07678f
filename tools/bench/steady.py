"""steady under the Pulumi CLI."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bench.declarations import Resource, as_python
from bench.rig import Rig, steady_plugin
from bench.side import Ending, Side
from harness.cli import find_cli
from harness.sdk import install_python_sdk
from harness.sim import Sim
from harness.stack import Stack


@cache
def python_sdk(rig: Rig) -> Path:
    return install_python_sdk(rig.folder())


class Steady(Side):
    def __init__(
        self, rig: Rig, sim: Sim, plugin: Path | None = None, checkpoints: bool = True
    ) -> None:
        super().__init__(rig, sim)
        self.plugin = plugin or steady_plugin()
        env = rig.fence.env | sim.env
        if not checkpoints:
            env |= {"PULUMI_EXPERIMENTAL": "true", "PULUMI_SKIP_CHECKPOINTS": "true"}
        self._cli = find_cli(rig.engine)
        self._stack = Stack(self._cli, rig.folder(), env)
        self._stack.install_plugin(self.plugin)
        self._stack.add_python_path(python_sdk(rig))
        self._stack.init()
        self.folder, self.env = self._stack.folder, self._stack.env

    def up(self, resources: Sequence[Resource], *options: str) -> Ending:
        self._stack.write(as_python(resources))
        return self.change("up", *options)

    def destroy(self) -> Ending:
        return self.change("destroy")

    def tracked(self) -> int:
        return len(self._stack.resources())

    def change(self, *arguments: str) -> Ending:
        """Not through the stack, whose event log would be part of every time."""
        options = ["--yes", "--skip-preview", "--non-interactive", "--color=never"]
        return self.execute(self._cli, *arguments, *options)
