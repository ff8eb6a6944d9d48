"""How fast the ranks' output reaches the leader's stdout, with every line tagged."""

from __future__ import annotations

from functools import partial
from typing import Iterator

from cluster import cluster
from figures import NoFigureError, Target, interleave, row, table
from launchers import LAUNCHERS

from testbed import Host

HOSTS = 3
LINE = "x" * 99
LINES = 500_000  # from each rank


def megabytes_a_second(name: str, hosts: list[Host]) -> float:
    """The time of a job that prints nothing is taken off, since the launchers differ in it."""
    launcher = LAUNCHERS[name]
    size = LINES * (len(LINE) + 1)
    run = launcher.run(hosts, "sh", "-c", f"yes {LINE} | head -c {size}")
    if run.output.count(b"x") < HOSTS * LINES * len(LINE):
        raise NoFigureError("lost output")
    return HOSTS * size / 1e6 / (run.seconds - launcher.seconds(hosts, "true"))


def measure() -> Iterator[Target]:
    table(f"Output from {HOSTS} hosts, in lines of {len(LINE) + 1} bytes", "Launcher", "MB/s")
    names = ("joined", "pushed", "mpirun")
    with cluster(HOSTS) as hosts:
        figures = interleave({name: partial(megabytes_a_second, name, hosts) for name in names})
    for name, figure in figures.items():
        row(LAUNCHERS[name].title, figure.show())
    for name in ("joined", "pushed"):
        ratio = figures[name].median / figures["mpirun"].median
        yield Target(f"{name} job's output / `mpirun --tag-output`", ratio, 1, at_least=True)
