"""Time the import of a large OVA against curl downloading and then uploading the same bytes.

Both use one server on loopback. It offers the OVA, discards what is uploaded, and gives vCenter's
other calls just enough canned replies for one import. Linux only, for the memory figure.
"""

import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from pulumi.runtime.proto.provider_pb2 import ConfigureRequest, CreateRequest

from harness.paths import ROOT, require
from harness.plugin import Plugin, struct

MIB = 1 << 20
DESCRIPTOR = b'<Envelope><References><File href="disk.vmdk"/></References></Envelope>'
URN = "urn:pulumi:bench::bench::steady:vsphere:ContentLibraryItem::item"
# By the end of the path. Any other call is a create, and gets an ID.
REPLIES: dict[str, Any] = {
    "GET /library/1": {"name": "bench", "storage_backings": []},
    "GET /update-session/1": {"library_item_id": "1", "state": "DONE"},
    "GET /file": [{}],
    "POST ?action=find": [],
    "POST ?action=validate": {},
    "POST /file": {"name": "file", "upload_endpoint": {"uri": "/upload"}},
}


class Ova:
    """A package whose disk repeats one random block, so that it needs no room itself."""

    def __init__(self, mib: int) -> None:
        self.mib, self.block = mib, os.urandom(MIB)
        disk = hashlib.sha256()
        for _ in range(mib):
            disk.update(self.block)
        digests = {"app.ovf": hashlib.sha256(DESCRIPTOR), "disk.vmdk": disk}
        manifest = "".join(f"SHA256({name})= {it.hexdigest()}\n" for name, it in digests.items())
        self.head = b""
        for name, data in (("app.ovf", DESCRIPTOR), ("app.mf", manifest.encode())):
            self.head += header(name, len(data)) + data.ljust(tarfile.BLOCKSIZE, b"\0")
        self.head += header("disk.vmdk", mib * MIB)

    def pieces(self) -> list[bytes]:
        return [self.head, *[self.block] * self.mib, bytes(2 * tarfile.BLOCKSIZE)]


def header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def serve(ova: Ova, uploads: list[int]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self) -> None:
            buffer, length = memoryview(bytearray(MIB)), int(self.headers["Content-Length"] or 0)
            received = 0
            while received < length and (got := self.rfile.readinto(buffer[: length - received])):
                received += got
            if self.command == "PUT":
                uploads.append(received)
            pieces = ova.pieces() if self.path == "/app.ova" else [self.canned()]
            self.send_response(200)
            self.send_header("Content-Length", str(sum(map(len, pieces))))
            self.end_headers()
            self.wfile.writelines(pieces)

        def canned(self) -> bytes:
            for call, reply in REPLIES.items():
                method, ending = call.split()
                if self.command == method and self.path.endswith(ending):
                    return json.dumps(reply).encode()
            return b'"1"'

        def log_message(self, *_: Any) -> None:
            pass

        do_GET = do_POST = do_PUT = answer

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server


def with_curl(url: str, folder: Path) -> None:
    file, curl = folder / "app.ova", ["curl", "-q", "--noproxy", "*", "--silent", "--fail"]
    subprocess.run([*curl, "--output", file, f"{url}/app.ova"], check=True)
    upload: list[str | Path] = [*curl, "--upload-file", file, f"{url}/upload"]
    subprocess.run(upload, check=True, stdout=subprocess.DEVNULL)
    file.unlink()


def with_steady(url: str, folder: Path, peaks: list[float]) -> None:
    program = require(ROOT / "target" / "release" / "pulumi-resource-steady", "build")
    with closing(Plugin(["serve"], {"TMPDIR": str(folder)}, folder / "log", program)) as plugin:
        settings = {"vsphereServer": url, "vsphereUser": "bench", "vspherePassword": "bench"}
        plugin.stub.Configure(ConfigureRequest(args=struct(settings)))
        inputs = {"name": "item", "libraryId": "1", "fileUrl": f"{url}/app.ova"}
        plugin.stub.Create(CreateRequest(urn=URN, properties=struct(inputs)))
        status = Path(f"/proc/{plugin.pid}/status").read_text()
        peaks.append(int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=5120, help="the size of the disk")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.mib < 1 or options.rounds < 1:
        parser.error("--mib and --rounds must be at least 1")

    uploads: list[int] = []
    peaks: list[float] = []
    with serve(Ova(options.mib), uploads) as server, tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{server.server_port}"

        def timed(transfer: Callable[[], None]) -> float:
            uploads.clear()
            began = time.monotonic()
            transfer()
            if sum(uploads) < options.mib * MIB:
                raise SystemExit(f"error: only {sum(uploads)} bytes arrived")
            return time.monotonic() - began

        ratios = []
        for _ in range(options.rounds):
            curl = timed(lambda: with_curl(url, Path(folder)))
            steady = timed(lambda: with_steady(url, Path(folder), peaks))
            ratios.append(steady / curl)
            print(f"curl {curl:.1f} s, steady {steady:.1f} s, load {os.getloadavg()[0]:.1f}")
        server.shutdown()
    print(f"{options.mib} MiB on {os.cpu_count()} cores: ", end="")
    print(f"{statistics.median(ratios):.2f} times curl's time, at most {max(peaks):.1f} MiB")


if __name__ == "__main__":
    main()
