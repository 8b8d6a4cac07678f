"""Runs the real CLI for the `histories` program, which draws a history and judges it."""

import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.cli import Json, Run, name_of
from harness.paths import TOOLS, built
from harness.stack import PROJECT, STACK, Stack

PROGRAM = Path(__file__).with_name("history_program")


def play(case: str, seed: int, release: str, make_stack: Callable[..., Stack]) -> int:
    """Fails on a violation, or if the CLI differs from the model. Gives the number of questions."""
    arguments = [f"--case={case}", f"--seed={seed}", "--count=1", f"--remote={release}"]
    pipe, commands, questions = subprocess.PIPE, Commands(make_stack), 0
    with subprocess.Popen(
        [built("histories"), *arguments],
        env={"STEADY_TOOLS": str(TOOLS)},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        text=True,
    ) as judge:
        for line in judge.stdout:
            question, questions = json.loads(line), questions + 1
            answer = getattr(commands, question["command"])(**question["arguments"])
            print(json.dumps(answer), file=judge.stdin, flush=True)
        verdict = judge.stderr.read()
    assert judge.returncode == 0, verdict
    return questions


def urn(token: str, name: str) -> str:
    return f"urn:pulumi:{STACK}::{PROJECT}::{token}::{name}"


class Commands:
    """One method for each question."""

    def __init__(self, make_stack: Callable[..., Stack]) -> None:
        self._make_stack = make_stack

    def start(self, environment: Mapping[str, str]) -> None:
        self._stack = self._make_stack(PROGRAM, env=dict(environment))
        self._stack.install_plugin(built("pulumi-resource-steady"))

    def up(self, program: Sequence[Json], flags: Json) -> Json:
        self._stack.write(json.dumps({"program": program, "flags": flags}), "request.json")
        self._stack.write("{}", "ids.json")
        urns = {declared["name"]: urn(declared["token"], declared["name"]) for declared in program}
        targets = [urns[name] for name in flags["targets"]]
        if targets:
            targets.append(urn("pulumi:providers:steady", "second"))
        outcome = self._change(
            "up",
            "--parallel=1",
            f"--refresh={flags['refresh']}",
            f"--continue-on-error={flags['continue_on_error']}",
            *(f"--target={target}" for target in targets),
            *(f"--replace={urns[name]}" for name in flags["replace"]),
        )
        ids = json.loads((self._stack.folder / "ids.json").read_text())
        return outcome | {
            "ids": {name: ids[name] for name in flags["targets"] or ids if name in ids}
        }

    def destroy(self, flags: Json) -> Json:
        targets = {it["urn"] for it in self._entries() if name_of(it["urn"]) in flags["targets"]}
        going_on = f"--continue-on-error={flags['continue_on_error']}"
        return self._change("destroy", going_on, *(f"--target={target}" for target in targets))

    def refresh(self) -> Json:
        return self._change("refresh")

    def import_resource(self, token: str, name: str, id: str) -> Json:
        return self._change("import", "--protect=false", "--generate-code=false", token, name, id)

    def forget(self, name: str) -> None:
        (entry,) = {entry["urn"] for entry in self._entries() if name_of(entry["urn"]) == name}
        self._stack.run("state", "delete", "--yes", entry)

    def entries(self) -> list[Json]:
        return [
            {"name": name_of(it["urn"]), "id": it["id"], "condemned": it.get("delete", False)}
            for it in self._entries()
        ]

    def _entries(self) -> list[Any]:
        stored = self._stack.export_state()["deployment"].get("resources") or []
        return [entry for entry in stored if entry["type"].startswith("steady:")]

    def _change(self, command: str, *arguments: str) -> Json:
        run = self._stack.start(command, "--yes", "--skip-preview", *arguments).wait(fails=None)
        operations = {step["op"] for step in run.steps if step["type"].startswith("steady:")}
        return {"changed": bool(operations - {"same"}), "ids": {}, "errors": errors_of(run)}


def errors_of(run: Run) -> list[tuple[str, str]]:
    """Those of steady's resources come first."""
    errors = [event for event in run.events("diagnosticEvent") if event["severity"] == "error"]
    own = [(name_of(it["urn"]), it["message"]) for it in errors if "::steady:" in it.get("urn", "")]
    return own or ([("", run.output)] if run.exit_code() != 0 else [])
