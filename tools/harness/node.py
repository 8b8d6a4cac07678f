"""The TypeScript SDK as users get it: generated, packed, and unpacked into a project."""

import json
import os
import tarfile
import tempfile
from pathlib import Path

from harness.paths import SCHEMA, TOOLS, built, require
from harness.process import run


def link_node_tools(folder: Path) -> None:
    """Lets Node find TypeScript and `@pulumi/pulumi` from any folder inside this one."""
    link = folder / "node_modules"
    if not link.exists():
        link.symlink_to(require(TOOLS / "node" / "node_modules", "install-node"))


def node(*arguments: str | Path, cwd: Path) -> str:
    return run("node", *arguments, env={"PATH": os.environ["PATH"]}, cwd=cwd)


def tsc(*arguments: str | Path, cwd: Path) -> str:
    return node(TOOLS / "node" / "node_modules" / "typescript" / "bin" / "tsc", *arguments, cwd=cwd)


def install_node_sdk(project: Path, schema: Path = SCHEMA) -> None:
    """Works in the parent of `project`, which must be a scratch folder too."""
    install_tarball(pack_node_sdk(project.parent, schema), project)


def pack_node_sdk(scratch: Path, schema: Path = SCHEMA) -> Path:
    link_node_tools(scratch)
    source = scratch / f"{schema.stem}-source"
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "NPM_CONFIG_UPDATE_NOTIFIER": "false"}
    run(built("steady-sdk-gen"), "nodejs", "--schema", schema, "--out", source, env=env)
    run("npm", "pack", "--offline", env=env, cwd=source)
    (packed,) = source.glob("*.tgz")
    return packed


def install_tarball(packed: Path, project: Path) -> None:
    """Like `npm install`, but the dependencies are a link in the parent of `project`."""
    link_node_tools(project.parent)
    with tempfile.TemporaryDirectory(dir=project.parent) as folder, tarfile.open(packed) as archive:
        archive.extractall(folder, filter="data")
        package = Path(folder, "package")
        name = json.loads((package / "package.json").read_text("utf-8"))["name"]
        installed = project / "node_modules" / name
        installed.parent.mkdir(parents=True, exist_ok=True)
        package.rename(installed)
