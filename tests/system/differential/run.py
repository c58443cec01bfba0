"""Generates random functions, builds them at -O2, and compares them with the reference evaluator.

usage: python3 tests/system/differential/run.py BUILD_FOLDER [FIRST_SEED [COUNT]]
"""

import argparse
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from generate import FEATURED, generate

PER_FILE = 10  # A file's functions share the time to parse weft, and a longer file would take gigabytes.
PROLOGUE = """#include "system/differential/subject.hpp"

using namespace weft;
using differential::enrol, differential::Tensors;

"""


def write_sources(folder, functions):
    """Leaves a file alone if it has the right text, so that it is not built again."""
    folder.mkdir(parents=True, exist_ok=True)
    groups = [functions[start : start + PER_FILE] for start in range(0, len(functions), PER_FILE)]
    texts = {folder / f"from_{group[0].seed}.cpp": PROLOGUE + "\n".join(f.source() for f in group) for group in groups}
    for path in folder.iterdir():
        if texts.get(path) != path.read_text():
            path.unlink()
    for path, text in texts.items():
        if not path.exists():
            path.write_text(text)


def check(program, folder, function, tally):
    cases = folder / f"{function.seed}.txt"
    cases.write_text(function.cases_text())
    with cases.open() as lines:
        result = subprocess.run([program, str(function.seed)], stdin=lines, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        tally.update({what: int(count) for count, what in (line.split(" ", 1) for line in result.stdout.splitlines())})
        return True
    crash = signal.strsignal(-result.returncode) if result.returncode < 0 else ""
    print(f"== Seed {function.seed} FAILED: {result.stdout.strip()}{crash}")
    print(result.stderr.split("\n\n")[-1], function.source(), sep="\n")
    print(f"To run it again: {program} {function.seed} < {cases}")
    print(f"To build it alone: ./dev differential {function.seed} 1\n", flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder that CMake has configured")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=len(FEATURED), help="how many functions")
    options = parser.parse_args()
    if options.first < 0 or options.count < 1:
        parser.error("the first seed must be at least 0, and the count at least 1")

    functions = [generate(seed) for seed in range(options.first, options.first + options.count)]
    folder = options.build / "tests/generated"
    write_sources(folder, functions)
    if subprocess.run(["cmake", "--build", options.build, "--target", "differential"], check=False).returncode:
        sys.exit(f"The functions do not build. They are in {folder}, each named after its seed.")

    tally = Counter()
    failed = [f.seed for f in functions if not check(options.build / "tests/differential", folder, f, tally)]
    print(f"{len(functions)} functions:", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    if failed:
        sys.exit(f"These seeds failed: {failed}")
    if tally["undecided"] > tally["exact"] + tally["within rounding"]:
        sys.exit("Most cases showed nothing, since rounding could explain any result.")


main()
