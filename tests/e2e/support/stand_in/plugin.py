"""What the stand-ins for the established providers' plugins share."""

import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, Protocol
from urllib.parse import urlsplit

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from pulumi.runtime.proto import plugin_pb2, provider_pb2, provider_pb2_grpc

Json = dict[str, Any]
SIGNATURE = "4dabf18193072939515e22adb298388d"
BOOKKEEPING = {
    "__meta": json.dumps({"e2bfb730-ecaa-11e6-8f88-34363bc7c4c0": {"create": 1200000000000}}),
    "__pulumi_raw_state_delta": {"obj": {"ps": {"labels": {"map": {}}}, "renamed": {}}},
}


class ApiError(Exception):
    pass


def kind_of(urn: str) -> str:
    return urn.split("::")[2].rsplit(":", 1)[1]


def plain(value: Any) -> Any:
    """Without secrets' wrappers and the lists of defaulted inputs."""
    if isinstance(value, dict) and SIGNATURE in value:
        return plain(value["value"])
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key != "__defaults"}
    return [plain(item) for item in value] if isinstance(value, list) else value


def control(route: str, body: Json) -> Json:
    """A call to one of the simulator's own routes."""
    with closing(HTTPConnection(urlsplit(os.environ["STEADY_SIM_URL"]).netloc)) as connection:
        connection.request("POST", f"/_sim/{route}", json.dumps(body))
        response = connection.getresponse()
        if response.status != 200:
            raise ApiError(response.read().decode())
        return dict(json.load(response))


class Incumbent(Protocol):
    def defaults(self, kind: str, name: str) -> Json:
        """The inputs that Check adds. `name` is the generated one."""

    def additions(self, kind: str, inputs: Json) -> Json:
        """The inputs that Check adds without listing them as defaults."""
        return {}

    def create(self, kind: str, inputs: Json) -> tuple[str, Json]:
        """The ID, and the outputs that are not simply the inputs."""

    def delete(self, kind: str, name: str) -> None: ...


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, connect: Callable[[Json], Incumbent]) -> None:
        self.connect = connect

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=sys.argv[1])

    def DiffConfig(self, request: Any, context: Any) -> Any:
        """A provider that moves to another project or region is replaced, with its resources."""
        olds, news = plain(MessageToDict(request.old_inputs)), plain(MessageToDict(request.news))
        moved = [key for key in olds.keys() & {"project", "region"} if olds[key] != news.get(key)]
        changes = "DIFF_NONE" if olds == news else "DIFF_SOME"
        return provider_pb2.DiffResponse(changes=changes, replaces=moved)

    def Configure(self, request: Any, context: Any) -> Any:
        self.cloud = self.connect(plain(MessageToDict(request.args)))
        return provider_pb2.ConfigureResponse()

    def Check(self, request: Any, context: Any) -> Any:
        kind, olds, news = (
            kind_of(request.urn),
            MessageToDict(request.olds),
            MessageToDict(request.news),
        )
        name = olds.get("name") or f"{request.urn.split('::')[3]}-1a2b3c4"
        defaults = self.cloud.defaults(kind, name)
        added = self.cloud.additions(kind, news)
        listed = {"__defaults": sorted(defaults.keys() - news.keys())}
        return provider_pb2.CheckResponse(inputs=defaults | news | added | listed)

    def Diff(self, request: Any, context: Any) -> Any:
        """Any input that the outputs do not repeat replaces the resource."""
        olds, news = MessageToDict(request.olds), plain(MessageToDict(request.news))
        changed = [name for name, value in news.items() if not repeats(olds.get(name), value)]
        return provider_pb2.DiffResponse(
            changes="DIFF_SOME" if changed else "DIFF_NONE", replaces=changed
        )

    def Create(self, request: Any, context: Any) -> Any:
        inputs = plain(MessageToDict(request.properties))
        name, outputs = self.cloud.create(kind_of(request.urn), inputs)
        return provider_pb2.CreateResponse(
            id=name, properties=inputs | outputs | {"id": name} | BOOKKEEPING
        )

    def Read(self, request: Any, context: Any) -> Any:
        return provider_pb2.ReadResponse(id=request.id, properties=request.properties)

    def Delete(self, request: Any, context: Any) -> Any:
        try:
            self.cloud.delete(kind_of(request.urn), request.id)
        except ApiError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
        return Empty()


def repeats(output: Any, given: Any) -> bool:
    if isinstance(output, dict) and isinstance(given, dict):
        return all(repeats(output.get(key), item) for key, item in given.items())
    return bool(output == given)


def serve(connect: Callable[[Json], Incumbent]) -> None:
    # One call at a time, so that grants do not race.
    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(Provider(connect), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    sys.stdin.read()
