"""An established provider's real SDK with a stand-in for its plugin, and the way out of it."""

import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from harness.paths import built
from harness.process import run
from harness.stack import Stack


def install_incumbent(stack: Stack, package: str = "gcp") -> Path:
    """Returns the plugin's file."""
    sdk = distribution(f"pulumi_{package}")
    # Programs get this one package of the test environment.
    site = stack.folder.with_name("incumbent")
    site.mkdir()
    for name in (f"pulumi_{package}", f"pulumi_{package}-{sdk.version}.dist-info"):
        (site / name).symlink_to(str(sdk.locate_file(name)))
    stack.add_python_path(site)

    folder = Path(stack.env["PULUMI_HOME"], "plugins", f"resource-{package}-v{sdk.version}")
    folder.mkdir(parents=True)
    script = Path(__file__).with_name("stand_in") / f"{package}.py"
    command = [sys.executable, "-Es", str(script), sdk.version]
    plugin = folder / f"pulumi-resource-{package}"
    plugin.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    plugin.chmod(0o755)
    return plugin


def takeover(export: bytes, *arguments: str | Path, fails: bool = False) -> tuple[bytes, str]:
    command = [built("pulumi-resource-steady"), "takeover", *arguments]
    done = subprocess.run(command, input=export, capture_output=True, env={}, check=False)
    assert done.returncode == int(fails), done.stderr
    return done.stdout, done.stderr.decode()


def rewrite_state(stack: Stack, *arguments: str, secrets: bool = False) -> tuple[str, str]:
    """Returns the export and the report."""
    export = stack.run("stack", "export", f"--show-secrets={secrets}").stdout
    rewritten, report = takeover(export.encode(), *arguments)
    assert takeover(rewritten)[0] == rewritten
    (stack.folder / "new.json").write_bytes(rewritten)
    stack.run("stack", "import", "--file=new.json")
    return export, report


def copy_settings(stack: Stack, advice: str) -> set[str]:
    """Runs the commands in the advice, and returns the names of steady's settings."""
    commands = re.findall(r"pulumi config .*", advice)
    run("sh", "-ec", "\n".join(commands), env=stack.env, cwd=stack.folder)
    stored = json.loads(stack.run("config", "--json").stdout)
    return {key for key in stored if key.startswith("steady:")}
