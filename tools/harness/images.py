"""A small OVA, and a web server that makes it hard to fetch."""

import hashlib
import io
import random
import struct
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

DESCRIPTOR = b"""<?xml version="1.0"?>
<Envelope xmlns="http://schemas.dmtf.org/ovf/envelope/1"
    xmlns:ovf="http://schemas.dmtf.org/ovf/envelope/1">
  <References><File ovf:id="disk" ovf:href="disk.vmdk"/></References>
</Envelope>
"""
# vcsim reads a stream-optimised disk's two first sectors, and stores the rest as `-flat`.
DISK_HEADER = struct.pack("<4sIIq", b"KDMV", 3, 0x30001, 8192).ljust(512, b"\0")
DISK_HEADER += b'createType="streamOptimized"\nRW 8192 SPARSE "disk.vmdk"\n'.ljust(512, b"\0")
DISK_DATA = random.Random(0).randbytes(3 << 20)


def _make_ova() -> bytes:
    files = {"disk.vmdk": DISK_HEADER + DISK_DATA, "app.ovf": DESCRIPTOR}
    lines = (
        f"SHA256({name})= {hashlib.sha256(data).hexdigest()}\n" for name, data in files.items()
    )
    files["app.mf"] = "".join(lines).encode()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as tar:
        for name, data in files.items():
            # Too long for a plain header.
            member = tarfile.TarInfo(f"{'export-' * 20}/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


OVA = _make_ova()


class ImageHost(ThreadingHTTPServer):
    """Redirects `/latest` to `location`, and breaks off the first download half-way."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _ImageRequest)
        self.address = f"127.0.0.1:{self.server_port}"
        self.location = ""
        self.sent = 0
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _ImageRequest(BaseHTTPRequestHandler):
    server: ImageHost

    def do_GET(self) -> None:
        if urlsplit(self.path).path == "/latest":
            self.send_response(302)
            self.send_header("Location", self.server.location)
            self.end_headers()
            return
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        self.send_response(206 if start else 200)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(OVA) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(OVA) - 1}/{len(OVA)}")
        self.end_headers()
        body = OVA[start:] if self.server.sent else OVA[: len(OVA) // 2]
        self.server.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass
