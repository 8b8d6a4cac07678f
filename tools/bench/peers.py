"""The Terraform providers that the established Pulumi providers wrap, under OpenTofu."""

import json
from collections.abc import Sequence
from pathlib import Path

from bench.declarations import Resource, as_terraform
from bench.rig import Rig
from bench.side import Ending, Side
from harness.cli import Json
from harness.paths import TOOLS, require
from harness.sim import Sim

PEERS = TOOLS / "peers"
MIRROR = PEERS / "plugins"
REGISTRY = "registry.terraform.io"


def peer_plugin(name: str) -> Path:
    (plugin,) = require(MIRROR, "install-peers").glob(f"{REGISTRY}/hashicorp/{name}/*/*/*")
    return plugin


def peer_env(rig: Rig) -> dict[str, str]:
    """No credentials, no settings of the user's, and no way off loopback."""
    home = rig.folder()
    # With no `direct` block beside the mirror, no registry is asked.
    mirror = f"filesystem_mirror {{\n path = {json.dumps(str(MIRROR))}\n }}"
    (home / "tofurc").write_text(f"provider_installation {{\n {mirror}\n}}\n")
    return rig.fence.env | {
        "HOME": str(home),
        "TMPDIR": str(home),
        "TF_CLI_CONFIG_FILE": str(home / "tofurc"),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def settings(name: str, sim: Sim) -> Json:
    """The credentials are the simulator's, from its variables."""
    if name == "google":
        # In Google's own universe it asks Google whose token it has.
        endpoint = sim.env["GOOGLE_KMS_CUSTOM_ENDPOINT"]
        return {"universe_domain": "kms.invalid", "kms_custom_endpoint": endpoint}
    services = ("autoscaling", "ec2", "iam", "kms", "sts")
    return {"endpoints": [dict.fromkeys(services, sim.url)], "skip_metadata_api_check": "true"}


class Peer(Side):
    def __init__(self, rig: Rig, sim: Sim, name: str) -> None:
        super().__init__(rig, sim)
        self.plugin, self.folder = peer_plugin(name), rig.folder()
        self.env = peer_env(rig) | sim.env
        required = {"required_providers": {name: {"source": f"{REGISTRY}/hashicorp/{name}"}}}
        provider = {"terraform": required, "provider": {name: settings(name, sim)}}
        (self.folder / "provider.tf.json").write_text(json.dumps(provider))
        self._tofu("init").checked()

    def up(self, resources: Sequence[Resource]) -> Ending:
        (self.folder / "main.tf.json").write_text(as_terraform(resources))
        return self._tofu("apply", "-auto-approve")

    def destroy(self, refresh: bool = False) -> Ending:
        return self._tofu("destroy", "-auto-approve", f"-refresh={json.dumps(refresh)}")

    def tracked(self) -> int:
        state = self.folder / "terraform.tfstate"
        resources = json.loads(state.read_text())["resources"] if state.exists() else []
        return sum(len(resource["instances"]) for resource in resources)

    def blank(self, resource: str) -> Json:
        """A resource's configuration with nothing set."""
        printed = self.execute(PEERS / "bin" / "tofu", "providers", "schema", "-json").checked()
        (provider,) = json.loads(printed.output)["provider_schemas"].values()
        block = provider["resource_schemas"][resource]["block"]
        inner = block["block_types"].items()
        blocks: Json = {key: None if it["nesting_mode"] == "single" else [] for key, it in inner}
        return dict.fromkeys(block["attributes"]) | blocks

    def _tofu(self, *arguments: str) -> Ending:
        return self.execute(PEERS / "bin" / "tofu", *arguments, "-input=false", "-no-color")
