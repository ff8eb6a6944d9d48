"""Test hosts on which every launcher can run, and finds the same conditions."""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
from pathlib import Path
from typing import Iterator

from testbed import SECRET, Host, Keys, Testbed

# Whoever starts them, ranks do the same work: they look for no fabric, and share the CPUs.
MPI_PARAMETERS = "pml = ob1\nbtl = ^openib,ofi,uct,usnic\nmpi_yield_when_idle = 1\n"


@contextlib.contextmanager
def cluster(count: int) -> Iterator[list[Host]]:
    """Each host runs sshd, knows the others' keys, and can log in to them."""
    with tempfile.TemporaryDirectory() as shared, tempfile.TemporaryDirectory() as keys:
        with Testbed(shared, Keys(Path(keys))) as testbed:
            hosts = testbed.servers(*(f"algo-{number + 1}" for number in range(count)))
            known = "".join(f"{host.name} {testbed.keys.public('host')}" for host in hosts)
            for host in hosts:
                host.give_key("ed25519")
                host.write("/root/.ssh/known_hosts", known)
                host.write("/root/.openmpi/mca-params.conf", MPI_PARAMETERS)
                host.env["MPIBOOT_SECRET"] = SECRET
            yield hosts


def clear(hosts: list[Host]) -> None:
    """Kills what a failed launcher left on the hosts."""
    for host in hosts:
        for pid in set(host.processes()) - {host.sshd.pid}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
