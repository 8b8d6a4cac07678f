"""Azure galleries: an image version replicates for longer than a token lives."""

from harness.cli import Json
from harness.stack import Stack
from stories.stage import QUIET, Stage, expect, narrate, report, show

MINUTES = {"westeurope": 70, "japaneast": 180}


def tell(stage: Stage) -> Stack:
    sim = stage.sim
    stack = stage.example("azure-gallery", {"sourceImageId": "/subscriptions/s/images/built"})
    seconds = {region: 60 * minutes for region, minutes in MINUTES.items()}
    sim.control("PATCH", "settings", {"azure": {"regionSeconds": seconds}})

    narrate(
        "1. pulumi up",
        "The copy in westeurope takes 70 minutes, the one in japaneast 180, and a token lasts 60.\n"
        "The program waits for westeurope only. The simulator's clock is moved on meanwhile.",
    )
    up = stack.start_up(QUIET)
    up.wait_for(lambda: any("westeurope" in line for line in up.status_lines), "the first poll")
    sim.clear_requests()
    sim.advance(seconds["westeurope"])
    expect(show(up.wait()).counts, {"create": 4}, "the steps")
    report(
        "The status line said", dict.fromkeys(it for it in up.status_lines if "westeurope" in it)
    )
    requests = sim.requests()
    expiry = next(index for index, it in enumerate(requests) if it["status"] == 401)
    renewal = requests[expiry : expiry + 3]
    report("When the hour was over", map(in_words, renewal))
    expect([it["tokenCall"] for it in renewal], [False, True, False], "which calls got a token")
    show_regions(stack, ["Completed", "Replicating"])

    narrate("2. pulumi refresh, two hours later", "The other copy has been made in the meantime.")
    sim.advance(2 * 3600)
    stack.refresh()
    show_regions(stack, ["Completed", "Completed"])

    narrate("3. pulumi destroy", "Each parent is deleted once Azure has let go of its child.")
    expect(show(stack.destroy(QUIET)).counts, {"delete": 4}, "the steps")
    expect(sim.control("GET", "state")["azure"]["resources"], {}, "what is live")

    narrate("Done", "The token was renewed in mid-wait, and nobody waited for japaneast.")
    return stack


def in_words(request: Json) -> str:
    what = "a new token" if request["tokenCall"] else "the state of the version"
    return f"{request['status']}  {request['method']} {what}"


def show_regions(stack: Stack, states: list[str]) -> None:
    regions = stack.resources()["version"]["outputs"]["replicationStatuses"]
    report(
        "The version's replicationStatuses", (f"{it['region']:12}{it['state']}" for it in regions)
    )
    expect([it["state"] for it in regions], states, "the copies")
