"""Runs the benchmark's parts, and then lists each target with what was measured."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import time
import traceback

import arrival
import asking_a_job
import collectives
import footprint
import one_host
import output
import promptness
import recovery
import syncing
import whole_jobs
from figures import Target, row, table
from settings import chosen

from testbed import IS_ROOT, PATH

PARTS = {
    part.__name__: part.measure
    for part in (
        whole_jobs,
        one_host,
        arrival,
        footprint,
        collectives,
        output,
        promptness,
        recovery,
        asking_a_job,
        syncing,
    )
}


def introduce() -> None:
    mpi = subprocess.check_output(["mpirun", "--version"], env={"PATH": PATH}, text=True)
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores, Linux {platform.release()}, {mpi.splitlines()[0]}.")
    print("A cell gives the median, then the range and the number of runs.")


def main() -> int:
    """A missed target is a result. Only a part that breaks is a failure."""
    if not IS_ROOT:
        sys.exit("the benchmark needs root, to run sshd on its test hosts")
    names = chosen("BENCH_PARTS", PARTS)
    began = time.monotonic()
    introduce()
    targets: list[Target] = []
    broken = []
    for name in names:
        try:
            targets += PARTS[name]()
        except Exception:
            traceback.print_exc()
            broken.append(name)

    table("Targets", "Measure", "Target", "Measured", "Holds")
    for target in targets:
        row(*target.cells())
    print(f"\nThat took {time.monotonic() - began:.0f} s.")
    if broken:
        print("These parts broke:", *broken)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
