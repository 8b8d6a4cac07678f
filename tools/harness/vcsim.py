"""govmomi's vCenter simulator, which speaks `/rest` over TLS with a certificate of its own."""

import json
import subprocess
from pathlib import Path

from harness.paths import TOOLS, require


class Vcsim:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Its standard input is ours, so it ends even if the tests are killed.
        self._process = subprocess.Popen(
            [require(TOOLS / "vcsim" / "vcsim", "install-vcsim")],
            env={"TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout
        announced: dict[str, str] = json.loads(self._process.stdout.readline())
        self.address = announced["server"]
        self.datastore = announced["datastore"]
        self.env = {
            "VSPHERE_SERVER": self.address,
            "VSPHERE_USER": announced["user"],
            "VSPHERE_PASSWORD": announced["password"],
            "VSPHERE_ALLOW_UNVERIFIED_SSL": "true",
        }

    def files(self, item: str = "*") -> dict[str, bytes]:
        """What the datastore holds of an item, or of all items."""
        found = self._folder.glob(f"**/contentlib-*/{item}/*")
        return {file.name: file.read_bytes() for file in found}

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
