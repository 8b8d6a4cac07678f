"""What the tests of both SDKs share."""

import json
import re
from pathlib import Path

from harness.paths import ROOT, SCHEMA, TOOLS, built, require
from harness.process import run

AWKWARD = ROOT / "sdk-gen" / "tests" / "awkward.json"
PROGRAMS = ROOT / "tests" / "e2e" / "support" / "sdk_programs"


def write_reference_examples(folder: Path, language: str, suffix: str) -> list[Path]:
    """Saves each example in the reference pages of both schemas as a program."""
    programs = []
    for schema in (SCHEMA, AWKWARD):
        pages = folder / f"{schema.stem}-pages"
        run(built("steady-sdk-gen"), "docs", "--schema", schema, "--out", pages, env={})
        declared = json.loads(schema.read_text("utf-8"))
        found = {
            "_".join([schema.stem, *page.relative_to(pages).with_suffix("").parts]): block[2]
            for page in pages.rglob("*.md")
            if (block := re.search(rf"(?ms)^(`+){language}\n(.*?)^\1$", page.read_text("utf-8")))
        }
        assert len(found) == len(declared["resources"]) + len(declared["functions"])
        for name, code in found.items():
            programs.append(folder / f"{name}{suffix}")
            programs[-1].write_text(code, "utf-8")
    return programs


def schemas_for_pulumi(folder: Path) -> list[Path]:
    """Both schemas, without what Pulumi's generators make invalid code of, or treat otherwise."""
    schema = json.loads(AWKWARD.read_text("utf-8"), object_hook=_without_prose)
    del schema["functions"]["odd:index:delete"]
    del schema["provider"]["inputProperties"]["mode"]
    widget = schema["resources"]["odd:index:Widget"]
    for name in ("self", "property", "str", "outputs", "args", "opts"):
        del widget["inputProperties"][name], widget["properties"][name]
    tame = folder / AWKWARD.name
    tame.write_text(json.dumps(schema), "utf-8")
    return [SCHEMA, tame]


def _without_prose(entry: dict[str, object]) -> dict[str, object]:
    prose = ("description", "deprecationMessage")
    return {key: value for key, value in entry.items() if key not in prose}


def pulumi_codegen(language: str, schema: Path, folder: Path) -> None:
    """Runs the generator of the newest Pulumi."""
    codegen = require(TOOLS / "pulumi-codegen" / "bin" / "codegen", "install-pulumi-codegen")
    run(codegen, language, schema, folder, env={})
