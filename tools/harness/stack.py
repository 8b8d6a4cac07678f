"""A Pulumi project with one stack, its own home and its own file backend."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent

from harness.cli import Json, Run, is_declared, name_of
from harness.paths import VERSION, built, program_python
from harness.process import Process

PROJECT = "test"
STACK = "dev"


class Stack:
    """Commands must succeed, or fail if given `fails=True`. Other arguments go to the CLI."""

    def __init__(
        self, cli: Path, root: Path, env: Mapping[str, str], record_calls: bool = False
    ) -> None:
        self._cli = cli
        self._root = root
        self._record_calls = record_calls
        self._runs: list[Process] = []
        self.folder = root / "project"
        for name in ("project", "home", "backend", "tmp", "logs"):
            (root / name).mkdir()
        python = program_python()
        # Commands get these variables and no others. A test may change them between commands.
        self.env = {
            "PATH": os.pathsep.join([str(python.parent), str(cli.parent), os.environ["PATH"]]),
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "PYTHONUTF8": "1",
            # The Python host runs `pip list`, which would ask the internet for a newer pip.
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PULUMI_HOME": str(root / "home" / ".pulumi"),
            "PULUMI_BACKEND_URL": f"file://{root / 'backend'}",
            "PULUMI_CONFIG_PASSPHRASE": "test",
            "PULUMI_PYTHON_CMD": str(python),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
            "PULUMI_DEBUG_COMMANDS": "true",  # Unlocks --event-log.
            **env,
        }

    def install_plugin(self, plugin: Path, version: str = VERSION) -> None:
        folder = Path(self.env["PULUMI_HOME"], "plugins", f"resource-steady-v{version}")
        folder.mkdir(parents=True)
        (folder / "pulumi-resource-steady").symlink_to(plugin)

    def add_python_path(self, folder: Path) -> None:
        """Lets the program import what is in `folder`, in preference to what it had."""
        paths = [str(folder), self.env.get("PYTHONPATH")]
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def write(self, text: str, name: str = "__main__.py") -> None:
        """Writes or replaces a file of the project, without its common indentation."""
        (self.folder / name).write_text(dedent(text), "utf-8")

    def copy(self, project: Path) -> None:
        leftovers = shutil.ignore_patterns("__pycache__", "node_modules", "venv", ".venv")
        shutil.copytree(project, self.folder, ignore=leftovers, dirs_exist_ok=True)

    def init(self) -> None:
        if not (self.folder / "Pulumi.yaml").exists():
            self.write(f"name: {PROJECT}\nruntime: python\n", "Pulumi.yaml")
        self.run("stack", "init", STACK)

    def start(self, *arguments: str) -> Run:
        """Starts any command and returns at once, for a test that interrupts or kills it."""
        logs = Path(tempfile.mkdtemp(prefix=f"{len(self._runs):02}-", dir=self._root / "logs"))
        run = Run(self._cli, arguments, self.env, self.folder, logs, self._record_calls)
        self._runs.append(run)
        return run

    def run(self, *arguments: str, fails: bool = False) -> Run:
        return self.start(*arguments).wait(fails)

    def start_steady(self, *arguments: str) -> Process:
        """Starts one of the plugin's own commands in the project's folder."""
        logs = Path(tempfile.mkdtemp(prefix="steady-", dir=self._root / "logs"))
        command = Process(
            [built("pulumi-resource-steady"), *arguments], self.env, self.folder, logs
        )
        self._runs.append(command)
        return command

    def steady(self, *arguments: str, fails: bool = False) -> Process:
        command = self.start_steady(*arguments)
        assert (command.exit_code() != 0) == fails, command.stdout + command.stderr
        return command

    def preview(self, *arguments: str, fails: bool = False) -> Run:
        return self.run("preview", *arguments, fails=fails)

    def start_up(self, *arguments: str) -> Run:
        return self._start_change("up", *arguments)

    def up(self, *arguments: str, fails: bool = False) -> Run:
        return self.start_up(*arguments).wait(fails)

    def refresh(self, *arguments: str, fails: bool = False) -> Run:
        return self._start_change("refresh", *arguments).wait(fails)

    def destroy(self, *arguments: str, fails: bool = False) -> Run:
        return self._start_change("destroy", *arguments).wait(fails)

    def import_resource(
        self, token: str, name: str, id: str, *arguments: str, fails: bool = False
    ) -> Run:
        """Imports unprotected, so that the stack can be destroyed."""
        command = ("import", token, name, id, "--protect=false", *arguments)
        return self._start_change(*command).wait(fails)

    def set_config(self, values: Mapping[str, str], secret: bool = False) -> None:
        flag = "--secret" if secret else "--plaintext"
        self.run("config", "set-all", *(f"{flag}={key}={value}" for key, value in values.items()))

    def outputs(self) -> Json:
        """The program's exports, with secrets in clear."""
        return dict(json.loads(self.run("stack", "output", "--json", "--show-secrets").stdout))

    def export_state(self, *arguments: str) -> Json:
        return dict(json.loads(self.run("stack", "export", *arguments).stdout))

    def import_state(self, state: Json) -> None:
        file = self._root / "state.json"
        file.write_text(json.dumps(state))
        self.run("stack", "import", f"--file={file}")

    def resources(self, *arguments: str) -> dict[str, Json]:
        """The state of the program's own resources, by name."""
        stored = self.export_state(*arguments)["deployment"].get("resources", [])
        declared = [resource for resource in stored if is_declared(resource["urn"])]
        by_name = {name_of(resource["urn"]): resource for resource in declared}
        assert len(by_name) == len(declared), "resources share a name: use export_state"
        return by_name

    def close(self) -> None:
        for run in self._runs:
            run.close()

    def _start_change(self, *arguments: str) -> Run:
        # A preview would double the cost. Pass --skip-preview=false to get one.
        return self.start(arguments[0], "--yes", "--skip-preview", *arguments[1:])
