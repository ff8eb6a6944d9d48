"""Asking a running job for its status or its stacks."""

from __future__ import annotations

import json
import os
from typing import Any, Dict

from ._ffi import Handle, call, lib, text


class Snapshot(Dict[str, Any]):
    """What the command prints with --json, as a dict. str() gives what it prints without."""

    text = ""

    def __str__(self) -> str:
        return self.text


def take(function: Any, *args: object) -> Snapshot:
    with Handle(lib().mpiboot_snapshot_free) as handle:
        call(function, handle.out, *args)
        snapshot = Snapshot(json.loads(lib().mpiboot_snapshot_json(handle)))
        snapshot.text = text(lib().mpiboot_snapshot_text(handle)).rstrip("\n")
    return snapshot


def spell(job: str | int | None) -> bytes | None:
    if job is not None and "\0" in str(job):
        raise ValueError("a job's id cannot hold a NUL")
    return None if job is None else os.fsencode(str(job))


def checked(samples: int) -> int:
    """ctypes would cut a large number down to an int."""
    return max(-1, min(samples, 2**31 - 1))


def status(job: str | int | None = None) -> Snapshot:
    """This user's jobs that have a part on this host, or the one with that id or pid."""
    return take(lib().mpiboot_status, spell(job))


def stacks(job: str | int | None = None, *, samples: int = 0) -> Snapshot:
    """Where a job's ranks are, and which are suspects. Each sample takes a quarter of a second."""
    return take(lib().mpiboot_stacks, spell(job), checked(samples))


def stop(job: str | int | None = None) -> None:
    """Stops a job gracefully, and returns once it has ended on this host."""
    call(lib().mpiboot_stop, spell(job))
