"""Install pinned development tools into one folder, without root.

Each tool has a subfolder of its own name and a stamp: a hash of what pins it, written last.
A tool whose stamp matches is left alone, and one without a stamp is installed from scratch.
"""

import argparse
import base64
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
MINIMUM_PYTHON = (3, 11)
# The tools that lend the newest CLI its language hosts: Python and YAML.
HOSTS = ("pulumi-oldest", "pulumi-yaml")

MOTO_PINS = HERE / "python" / "moto.txt"
PEER_PINS = HERE / "bench" / "peers.txt"
NODE_PEER_PIN = HERE / "node" / "peer.txt"

# ESLint finds its plugins beside its configuration, so that is installed along with them.
NODE_PINS = [
    HERE / "node" / name for name in ("package.json", "package-lock.json", "eslint.config.mjs")
]


class InstallError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Tool:
    pins: Sequence[Path]
    install: Callable[[Path], None]
    needs: Sequence[str] = ()


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> None:
    if subprocess.run(command, cwd=cwd, env=os.environ | variables, check=False).returncode:
        raise InstallError(f"this command failed: {' '.join(map(str, command))}")


def find_program(names: Sequence[str], advice: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise InstallError(advice)


def find_npm() -> str:
    return find_program(["npm"], "the TypeScript SDK needs Node 20 or later (https://nodejs.org/)")


def install_venv(requirements: Path, folder: Path) -> None:
    if sys.version_info < MINIMUM_PYTHON:
        raise InstallError("Python 3.11 or later is needed: run make with PYTHON=/path/to/python")
    python = folder / "bin" / "python"
    if not python.exists():
        run(sys.executable, "-m", "venv", "--clear", folder)
    # Compiling takes longer than installing, and most modules are never imported.
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", "--requirement", requirements)


def install_from_conda(pins: Path, folder: Path, advice: str, *options: str) -> None:
    conda = find_program(["micromamba", "mamba", "conda"], advice)
    shutil.rmtree(folder, ignore_errors=True)
    options += ("--quiet", "--yes", "--override-channels", "--channel", "conda-forge")
    run(conda, "create", *options, "--prefix", folder, "--file", pins)


def install_oldest_pulumi(folder: Path) -> None:
    advice = (
        "the pinned Pulumi CLI needs micromamba, mamba or conda; for `make demo` and `make test`, "
        "any pulumi on PATH will do (https://www.pulumi.com/docs/install/)"
    )
    # The only dependency is a Python, and programs run on ours.
    install_from_conda(HERE / "pulumi-oldest.txt", folder, advice, "--no-deps")


def install_actionlint(folder: Path) -> None:
    advice = "checking the release workflow needs micromamba, mamba or conda to install actionlint"
    install_from_conda(HERE / "actionlint.txt", folder, advice)


def install_peers(folder: Path) -> None:
    advice = "the benchmark's peers need micromamba, mamba or conda"
    install_from_conda(PEER_PINS, folder, advice, "--no-deps")


def install_node_peer(folder: Path) -> None:
    """Only the tarball, so that it runs on the same `@pulumi/pulumi` as our SDK."""
    package, integrity = NODE_PEER_PIN.read_text().split()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    run(find_npm(), "pack", "--loglevel=error", "--ignore-scripts", package, cwd=folder)
    (tarball,) = folder.glob("*.tgz")
    digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
    if f"sha512-{digest}" != integrity:
        tarball.unlink()
        raise InstallError(f"{package} does not have the checksum in {NODE_PEER_PIN}")


def build_go_tool(module: Path, folder: Path, packages: str = "tool") -> None:
    """Builds the tool dependencies of a Go module into `folder`/bin."""
    go = find_program(["go"], "building the newest Pulumi CLI needs Go (https://go.dev/dl/)")
    sdk = "github.com/pulumi/pulumi/sdk/v3"
    words = (module / "go.mod").read_text().split()
    link = f"-ldflags=-s -w -X {sdk}/go/common/version.Version={words[words.index(sdk) + 1]}"
    shutil.rmtree(folder, ignore_errors=True)
    programs = folder / "bin"
    programs.mkdir(parents=True)
    run(go, "build", "-trimpath", link, "-o", programs, packages, cwd=module, CGO_ENABLED="0")


def install_newest_pulumi(folder: Path) -> None:
    build_go_tool(HERE / "pulumi-newest", folder)
    # The CLI looks for language hosts beside itself.
    for tool in HOSTS:
        for host in (folder.parent / tool / "bin").glob("pulumi-language-*"):
            (folder / "bin" / host.name).symlink_to(host)


def install_vcsim(folder: Path) -> None:
    go = find_program(["go"], "the vSphere tests need Go to build vcsim (https://go.dev/dl/)")
    run(go, "build", "-trimpath", "-o", folder / "vcsim", ".", cwd=HERE / "vcsim", CGO_ENABLED="0")


def install_codegen(folder: Path) -> None:
    build_go_tool(HERE / "pulumi-newest", folder, "./codegen")


def install_node_tools(folder: Path) -> None:
    npm = find_npm()
    folder.mkdir(exist_ok=True)
    for pin in NODE_PINS:
        shutil.copy(pin, folder)
    run(npm, "ci", "--silent", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)


def install_tinyproxy(folder: Path) -> None:
    """Links to the one on PATH, or else unpacks the system's package without installing it."""
    shutil.rmtree(folder, ignore_errors=True)
    program = folder / "usr" / "bin" / "tinyproxy"
    program.parent.mkdir(parents=True)
    if installed := shutil.which("tinyproxy"):
        program.symlink_to(installed)
        return
    apt = find_program(
        ["apt-get"], "the proxy tests need tinyproxy on PATH, or apt-get to fetch it"
    )
    with tempfile.TemporaryDirectory() as name:
        # Our own package lists: the system's may be missing, and only root can fetch those.
        scratch = Path(name)
        (scratch / "partial").mkdir()
        settings = [f"Dir::State::Lists={name}", f"Dir::Cache={name}", "APT::Sandbox::User=root"]
        options = ["-qq", *(f"--option={setting}" for setting in settings)]
        run(apt, *options, "update")
        run(apt, *options, "download", "tinyproxy-bin", cwd=scratch)
        run("dpkg-deb", "--extract", *scratch.glob("*.deb"), folder)


def go_pins(module: str) -> list[Path]:
    return [HERE / module / "go.mod", HERE / module / "go.sum"]


def venv(*requirements: str) -> Tool:
    """A virtual environment made from the first file, which may include the others."""
    files = [HERE / "python" / name for name in (*requirements, "constraints.txt")]
    return Tool(files, partial(install_venv, files[0]))


TOOLS = {
    "demo-venv": venv("demo.txt"),
    "venv": venv("test.txt", "demo.txt"),
    "moto": Tool([MOTO_PINS], partial(install_venv, MOTO_PINS)),
    "pulumi-oldest": Tool([HERE / "pulumi-oldest.txt"], install_oldest_pulumi),
    # A module of its own, because it does not compile against the newest CLI's libraries.
    "pulumi-yaml": Tool(go_pins("pulumi-yaml"), partial(build_go_tool, HERE / "pulumi-yaml")),
    "pulumi-newest": Tool(go_pins("pulumi-newest"), install_newest_pulumi, needs=HOSTS),
    "pulumi-codegen": Tool(
        [*go_pins("pulumi-newest"), HERE / "pulumi-newest" / "codegen" / "main.go"], install_codegen
    ),
    "node": Tool(NODE_PINS, install_node_tools),
    "actionlint": Tool([HERE / "actionlint.txt"], install_actionlint),
    "node-peer": Tool([NODE_PEER_PIN], install_node_peer, needs=["node"]),
    "peers": Tool([PEER_PINS], install_peers, needs=["node-peer"]),
    "tinyproxy": Tool([], install_tinyproxy),
    "vcsim": Tool([*go_pins("vcsim"), HERE / "vcsim" / "main.go"], install_vcsim),
}


def ensure(name: str, root: Path) -> None:
    tool = TOOLS[name]
    for needed in tool.needs:
        ensure(needed, root)
    folder = root / name
    stamp = folder / ".stamp"
    pins = hashlib.sha256(b"\0".join(pin.read_bytes() for pin in tool.pins)).hexdigest()
    # Virtual environments hold absolute paths, so a moved one counts as not installed.
    place = f"{folder}\n"
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamped = stamp.read_text() if stamp.exists() else ""
        if stamped == place + pins:
            return
        print(f"Installing {name} into {folder}", file=sys.stderr)
        if stamped.startswith(place):
            stamp.unlink()
        else:
            shutil.rmtree(folder, ignore_errors=True)
        tool.install(folder)
        stamp.write_text(place + pins)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tools", nargs="+", choices=TOOLS)
    arguments = parser.parse_args()
    try:
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.tools:
            ensure(name, arguments.folder.resolve())
    except (InstallError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
