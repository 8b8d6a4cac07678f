"""The manual's pages, and a reader who does what their blocks say."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.paths import ROOT, built
from harness.process import run
from harness.stack import Stack

FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
HEADING = re.compile(r"(?m)^(#+) (.*)$")
FILE_NAME = re.compile(r"Save this as `(.+)`:\n\n\Z")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    # The name in a "Save this as" before the block.
    file: str | None


class Page:
    def __init__(self, path: str | Path) -> None:
        self.path = ROOT / path
        self.text = self.path.read_text("utf-8")
        # Blocks are blanked and not removed, so that positions hold for both texts.
        self.prose = FENCE.sub(lambda block: " " * len(block[0]), self.text)
        self._headings = list(HEADING.finditer(self.prose))

    def headings(self, level: int | None = None) -> list[str]:
        return [it[2] for it in self._headings if level in (None, len(it[1]))]

    def section(self, heading: str) -> str:
        """The text up to the next heading of any level."""
        index = self.headings().index(heading)
        ends = [it.start() for it in self._headings[1:]] + [len(self.text)]
        return self.text[self._headings[index].end() : ends[index]]

    def blocks(self, heading: str) -> list[Block]:
        text = self.section(heading)
        blocks = []
        for fence in FENCE.finditer(text):
            named = FILE_NAME.search(text[: fence.start()])
            blocks.append(Block(fence[1], fence[2], named[1] if named else None))
        assert blocks, f"{self.path.name} has no block under {heading!r}"
        return blocks


def guide(name: str) -> Page:
    return Page(f"docs/guides/{name}.md")


def fragments(quotation: str) -> list[str]:
    """The fixed parts of a quoted message, in which `…` stands for what varies."""
    return [part.strip() for part in quotation.split("…") if part.strip()]


def is_quoted_from(quotation: str, output: str) -> bool:
    return bool(re.search(".*".join(map(re.escape, fragments(quotation))), output))


def quoted_errors(heading: str) -> list[str]:
    return re.findall(r"(?m)^> (.*)$", guide("errors").section(heading))


def assert_explained(output: str, heading: str) -> None:
    """Checks that the guide to errors quotes this output under `heading`."""
    assert any(is_quoted_from(it, output) for it in quoted_errors(heading)), output


def patched(program: str, diff: str) -> str:
    """Applies each run of lines between blank ones, wherever it fits."""
    for hunk in diff.split("\n\n"):
        lines = hunk.splitlines()
        old, new = ("".join(f"{it[1:]}\n" for it in lines if it[0] != sign) for sign in "+-")
        assert program.count(old) == 1, f"{old}\ndoes not occur once in\n{program}"
        program = program.replace(old, new)
    return program


def write_script(file: Path, program: str | Path, *questions: str) -> None:
    """Runs `program`, and answers yes for the commands that begin with one of `questions`."""
    answers = "".join(f"'{it}'*) set -- \"$@\" --yes ;; " for it in questions)
    agree = f'case "$*" in *--yes*|*--preview-only*) ;; {answers}esac'
    file.write_text(f'#!/bin/sh\n{agree}\nexec {shlex.quote(str(program))} "$@"\n')
    file.chmod(0o755)


def write_commands(folder: Path) -> None:
    """The debug build of both commands."""
    plugin = "pulumi-resource-steady"
    write_script(folder / plugin, built(plugin), "recover", "restore")
    write_script(folder / "steady-sim", built("steady-sim"))


class Reader:
    """Has one shell, whose folder and variables last from block to block, and are the stack's."""

    def __init__(self, stack: Stack, installed: bool = True) -> None:
        self.stack = stack
        self._variables = stack.folder.with_name("variables")
        commands = stack.folder.with_name("commands")
        commands.mkdir()
        cli = shutil.which("pulumi", path=stack.env["PATH"])
        write_script(commands / "pulumi", cli, "up", "refresh", "destroy", "state move", "stack rm")
        if installed:
            write_commands(commands)
        stack.env["PATH"] = f"{commands}:{stack.env['PATH']}"

    def follow(self, page: Page, *headings: str) -> str:
        """Does what the blocks under these headings say, and gives what the commands printed."""
        output = ""
        for block in (it for heading in headings for it in page.blocks(heading)):
            if block.language == "sh":
                output += self.shell(block.text)
            elif block.language == "text":
                for line in block.text.splitlines():
                    assert is_quoted_from(line, output), f"{line}\nis not in\n{output}"
            elif block.language == "diff":
                self.stack.write(patched(self.program, block.text))
            else:
                assert block.file or block.language == "python", f"what to do with {block}?"
                self.stack.write(block.text, block.file or "__main__.py")
        return output

    @property
    def program(self) -> str:
        return (self.stack.folder / "__main__.py").read_text("utf-8")

    def shell(self, commands: str) -> str:
        script = f"exec 2>&1\n{commands}\nenv -0 > {shlex.quote(str(self._variables))}"
        shell = ["bash", "-euo", "pipefail", "-c", script]
        output = run(*shell, env=self.stack.env, cwd=self.stack.folder)
        pairs = self._variables.read_text("utf-8").split("\0")[:-1]
        self.stack.env = dict(pair.split("=", 1) for pair in pairs)
        self.stack.folder = Path(self.stack.env["PWD"])
        return output
