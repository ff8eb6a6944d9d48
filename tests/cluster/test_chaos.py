"""Seeded faults at random moments. CHAOS_ROUNDS and CHAOS_SEED choose how many, and which."""

import contextlib
import os
import random
import signal
import time

import pytest

from testbed import Job, python, wait_until

FIRST = int(os.environ.get("CHAOS_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("CHAOS_ROUNDS", "12")))

PROGRAM = """import os, time
from mpi4py import MPI
for step in range(10):
    print("step", MPI.COMM_WORLD.allreduce(step))
    time.sleep(0.01)
open(f"done-{MPI.COMM_WORLD.rank}", "w")"""
LIMITS = ["--peer-timeout", "2", "--grace", "1"]


def send(signo, *programs, first=0, last=1):
    def fault(host):
        for pid in [pid for program in programs for pid in host.find(program)][first:last]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signo)

    return fault


EVERYTHING = ("mpiboot", "supervisor", "mpirun", "orted", "keeper", "python3")

# Each fault, and whether its host stays in touch with the others.
FAULTS = {
    "kill a rank": (send(signal.SIGKILL, "python3"), True),
    "crash a rank": (send(signal.SIGSEGV, "python3"), True),
    "kill a keeper": (send(signal.SIGKILL, "keeper"), True),
    "kill mpi": (send(signal.SIGKILL, "mpirun", "orted"), True),
    "stop the command": (send(signal.SIGTERM, "mpiboot"), True),
    "stop everything": (send(signal.SIGTERM, *EVERYTHING, last=None), True),
    "kill the guard": (send(signal.SIGKILL, "supervisor"), True),
    "kill the supervisor": (send(signal.SIGKILL, "supervisor", first=1, last=2), False),
    "kill the command": (send(signal.SIGKILL, "mpiboot"), False),
    "crash the host": (lambda host: host.crash(), False),
    "unplug the host": (lambda host: host.unplug(), False),
}


@pytest.mark.usefixtures("_root")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_guarantees_hold(testbed, seed, record_property):
    chance = random.Random(seed)
    pushed = chance.random() < 0.4
    hosts = (testbed.servers if pushed else testbed.add)("a", "b", "c")
    victim = chance.randrange(3)
    name = chance.choice(sorted(FAULTS))
    fault, stays_in_touch = FAULTS[name]
    moment = chance.choice(["start-up", "run", "shut-down"])
    print(f"{'pushed' if pushed else 'joined'}: {name} on {hosts[victim]} during {moment}")

    timeout = "4" if moment == "start-up" else "1h"  # for a host that is lost before it joins
    job = Job(hosts, "--timeout", timeout, *LIMITS, *python(PROGRAM), pushed=pushed)
    if moment == "start-up":
        time.sleep(chance.uniform(0, 0.5))
    else:
        job.wait_for("step 0" if moment == "run" else "step 27")
        time.sleep(chance.uniform(0, 0.1))
    fault(hosts[victim])

    statuses = [command.wait() for command in job.commands]  # no hang
    record_property("outcome", f"{name}: {statuses[0]}")
    if 0 in statuses:  # no false success
        assert len(list(testbed.shared.glob("done-*"))) == 3
        assert job.leader.out.count("step") == 30 or statuses[0] != 0
    in_touch = [
        status
        for index, (status, command) in enumerate(zip(statuses, job.commands))
        if (stays_in_touch or victim not in (0, index)) and (index == 0 or "joined" in command.err)
    ]
    rejoinable = victim != 0 and statuses[0] == 124  # it left before the launch, and was awaited
    assert len(set(in_touch)) <= 1 or rejoinable, job.commands
    wait_until(lambda: not any(host.leftovers() for host in hosts), "the hosts to clean up")
