"""What Linux tells of a process's memory and processor time."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

POLL_SECONDS = 0.01


def private_mib(pid: int) -> float:
    """Its resident memory that is no file's, and so does not depend on the page cache."""
    return _status_mib(pid, "RssAnon")


def peak_mib(pid: int) -> float:
    return _status_mib(pid, "VmHWM")


def _status_mib(pid: int, field: str) -> float:
    if found := re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) / 1024
    raise ProcessLookupError(f"process {pid} has ended")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from descendants(child)


@contextmanager
def watch(read: Callable[[int], float]) -> Iterator[dict[tuple[Path, int], float]]:
    """The highest reading of each process under this one meanwhile, by its executable and ID."""
    readings: dict[tuple[Path, int], float] = {}
    done = Event()

    def poll() -> None:
        while not done.wait(POLL_SECONDS):
            for pid in descendants(os.getpid()):
                with suppress(OSError):
                    process = Path(f"/proc/{pid}/exe").readlink(), pid
                    readings[process] = max(read(pid), readings.get(process, 0))

    watcher = Thread(target=poll)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()
