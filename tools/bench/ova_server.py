"""One server on loopback for both ends of an OVA's import, which does no work of its own.

It offers the OVA, discards what is uploaded, and gives vCenter's other calls just enough canned
replies for one import.
"""

import hashlib
import json
import os
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

MIB = 1 << 20
DESCRIPTOR = b'<Envelope><References><File href="disk.vmdk"/></References></Envelope>'
# By the end of the path. Any other call is a create, and gets an ID.
REPLIES: dict[str, Any] = {
    "GET /library/1": {"name": "bench", "storage_backings": []},
    "GET /update-session/1": {"library_item_id": "1", "state": "DONE"},
    "GET /file": [{"name": "disk.vmdk"}],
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
