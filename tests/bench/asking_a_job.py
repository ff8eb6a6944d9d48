"""How long mpiboot status and mpiboot stacks take, asked on the last host."""

from __future__ import annotations

import json
import time
from typing import Iterator

from cluster import cluster
from figures import NoFigureError, Target, interleave, row, table
from launchers import direct

from testbed import Host

RANK = ["python3", "-c", "import time; print('running'); time.sleep(9999)"]
SIZES = (16, 250)


def ask(host: Host, command: str, ranks: int) -> float:
    began = time.monotonic()
    seen = json.loads(host.run("mpiboot", command, "--json").out)
    spent = time.monotonic() - began
    if command == "status":
        answered = sum(rank["state"] == "sleeping" for rank in seen["jobs"][0]["ranks"])
    else:
        answered = sum(len(group["ranks"]) for group in seen["groups"] if group["stack"])
    if answered != ranks:
        raise NoFigureError(f"only {answered} ranks were seen")
    return spent


def measure() -> Iterator[Target]:
    table("Asking a running job, in seconds", "Hosts", "status", "stacks", "status, a host silent")
    for size in SIZES:
        with cluster(size) as hosts:
            commands = [each.host.start(*each.argv) for each in direct(hosts, RANK)]
            commands[0].wait_for("] running", size)
            last = hosts[-1]
            figures = interleave(
                {name: lambda n=name, h=last, s=size: ask(h, n, s) for name in ("status", "stacks")}
            )
            hosts[1].unplug()
            figures |= interleave({"silent": lambda h=last, s=size: ask(h, "status", s - 1)})
            hosts[1].plug_in()
            row(size, *(figure.show() for figure in figures.values()))
            hosts[0].run("mpiboot", "stop")
            for command in commands:
                command.wait()
    yield Target(f"status on {size} hosts", figures["status"].median, 1, " s")
    yield Target(f"status on {size} hosts, with one silent", figures["silent"].median, 1, " s")
    yield Target(f"stacks on {size} hosts", figures["stacks"].median, 3, " s")
