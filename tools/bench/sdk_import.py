"""What an SDK adds to a program's start: importing it and declaring one key, under mocks."""

import json
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from bench.report import Measure, Rule
from bench.rig import Rig, expect
from harness.node import install_node_sdk, install_tarball
from harness.paths import TOOLS, require
from harness.process import run
from harness.sdk import install_python_sdk

ROUNDS = 15
# By SDK, steady's first.
TOKENS = ("steady:gcp/kms:CryptoKey", "gcp:kms/cryptoKey:CryptoKey")

# Both take a package and the path of its KMS module. A resource without an SDK goes first, so
# that what the runtime loads late is not counted.
PYTHON = """
import importlib, json, operator, sys, time
import pulumi

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        tokens.append(args.typ)
        return "id", args.inputs

    def call(self, args):
        return {}

def declare(make):
    pulumi.runtime.test(lambda: make().urn)()

tokens = []
pulumi.runtime.set_mocks(Mocks())
declare(lambda: pulumi.CustomResource("bare:index:Thing", "thing", {"name": "thing"}))

began = time.process_time()
kms = operator.attrgetter(sys.argv[2])(importlib.import_module(sys.argv[1]))
declare(lambda: kms.CryptoKey("key", key_ring="ring"))
print(json.dumps([tokens[-1], 1000 * (time.process_time() - began)]))
"""
NODE = """
const pulumi = require("@pulumi/pulumi");

const tokens = [];
const newResource = ({ type, inputs }) => (tokens.push(type), { id: "id", state: inputs });
const declared = (resource) => new Promise((resolve) => resource.urn.apply(resolve));

async function main(name, path) {
    await pulumi.runtime.setMocks({ newResource, call: () => ({}) });
    await declared(new pulumi.CustomResource("bare:index:Thing", "thing", { name: "thing" }));

    const began = process.cpuUsage();
    const kms = path.split(".").reduce((module, child) => module[child], require(name));
    await declared(new kms.CryptoKey("key", { keyRing: "ring" }));
    const { user, system } = process.cpuUsage(began);
    console.log(JSON.stringify([tokens.at(-1), (user + system) / 1000]));
}

main(...process.argv.slice(1));
"""

Command = Sequence[str | Path]


def compare(
    language: str, commands: Sequence[Command], env: Mapping[str, str], folder: Path
) -> Measure:
    def milliseconds(command: Command, token: str) -> float:
        declared, spent = json.loads(run(*command, env=env, cwd=folder))
        expect("the resource that was declared", declared, token)
        return float(spent)

    sides = list(zip(commands, TOKENS, strict=True))
    # The first round reads the disk and compiles Python's bytecode.
    _, *rounds = ([milliseconds(*side) for side in sides] for _ in range(1 + ROUNDS))
    ours, theirs = map(median, zip(*rounds, strict=True))
    name = f"Importing the SDK and declaring one key, beyond Pulumi's own runtime: {language}"
    return Measure(name, "ms", ours, (Rule.UNDER, math.floor(theirs)), ("pulumi-gcp", theirs))


def measure(rig: Rig) -> Iterator[Measure]:
    folder = rig.folder()
    env = rig.fence.env | {
        "PYTHONPATH": str(install_python_sdk(folder)),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
    }
    python = [sys.executable, "-c", PYTHON]
    commands = [[*python, "pulumi_steady", "gcp.kms"], [*python, "pulumi_gcp", "kms"]]
    yield compare("Python", commands, env, folder)

    project = rig.folder() / "project"
    install_node_sdk(project)
    (peer,) = require(TOOLS / "node-peer", "install-peers").glob("*.tgz")
    install_tarball(peer, project)
    node = ["node", "--eval", NODE]
    commands = [[*node, "pulumi-steady", "gcp.kms"], [*node, "@pulumi/gcp", "kms"]]
    yield compare("TypeScript", commands, rig.fence.env | {"PATH": os.environ["PATH"]}, project)
