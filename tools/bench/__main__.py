"""Measure steady and its peers on loopback, and print the results as Markdown."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from bench import (
    faults_aws,
    faults_kms,
    floor,
    grants,
    grpc_scale,
    key_vault,
    keys,
    ova,
    profile_story,
    sdk_import,
    start,
    takeover,
)
from bench.report import Row, table
from bench.rig import Rig, expect
from harness.cli import ENGINES
from harness.fence import Fence

TARGETS = "Start-up, memory and scale"
# Each with the heading of the table that its rows join.
SECTIONS: dict[str, tuple[str, Callable[[Rig], Iterable[Row]]]] = {
    "start": (TARGETS, start.measure),
    "keys": (TARGETS, keys.measure),
    "profile": (TARGETS, profile_story.measure),
    "floor": (TARGETS, floor.measure),
    "grpc": (TARGETS, grpc_scale.measure),
    "grants": (TARGETS, grants.measure),
    "takeover": (TARGETS, takeover.measure),
    "sdks": (TARGETS, sdk_import.measure),
    "vault": ("Key Vault", key_vault.measure),
    "ova": ("OVA import", ova.measure),
    "kms-faults": ("Faults in Google Cloud KMS", faults_kms.measure),
    "aws-faults": ("Faults in AWS", faults_aws.measure),
}
CAVEAT = (
    "The peers, `google` and `aws`, are Terraform providers. They run under another engine,\n"
    "OpenTofu, and carry far more resources than steady does."
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    names = ", ".join(SECTIONS)
    parser.add_argument("sections", nargs="*", help=f"any of {names} (default: all)")
    parser.add_argument("--pulumi", choices=ENGINES)
    parser.add_argument("--ova-mib", type=int, default=5120, help="the size of the OVA's disk")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}: choose from {names}")
    if options.ova_mib < 1:
        parser.error("--ova-mib must be at least 1")
    if sys.platform != "linux":
        parser.error("the memory figures need Linux")
    return options


def run_section(rig: Rig, name: str) -> list[Row]:
    """No rows if it fails, so that the other sections still have theirs."""
    print(f"{name}: ", end="", file=sys.stderr, flush=True)
    began = time.monotonic()
    rig.fence.refused.clear()
    try:
        rows = list(SECTIONS[name][1](rig))
        expect("attempts to leave loopback", rig.fence.refused, [])
    except Exception:
        traceback.print_exc()
        return []
    print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    return rows


def main() -> None:
    options = parse_arguments()
    chosen = [name for name in SECTIONS if name in (options.sections or SECTIONS)]
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as scratch, closing(Fence()) as fence:
        rig = Rig(Path(scratch), fence, options.pulumi, options.ova_mib)
        results = {name: run_section(rig, name) for name in chosen}

    print(f"\n{cores} cores, with a load average of {load:.1f} at the start.\n{CAVEAT}")
    for heading in dict.fromkeys(SECTIONS[name][0] for name in chosen):
        if rows := [
            row for name in chosen if SECTIONS[name][0] == heading for row in results[name]
        ]:
            print(f"\n### {heading}\n\n{table(rows)}")
    if failed := [name for name in chosen if not results[name]]:
        sys.exit(f"error: these sections failed, and have no rows above: {', '.join(failed)}")


if __name__ == "__main__":
    main()
