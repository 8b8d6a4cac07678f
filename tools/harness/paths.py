"""Where the checkout, its debug build and the installed tools are."""

import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = ROOT / "schema" / "schema.json"
DIST = ROOT / "dist"
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
# The harness runs in a virtual environment that is itself one of the tools.
TOOLS = Path(sys.prefix).parent


def require(path: Path, make_target: str) -> Path:
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `make {make_target}`")
    return path


def built(program: str) -> Path:
    """One of the workspace's binaries."""
    return require(ROOT / "target" / "debug" / program, "debug")


def program_python() -> Path:
    """The interpreter of Pulumi programs: it has what a user's has, and no test tools."""
    return require(TOOLS / "demo-venv" / "bin" / "python", "install-demo-venv")
