"""Fails if a folder of Rust modules is part of a circle of imports: `make lint-rust`.

Files in one folder may import each other, and a module may import what encloses it.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

PATH = re.compile(r"\b(crate|super(?:::super)*)((?:::\w+)*)(?:::\{([^}]*)\})?")


class Crate:
    def __init__(self, root: Path) -> None:
        self.files: dict[Module, Path] = {}
        for file in root.rglob("*.rs"):
            parts = file.relative_to(root).with_suffix("").parts
            self.files[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = file

    def code(self, module: Module) -> str:
        """Without comments and unit tests."""
        text = self.files[module].read_text().split("#[cfg(test)]\nmod tests")[0]
        return re.sub(r"//.*", "", text)

    def imports(self, module: Module) -> Iterator[Module]:
        for start, middle, names in PATH.findall(self.code(module)):
            base = () if start == "crate" else module[: len(module) - start.count("super")]
            for name in names.split(","):
                yield self.source_of((*base, *re.findall(r"\w+", f"{middle} {name}")))

    def source_of(self, path: Module) -> Module:
        """The module that a path leads to, past one re-export."""
        known = max(
            (path[:end] for end in range(len(path) + 1) if path[:end] in self.files), key=len
        )
        if known == path:
            return known
        export = re.search(rf"use (?:self::)?(\w+)::[^;]*\b{path[len(known)]}\b", self.code(known))
        return (*known, export[1]) if export and (*known, export[1]) in self.files else known

    def siblings_used(self) -> dict[Module, set[Module]]:
        """Each import counts between the two siblings that hold its ends."""
        used = defaultdict(set)
        for module in self.files:
            for target in self.imports(module):
                pairs = enumerate(zip(module, target, strict=False), 1)
                if depth := next((depth for depth, (a, b) in pairs if a != b), None):
                    used[module[:depth]].add(target[:depth])
        return used

    def circles(self) -> Iterator[list[Module]]:
        used = self.siblings_used()
        for folder in (module for module, file in self.files.items() if file.name == "mod.rs"):
            ways, seen = [[folder]], set[Module]()
            for way in ways:
                if folder in used[way[-1]]:
                    yield [*way, folder]
                    break
                ways += [[*way, step] for step in used[way[-1]] - seen]
                seen |= used[way[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", type=Path, help="folders that hold a lib.rs")
    sys.exit(
        "\n".join(
            f"{root}: {' imports '.join('::'.join(module) for module in circle)}"
            for root in parser.parse_args().roots
            for circle in Crate(root).circles()
        )
        or None
    )


if __name__ == "__main__":
    main()
