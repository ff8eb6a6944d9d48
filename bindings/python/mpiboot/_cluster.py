"""The steps before a job, each by itself: discovery, readiness and the mpirun command."""

from __future__ import annotations

import itertools
import os
import threading
from dataclasses import dataclass

from ._config import Program, configure
from ._events import Queue
from ._ffi import PENDING, SLICE_MS, Handle, call, lib, text


@dataclass(frozen=True)
class Host:
    name: str
    slots: int


@dataclass(frozen=True)
class Hosts:
    source: str
    leader: str
    current: str | None  # None on a machine outside the list
    hosts: tuple[Host, ...]  # in rank order


@dataclass(frozen=True)
class Probe:
    host: str
    stage: str
    seconds: float


def hosts(**options: object) -> Hosts:
    """Takes the hosts from the options, else the platform, else this machine. Uses no network."""
    c = lib()
    with configure(options) as config, Handle(c.mpiboot_hosts_free) as found:
        call(c.mpiboot_hosts_discover, found.out, config)
        return Hosts(
            text(c.mpiboot_hosts_source(found)),
            text(c.mpiboot_hosts_leader(found)),
            text(c.mpiboot_hosts_current(found)) or None,
            tuple(
                Host(text(c.mpiboot_hosts_name(found, i)), c.mpiboot_hosts_slots(found, i))
                for i in range(c.mpiboot_hosts_count(found))
            ),
        )


def wait_ready(*, cancel: threading.Event | None = None, **options: object) -> list[Probe]:
    """Waits for SSH on every host, or raises an Error that names those that are not ready."""
    c = lib()
    queue = Queue()
    with queue, configure(options) as config, Handle(c.mpiboot_readiness_free) as readiness:
        queue.listen_to(config)
        try:
            call(c.mpiboot_readiness_start, readiness.out, config)
            while call(c.mpiboot_readiness_wait, readiness, SLICE_MS) == PENDING:
                queue.log()
                if cancel is not None and cancel.is_set():
                    c.mpiboot_readiness_cancel(readiness)
        finally:
            queue.log()
        rows = (c.mpiboot_readiness_probe(readiness, i) for i in itertools.count())
        return [
            Probe(text(row.contents.host), text(row.contents.stage), row.contents.seconds)
            for row in itertools.takewhile(bool, rows)
        ]


def argv(program: Program, **options: object) -> list[str]:
    """A stand-alone mpirun command for the program. Starts no job."""
    c = lib()
    queue = Queue()
    with queue, configure(options, program) as config, Handle(c.mpiboot_argv_free) as command:
        queue.listen_to(config)
        call(c.mpiboot_argv_build, command.out, config)
        queue.log()
        words = itertools.takewhile(lambda word: word is not None, c.mpiboot_argv_words(command))
        return [os.fsdecode(word) for word in words]
