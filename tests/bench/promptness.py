"""How soon every host has exited, once something has ended the job."""

from __future__ import annotations

import os
import signal
import time
from functools import partial
from typing import Callable

from cluster import cluster
from figures import Target, interleave, row, table

from testbed import Host, Job, python

HOSTS = 3
SLOTS = 2
UP = "import sys, time; from mpi4py import MPI; MPI.COMM_WORLD.Barrier(); print('up')\n"
STAMP = "print('at', time.monotonic())"


def start(hosts: list[Host], pushed: bool, code: str) -> Job:
    return Job(hosts, "--slots", str(SLOTS), *python(UP + code), pushed=pushed)


def last_exit(job: Job, status: int) -> float:
    return max(command.ended for command in job.expect(status).commands)


def last_stamp(job: Job) -> float:
    return max(float(line.split()[-1]) for line in job.lines() if "] at " in line)


def after_code(code: str, status: int, hosts: list[Host], pushed: bool) -> float:
    job = start(hosts, pushed, code)
    return last_exit(job, status) - last_stamp(job)


def after_signal(
    victim: Callable[[Job], int], signo: int, status: int, hosts: list[Host], pushed: bool
) -> float:
    job = start(hosts, pushed, "time.sleep(999)").wait_for("] up", HOSTS * SLOTS)
    pid = victim(job)
    began = time.monotonic()
    os.kill(pid, signo)
    return last_exit(job, status) - began


EVENTS = {
    "the last rank succeeds": partial(after_code, f"MPI.Finalize(); {STAMP}", 0),
    "a rank raises": partial(
        after_code, f"if MPI.COMM_WORLD.rank == 3: {STAMP}; 1 / 0\nMPI.COMM_WORLD.Barrier()", 1
    ),
    "SIGTERM on the leader": partial(after_signal, lambda job: job.leader.pid, signal.SIGTERM, 143),
    "a worker's supervisor is killed": partial(
        after_signal, lambda job: job.hosts[1].find("supervisor")[1], signal.SIGKILL, 125
    ),
}


def measure() -> list[Target]:
    title = f"Until all {HOSTS} hosts have exited, in milliseconds"
    table(title, "From when", "Joined", "Pushed")
    with cluster(HOSTS) as hosts:
        for name, event in EVENTS.items():
            figures = interleave(
                {"joined": partial(event, hosts, False), "pushed": partial(event, hosts, True)}
            )
            row(name, *(figure.show(1000) for figure in figures.values()))
    return []
