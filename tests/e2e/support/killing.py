"""`kill -9` of the real CLI, at a request that the simulator holds."""

import json
import shlex

from harness.process import wait_until


def kill_at(stack, sim, command="up", fault="appliedThenNoAnswer", **when):
    """False if the command ended first. Otherwise the stack is left locked."""
    sim.inject(fault, **when)
    run = stack.start(command, "--yes", "--skip-preview")
    wait_until(lambda: not run.running or any(it["fault"] for it in sim.requests()), "the request")
    was_running = run.running
    if was_running:
        run.kill()
        wait_until(lambda: "resource-steady" not in str(run.children()), "the plugin to end")
    sim.clear_faults()
    sim.clear_requests()
    return was_running


def recover(stack):
    """Gives the findings, after it has run the imports that they offer."""
    stack.run("cancel", "--yes")
    findings = json.loads(stack.steady("recover", "--yes", "--json").stdout)["resources"]
    assert not stack.export_state()["deployment"].get("pending_operations")
    for finding in findings:
        _, verb, *words = shlex.split(finding["command"] or "pulumi up")
        if verb == "import":
            stack.run("import", "--yes", "--skip-preview", *words)
    return findings


def files_with(text, stack):
    """The files in the project, the backend, the home and the temporary folder that hold it."""
    folders = [stack.folder.with_name(name) for name in ("project", "backend", "home", "tmp")]
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [it for it in files if not it.is_symlink() and text.encode() in it.read_bytes()]
