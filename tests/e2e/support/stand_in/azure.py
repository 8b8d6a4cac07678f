"""A plugin that stands in for pulumi-azure's, under its real SDK. It deletes nothing."""

import os
from urllib.parse import urlsplit

from plugin import ApiError, Incumbent, Json, control, serve
from pulumi_azure import compute, core, keyvault
from shapes import state_of

DEFAULTS: dict[str, Json] = {
    "KeyVault": {"publicNetworkAccessEnabled": True, "softDeleteRetentionDays": 90},
    "SharedImage": {"architecture": "x64", "hyperVGeneration": "V1"},
    "SharedImageVersion": {
        "deletionOfReplicatedLocationsEnabled": False,
        "excludeFromLatest": False,
        "replicationMode": "Full",
    },
}
HERE = {"location": "westeurope"}


def policy(inputs: Json) -> Json:
    may = {f"{kind}s": inputs.get(f"{kind}Permissions", []) for kind in ("key", "secret")}
    return {"tenantId": inputs["tenantId"], "objectId": inputs["objectId"], "permissions": may}


class Cloud(Incumbent):
    def __init__(self, config: Json) -> None:
        self.subscription = config["subscriptionId"]

    def call(self, method: str, path: str, version: str, body: Json | None = None) -> Json:
        call = {"method": method, "path": f"{path}?api-version={version}", "body": body}
        reply = control("call", call)
        if reply["status"] >= 300:
            raise ApiError(reply["body"])
        return dict(reply["body"])

    def defaults(self, kind: str, name: str) -> Json:
        return DEFAULTS.get(kind, {})

    def create(self, kind: str, inputs: Json) -> tuple[str, Json]:
        name, outputs = self.make(kind, inputs)
        module = next(module for module in (core, keyvault, compute) if hasattr(module, kind))
        return name, state_of(getattr(module, kind), inputs | HERE | outputs)

    def make(self, kind: str, inputs: Json) -> tuple[str, Json]:
        groups, name = f"/subscriptions/{self.subscription}/resourceGroups", inputs.get("name")
        providers = f"{groups}/{inputs.get('resourceGroupName')}/providers"
        gallery = f"{providers}/Microsoft.Compute/galleries/{inputs.get('galleryName', name)}"
        match kind:
            case "ResourceGroup":
                self.call("PUT", f"{groups}/{name}", "2025-04-01", HERE)
                return f"{groups}/{name}", {}
            case "KeyVault":
                return self.make_vault(f"{providers}/Microsoft.KeyVault/vaults/{name}", inputs)
            case "AccessPolicy":
                vault, added = inputs["keyVaultId"], {"accessPolicies": [policy(inputs)]}
                self.call("PUT", f"{vault}/accessPolicies/add", "2026-02-01", {"properties": added})
                return f"{vault}/objectId/{inputs['objectId']}", {}
            case "Secret" | "Key":
                return self.make_item(f"{kind.lower()}s/{name}", inputs)
            case "SharedImageGallery":
                return self.publish(gallery, {}), {}
            case "SharedImage":
                image = {key: inputs[key] for key in ("osType", "identifier")}
                image["osState"] = "Generalized"
                return self.publish(f"{gallery}/images/{name}", image), {}
            case _:
                version = f"{gallery}/images/{inputs['imageName']}/versions/{name}"
                self.publish(
                    version, {"storageProfile": {"source": {"id": inputs["managedImageId"]}}}
                )
                region = {"name": "westeurope", "storageAccountType": "Standard_LRS"}
                return version, {"targetRegions": [inputs["targetRegions"][0] | region]}

    def publish(self, name: str, properties: Json) -> str:
        self.call("PUT", name, "2024-03-03", HERE | {"properties": properties})
        return name

    def make_vault(self, name: str, inputs: Json) -> tuple[str, Json]:
        properties = {
            "tenantId": inputs["tenantId"],
            "sku": {"family": "A", "name": inputs["skuName"]},
            "enableRbacAuthorization": False,
            "accessPolicies": [policy(entry) for entry in inputs.get("accessPolicies", [])],
        }
        self.call("PUT", name, "2026-02-01", HERE | {"properties": properties})
        firewall = {"bypass": "AzureServices", "defaultAction": "Allow"}
        return name, {"vaultUri": vault_url(name), "networkAcls": firewall}

    def make_item(self, path: str, inputs: Json) -> tuple[str, Json]:
        url = vault_url(inputs["keyVaultId"]) + path
        if "value" in inputs:
            made = self.call("PUT", url, "7.4", {"value": inputs["value"]})
        else:
            body = {"kty": inputs["keyType"], "key_ops": inputs["keyOpts"]}
            made = self.call("POST", f"{url}/create", "7.4", body)["key"]
        name = made.get("id") or made["kid"]
        return name, made | {"curve": made.get("crv"), "version": name.rsplit("/", 1)[1]}

    def delete(self, kind: str, name: str) -> None:
        raise ApiError("the stand-in deletes nothing")


def vault_url(name: str) -> str:
    port = urlsplit(os.environ["STEADY_SIM_URL"]).port
    return f"https://{name.rsplit('/', 1)[1]}.vault.localhost:{port}/"


if __name__ == "__main__":
    serve(Cloud)
