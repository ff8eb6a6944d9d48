"""What --sync adds to a job, with 5,000 files of 4 KB on 16 hosts."""

from __future__ import annotations

import random
import shutil
import time
from typing import Iterator

from cluster import cluster
from figures import Target, interleave, row, table
from launchers import direct

from testbed import Host

HOSTS, FILES, FILE_SIZE = 16, 5000, 4096
FOLDER = "/opt/app"


def run(hosts: list[Host], env: dict[str, str], emptied: bool = False) -> float:
    for host in hosts[1:] if emptied else []:
        shutil.rmtree(host.path(FOLDER), ignore_errors=True)
    began = time.monotonic()
    commands = [each.host.start(*each.argv, env=env) for each in direct(hosts, ["true"])]
    return max(command.expect().ended for command in commands) - began


def measure() -> Iterator[Target]:
    table("A job of `true` with --sync, in seconds", "Hosts", "no --sync", "a rerun", "a first run")
    chance = random.Random(1)
    syncs = {"MPIBOOT_SYNC": FOLDER}
    with cluster(HOSTS) as hosts:
        for number in range(FILES):
            hosts[0].write(f"{FOLDER}/{number % 100}/{number}.py", chance.randbytes(FILE_SIZE))
        first = interleave({"first": lambda: run(hosts, syncs, emptied=True)})
        figures = interleave({"none": lambda: run(hosts, {}), "rerun": lambda: run(hosts, syncs)})
        row(HOSTS, *(figure.show() for figure in (figures | first).values()))
    added = figures["rerun"].median - figures["none"].median
    yield Target(f"--sync of {FILES:,} unchanged files on {HOSTS} hosts adds", added, 1, " s")
