"""What the toolkit's runner and the SDK's driver share: they stand in for the mpiboot command."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from typing import Callable, Iterator, Mapping

from .._config import Program
from .._job import Job, Outcome, start

STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
NOTICES = (signal.SIGUSR1, signal.SIGUSR2)


@contextlib.contextmanager
def handling(signals: tuple[int, ...], handler: Callable[[int], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        signals = ()
    earlier = [signal.signal(signo, lambda signo, _: handler(signo)) for signo in signals]
    try:
        yield
    finally:
        for signo, previous in zip(signals, earlier):
            signal.signal(signo, signal.SIG_DFL if previous is None else previous)


def unless_overridden(settings: Mapping[str, object]) -> dict[str, object]:
    """MPIBOOT_* variables beat the platform's settings, though a keyword would beat them."""
    return {
        keyword: value
        for keyword, value in settings.items()
        if value and not os.environ.get(f"MPIBOOT_{keyword.upper()}")
    }


def see_through(program: Program, options: Mapping[str, object]) -> Outcome:
    """Runs a job, and passes this process's signals on to it."""
    job: Job | None = None
    early: list[int] = []

    def pass_on(signo: int) -> None:
        (early.append if job is None else job.send_signal)(signo)

    with handling(STOPS + NOTICES, pass_on):
        job = start(program, on_event=None, capture=False, **options)
        for signo in early:
            job.send_signal(signo)
        return job.wait()
