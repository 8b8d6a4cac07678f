"""The plugin as a process, called through the gRPC stubs of Pulumi's own Python package."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import grpc  # type: ignore[import-untyped]
from google.protobuf.struct_pb2 import Struct  # type: ignore[import-untyped]
from pulumi.runtime.proto.provider_pb2_grpc import ResourceProviderStub

from harness.cli import Json
from harness.paths import built
from harness.process import PATIENCE_SECONDS

CHANNEL = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]


def struct(values: Json) -> Struct:
    result = Struct()
    result.update(values)
    return result


def secret(value: object) -> Json:
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value}


class Plugin:
    def __init__(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str],
        log: Path,
        program: Path | None = None,
    ) -> None:
        self._log = log
        with log.open("wb") as stderr:
            self._process = subprocess.Popen(
                [program or built("pulumi-resource-steady"), *arguments],
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        assert self._process.stdout
        self.pid = self._process.pid
        self.port = int(self._process.stdout.readline())
        self._channel = grpc.insecure_channel(f"127.0.0.1:{self.port}", CHANNEL)
        self.stub = ResourceProviderStub(self._channel)

    @property
    def stderr(self) -> str:
        return self._log.read_text("utf-8")

    def close_stdin(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def exit_code(self) -> int:
        return self._process.wait(PATIENCE_SECONDS)

    def close(self) -> None:
        self._channel.close()
        with self._process:
            self._process.kill()
