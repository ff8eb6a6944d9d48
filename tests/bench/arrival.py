"""How soon the launch begins once the last host arrives, after the others have waited long."""

from __future__ import annotations

import random
import time
from typing import Iterator

from cluster import cluster
from figures import Figure, Target, row, table
from launchers import joined, pushed
from settings import REPEATS, WAIT

from testbed import Host

HOSTS_PER_JOB = 3
# How the hosts are linked, and which of them is late.
CASES = {
    "a joined worker": (joined, -1),
    "a joined leader": (joined, 0),
    "a pushed worker": (pushed, -1),
}


class WaitingJob:
    """A job with one host off the network, so that what is sent to it vanishes."""

    def __init__(self, case: str, hosts: list[Host]) -> None:
        self.case = case
        launcher, late = CASES[case]
        self.late = hosts[late]
        self.leader = hosts[0]
        # As behind a router. On one link, the kernel would ask for its address only once a second.
        mac = self.late.path("/sys/class/net/eth0/address").read_text().strip()
        for host in set(hosts) - {self.late}:
            host.ip(f"neighbour replace {self.late.address} lladdr {mac} dev eth0")
        self.late.unplug()

        self.argvs = {each.host: each.argv for each in launcher(hosts, ["--verbose", "true"])}
        self.commands = {h: h.start(*argv) for h, argv in self.argvs.items() if h is not self.late}

    def complete(self) -> float:
        """Returns the seconds from the host's arrival until mpirun is started."""
        self.late.plug_in()
        began = time.monotonic()
        if self.late in self.argvs:
            self.commands[self.late] = self.late.start(*self.argvs[self.late])
        self.commands[self.leader].wait_for("starting /")
        seconds = time.monotonic() - began
        for command in self.commands.values():
            command.expect()
        return seconds


def measure() -> Iterator[Target]:
    title = f"From the last host's arrival until the launch, after {WAIT:g} s or more"
    table(title, "The late host", "Seconds")
    figures = {case: Figure() for case in CASES}
    cases = [*CASES] * min(REPEATS, 5)
    # All the jobs wait at once, each on hosts of its own.
    with cluster(len(cases) * HOSTS_PER_JOB) as hosts:
        jobs = [WaitingJob(case, hosts[i :: len(cases)]) for i, case in enumerate(cases)]
        time.sleep(WAIT)
        for job in jobs:
            time.sleep(random.uniform(0, 0.3))  # out of step with the retries
            figures[job.case].values.append(job.complete())
    for case, figure in figures.items():
        row(case, figure.show())
    slowest = max(max(figure.values) for figure in figures.values())
    yield Target("last host arrives, until the launch begins; the slowest", slowest, 0.3, " s")
