"""Child processes that cannot hang a test or outlive it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
# Only a hang should ever reach this, even on a busy machine.
PATIENCE_SECONDS = 180


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return value


def run(*command: str | Path, env: Mapping[str, str], cwd: Path | None = None) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


class Process:
    """A command in a session of its own, which its children share whatever their group."""

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path, logs: Path
    ) -> None:
        self._logs = logs
        # Children that a signal to the command may have left behind.
        self._seen: set[int] = set()
        # Files, because a child that outlives the command would keep a pipe open.
        with (logs / "stdout").open("wb") as stdout, (logs / "stderr").open("wb") as stderr:
            self._child = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    @property
    def stdout(self) -> str:
        return (self._logs / "stdout").read_text("utf-8", "replace")

    @property
    def stderr(self) -> str:
        return (self._logs / "stderr").read_text("utf-8", "replace")

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def exit_code(self, patience: float = PATIENCE_SECONDS) -> int:
        """Waits for the command to end."""
        return self._child.wait(patience)

    def interrupt(self) -> None:
        """Presses Ctrl-C."""
        assert self.running, f"the command has already ended:\n{self.stdout}{self.stderr}"
        self._seen.update(self.children())
        os.killpg(self._child.pid, signal.SIGINT)

    def kill(self) -> None:
        """`kill -9` of the command alone. Its children are on their own until `close`."""
        if self.running:
            self._seen.update(self.children())
            self._child.kill()
            self._child.wait()

    def children(self) -> dict[int, str]:
        """The command line of every live descendant, by process id."""
        found = {}
        for line in run("ps", "-Aww", "-o", "pid=,stat=,args=", env=os.environ).splitlines():
            pid, state, *command = line.split(maxsplit=2)
            if not state.startswith("Z") and self._is_child(int(pid)):
                found[int(pid)] = "".join(command)
        return found

    def close(self) -> None:
        self.kill()
        for pid in filter(self._is_child, self._seen):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _is_child(self, pid: int) -> bool:
        try:
            return pid != self._child.pid and os.getsid(pid) == self._child.pid
        except (ProcessLookupError, PermissionError):
            return False
