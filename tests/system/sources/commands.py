"""Runs commands on every core."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def run_all(commands):
    """Starts the commands of a dictionary in order, prints the output of those that fail, and exits if any did."""

    def fails(name):
        start = time.monotonic()
        result = subprocess.run(
            commands[name], check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        outcome = f"FAILED\n{result.stdout}" if result.returncode else f"{time.monotonic() - start:.1f} s"
        print(f"{name}: {outcome}", flush=True)
        return result.returncode != 0

    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # as in cmake/build.sh
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(pool.map(fails, commands))
    if failures:
        sys.exit(f"{failures} of {len(commands)} failed")
