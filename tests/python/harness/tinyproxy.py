"""A real proxy on loopback, which forwards to 127.0.0.1 and nowhere else."""

import re
import socket
from pathlib import Path

from harness.paths import TOOLS, require
from harness.process import Process, wait_until


class Tinyproxy:
    def __init__(self, folder: Path, login: tuple[str, str] | None = None) -> None:
        program = require(TOOLS / "tinyproxy" / "usr" / "bin" / "tinyproxy", "install-tinyproxy")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        self._log = folder / "log"
        self._log.touch()
        (folder / "allowed").write_text("^127\\.0\\.0\\.1$\n")
        directives = [
            f"Port {port}",
            "Listen 127.0.0.1",
            "Timeout 60",
            "LogLevel Info",
            f'LogFile "{self._log}"',
            f'Filter "{folder / "allowed"}"',
            "FilterDefaultDeny Yes",
            f"BasicAuth {' '.join(login)}" if login else "",
        ]
        (folder / "conf").write_text("\n".join(directives) + "\n")
        self._process = Process([program, "-d", "-c", folder / "conf"], {}, folder, folder)
        wait_until(self._is_ready, "tinyproxy")

    def _is_ready(self) -> bool:
        assert self._process.running, self._process.stderr + self._log.read_text()
        return "Accepting connections" in self._log.read_text()

    def requests(self) -> list[str]:
        """The method and target of each request, refused or not."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self._log.read_text())

    def close(self) -> None:
        self._process.close()
