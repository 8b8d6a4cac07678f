"""A plugin that stands in for pulumi-azure's, under its real SDK. It deletes nothing."""

import os
from base64 import urlsafe_b64decode
from urllib.parse import urlsplit

from plugin import ApiError, Incumbent, Json, control, serve
from pulumi_azure import armmsi, authorization, compute, core, keyvault
from shapes import state_of

DEFAULTS: dict[str, Json] = {
    "KeyVault": {"publicNetworkAccessEnabled": True, "softDeleteRetentionDays": 90},
    "VirtualMachineScaleSetExtension": {"autoUpgradeMinorVersion": True},
    "SharedImage": {"architecture": "x64", "hyperVGeneration": "V1"},
    "SharedImageVersion": {
        "deletionOfReplicatedLocationsEnabled": False,
        "excludeFromLatest": False,
        "replicationMode": "Full",
    },
}
HERE = {"location": "westeurope"}
MODULES = (core, keyvault, compute, authorization, armmsi)
AUTHORIZATION = "providers/Microsoft.Authorization"
GUID = "77777777-7777-4777-8777-777777777777"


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
        module = next(module for module in MODULES if hasattr(module, kind))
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
            case "Certificate":
                url = f"{vault_url(inputs['keyVaultId'])}certificates/{name}/import"
                file = inputs["certificate"]
                body = {"value": file["contents"], "pwd": file["password"]}
                made = self.call("POST", url, "7.4", body)
                return made["id"], {
                    "thumbprint": urlsafe_b64decode(made["x5t"] + "=").hex().upper()
                }
            case "UserAssignedIdentity":
                identity = f"{providers}/Microsoft.ManagedIdentity/userAssignedIdentities/{name}"
                made = self.call("PUT", identity, "2024-11-30", HERE)["properties"]
                return identity, made | {"isolationScope": ""}
            case "FederatedIdentityCredential":
                parent = inputs["userAssignedIdentityId"]
                claims = {key: inputs[key] for key in ("issuer", "subject")}
                claims["audiences"] = [inputs["audience"]]
                credential = f"{parent}/federatedIdentityCredentials/{name}"
                self.call("PUT", credential, "2024-11-30", {"properties": claims})
                return credential, {"parentId": parent, "resourceGroupName": "app"}
            case "RoleDefinition":
                scopes, role = [inputs["scope"]], f"{AUTHORIZATION}/roleDefinitions/{GUID}"
                body = {"properties": {"roleName": name, "assignableScopes": scopes}}
                role = self.call("PUT", f"{scopes[0]}/{role}", "2022-04-01", body)["id"]
                ids = {"roleDefinitionId": GUID, "roleDefinitionResourceId": role}
                return f"{role}|{scopes[0]}", ids | {"assignableScopes": scopes}
            case "Assignment":
                grant = {key: inputs[key] for key in ("roleDefinitionId", "principalId")}
                path = f"{inputs['scope']}/{AUTHORIZATION}/roleAssignments/{GUID}"
                made = self.call("PUT", path, "2022-04-01", {"properties": grant})
                return path, made["properties"] | {"name": GUID, "roleDefinitionName": "Auditor"}
            case "VirtualMachineScaleSetExtension":
                extension = f"{inputs['virtualMachineScaleSetId']}/extensions/{name}"
                sent = ("publisher", "type", "typeHandlerVersion", "autoUpgradeMinorVersion")
                body = {"properties": {key: inputs[key] for key in sent}}
                self.call("PUT", extension, "2024-03-01", body)
                return extension, {}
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
