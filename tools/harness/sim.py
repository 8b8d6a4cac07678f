"""A running steady-sim, and a client of its control routes (see docs/internals/simulator.md)."""

import json
import subprocess
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.cli import Json
from harness.paths import TOOLS, built
from harness.process import PATIENCE_SECONDS


class Sim:
    def __init__(self, program: Path | None = None) -> None:
        # Its standard input is ours, so it ends even if the tests are killed.
        self._process = subprocess.Popen(
            [program or built("steady-sim"), "--json", "--exit-with-stdin"],
            env={"STEADY_TOOLS": str(TOOLS)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout
        # The variables that point the provider at the simulator.
        self.env: dict[str, str] = json.loads(self._process.stdout.readline())
        self.url = self.env["STEADY_SIM_URL"]
        self.project = self.env["GOOGLE_PROJECT"]

    def control(self, method: str, route: str, body: Json | None = None) -> Any:
        """Any route under /_sim/, such as `state`, `settings` or `google/seedVersions`."""
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, f"/_sim/{route}", None if body is None else json.dumps(body))
            response = connection.getresponse()
            reply = json.load(response)
        finally:
            connection.close()
        assert response.status == 200, f"{method} /_sim/{route}: {reply}"
        return reply

    def requests(self) -> list[Json]:
        return list(self.control("GET", "requests"))

    def writes(self) -> list[Json]:
        return [request for request in self.requests() if request["write"]]

    def clear_requests(self) -> None:
        self.control("DELETE", "requests")

    def inject(self, fault: str | Json, **when: str | int | None) -> None:
        """For example `inject("appliedThenDropped", method="POST", path="cryptoKeys", times=2)`."""
        self.control("POST", "faults", {"when": when, "fault": fault})

    def clear_faults(self) -> None:
        self.control("DELETE", "faults")

    def advance(self, seconds: float) -> None:
        self.control("POST", "clock", {"advanceSeconds": seconds})

    def kms(self, method: str, name: str, body: Json | None = None, status: int = 200) -> Json:
        """A KMS call behind Pulumi's back: no fault hits it, and the log does not show it."""
        reply = self.control(
            "POST", "call", {"method": method, "path": f"/v1/{name}", "body": body}
        )
        assert reply["status"] == status, f"{method} {name}: {reply}"
        return dict(reply["body"])

    def azure(self, method: str, url: str, body: Json | None = None) -> tuple[int, Any]:
        """An Azure call behind Pulumi's back, to an ARM ID or a vault's URL with its query."""
        reply = self.control("POST", "call", {"method": method, "path": url, "body": body})
        return reply["status"], reply["body"]

    def aws(self, service: str, action: str, **params: object) -> Json:
        """An AWS call behind Pulumi's back, with boto3's names."""
        call = {"service": service, "action": action, "params": params}
        return dict(self.control("POST", "aws/call", call))

    def close(self) -> None:
        # Closing its input lets it remove its certificate file.
        try:
            self._process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self._process.kill()
