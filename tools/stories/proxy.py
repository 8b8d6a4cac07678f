"""vSphere: an OVA that only a proxy can reach, behind a redirect and a broken download."""

from harness.images import DESCRIPTOR, DISK_DATA, DISK_HEADER, OVA, ImageHost
from harness.stack import Stack
from harness.tinyproxy import Tinyproxy
from stories.stage import QUIET, Stage, expect, narrate, report, show

URL, MIRROR = "http://images.example/latest", "http://mirror.example/app.ova"
LOGIN = ("builder", "hunter2")


def tell(stage: Stage) -> Stack:
    images = ImageHost()
    stage.close_later(images)
    images.location = MIRROR
    folder = stage.scratch / "proxy"
    folder.mkdir()
    names = dict.fromkeys(["images.example", "mirror.example"], images.address)
    proxy = Tinyproxy(folder, LOGIN, names)
    stage.close_later(proxy)
    url = f"http://{':'.join(LOGIN)}@{proxy.address}"
    env = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1"}
    stack = stage.example("vsphere-python", {"datastore": "fast", "imageUrl": URL}, env)

    def items() -> list[dict[str, int]]:
        found = stage.sim.control("GET", "state")["vsphere"]["items"]
        return [item["files"] for item in found.values()]

    narrate(
        "1. pulumi up",
        "Only a tinyproxy, which wants a login, knows the image's hosts. vCenter is in no_proxy.\n"
        f"{URL} redirects to a mirror, which hangs up half-way.",
    )
    up = show(stack.up(QUIET))
    expect(up.counts, {"create": 2}, "the steps")
    expect(LOGIN[1] in up.output, False, "whether the proxy's password is shown")
    report("The proxy's log", proxy.requests())
    expect(proxy.requests(), [f"GET {URL}", f"GET {MIRROR}"] * 2, "the proxy's requests")
    report("The mirror sent", [f"{images.sent:,} bytes in two parts, of an OVA of {len(OVA):,}"])
    expect(images.sent, len(OVA), "the bytes sent")
    files = {"app.ovf": len(DESCRIPTOR), "disk.vmdk": len(DISK_HEADER + DISK_DATA)}
    expect(items(), [files], "the library's items")
    report("vCenter now has", (f"{name:11}{size:,} bytes" for name, size in files.items()))

    narrate("2. pulumi destroy", "The item goes, and then its library.")
    expect(show(stack.destroy(QUIET)).counts, {"delete": 2}, "the steps")
    expect(items(), [], "the library's items")

    narrate("Done", "Every hop took the proxy, vCenter did not, and no byte was fetched twice.")
    return stack
