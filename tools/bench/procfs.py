"""What Linux tells of a process's memory and processor time."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

POLL_SECONDS = 0.01


def resident_mib(pid: int) -> float:
    return _status_mib(pid, "VmRSS")


def peak_mib(pid: int) -> float:
    return _status_mib(pid, "VmHWM")


def _status_mib(pid: int, field: str) -> float:
    if found := re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) / 1024
    raise ProcessLookupError(f"process {pid} has ended")


def evict(program: Path) -> None:
    """Drops a program from the page cache, so that it is next loaded as after a reboot.

    Linux maps cached pages in the units in which they were cached, and a file that was just written
    has large ones. Its resident size would tell which tool wrote it, as much as what it needs.
    """
    with program.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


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
    """The last reading of each process under this one meanwhile, by its executable and ID."""
    readings: dict[tuple[Path, int], float] = {}
    done = Event()

    def poll() -> None:
        while not done.wait(POLL_SECONDS):
            for pid in descendants(os.getpid()):
                with suppress(OSError):
                    process = Path(f"/proc/{pid}/exe").readlink(), pid
                    readings[process] = read(pid)

    watcher = Thread(target=poll)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()
