"""Keeps PyTorch's DataLoader workers alive through a signal that their training process handles.

The supervisor leaves running workers out of its own stop signal. This covers the rest: a signal
that a scheduler sends to every process, and a worker that is still starting. Each worker starts
with the signals blocked, until dataloader.so has taken them over.

This file is run by its path, as it is not on the search path: by sitecustomize.py when a rank
imports DataLoader, and again by each worker that is not a fork of the rank.
"""

from __future__ import annotations

import functools
import operator
import os
import runpy
import signal
import sys
import threading
from multiprocessing import popen_fork, process, spawn, util
from typing import Any, Callable, Iterable

FILE = __file__
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
TORCH_SIGNALS = "torch.utils.data._utils.signal_handling"
THREAD = threading.local()


class Call:
    """Pickles as a call, which the process that unpickles it makes."""

    def __init__(self, function: Callable[..., object], *args: object) -> None:
        self.call = (function, args)

    def __reduce__(self) -> Any:
        return self.call


class WorkerTarget(functools.partial):  # type: ignore[type-arg]
    """A partial of run_worker() that can be pickled, although this module cannot be imported."""

    def __reduce__(self) -> Any:
        function = Call(operator.getitem, Call(runpy.run_path, FILE), run_worker.__name__)
        return functools.partial, (function, *self.args)


def postpone_signals(trainer: int) -> None:
    library = __import__("ctypes").CDLL(f"{os.path.dirname(FILE)}/../dataloader.so")
    # PyTorch's handlers go in first, or they would replace ours.
    handling: Any = sys.modules[TORCH_SIGNALS]
    handling._set_worker_signal_handlers()
    handling._set_worker_signal_handlers = lambda: None
    wanted = sum(1 << signo - 1 for signo in SIGNALS)
    library.mpiboot_postpone_signals(trainer, sys.modules["ctypes"].c_uint64(wanted))


def serve_stacks(hook_pipe: str) -> None:
    """A worker that is stuck in a file system could not start this thread when it is asked."""
    hook = runpy.run_path(f"{os.path.dirname(FILE)}/sitecustomize.py")
    hook["StackThread"](hook_pipe).start()


def run_worker(
    trainer: int,
    hook_pipe: str,
    mask: Iterable[int],
    loop: Callable[..., None],
    *args: object,
    **kwargs: object,
) -> None:
    try:
        postpone_signals(trainer)
        serve_stacks(hook_pipe)
    except (ImportError, OSError, KeyError, AttributeError):
        pass  # the worker then runs as it would without mpiboot
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    loop(*args, **kwargs)


def is_loader_loop(target: object) -> bool:
    module = getattr(target, "__module__", None) or ""
    name = getattr(target, "__name__", None)
    return name == "_worker_loop" and module.startswith(("torch.", "torchdata."))


def current_mask() -> list[int]:
    return [int(signo) for signo in signal.pthread_sigmask(signal.SIG_BLOCK, ())]


def is_starting_worker() -> bool:
    return getattr(THREAD, "starts_worker_in", None) == os.getpid()  # a fork inherits the value


def with_worker_target(hook_pipe: str, start: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(start)
    def start_process(self: Any) -> None:
        if not is_loader_loop(getattr(self, "_target", None)):
            return start(self)
        self._target = WorkerTarget(
            run_worker, os.getpid(), hook_pipe, current_mask(), self._target
        )
        try:
            THREAD.starts_worker_in = os.getpid()
            start(self)
        finally:
            THREAD.starts_worker_in = None

    return start_process


def with_signals_blocked(create: Callable[..., Any]) -> Callable[..., Any]:
    """The rank blocks them only while it creates the process, since a whole start can be slow."""

    @functools.wraps(create)
    def create_process(*args: object, **kwargs: object) -> Any:
        if not is_starting_worker():
            return create(*args, **kwargs)
        mask = current_mask()
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
            return create(*args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    return create_process


def with_signal_mask(prepare: Callable[[str], dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    """A fork server that a loader started blocks the signals, but its other children must not."""

    @functools.wraps(prepare)
    def get_preparation_data(name: str) -> dict[str, Any]:
        mask = current_mask() + [int(signo) for signo in SIGNALS if is_starting_worker()]
        set_mask = sys.modules["_signal"].pthread_sigmask  # Python 3.8 cannot pickle signal's own
        return {**prepare(name), "signal_mask": Call(set_mask, int(signal.SIG_SETMASK), mask)}

    return get_preparation_data


def wrap(owner: object, name: str, decorator: Callable[[Any], object]) -> None:
    if hasattr(owner, name):
        setattr(owner, name, decorator(getattr(owner, name)))


def install(hook_pipe: str) -> None:
    if os.readlink("/proc/self") != str(os.getpid()):
        return  # this /proc cannot say which signals a rank handles
    wrap(process.BaseProcess, "start", functools.partial(with_worker_target, hook_pipe))
    wrap(popen_fork.Popen, "_launch", with_signals_blocked)
    wrap(util, "spawnv_passfds", with_signals_blocked)
    wrap(spawn, "get_preparation_data", with_signal_mask)
