"""Writes fixtures/<area>.txt from `add_cases` in each <area>_cases.py. Needs NumPy, SciPy, ml_dtypes and PyTorch."""

import argparse
import importlib
from pathlib import Path

from fixture import Cases

HERE = Path(__file__).parent


def main() -> None:
    known = sorted(path.stem.removesuffix("_cases") for path in HERE.glob("*_cases.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"by default all: {', '.join(known)}")
    for area in parser.parse_args().areas or known:
        cases = Cases(area)
        importlib.import_module(f"{area}_cases").add_cases(cases)
        size = (HERE / "fixtures" / f"{area}.txt").write_text(cases.text())
        print(f"{area}: {size // 1024} KiB")


if __name__ == "__main__":
    main()
