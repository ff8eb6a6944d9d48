"""How soon a job on three test hosts starts and ends. Run it with `make bench`, as root."""

from __future__ import annotations

import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from testbed import Job, Keys, Testbed, python

REPEATS = int(os.environ.get("REPEATS", "11"))
UP = "import sys, time; from mpi4py import MPI; MPI.COMM_WORLD.Barrier(); print('up')\n"
STAMP = "print('at', time.monotonic())"


def last_exit(commands):
    for command in commands:
        command.wait()
    return max(command.ended for command in commands)


def last_stamp(job):
    return max(float(line.split()[-1]) for line in job.lines() if "] at " in line)


def whole_job(hosts, pushed):
    job = Job(hosts, "--slots", "2", "true", pushed=pushed).expect()
    return last_exit(job.commands) - min(command.began for command in job.commands)


def after_success(hosts, pushed):
    job = Job(hosts, "--slots", "2", *python(f"{UP}MPI.Finalize(); {STAMP}"), pushed=pushed)
    return last_exit(job.expect().commands) - last_stamp(job)


def after_exception(hosts, pushed):
    code = f"{UP}if MPI.COMM_WORLD.rank == 3: {STAMP}; 1 / 0\nMPI.COMM_WORLD.Barrier()"
    job = Job(hosts, "--slots", "2", *python(code), pushed=pushed)
    return last_exit(job.expect(1).commands) - last_stamp(job)


def after(event, status):
    def measure(hosts, pushed):
        job = Job(hosts, "--slots", "2", *python(f"{UP}time.sleep(999)"), pushed=pushed)
        job.wait_for("up", 6)
        pid, signo = event(job)
        began = time.monotonic()
        os.kill(pid, signo)
        return last_exit(job.expect(status).commands) - began

    return measure


MEASURES = {
    "a whole job of `true`": whole_job,
    "the last rank succeeds": after_success,
    "a rank raises": after_exception,
    "SIGTERM on the leader": after(lambda job: (job.leader.pid, signal.SIGTERM), 143),
    "a worker's supervisor is killed": after(
        lambda job: (job.hosts[1].find("supervisor")[1], signal.SIGKILL), 125
    ),
}


def main():
    print("| Until every host has exited, from | Joined | Pushed |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as shared, tempfile.TemporaryDirectory() as keys:
        with Testbed(shared, Keys(Path(keys))) as testbed:
            hosts = testbed.servers("a", "b", "c")
            for name, measure in MEASURES.items():
                cells = []
                for pushed in (False, True):
                    times = [measure(hosts, pushed) for _ in range(REPEATS)]
                    cells.append(f"{statistics.median(times):.2f} s ({max(times):.2f})")
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
