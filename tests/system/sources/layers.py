"""Checks that each folder of include/weft includes only those on lower lines of the table in docs/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LIBRARY = ROOT / "include/weft"

section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
rows = [re.findall(r"`(\w+)/`", line.split("|")[1]) for line in section.splitlines() if line.startswith("| `")]
height = {folder: len(rows) - number for number, row in enumerate(rows) for folder in row}


def includes(header):
    return re.findall(r'^#include "weft/(.*)"', header.read_text(), re.MULTILINE)


def folders_of(name):
    """A public header, such as weft.hpp, stands for the folders that it includes."""
    return {name.split("/")[0]} if "/" in name else set().union(*map(folders_of, includes(LIBRARY / name)))


faults = []
for folder in sorted(path for path in LIBRARY.iterdir() if path.is_dir()):
    if folder.name not in height:
        faults.append(f"{folder.name}/ is not in the table")
        continue
    for header in sorted(folder.rglob("*.hpp")):
        for name in includes(header):
            if any(height.get(other, 0) >= height[folder.name] for other in folders_of(name) - {folder.name}):
                faults.append(f"{header.relative_to(LIBRARY)} includes {name}, which is not on a lower line")
sys.exit("\n".join(faults) or None)
