"""Whether supervision slows the ranks: the time of an allreduce, with and without it."""

from __future__ import annotations

import re
from functools import partial
from typing import Iterator

from cluster import cluster
from figures import Target, interleave, row, table
from launchers import ALLREDUCE, LAUNCHERS

from testbed import Host

HOSTS = 2  # so that each rank has a core, even on a small machine
ALLREDUCES = 10000
NOISE = 0.05  # runs of one launcher differ by more than this


def microseconds(name: str, hosts: list[Host]) -> float:
    output = LAUNCHERS[name].run(hosts, ALLREDUCE, str(ALLREDUCES)).output
    return float(re.findall(rb"each took (\S+)", output)[0]) * 1e6


def measure() -> Iterator[Target]:
    table(f"An allreduce between {HOSTS} hosts", "Launcher", "Microseconds")
    with cluster(HOSTS) as hosts:
        figures = interleave({n: partial(microseconds, n, hosts) for n in ("joined", "mpirun")})
    for name, figure in figures.items():
        row(LAUNCHERS[name].title, figure.show())
    ratio = figures["joined"].median / figures["mpirun"].median
    yield Target("an allreduce's time / under bare mpirun", ratio, 1 + NOISE)
