"""A proxy that forwards nothing, so that a request meant for the internet fails on loopback."""

from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread


class Fence:
    def __init__(self) -> None:
        self.refused: list[str] = []
        refused = self.refused

        class Refuse(StreamRequestHandler):
            timeout = 10

            def handle(self) -> None:
                if request_line := self.rfile.readline().strip():
                    refused.append(request_line.decode(errors="replace"))
                    while self.rfile.readline().strip():
                        pass
                    self.wfile.write(b"HTTP/1.1 403 Tests stay on loopback\r\n\r\n")

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Refuse)
        self._server.daemon_threads = True
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self._server.server_address[1]}"

    @property
    def env(self) -> dict[str, str]:
        return {
            "HTTP_PROXY": f"http://{self.address}",
            "HTTPS_PROXY": f"http://{self.address}",
            "NO_PROXY": "127.0.0.1,localhost",
            # Metadata requests ignore proxies. The simulator's variables replace this one.
            "GCE_METADATA_HOST": self.address,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{self.address}",
        }

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
