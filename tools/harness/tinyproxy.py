"""A real proxy on loopback, which forwards to 127.0.0.1 and nowhere else."""

import re
import socket
from collections.abc import Mapping
from pathlib import Path

from harness.paths import TOOLS, require
from harness.process import Process, wait_until


class Tinyproxy:
    """`names` maps host names that only the proxy knows to loopback addresses with their ports."""

    def __init__(
        self,
        folder: Path,
        login: tuple[str, str] | None = None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        program = require(TOOLS / "tinyproxy" / "usr" / "bin" / "tinyproxy", "install-tinyproxy")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        self._log = folder / "log"
        self._log.touch()
        names = names or {}
        allowed = (host.replace(".", "\\.") for host in ["127.0.0.1", *names])
        (folder / "allowed").write_text("".join(f"^{host}$\n" for host in allowed))
        directives = [
            f"Port {port}",
            "Listen 127.0.0.1",
            "Timeout 60",
            "LogLevel Info",
            f'LogFile "{self._log}"',
            f'Filter "{folder / "allowed"}"',
            "FilterDefaultDeny Yes",
            f"BasicAuth {' '.join(login)}" if login else "",
            *(f'Upstream http {address} "{name}"' for name, address in names.items()),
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
