"""Azure Key Vault: a refresh among 2,500 vaults, a 429, and an up after a destroy."""

from harness.sim import Sim
from harness.stack import Stack
from stories.stage import QUIET, Stage, expect, narrate, report, show

OTHER_VAULTS = 2500
GROUP = "/resourceGroups/app"


def tell(stage: Stage) -> Stack:
    sim, stack = stage.sim, stage.example("azure-keyvault")

    narrate("1. pulumi up", "It makes a vault, a policy, three secrets and a key.")
    expect(show(stack.up(QUIET)).counts, {"create": 7}, "the steps")
    public_key = stack.outputs()["publicKey"]

    narrate(
        "2. pulumi refresh",
        f"The subscription now has {OTHER_VAULTS:,} other vaults, and one read is throttled.",
    )
    others = {"group": "others", "prefix": "other", "count": OTHER_VAULTS}
    sim.control("POST", "azure/seedVaults", others)
    live = live_resources(sim)
    sim.inject({"retryAfter": {"seconds": 1}}, path="/secrets/queue")
    sim.clear_requests()
    expect(sum(stack.refresh("--expect-no-changes").counts.values()), 7, "the steps")
    show_reads(sim)

    narrate("3. pulumi destroy", "Azure keeps what is deleted, and the names stay taken.")
    destroy = stack.destroy()
    expect(destroy.counts, {"delete": 7}, "the steps")
    kept = [text for text in destroy.messages("warning") if "recovered until" in text]
    report("steady said", map(short, kept))
    expect(len(kept), 5, "notes on what can be recovered")
    expect(live_resources(sim), {it for it in live if "/others" in it}, "what is live")

    narrate("4. pulumi up, again", "steady recovers what was its own.")
    up = stack.up()
    expect(up.counts, {"create": 7}, "the steps")
    report("steady said", (short(text) for text in up.messages("info") if "recovered" in text))
    expect(stack.outputs()["publicKey"], public_key, "the recovered key")

    narrate("Done", "A secret costs one read, no vault is listed, and the key is the same.")
    return stack


def show_reads(sim: Sim) -> None:
    reads = [request for request in sim.requests() if request["service"] != "entra"]
    lines = (f"{read['status']}  {read['method']} {short(read['path'])}" for read in reads)
    report("All that steady asked of Azure, besides signing in", lines)
    secrets = sorted(read["status"] for read in reads if "/secrets" in read["path"])
    expect(secrets, [200, 200, 200, 429], "the answers to reads of secrets")
    managed = (read["path"] for read in reads if read["service"] == "arm")
    expect([path for path in managed if GROUP not in path], [], "reads outside the stack's group")


def live_resources(sim: Sim) -> set[str]:
    return set(sim.control("GET", "state")["azure"]["resources"])


def short(text: str) -> str:
    """Without the subscription that an ID begins with."""
    _, group, rest = text.partition(GROUP)
    return f"...{group}{rest}" if group else text
