"""Compiles each header of include/weft alone.

The public headers start from nothing. The others start from the precompiled headers of other libraries, so this finds
a header of weft that they forget, but not a standard one.

usage: python3 tests/system/sources/headers.py SCRATCH_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

from commands import run_all

INCLUDE = Path(__file__).resolve().parents[3] / "include"
scratch = Path(sys.argv[1])
scratch.mkdir(parents=True, exist_ok=True)

mpi = subprocess.check_output(["mpicxx", "--showme:incdirs"], text=True).split()
compiler = ["clang++-19", "-std=c++20", "-Wall", "-Wextra", "-Wconversion", "-Werror", f"-I{INCLUDE}"]
compiler += ["-DOMPI_SKIP_MPICXX", *(f"-isystem{folder}" for folder in ["/usr/include/eigen3", *mpi])]

texts = {str(path.relative_to(INCLUDE)): path.read_text() for path in sorted(INCLUDE.rglob("*.hpp"))}
public = [name for name in texts if name.count("/") == 1]
# Nothing of weft precedes the first header that another includes, so that one is compiled alone on the way.
first = {found[1] for text in texts.values() if (found := re.search(r'^#include "(.*)"', text, re.MULTILINE))}
inner = [name for name in texts if name not in public and name not in first]

others = {line for name in texts.keys() - public for line in re.findall(r"^#include <\S*>", texts[name], re.MULTILINE)}
# Some are another operating system's.
guarded = [f"#if __has_include({line.split()[1]})\n{line}\n#endif\n" for line in sorted(others)]
(scratch / "others.hpp").write_text("".join(guarded))
precompiled = scratch / "others.pch"
subprocess.run([*compiler, "-fpch-instantiate-templates", scratch / "others.hpp", "-o", precompiled], check=True)


def alone(name, *options):
    return [*compiler, *options, "-fsyntax-only", "-include", name, "-x", "c++", "/dev/null"]


# Some classes define their members over several inner headers. Only a public one must bring in all of them.
in_part = ["-include-pch", precompiled, "-Wno-undefined-inline"]
run_all({name: alone(name) for name in public} | {name: alone(name, *in_part) for name in inner})
