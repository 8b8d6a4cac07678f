"""Stands before pip on a program's path, and repeats pip's answer to a question asked before.

The Python host runs `pip list` on every `up` and `preview`, which is a third of their cost.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

others = [p for p in os.environ["PYTHONPATH"].split(os.pathsep) if p != str(Path(__file__).parent)]
os.environ["PYTHONPATH"] = os.pathsep.join(others)
command = [sys.executable, "-m", "pip", *sys.argv[1:]]
if sys.argv[1:2] != ["list"]:
    os.execv(sys.executable, command)

question = hashlib.sha256(repr([command, others]).encode()).hexdigest()
answer = Path(os.environ["STEADY_TEST_PIP_ANSWERS"], question)
if not answer.exists():
    draft = answer.with_suffix(f".{os.getpid()}")
    draft.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    draft.replace(answer)
sys.stdout.buffer.write(answer.read_bytes())
