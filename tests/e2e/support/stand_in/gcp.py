"""A plugin that stands in for pulumi-gcp's, under its real SDK.

It writes state in that provider's shape, and shares its fault: deleting fails on a version that
is already scheduled for destruction. Types outside Cloud KMS exist in the state only.
"""

import base64
import json
import os
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

from plugin import ApiError, Incumbent, Json, serve


class Cloud(Incumbent):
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

    def defaults(self, kind: str, name: str) -> Json:
        defaults = {}
        if kind in ("KeyRing", "CryptoKey"):
            defaults["name"] = name
        if kind in ("CryptoKey", "CryptoKeyVersion"):
            defaults["deletionPolicy"] = "DELETE"
        if kind == "CryptoKey":
            defaults["purpose"] = "ENCRYPT_DECRYPT"
        return defaults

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


if __name__ == "__main__":
    serve(Cloud)
