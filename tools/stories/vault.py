"""Azure Key Vault: a new role, a throttled refresh among 2,500 vaults, and up after destroy."""

from harness.sim import Sim
from harness.stack import Stack
from stories.stage import QUIET, Stage, expect, narrate, report, show

OTHER_VAULTS = 2500
GROUPS = "/resourceGroups/"
RESOURCES = 11


def tell(stage: Stage) -> Stack:
    sim = stage.sim
    stack = stage.example("azure-keyvault", config={"scaleSetId": make_scale_set(sim)})
    sim.control("PATCH", "settings", {"azure": {"inheritedDataRoles": False, "grantLagSeconds": 1}})

    narrate(
        "1. pulumi up",
        "It makes a vault, an identity, their roles, three secrets, a key and two extensions.\n"
        "The vault refuses the first writes, because the role is new.",
    )
    expect(show(stack.up(QUIET)).counts, {"create": RESOURCES}, "the steps")
    public_key = stack.outputs()["publicKey"]

    narrate(
        "2. pulumi refresh",
        f"The subscription now has {OTHER_VAULTS:,} other vaults, and two reads are throttled.",
    )
    others = {"group": "others", "prefix": "other", "count": OTHER_VAULTS}
    sim.control("POST", "azure/seedVaults", others)
    live = live_resources(sim)
    sim.inject({"retryAfter": {"seconds": 1}}, path="/secrets/queue")
    sim.inject({"retryAfter": {"seconds": 1}}, path="/extensions/health")
    sim.clear_requests()
    expect(sum(stack.refresh("--expect-no-changes").counts.values()), RESOURCES, "the steps")
    show_reads(sim)

    narrate("3. pulumi destroy", "Azure keeps what is deleted, and the names stay taken.")
    destroy = stack.destroy()
    expect(destroy.counts, {"delete": RESOURCES}, "the steps")
    kept = [text for text in destroy.messages("warning") if "recovered until" in text]
    report("steady said", map(short, kept))
    expect(len(kept), 5, "notes on what can be recovered")
    theirs = {it for it in live if "/others" in it and "/extensions/" not in it}
    expect(live_resources(sim), theirs, "what is live")

    narrate("4. pulumi up, again", "steady recovers what was its own.")
    up = stack.up()
    expect(up.counts, {"create": RESOURCES}, "the steps")
    report("steady said", (short(text) for text in up.messages("info") if "recovered" in text))
    expect(stack.outputs()["publicKey"], public_key, "the recovered key")

    narrate(
        "Done",
        "A secret or an extension costs one read, no vault is listed, and the key is the same.",
    )
    return stack


def show_reads(sim: Sim) -> None:
    reads = [request for request in sim.requests() if request["service"] != "entra"]
    lines = (f"{read['status']}  {read['method']} {short(read['path'])}" for read in reads)
    report("All that steady asked of Azure, besides signing in", lines)
    secrets = sorted(read["status"] for read in reads if "/secrets" in read["path"])
    expect(secrets, [200, 200, 200, 429], "the answers to reads of secrets")
    extensions = sorted(read["status"] for read in reads if "/extensions/" in read["path"])
    expect(extensions, [200, 200, 429], "the answers to reads of extensions")
    expect(len(reads), RESOURCES + 3, "the reads, with the key's rotation policy and the repeats")


def make_scale_set(sim: Sim) -> str:
    group = f"/subscriptions/{sim.env['ARM_SUBSCRIPTION_ID']}/resourceGroups/others"
    scale_set = f"{group}/providers/Microsoft.Compute/virtualMachineScaleSets/web"
    for url in (f"{group}?api-version=2025-04-01", f"{scale_set}?api-version=2024-03-01"):
        sim.azure("PUT", url, {"location": "westeurope"})
    return scale_set


def live_resources(sim: Sim) -> set[str]:
    return set(sim.control("GET", "state")["azure"]["resources"])


def short(text: str) -> str:
    """Without the subscription that an ID begins with."""
    _, group, rest = text.partition(GROUPS)
    return f"...{group}{rest}" if group else text
