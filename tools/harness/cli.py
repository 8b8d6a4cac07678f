"""One run of the Pulumi CLI, and what it reported."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from harness.paths import TOOLS, require
from harness.process import Process, wait_until

ENGINES = ("installed", "oldest", "newest")
DEPLOYMENTS = ("up", "preview", "refresh", "destroy", "import")
STACK_TYPE = "pulumi:pulumi:Stack"

Json = dict[str, Any]


def find_cli(engine: str | None) -> Path:
    """By default the `pulumi` on PATH, or else the oldest."""
    if engine in (None, "installed") and (installed := shutil.which("pulumi")):
        return Path(installed).absolute()
    if engine == "installed":
        raise FileNotFoundError("there is no pulumi on PATH")
    tool = f"pulumi-{engine or 'oldest'}"
    return require(TOOLS / tool / "bin" / "pulumi", f"install-{tool}")


def is_declared(urn: str) -> bool:
    """False for what the engine adds by itself: the stack and the default providers."""
    _, _, types, name = urn.split("::", 3)
    is_default_provider = types.startswith("pulumi:providers:") and name.startswith("default")
    return types != STACK_TYPE and not is_default_provider


def name_of(urn: str) -> str:
    return urn.split("::", 3)[3]


def _json_lines(path: Path) -> list[Json]:
    """Whole lines only, as the file may be in mid-write."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


class Run(Process):
    def __init__(
        self,
        cli: Path,
        arguments: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        logs: Path,
        record_calls: bool,
    ) -> None:
        self._title = " ".join(["pulumi", *arguments])
        self._event_log = logs / "events.jsonl"
        self._call_log = logs / "grpc.jsonl" if record_calls else None
        if arguments[0] in DEPLOYMENTS:
            arguments = [arguments[0], f"--event-log={self._event_log}", *arguments[1:]]
        if self._call_log:
            env = {**env, "PULUMI_DEBUG_GRPC": str(self._call_log)}
        super().__init__([cli, "--non-interactive", "--color=never", *arguments], env, cwd, logs)

    def wait(self, fails: bool | None = False) -> Self:
        """Waits for the end, and checks the outcome unless `fails` is None."""
        code = self.exit_code()
        assert fails in (None, code != 0), f"`{self._title}` exited with {code}:\n{self.output}"
        return self

    def wait_for(self, condition: Callable[[], Any], what: str) -> Any:
        """Like `wait_until`, but fails as soon as the command has ended."""

        def check() -> Any:
            was_running = self.running
            value = condition()
            assert value or was_running, f"`{self._title}` ended before {what}:\n{self.output}"
            return value

        return wait_until(check, what)

    @property
    def output(self) -> str:
        """All that the user saw."""
        return self.stdout + self.stderr

    def events(self, kind: str) -> list[Json]:
        """The engine's events of one kind, such as `diagnosticEvent`."""
        return [event[kind] for event in _json_lines(self._event_log) if kind in event]

    @property
    def steps(self) -> list[Json]:
        """The finished steps of the program's own resources: `op`, `urn`, `old`, `new`, `diffs`."""
        reports = (event["metadata"] for event in self.events("resOutputsEvent"))
        # A preview reports a component twice.
        steps = {(step["op"], step["urn"]): step for step in reports}
        return [step for step in steps.values() if is_declared(step["urn"])]

    @property
    def counts(self) -> dict[str, int]:
        """Steps by operation, such as `{"create": 1, "same": 2}`."""
        return dict(Counter(step["op"] for step in self.steps))

    @property
    def operations(self) -> dict[str, str]:
        """The last step of each resource by name, such as `{"key": "update"}`."""
        return {name_of(step["urn"]): step["op"] for step in self.steps}

    def messages(self, severity: str) -> list[str]:
        """Diagnostics of one severity: `info`, `info#err`, `warning` or `error`."""
        events = self.events("diagnosticEvent")
        return [event["message"].strip() for event in events if event["severity"] == severity]

    @property
    def status_lines(self) -> list[str]:
        """What was shown beside a resource while its step ran."""
        events = self.events("diagnosticEvent")
        return [event["message"].strip() for event in events if event.get("ephemeral")]

    def calls(self, method: str) -> list[Json]:
        """Finished gRPC calls to `Service/Method` or all of `Service/`, with secrets in clear."""
        assert self._call_log, "make the stack with record_calls=True"
        return [
            call
            for call in _json_lines(self._call_log)
            if f"/pulumirpc.{method}" in (call["method"], call["method"].rpartition("/")[0] + "/")
            and call.get("progress") != "request_started"
        ]
