"""The Python SDK as users get it: generated, packed and installed."""

import os
from pathlib import Path

from harness.paths import SCHEMA, built, program_python
from harness.process import run

# The first moment that a zip file can hold. It makes a wheel the same whenever it is packed.
PACKED_AT = 315532800


def install_python_sdk(scratch: Path, schema: Path = SCHEMA) -> Path:
    """Returns the folder to put on PYTHONPATH."""
    return install_wheel(pack_python_sdk(scratch, schema), scratch)


def pack_python_sdk(scratch: Path, schema: Path = SCHEMA) -> Path:
    source = scratch / "source"
    run(built("steady-sdk-gen"), "python", "--schema", schema, "--out", source, env={})
    return pack_wheel(source, scratch)


def pack_wheel(source: Path, scratch: Path) -> Path:
    wheels = scratch / "wheels"
    run_module("build", "--wheel", "--no-isolation", "--outdir", wheels, source, home=scratch)
    (wheel,) = wheels.glob("*.whl")
    return wheel


def install_wheel(wheel: Path, scratch: Path) -> Path:
    """Returns the folder to put on PYTHONPATH."""
    site = scratch / "site"
    run_module("pip", "install", "--no-index", "--no-deps", "--target", site, wheel, home=scratch)
    return site


def run_module(*command: str | Path, home: Path) -> str:
    """`python -m`, in the environment of Pulumi programs."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "SOURCE_DATE_EPOCH": str(PACKED_AT),
    }
    return run(program_python(), "-m", *command, env=env, cwd=home)
