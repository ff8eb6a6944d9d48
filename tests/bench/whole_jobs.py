"""A whole job under each launcher, from nothing running until every host has exited."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import partial
from typing import Iterator

from cluster import cluster
from figures import Target, interleave, row, table
from launchers import ALLREDUCE, LAUNCHERS
from settings import HOSTS, chosen

PROGRAMS = {"true": "true", "allreduce": ALLREDUCE}
# The most that one launcher may take of another's time for `true`, by the number of hosts.
RATIOS = {
    ("joined", "mpirun"): {3: 0.7, 16: 0.5, 64: 0.5},
    ("joined", "limit"): {16: 1.5, 64: 1.5},
    ("pushed", "mpirun"): {16: 0.8},
}


def measure() -> Iterator[Target]:
    names = chosen("BENCH_LAUNCHERS", LAUNCHERS)
    programs = chosen("BENCH_PROGRAMS", PROGRAMS)
    medians: dict[tuple[str, int, str], float] = defaultdict(lambda: math.nan)
    for program in programs:
        titles = [LAUNCHERS[name].title for name in names]
        table(f"A whole job of `{program}`, in seconds", "Hosts", *titles)
        for count in HOSTS:
            with cluster(count) as hosts:
                figures = interleave(
                    {n: partial(LAUNCHERS[n].seconds, hosts, PROGRAMS[program]) for n in names}
                )
            row(count, *(figure.show() for figure in figures.values()))
            medians.update({(program, count, name): figures[name].median for name in names})

    for (ours, theirs), bounds in RATIOS.items():
        for count, bound in bounds.items():
            ratio = medians["true", count, ours] / medians["true", count, theirs]
            yield Target(f"{ours} job / {LAUNCHERS[theirs].title}, at {count} hosts", ratio, bound)
    for ours in ("joined", "pushed"):
        growth = (medians["true", 250, ours] / 250) / (medians["true", 16, ours] / 16)
        yield Target(f"{ours} job's cost per host, at 250 / at 16", growth, 1.3)
