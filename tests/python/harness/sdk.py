"""The Python SDK as users get it: generated, packed and installed."""

import os
from pathlib import Path

from harness.paths import SCHEMA, built, program_python
from harness.process import run


def install_python_sdk(scratch: Path, schema: Path = SCHEMA) -> Path:
    """Returns the folder to put on PYTHONPATH."""
    source, wheels, site = scratch / "source", scratch / "wheels", scratch / "site"
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    python = program_python()
    run(built("steady-sdk-gen"), "python", "--schema", schema, "--out", source, env=env)
    pack = ["build", "--wheel", "--no-isolation", "--outdir", str(wheels), str(source)]
    run(python, "-m", *pack, env=env, cwd=scratch)
    (wheel,) = wheels.glob("*.whl")
    install = ["pip", "install", "--no-index", "--no-deps", "--target", str(site), str(wheel)]
    run(python, "-m", *install, env=env, cwd=scratch)
    return site
