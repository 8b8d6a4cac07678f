"""Generated histories on the real CLI, under the oracle that judges the engine's model."""

import pytest

from harness.paths import TOOLS
from support.history import play

HISTORIES = [
    ("gcp/CryptoKey", 1),
    ("gcp/CryptoKey", 2),
    ("gcp/CryptoKeyIAMMember", 3),
    ("azure/AccessPolicy", 4),
    ("vsphere/ContentLibrary", 5),
    ("aws/RolePolicy", 6),
]


@pytest.mark.parametrize(("case", "seed"), HISTORIES)
def test_the_cli_does_what_the_model_does_and_destroys_nothing_declared(
    case, seed, cli, bare_project
):
    release = "oldest" if cli.is_relative_to(TOOLS / "pulumi-oldest") else "newest"
    assert play(case, seed, release, bare_project) > 5
