"""Registers the resources in `request.json` one at a time, as the engine's model does.

It notes in `ids.json` the ID that it is given for each.
"""

import json
import re
from pathlib import Path
from typing import Any

import pulumi

REFERENCE = re.compile(r"\$\{([^.]+)\.(.+?)\}")
request = json.loads(Path("request.json").read_text())
resources: dict[str, pulumi.CustomResource] = {}


def resolved(value: Any) -> Any:
    if isinstance(value, list):
        return [resolved(item) for item in value]
    if isinstance(value, dict):
        return {key: resolved(member) for key, member in value.items()}
    reference = REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return getattr(resources[reference[1]], reference[2]) if reference else value


async def register() -> None:
    providers = [None, pulumi.ProviderResource("steady", "second", {})]
    references = REFERENCE.findall(json.dumps(request["program"]))
    crash_after, ids = request["flags"]["crash_after"], {}
    for declared in request["program"][:crash_after]:
        name = declared["name"]
        options = pulumi.ResourceOptions(
            aliases=[pulumi.Alias(name=alias) for alias in declared["aliases"]],
            import_=declared["import"],
            provider=providers[declared["provider"]],
            delete_before_replace=declared["delete_before_replace"] or None,
            replace_on_changes=["*"] if declared["replace_on_changes"] else None,
        )
        outputs = {output: None for source, output in references if source == name}
        outputs.pop("id", None)
        inputs = outputs | resolved(declared["inputs"])
        resource = resources[name] = pulumi.CustomResource(declared["token"], name, inputs, options)
        if await resource.id.is_known():
            ids[name] = await resource.id.future()
            Path("ids.json").write_text(json.dumps(ids))
    if crash_after is not None:
        raise pulumi.RunError("the program failed")


pulumi.export("done", register())
