"""Jobs: run() for the simple case, and start() for a handle."""

from __future__ import annotations

import contextlib
import json
import math
import os
import select
import signal
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, overload

from ._config import Program, configure
from ._errors import Error, ErrorCode
from ._events import Event, EventKind, Queue
from ._ffi import PENDING, SLICE_MS, Handle, call, lib, text
from ._inspect import Snapshot, checked, take
from ._output import Printer, is_redirected

Listener = Callable[[Event], object]


@dataclass(frozen=True)
class Outcome:
    """How a job ended. Every host that is still in touch gets the same one."""

    status: int  # what the mpiboot command would exit with
    result: str  # "succeeded", "failed" or "stopped"
    cause: str  # one word to branch on
    reason: str
    hint: str
    report: dict[str, Any] = field(repr=False, compare=False)

    def check(self) -> Outcome:
        """Raises JobFailed unless the status is 0."""
        if self.status:
            raise JobFailed(self)
        return self


class JobFailed(Error):
    """A job ended with a status other than 0. That status is its code too."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.status, outcome.reason, outcome.hint, outcome.status)
        self.args = (outcome,)  # for pickle
        self.outcome = outcome


class Job:
    """This host's part in a job, made by start(). Any thread may use it."""

    def __init__(
        self,
        config: Handle,
        options: Mapping[str, object],
        on_event: Listener | None = None,
        capture: bool = False,
        starter: str = "mpiboot_job_start",
    ) -> None:
        self.outcome: Outcome | None = None
        self._on_event = on_event
        self._prints_tables = not capture
        tagged = options.get("tag_output") is not False
        self._printer = Printer(tagged) if is_redirected() and not capture else None
        self._owner = os.getpid()
        self._queue = Queue()
        self._handle = Handle(lib().mpiboot_job_free)
        self._waiting = threading.RLock()  # the library lets one thread wait at a time
        self._freeing = threading.RLock()  # re-entrant, since a signal handler may cancel
        self._asking = threading.RLock()  # apart, so that a cancel need not wait for an answer

        self._queue.listen_to(config)
        if capture or self._printer:
            lib().mpiboot_config_set_sink(config, self._queue.push, self._queue)
        for stream in (sys.stdout, sys.stderr):  # what we printed comes before the ranks' output
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()

        try:
            call(getattr(lib(), starter), self._handle.out, config)
            self._fd: int = lib().mpiboot_job_fd(self._handle)
        except BaseException:
            self._free()
            self._queue.log()
            raise

    @overload
    def wait(self, timeout: None = None) -> Outcome: ...
    @overload
    def wait(self, timeout: float) -> Outcome | None: ...
    def wait(self, timeout: float | None = None) -> Outcome | None:
        """Returns the outcome, or None after `timeout` seconds.

        An exception that arrives meanwhile, such as Ctrl-C's, first stops the job on all hosts.
        In a forked child this raises Error, and leaves the outcome to the parent.
        """
        if self.outcome is None and os.getpid() != self._owner:
            call(lib().mpiboot_job_wait, self._handle, 0)  # raises, and takes none of our locks
        try:
            return self._wait(math.inf if timeout is None else timeout)
        except BaseException as error:
            self._stop(error)
            raise

    def status(self) -> Snapshot:
        """The job's state, hosts and ranks, as `mpiboot status` gives them."""
        return self._ask(lib().mpiboot_job_status)

    def stacks(self, samples: int = 0) -> Snapshot:
        """Where the ranks are, and which are suspects, as `mpiboot stacks` gives them."""
        return self._ask(lib().mpiboot_job_stacks, checked(samples))

    def _ask(self, function: Any, *args: object) -> Snapshot:
        with self._asking:
            if not self._handle:
                raise Error(ErrorCode.INVALID, "the job has ended", "", 2)
            return take(function, self._handle, *args)

    def send_signal(self, signo: int) -> None:
        """Acts on all hosts as if the mpiboot command had got this signal."""
        with self._freeing:
            if self._handle:
                lib().mpiboot_job_signal(self._handle, signo)

    def cancel(self) -> None:
        """Begins a graceful stop, and returns at once."""
        self.send_signal(signal.SIGTERM)

    def close(self) -> None:
        """Stops the job gracefully if it still runs, and waits for that."""
        self._stop(None)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop(error)

    def _stop(self, why: BaseException | None) -> None:
        if not self._handle or os.getpid() != self._owner:  # a forked child leaves it alone
            return
        try:
            self.send_signal(
                signal.SIGINT if isinstance(why, KeyboardInterrupt) else signal.SIGTERM
            )
            self._wait(math.inf)
        except BaseException:  # a second Ctrl-C, or a listener that keeps raising
            self._on_event = self._printer = None
            self._prints_tables = False
            self.send_signal(signal.SIGKILL)
            try:
                self._wait(math.inf)
            finally:
                self._free()
            raise

    def _wait(self, timeout: float) -> Outcome | None:
        deadline = time.monotonic() + timeout
        while self.outcome is None:
            self._step(max(0, min(deadline - time.monotonic(), SLICE_MS / 1000)))
            if time.monotonic() >= deadline:
                break
        return self.outcome

    def _step(self, patience: float) -> None:
        # Idling outside the lock lets other threads wait too. Taking only what has arrived keeps
        # the queue short, however much the ranks print.
        poller = select.poll()
        poller.register(self._fd, select.POLLIN)
        poller.poll(patience * 1000)
        with self._waiting:
            if self.outcome is not None:
                return
            if not self._handle:
                raise ValueError("the job was killed before its outcome was known")
            ended = call(lib().mpiboot_job_wait, self._handle, 0) != PENDING
            self._deliver()
            if ended and self.outcome is None:
                self._conclude()

    def _deliver(self) -> None:
        for event in self._queue.events():
            if event.kind == EventKind.TABLE and self._prints_tables:
                print(event.text, end="", flush=True)
            elif self._printer:
                self._printer.show(event)
            if self._on_event:
                self._on_event(event)

    def _conclude(self) -> None:
        raw = lib().mpiboot_job_outcome(self._handle).contents
        result, cause, reason, hint = map(text, (raw.result, raw.cause, raw.reason, raw.hint))
        report = json.loads(raw.report or "{}")
        self.outcome = Outcome(raw.status, result, cause, reason, hint, report)
        self._free()
        if self._printer:
            self._printer.finish()

    def _free(self) -> None:
        with self._waiting, self._asking, self._freeing:
            self._handle.close()


def finish(job: Job, check: bool) -> Outcome:
    with job:
        outcome = job.wait()
    return outcome.check() if check else outcome


def start(
    program: Program, *, on_event: Listener | None = None, capture: bool = False, **options: object
) -> Job:
    """Starts a job, and returns at once.

    `on_event` is called during waits. With `capture`, it gets the ranks' output too, which is then
    not shown.
    """
    with configure(options, program) as config:
        return Job(config, options, on_event, capture)


def run(
    program: Program,
    *,
    check: bool = True,
    on_event: Listener | None = None,
    capture: bool = False,
    **options: object,
) -> Outcome:
    """Runs a job to its end. With `check`, raises JobFailed unless it succeeds."""
    return finish(start(program, on_event=on_event, capture=capture, **options), check)
