"""Loaded by each Python rank, by way of PYTHONPATH, so that its failure ends the job.

A rank that raises can hang on its way out: mpi4py waits in MPI_Finalize for peers that
are waiting for it, and Python waits for its threads. This tells the supervisor at once,
which also settles who failed first. It leaves no trace in the environment.
"""

from __future__ import annotations

import atexit
import builtins
import faulthandler
import os
import signal
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Callable

NOTES = os.environ.pop("_MPIBOOT_NOTES", "")
PID = os.getpid()


def step_aside() -> None:
    """Leaves the search path, and loads the sitecustomize that this one shadows."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if path != here]
    rest = [path for path in os.environ.pop("PYTHONPATH", "").split(":") if path != here]
    if any(rest):
        os.environ["PYTHONPATH"] = ":".join(rest)

    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


def open_notes() -> int:
    return os.open(NOTES, os.O_WRONLY | os.O_NONBLOCK)


def failing(status: int, why: str) -> None:
    if os.getpid() != PID or status == 0:
        return
    try:
        if "mpi4py.MPI" in sys.modules:  # abort at exit, as under `python -m mpi4py`
            __import__("mpi4py.run").run.set_abort_status(status)
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:  # the report matters more than any of that
        pass
    try:
        note = f"\n@failing {PID} {status} {' '.join(why[:900].split())}\n"
        os.write(open_notes(), note.encode(errors="replace"))
    except OSError:
        pass


def raised(error: BaseException, traceback: TracebackType | None) -> None:
    """Reports an exception, if it came all the way out of the program."""
    outermost = traceback is not None and traceback.tb_frame.f_back is None
    if outermost and isinstance(error, Exception):
        name = type(error).__name__
        failing(1, f"{name}: {error}" if str(error) else name)


def watch_exceptions() -> None:
    earlier = sys.excepthook

    def hook(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        earlier(kind, error, traceback)
        if not called_by_a_program():
            raised(error, traceback)

    def at_exit() -> None:  # for programs that replace the hook
        if sys.excepthook is not hook and hasattr(sys, "last_value"):
            raised(sys.last_value or BaseException(), sys.last_traceback)

    sys.excepthook = hook
    atexit.register(at_exit)


def called_by_a_program() -> bool:
    """Whether any code but ours and other hooks' is running, which could yet carry on."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code.co_name in ("<module>", "_run_module_as_main", "_bootstrap")


class Witness:
    """Rides on a SystemExit, which has no hook, to see whether anything catches it."""

    def __init__(self, code: object) -> None:
        self.code = code

    def __del__(self) -> None:
        # Only the interpreter itself lets go of the exception with no frame running.
        if sys is None or sys.is_finalizing() or sys._getframe().f_back is not None:
            return
        if isinstance(self.code, int):
            failing(self.code & 0xFF, "")
        elif self.code is not None:
            failing(1, str(self.code))


def witnessed(leave: Callable[..., object]) -> Callable[..., None]:
    def exit(*args: object, **kwargs: object) -> None:
        try:
            leave(*args, **kwargs)
        except SystemExit as error:
            vars(error)["_mpiboot"] = Witness(error.code)
            raise

    return exit


def install() -> None:
    faulthandler.register(signal.SIGURG, file=open_notes(), all_threads=True)
    os.register_at_fork(after_in_child=lambda: faulthandler.unregister(signal.SIGURG))
    watch_exceptions()
    for owner, name in ((sys, "exit"), (builtins, "exit"), (builtins, "quit")):
        if hasattr(owner, name):
            setattr(owner, name, witnessed(getattr(owner, name)))


try:
    step_aside()
finally:
    if os.access(NOTES, os.W_OK):
        install()
