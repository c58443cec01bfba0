"""Runs clang-tidy on all C++ code, in few pieces, since each piece costs a walk through every header that it includes.

usage: python3 tests/system/sources/tidy.py BUILD_FOLDER [REGULAR_EXPRESSION]
"""

import json
import re
import sys
from pathlib import Path

from commands import run_all

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
# The one program whose functions are planned and unrolled, so that the checks see the engine instantiated.
WITH_ENGINE = ROOT / "examples/uncertain.cpp"
build = Path(sys.argv[1]).resolve()
entries = {Path(entry["file"]): entry for entry in json.loads((build / "compile_commands.json").read_text())}


def join_library():
    """Makes one file of all the headers and the other examples, with a database that compiles it."""
    examples = sorted(set(ROOT.glob("examples/*.cpp")) - {WITH_ENGINE})
    lines = [f'#include "{header}"' for header in sorted(ROOT.glob("include/**/*.hpp"))]
    lines += [line for path in examples for line in re.findall(r"^#include .*", path.read_text(), re.MULTILINE)]
    lines += [f'namespace example_{path.stem} {{ namespace {{\n#include "{path}"\n}} }}' for path in examples]
    (build / "library").mkdir(exist_ok=True)
    joined = build / "library/library.cpp"
    joined.write_text("// NOLINTBEGIN\n" + "\n".join(lines) + "\n// NOLINTEND\n")

    # This example has the most libraries. In a namespace, `main` is an unused function that lacks a return.
    entry = entries[ROOT / "examples/sharded_mlp.cpp"]
    command = re.sub(r"-DWEFT_DETAIL_EXTERN_\S+", "", entry["command"].replace(entry["file"], str(joined)))
    command += f" -I{ROOT / 'examples'} -Wno-return-type -Wno-unused-function"
    entry = entry | {"file": str(joined), "command": command}
    (joined.parent / "compile_commands.json").write_text(json.dumps([entry]))
    return joined


def tidy(file, settings, database=build):
    without_engine = [] if file == WITH_ENGINE else [f"--extra-arg-before=-I{HERE / 'without_engine'}"]
    return [
        "clang-tidy-19",
        "--quiet",
        "-p",
        database,
        f"--config-file={settings / '.clang-tidy'}",
        *without_engine,
        file,
    ]


library = join_library()
commands = {"library": tidy(library, ROOT, library.parent), "engine": tidy(WITH_ENGINE, ROOT)}
for file in sorted(entries, key=lambda file: "xtensor" not in file.name):  # That one takes longest.
    if "Unity" in file.parts or ROOT / "tests" in file.parents:
        commands[str(file.relative_to(build if "Unity" in file.parts else ROOT))] = tidy(file, ROOT / "tests")
run_all({name: command for name, command in commands.items() if re.search("".join(sys.argv[2:]), name)})
