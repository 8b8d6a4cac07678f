"""The reads of a key's policy in a refresh of its grants."""

from collections.abc import Iterator

from bench.report import Measure, Rule
from bench.rig import Rig, expect, simulator
from bench.steady import Steady

GRANTS = 96
PROGRAM = f"""
from pulumi_steady import gcp

ring = gcp.kms.KeyRing("ring", location="global")
key = gcp.kms.CryptoKey("key", key_ring=ring.id)
for number in range({GRANTS}):
    gcp.kms.CryptoKeyIAMMember(
        f"grant{{number}}",
        crypto_key_id=key.id,
        role="roles/cloudkms.viewer",
        member=f"user:u{{number}}@example.com",
    )
"""


def measure(rig: Rig) -> Iterator[Measure]:
    with simulator() as sim:
        side = Steady(rig, sim)
        (side.folder / "__main__.py").write_text(PROGRAM)
        side.change("up", "--parallel=32").checked()
        sim.clear_requests()
        side.change("refresh", "--parallel=32", "--expect-no-changes").checked()
        expect("resources in state", side.tracked(), GRANTS + 2)
        reads = sum(":getIamPolicy" in request["path"] for request in sim.requests())
        name = f"Policy reads to refresh {GRANTS} grants on a key"
    yield Measure(name, "", reads, (Rule.AT_MOST, 24))
