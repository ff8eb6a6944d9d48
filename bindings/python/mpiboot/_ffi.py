"""mpiboot.h, for ctypes. A test keeps the two equal."""

from __future__ import annotations

import ctypes
import functools
import weakref
from ctypes import POINTER, byref, c_char, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

from ._errors import Error
from ._locate import open_library

PENDING = 1
# Python runs a signal's handler only between calls, so no call may wait longer than this.
SLICE_MS = 100


class Event(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("rank", c_int),
        ("attempt", c_int),
        ("status", c_int),
        ("host", c_char_p),
        ("text", POINTER(c_char)),  # output may hold NULs
        ("size", c_size_t),
        ("pid", c_int),
    )


class Option(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("aliases", c_char_p),
        ("value_name", c_char_p),
        ("fallback", c_char_p),
        ("help", c_char_p),
        ("section", c_char_p),
        ("uses", c_int),
        ("secret", c_int),
    )


class Probe(ctypes.Structure):
    _fields_ = (
        ("host", c_char_p),
        ("stage", c_char_p),
        ("error", c_char_p),
        ("seconds", c_double),
        ("ready", c_int),
    )


class Outcome(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("result", c_char_p),
        ("cause", c_char_p),
        ("reason", c_char_p),
        ("hint", c_char_p),
        ("report", c_char_p),
    )


HANDLE = CALLBACK = DATA = c_void_p
OUT = ERR = POINTER(c_void_p)
WORDS = POINTER(c_char_p)

# The result, then the parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "mpiboot_version": (c_char_p,),
    "mpiboot_error_code": (c_int, HANDLE),
    "mpiboot_error_message": (c_char_p, HANDLE),
    "mpiboot_error_hint": (c_char_p, HANDLE),
    "mpiboot_error_status": (c_int, HANDLE),
    "mpiboot_error_free": (None, HANDLE),
    "mpiboot_queue_new": (c_int, OUT, ERR),
    "mpiboot_queue_push": (None, POINTER(Event), DATA),
    "mpiboot_queue_pop": (POINTER(Event), HANDLE),
    "mpiboot_queue_free": (None, HANDLE),
    "mpiboot_option_at": (POINTER(Option), c_size_t),
    "mpiboot_config_new": (c_int, OUT, ERR),
    "mpiboot_config_set": (c_int, HANDLE, c_char_p, c_char_p, ERR),
    "mpiboot_config_set_program": (c_int, HANDLE, WORDS, ERR),
    "mpiboot_config_set_listener": (None, HANDLE, CALLBACK, DATA),
    "mpiboot_config_set_sink": (None, HANDLE, CALLBACK, DATA),
    "mpiboot_config_free": (None, HANDLE),
    "mpiboot_hosts_discover": (c_int, OUT, HANDLE, ERR),
    "mpiboot_hosts_count": (c_size_t, HANDLE),
    "mpiboot_hosts_name": (c_char_p, HANDLE, c_size_t),
    "mpiboot_hosts_slots": (c_int, HANDLE, c_size_t),
    "mpiboot_hosts_source": (c_char_p, HANDLE),
    "mpiboot_hosts_leader": (c_char_p, HANDLE),
    "mpiboot_hosts_current": (c_char_p, HANDLE),
    "mpiboot_hosts_json": (c_char_p, HANDLE),
    "mpiboot_hosts_format": (c_int, WORDS, HANDLE, HANDLE, ERR),
    "mpiboot_hosts_free": (None, HANDLE),
    "mpiboot_readiness_start": (c_int, OUT, HANDLE, ERR),
    "mpiboot_readiness_wait": (c_int, HANDLE, c_int, ERR),
    "mpiboot_readiness_probe": (POINTER(Probe), HANDLE, c_size_t),
    "mpiboot_readiness_json": (c_char_p, HANDLE),
    "mpiboot_readiness_cancel": (None, HANDLE),
    "mpiboot_readiness_free": (None, HANDLE),
    "mpiboot_argv_build": (c_int, OUT, HANDLE, ERR),
    "mpiboot_argv_words": (WORDS, HANDLE),
    "mpiboot_argv_shell": (c_char_p, HANDLE),
    "mpiboot_argv_json": (c_char_p, HANDLE),
    "mpiboot_argv_free": (None, HANDLE),
    "mpiboot_job_start": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_start_training": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_start_demo": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_start_doctor": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_start_bench": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_start_sweep": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_wait": (c_int, HANDLE, c_int, ERR),
    "mpiboot_job_fd": (c_int, HANDLE),
    "mpiboot_job_outcome": (POINTER(Outcome), HANDLE),
    "mpiboot_job_signal": (None, HANDLE, c_int),
    "mpiboot_job_cancel": (None, HANDLE),
    "mpiboot_job_free": (None, HANDLE),
    "mpiboot_job_status": (c_int, OUT, HANDLE, ERR),
    "mpiboot_job_stacks": (c_int, OUT, HANDLE, c_int, ERR),
    "mpiboot_status": (c_int, OUT, c_char_p, ERR),
    "mpiboot_stacks": (c_int, OUT, c_char_p, c_int, ERR),
    "mpiboot_stop": (c_int, c_char_p, ERR),
    "mpiboot_snapshot_json": (c_char_p, HANDLE),
    "mpiboot_snapshot_text": (c_char_p, HANDLE),
    "mpiboot_snapshot_jobs": (c_size_t, HANDLE),
    "mpiboot_snapshot_free": (None, HANDLE),
    "mpiboot_demo_run": (c_int, CALLBACK, DATA, ERR),
    "mpiboot_bench_run": (c_int, HANDLE, ERR),
}


@functools.lru_cache(maxsize=None)
def lib() -> ctypes.CDLL:
    """Loaded on first use, so that a machine which only submits jobs needs none."""
    library = open_library()
    for name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


class Handle:
    """Owns one of the library's objects. It exists first, so that no interrupt can lose one."""

    def __init__(self, free: Any) -> None:
        self._as_parameter_ = c_void_p()
        self.out = byref(self._as_parameter_)
        self.close = weakref.finalize(self, self._release, free, self._as_parameter_)
        self.close.atexit = False  # a daemon thread may be using it, and jobs end with us anyway

    @staticmethod
    def _release(free: Any, pointer: c_void_p) -> None:
        address, pointer.value = pointer.value, None
        free(address)

    def __bool__(self) -> bool:
        return bool(self._as_parameter_)

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def call(function: Any, *args: object) -> int:
    """Calls a function whose last parameter is `err`, and raises what it reports."""
    with Handle(lib().mpiboot_error_free) as error:
        result: int = function(*args, error.out)
        if result < 0:
            raise Error(
                result,
                text(lib().mpiboot_error_message(error)),
                text(lib().mpiboot_error_hint(error)),
                lib().mpiboot_error_status(error),
            )
    return result
