"""Compares the times of `mpiboot bench` with mpi4py's for the same calls, on two test hosts.

Run it with `make bench-agreement`, on a machine that is otherwise idle. The two take turns, each
time in a new job, and agree if the middle halves of their times overlap. On a busy machine, add
RATE=100mbit, which limits the link so that it decides the times and the CPUs do not.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from testbed import Host, Job, Keys, Testbed, python

REPEATS = int(os.environ.get("REPEATS", "11"))
RATE = os.environ.get("RATE")
WARMUP_ITERS = 2


class Case(NamedTuple):
    collective: str
    size: int
    iters: int


CASES = [
    Case("allreduce", 1 << 10, 200),
    Case("allreduce", 1 << 20, 20),
    Case("allreduce", 32 << 20, 3),
    Case("broadcast", 1 << 20, 20),
    Case("allgather", 1 << 20, 20),
    Case("reduce-scatter", 1 << 20, 20),
    Case("alltoall", 1 << 20, 20),
    Case("sendrecv", 1 << 20, 20),
]
if RATE:
    CASES = [case._replace(iters=5) for case in CASES if case.size == 1 << 20]

# It shares no code with mpiboot bench, and reads MPI's clock.
MPI4PY = """
import sys
from array import array
from functools import partial
from mpi4py import MPI

world = MPI.COMM_WORLD
collective, (size, iters, warmup_iters) = sys.argv[1], map(int, sys.argv[2:])
whole, result = (array("f", [1]) * (size // 4) for _ in range(2))
chunk = array("f", [1]) * (size // 4 // world.size)
after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
call = {
    "allreduce": partial(world.Allreduce, whole, result),
    "broadcast": partial(world.Bcast, whole),
    "allgather": partial(world.Allgather, chunk, result),
    "reduce-scatter": partial(world.Reduce_scatter_block, whole, chunk),
    "alltoall": partial(world.Alltoall, whole, result),
    "sendrecv": partial(world.Sendrecv, whole, after, 0, result, before),
}[collective]

for _ in range(warmup_iters):
    call()
world.Barrier()
began = MPI.Wtime()
for _ in range(iters):
    call()
print((MPI.Wtime() - began) / iters * 1e6)
"""


def by_bench(hosts: list[Host], case: Case) -> float:
    sizes = ["-b", str(case.size), "-e", str(case.size)]
    iters = ["--iters", str(case.iters), "-w", str(WARMUP_ITERS)]
    job = Job(hosts, "--collective", case.collective, *sizes, *iters, "--json", command="bench")
    [row] = json.loads(job.expect().leader.out)["bench"]["rows"]
    return float(row["out_of_place"]["time"])


def by_mpi4py(hosts: list[Host], case: Case) -> float:
    job = Job(hosts, "--no-tag-output", *python(MPI4PY, *map(str, [*case, WARMUP_ITERS])))
    return statistics.mean(map(float, job.expect().lines()))


def compare(hosts: list[Host], case: Case) -> bool:
    turns = [(by_bench(hosts, case), by_mpi4py(hosts, case)) for _ in range(REPEATS)]
    ours, theirs = (statistics.quantiles(times, n=4) for times in zip(*turns))
    agree = ours[0] <= theirs[2] and theirs[0] <= ours[2]
    cells = [
        case.collective,
        f"{case.size >> 20}M" if case.size >> 20 else f"{case.size >> 10}K",
        *(f"{median:.1f} ({low:.1f} to {high:.1f})" for low, median, high in (ours, theirs)),
        f"{ours[1] / theirs[1]:.2f}",
        "yes" if agree else "no",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return agree


def main() -> int:
    print("| Collective | Size | bench, us | mpi4py, us | Ratio | Agree |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as shared:
        with Testbed(shared, Keys(Path(shared))) as testbed:
            hosts = testbed.add("a", "b")
            for host in hosts if RATE else []:
                host.run(*f"tc qdisc add dev eth0 root tbf rate {RATE} burst 32k limit 4m".split())
            disagreements = sum(not compare(hosts, case) for case in CASES)
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
