"""Gives a stack pulumi-gcp's real SDK, with a stand-in for its plugin."""

import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path

from harness.stack import Stack


def install_incumbent(stack: Stack) -> Path:
    """Returns the plugin's file."""
    sdk = distribution("pulumi_gcp")
    # Programs get this one package of the test environment.
    site = stack.folder.with_name("incumbent")
    site.mkdir()
    for name in ("pulumi_gcp", f"pulumi_gcp-{sdk.version}.dist-info"):
        (site / name).symlink_to(str(sdk.locate_file(name)))
    stack.add_python_path(site)

    folder = Path(stack.env["PULUMI_HOME"], "plugins", f"resource-gcp-v{sdk.version}")
    folder.mkdir(parents=True)
    command = [sys.executable, "-I", str(Path(__file__).with_name("stand_in_gcp.py")), sdk.version]
    plugin = folder / "pulumi-resource-gcp"
    plugin.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    plugin.chmod(0o755)
    return plugin
