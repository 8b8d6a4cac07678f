"""A plugin that stands in for pulumi-gcp's, under its real SDK.

It writes state in that provider's shape, and shares its fault: deleting fails on a version that
is already scheduled for destruction. Types outside Cloud KMS exist in the state only.
"""

import base64
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from typing import Any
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
    return value


class Cloud:
    def __init__(self, config: Json) -> None:
        self.config = config
        self.endpoint = urlsplit(self.setting("kmsCustomEndpoint", "GOOGLE_KMS_CUSTOM_ENDPOINT"))
        self.token = self.setting("accessToken", "GOOGLE_OAUTH_ACCESS_TOKEN")

    def setting(self, key: str, variable: str) -> str:
        return str(self.config.get(key) or os.environ[variable])

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        connection = HTTPConnection(self.endpoint.netloc)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        text = None if body is None else json.dumps(body)
        connection.request(method, self.endpoint.path + path, text, headers)
        response = connection.getresponse()
        reply: Json = json.load(response)
        connection.close()
        if response.status != 200:
            raise ApiError(f"googleapi: Error {response.status}: {reply['error']['message']}")
        return reply

    def create(self, kind: str, inputs: Json) -> tuple[str, Json]:
        match kind:
            case "KeyRing":
                project = inputs.get("project") or self.setting("project", "GOOGLE_PROJECT")
                rings = f"projects/{project}/locations/{inputs['location']}/keyRings"
                ring = self.call("POST", f"{rings}?keyRingId={inputs['name']}", {})
                return ring["name"], {"project": project}
            case "CryptoKey":
                return self.create_key(inputs)
            case "CryptoKeyVersion":
                version = self.call("POST", f"{inputs['cryptoKey']}/cryptoKeyVersions", {})
                shown = ("name", "state", "algorithm", "protectionLevel", "generateTime")
                blanks: Json = {"attestations": [], "externalProtectionLevelOptions": None}
                return version["name"], {name: version[name] for name in shown} | blanks
            case "SecretCiphertext":
                body = {"plaintext": base64.b64encode(inputs["plaintext"].encode()).decode()}
                ciphertext = self.call("POST", f"{inputs['cryptoKey']}:encrypt", body)["ciphertext"]
                outputs = {"ciphertext": ciphertext, "additionalAuthenticatedData": None}
                return f"{inputs['cryptoKey']}/{ciphertext}", outputs
            case _ if "IAM" in kind:
                return self.grant(inputs)
            case _:
                return kind, {}

    def create_key(self, inputs: Json) -> tuple[str, Json]:
        labels = {
            **json.loads(self.config.get("defaultLabels", "{}")),
            **inputs.get("labels", {}),
            "goog-pulumi-provisioned": "true",
        }
        sent = ("purpose", "rotationPeriod", "versionTemplate")
        body = {name: inputs[name] for name in sent if name in inputs} | {"labels": labels}
        if "rotationPeriod" in inputs:
            body["nextRotationTime"] = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        key = self.call(
            "POST", f"{inputs['keyRing']}/cryptoKeys?cryptoKeyId={inputs['name']}", body
        )
        primaries = [key["primary"]] if "primary" in key else []
        return key["name"], {
            "cryptoKeyBackend": "",
            "destroyScheduledDuration": key["destroyScheduledDuration"],
            "effectiveLabels": labels,
            "importOnly": False,
            "keyAccessJustificationsPolicy": None,
            "labels": inputs.get("labels"),
            "primaries": [{"name": each["name"], "state": each["state"]} for each in primaries],
            "pulumiLabels": labels,
            "rotationPeriod": key.get("rotationPeriod", ""),
            "skipInitialVersionCreation": None,
            "versionTemplate": key["versionTemplate"],
        }

    def grant(self, inputs: Json) -> tuple[str, Json]:
        target = inputs.get("keyRingId") or inputs["cryptoKeyId"]
        members = inputs.get("members") or [inputs["member"]]
        binding = {"role": inputs["role"], "members": members}
        parts = [
            target,
            inputs["role"],
            *([inputs["member"].lower()] if "member" in inputs else []),
        ]
        if condition := inputs.get("condition"):
            binding["condition"] = condition
            condition = {"description": ""} | condition
            parts += [condition["title"], condition["description"], condition["expression"]]
        policy = self.call("GET", f"{target}:getIamPolicy?options.requestedPolicyVersion=3")
        policy |= {"version": 3, "bindings": [*policy.get("bindings", []), binding]}
        etag = self.call("POST", f"{target}:setIamPolicy", {"policy": policy})["etag"]
        return "/".join(parts), {"etag": etag, "condition": condition}

    def delete(self, kind: str, name: str) -> None:
        if kind == "CryptoKeyVersion":
            self.call("POST", f"{name}:destroy", {})
        elif kind == "CryptoKey":
            for version in self.call("GET", f"{name}/cryptoKeyVersions")["cryptoKeyVersions"]:
                self.delete("CryptoKeyVersion", version["name"])
            self.call("PATCH", f"{name}?updateMask=rotationPeriod,nextRotationTime", {})
        elif "IAM" in kind:
            raise ApiError("the stand-in revokes no grants")


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=sys.argv[1])

    def Configure(self, request: Any, context: Any) -> Any:
        self.cloud = Cloud(plain(MessageToDict(request.args)))
        return provider_pb2.ConfigureResponse()

    def Check(self, request: Any, context: Any) -> Any:
        kind, olds, news = (
            kind_of(request.urn),
            MessageToDict(request.olds),
            MessageToDict(request.news),
        )
        defaults = {}
        if kind in ("KeyRing", "CryptoKey"):
            defaults["name"] = olds.get("name") or f"{request.urn.split('::')[3]}-1a2b3c4"
        if kind in ("CryptoKey", "CryptoKeyVersion"):
            defaults["deletionPolicy"] = "DELETE"
        if kind == "CryptoKey":
            defaults["purpose"] = "ENCRYPT_DECRYPT"
        listed = {"__defaults": sorted(defaults.keys() - news.keys())}
        return provider_pb2.CheckResponse(inputs=defaults | news | listed)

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


if __name__ == "__main__":
    # One call at a time, so that grants do not race.
    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(Provider(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    sys.stdin.read()
