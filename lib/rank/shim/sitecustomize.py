"""Loaded by each Python rank, by way of PYTHONPATH, so that its failure ends the job.

A rank that fails can hang on its way out: mpi4py waits in MPI_Finalize for peers that
are waiting for it, and Python waits for its threads. This keeps it out of the first, and
tells the supervisor of an exception at once, which also settles who failed first. It
leaves no trace in the environment.

It also gives the process's stacks when the supervisor asks for them; see StackThread.
"""

from __future__ import annotations

import atexit
import faulthandler
import os
import signal
import sys
import time
from _thread import start_new_thread  # before gevent can make it start a greenlet

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any, Callable

HOOK_PIPE = os.environ.pop("_MPIBOOT_HOOK_PIPE", "")
INPUT_RANK = os.environ.pop("_MPIBOOT_INPUT_RANK", "")  # set if that is another rank
PID = os.getpid()
HERE = os.path.dirname(os.path.abspath(__file__))
# lib/supervisor/inspect/readers.c sends these.
ASK_SIGNAL = signal.SIGURG
DUMP_SIGNAL = 55


def step_aside() -> None:
    """Leaves the search path, and loads the sitecustomize that this one shadows."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    rest = [path for path in os.environ.pop("PYTHONPATH", "").split(":") if path != HERE]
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


def open_hook_pipe() -> int:
    return os.open(HOOK_PIPE, os.O_WRONLY | os.O_NONBLOCK)


def failing(why: str) -> None:
    if os.getpid() != PID:
        return
    at_us = time.monotonic_ns() // 1000  # the supervisor may be slow to read this
    threading = sys.modules.get("threading")
    held = threading is not None and sum(not t.daemon for t in threading.enumerate()) > 1
    try:
        line = f"\n@failing {PID} {at_us} {int(held)} {' '.join(why[:900].split())}\n"
        os.write(open_hook_pipe(), line.encode(errors="replace"))
    except OSError:
        pass


def raised(error: BaseException, traceback: TracebackType | None) -> None:
    """Reports an exception, if it came all the way out of the program."""
    outermost = traceback is not None and traceback.tb_frame.f_back is None
    if outermost and isinstance(error, Exception):
        name = type(error).__name__
        failing(f"{name}: {error}" if str(error) else name)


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


def skip_breakpoint(*_: object, **__: object) -> None:
    """With no input, pdb would quit, and so end the job that another rank is debugging."""
    sys.breakpointhook = lambda *_, **__: None
    rank = os.environ.get("RANK")
    sys.stderr.write(
        f"mpiboot: rank {rank} skips breakpoint(), since the input goes to rank {INPUT_RANK}; "
        f"to debug it, give --stdin-rank {rank}\n"
    )


class Mpi4pyWatcher:
    """A finder that finds nothing, but sees mpi4py's settings just before they take effect."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name != "mpi4py.MPI" or "MPI4PY_RC_FINALIZE" in os.environ:
            return
        rc = getattr(sys.modules.get("mpi4py"), "rc", None)
        if rc is not None and rc.finalize is None and rc.initialize is True:
            try:
                helper = __import__("ctypes").CDLL(f"{HERE}/../finalize.so")
            except (ImportError, OSError):
                return
            rc.finalize = False
            atexit.register(leave_mpi, helper.mpiboot_finalize_on_success)


def leave_mpi(finalize_on_success: Callable[[object, object], int]) -> None:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or os.getpid() != PID or not mpi.Is_initialized() or mpi.Is_finalized():
        return
    if not os.path.exists(f"{os.path.dirname(HOOK_PIPE)}/stopping"):  # or a peer may be gone
        library = sys.modules["ctypes"].CDLL(mpi.__file__)
        finalize_on_success(library.MPI_Finalize, library.MPI_Finalized)

    promised = os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE") or "1"
    if mpi.COMM_WORLD.size == 1 and promised != "1":
        failing(f"MPI counts 1 of the {promised} ranks: mpi4py was built for another MPI")


class DataLoaderWatcher:
    """A finder that finds nothing, but runs dataloader.py when PyTorch's loader is imported."""

    seen = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "torch.utils.data.dataloader" and not self.seen:
            self.seen = True
            try:
                __import__("runpy").run_path(f"{HERE}/dataloader.py")["install"](HOOK_PIPE)
            except (ImportError, OSError):
                return


class JaxWatcher:
    """A finder that finds nothing, but runs jax_cluster.py as `import jax` nears its end."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "jax.distributed":
            try:
                __import__("runpy").run_path(f"{HERE}/jax_cluster.py")["install"]()
            except (ImportError, OSError):
                return


class StackThread:
    """A thread that sleeps until it is sent ASK_SIGNAL, and then writes down the stacks.

    It holds the GIL as it reads them, so it cannot crash the program, and no other thread is
    interrupted. A rank that waits in a collective runs no Python, so the thread is started in
    advance, when such a library is imported. Other programs start it when they are first asked.
    """

    LIBRARIES = ("torch.", "mpi4py.", "jax.", "tensorflow.", "horovod.")

    def __init__(self, hook_pipe: str) -> None:
        self.fifo = f"{hook_pipe}.stacks"
        self.started_in = 0
        self.name_file = ""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith(self.LIBRARIES):
            self.start()

    def start(self, *_: object) -> None:
        if self.started_in == os.getpid() or not isinstance(start_new_thread, type(len)):
            return
        self.started_in = os.getpid()
        try:
            start_new_thread(self.serve, ())
        except RuntimeError:
            pass  # Python is exiting, or there is a limit on threads

    def rename(self, name: str) -> None:
        try:
            with open(self.name_file, "w") as file:
                file.write(name)
        except OSError:
            pass

    def retire(self) -> None:
        """The supervisor finds the thread by its name, and must not wake it as Python exits."""
        if self.started_in == os.getpid():
            self.rename("mpiboot-idle")

    def serve(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, range(1, 32))
        signal.pthread_sigmask(signal.SIG_BLOCK, range(signal.SIGRTMIN, signal.SIGRTMAX + 1))
        module: dict[str, Any] = {"__name__": "mpiboot_stacks"}
        try:
            self.name_file = f"/proc/{os.readlink('/proc/thread-self')}/comm"
        except OSError:
            return
        self.rename("mpiboot-stacks")
        while signal.sigwait([ASK_SIGNAL]):
            try:
                if "answer" not in module:
                    with open(f"{HERE}/stacks.py", "rb") as file:
                        exec(compile(file.read(), file.name, "exec"), module)
                module["answer"](self.fifo)
            except Exception:  # the supervisor has other ways, and the program must not notice
                pass


def serve_stacks() -> StackThread:
    thread = StackThread(HOOK_PIPE)
    signal.signal(ASK_SIGNAL, thread.start)
    signal.siginterrupt(ASK_SIGNAL, False)
    atexit.register(thread.retire)
    # The last resort, for a process that is stuck with the GIL held.
    fifo = os.open(thread.fifo, os.O_RDWR | os.O_NONBLOCK)
    faulthandler.register(DUMP_SIGNAL, file=fifo, all_threads=False)
    return thread


def install() -> None:
    watch_exceptions()
    if INPUT_RANK and not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = skip_breakpoint
    sys.meta_path[:0] = [Mpi4pyWatcher(), DataLoaderWatcher(), JaxWatcher()]
    if os.access(f"{HOOK_PIPE}.stacks", os.W_OK):
        sys.meta_path.insert(0, serve_stacks())


if __name__ == "sitecustomize":  # dataloader.py runs this file too, for StackThread
    try:
        step_aside()
    finally:
        if os.access(HOOK_PIPE, os.W_OK):
            install()
