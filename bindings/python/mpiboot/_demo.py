"""The built-in collectives: as a job of their own, or inside the ranks of yours."""

from __future__ import annotations

from ._config import configure
from ._events import Queue
from ._ffi import call, lib
from ._job import Job, Outcome, finish


def demo(*, check: bool = True, **options: object) -> Outcome:
    """Runs a job whose ranks try the collectives, as `mpiboot demo` does."""
    with configure(options) as config:
        return finish(Job(config, options, starter="mpiboot_job_start_demo"), check)


def collectives() -> list[str]:
    """Call on every rank. Checks the collectives, and on rank 0 returns a line about each.

    If mpi4py has initialised MPI, it stays initialised. Otherwise this can be called only once.
    """
    queue = Queue()
    with queue:
        call(lib().mpiboot_demo_run, queue.push, queue)
        return [event.text for event in queue.events()]
