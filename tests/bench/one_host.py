"""What mpiboot adds to mpirun where there is no other host to reach."""

from __future__ import annotations

from functools import partial
from typing import Iterator

import stopwatch
from cluster import cluster
from figures import Target, interleave, row, table

from testbed import Host

OURS = "mpiboot run -n 1 true"
THEIRS = "mpirun --allow-run-as-root -n 1 true"


def milliseconds(host: Host, line: str) -> float:
    return stopwatch.run([host], [stopwatch.Command(host, line.split())]).seconds * 1000


def measure() -> Iterator[Target]:
    table("One host", "Command", "Milliseconds")
    with cluster(1) as (host,):
        figures = interleave({line: partial(milliseconds, host, line) for line in (OURS, THEIRS)})
    for line, figure in figures.items():
        row(f"`{line}`", figure.show())
    extra = figures[OURS].median - figures[THEIRS].median
    yield Target("one host, beyond `mpirun true`", extra, 20, " ms")
