"""The import of a large OVA, against curl downloading and then uploading the same bytes."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from pulumi.runtime.proto.provider_pb2 import ConfigureRequest, CreateRequest

from bench.ova_server import MIB, Ova, serve
from bench.procfs import peak_mib
from bench.report import Measure, Rule
from bench.rig import BenchError, Rig, steady_plugin
from harness.plugin import Plugin, struct

ROUNDS = 3
URN = "urn:pulumi:bench::bench::steady:vsphere:ContentLibraryItem::item"


def with_curl(url: str, folder: Path) -> None:
    file, curl = folder / "app.ova", ["curl", "-q", "--noproxy", "*", "--silent", "--fail"]
    subprocess.run([*curl, "--output", file, f"{url}/app.ova"], check=True)
    upload: list[str | Path] = [*curl, "--upload-file", file, f"{url}/upload"]
    subprocess.run(upload, check=True, stdout=subprocess.DEVNULL)
    file.unlink()


def with_steady(url: str, folder: Path) -> float:
    """Returns its peak MiB."""
    env = {"TMPDIR": str(folder)}
    with closing(Plugin(["serve"], env, folder / "log", steady_plugin())) as plugin:
        settings = {"vsphereServer": url, "vsphereUser": "bench", "vspherePassword": "bench"}
        plugin.stub.Configure(ConfigureRequest(args=struct(settings)))
        inputs = {"name": "item", "libraryId": "1", "fileUrl": f"{url}/app.ova"}
        plugin.stub.Create(CreateRequest(urn=URN, properties=struct(inputs)))
        return peak_mib(plugin.pid)


def measure(rig: Rig) -> Iterator[Measure]:
    uploads: list[int] = []
    peaks: list[float] = []

    def timed(transfer: Callable[[], None]) -> float:
        uploads.clear()
        began = time.monotonic()
        transfer()
        if sum(uploads) < rig.ova_mib * MIB:
            raise BenchError(f"only {sum(uploads)} bytes arrived")
        return time.monotonic() - began

    with serve(Ova(rig.ova_mib), uploads) as server:
        url, folder = f"http://127.0.0.1:{server.server_port}", rig.folder()
        transfers = (lambda: with_curl(url, folder), lambda: peaks.append(with_steady(url, folder)))
        try:
            rounds = [list(map(timed, transfers)) for _ in range(ROUNDS)]
        finally:
            server.shutdown()
    curl, seconds = map(median, zip(*rounds, strict=True))
    name = f"OVA of {rig.ova_mib:,} MiB"
    yield Measure(f"{name}: time", "s", seconds, (Rule.WITHIN, 1.2), ("curl", curl))
    yield Measure(f"{name}: peak memory", "MiB", max(peaks), (Rule.UNDER, 40))
