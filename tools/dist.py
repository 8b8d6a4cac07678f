"""Pack the programs or the SDKs into dist/, and list the checksums of all there: `make dist`.

Nothing in a package depends on when, where or by whom it was packed. Only `sdks` needs the
installed tools, so `plugin` runs on any system that has Rust and Python.
"""

import argparse
import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from harness.node import pack_node_sdk
from harness.paths import DIST, ROOT, SCHEMA, VERSION
from harness.sdk import PACKED_AT, pack_python_sdk

# By package. Each is built alone, so that the features of one stay out of the other.
PROGRAMS = {"steady-provider": "pulumi-resource-steady", "steady-sim": "steady-sim"}
# Pulumi names platforms as Go does.
SYSTEMS = ("linux", "darwin", "windows")
PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64"}


class DistError(Exception):
    """A failure whose message is all that the user needs."""


def platform_of(target: str) -> str:
    processor, *parts = target.split("-")
    systems = [part for part in parts if part in SYSTEMS]
    if not systems or processor not in PROCESSORS or "android" in parts:
        raise DistError(
            f"Pulumi has no plugins for `{target}`: name a Rust target for "
            f"{' or '.join(PROCESSORS)} on Linux, macOS or Windows, such as aarch64-apple-darwin"
        )
    return f"{systems[0]}-{PROCESSORS[processor]}"


def output_of(*command: str) -> str:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        raise DistError(f"this command failed: {' '.join(command)}")
    return done.stdout


def build(package: str, target: str) -> Path:
    """Cargo says where the binary is, which its settings may change."""
    command = ["cargo", "build", "--release", "--locked", "--package", package]
    command += ["--message-format=json-render-diagnostics"]
    command += [f"--target={target}"] if target else []
    messages = map(json.loads, output_of(*command).splitlines())
    (binary,) = filter(None, (message.get("executable") for message in messages))
    return Path(binary)


def archive_of(binary: Path) -> bytes:
    """Pulumi wants a .tar.gz on every system, with the binary at its root."""
    member = tarfile.TarInfo(binary.name)
    member.size, member.mode, member.mtime = binary.stat().st_size, 0o755, PACKED_AT
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.USTAR_FORMAT) as archive,
        binary.open("rb") as contents,
    ):
        archive.addfile(member, contents)
    return packed.getvalue()


def put(file: Path, contents: bytes, replacing: str) -> None:
    """Writes a file in place of its earlier versions, which match `replacing`."""
    for earlier in file.parent.glob(replacing):
        earlier.unlink()
    file.write_bytes(contents)
    print(file)


def pack_programs(target: str, folder: Path) -> None:
    platform = platform_of(target or output_of("rustc", "--print=host-tuple").strip())
    for package, program in PROGRAMS.items():
        name = f"{program}-v{{}}-{platform}.tar.gz"
        put(folder / name.format(VERSION), archive_of(build(package, target)), name.format("*"))


def pack_sdks(folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="steady-dist-") as scratch:
        wheel, tarball = pack_python_sdk(Path(scratch)), pack_node_sdk(Path(scratch))
        put(folder / wheel.name, wheel.read_bytes(), "pulumi_steady-*.whl")
        put(folder / tarball.name, tarball.read_bytes(), "pulumi-steady-*.tgz")


def list_checksums(folder: Path) -> None:
    """In the format of sha256sum."""
    packages = sorted(file for file in folder.glob("*steady*") if file.suffix != ".txt")
    lines = (f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in packages)
    name = "pulumi-steady_{}_checksums.txt"
    put(folder / name.format(VERSION), "".join(lines).encode(), name.format("*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["plugin", "sdks"])
    parser.add_argument("--target", default="", help="a Rust target; by default this machine's")
    parser.add_argument("--out", type=Path, default=DIST, help="by default dist/")
    arguments = parser.parse_args()
    # Wheels and npm's tarballs record the modes of their files.
    os.umask(0o022)
    try:
        if json.loads(SCHEMA.read_text("utf-8"))["version"] != VERSION:
            raise DistError(f"the schema's version is not {VERSION}: run `make generate`")
        arguments.out.mkdir(parents=True, exist_ok=True)
        if arguments.part == "plugin":
            pack_programs(arguments.target, arguments.out)
        else:
            pack_sdks(arguments.out)
        list_checksums(arguments.out)
    # The harness reports a command that failed, with its output, as a failed assertion.
    except (DistError, AssertionError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
