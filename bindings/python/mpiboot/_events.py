"""Events, fetched from a queue in C: ctypes would discard a Ctrl-C that landed in a callback."""

from __future__ import annotations

import ctypes
import enum
import logging
from dataclasses import dataclass
from typing import Iterator

from ._ffi import Handle, call, lib, text

logger = logging.getLogger("mpiboot")


class EventKind(enum.IntEnum):
    """MPIBOOT_EVENT_* in mpiboot.h."""

    PROGRESS = 1
    DEBUG = 2
    INFO = 3
    WARNING = 4
    RANK_STARTED = 5
    RANK_ENDED = 6
    STDOUT = 7
    STDERR = 8
    TABLE = 9
    HOST_LOST = 10
    HOST_JOINED = 11
    HOST_SET_ASIDE = 12
    ATTEMPT_STARTED = 13


LEVELS = {
    EventKind.PROGRESS: logging.INFO,
    EventKind.DEBUG: logging.DEBUG,
    EventKind.INFO: logging.INFO,
    EventKind.WARNING: logging.WARNING,
    EventKind.HOST_LOST: logging.WARNING,
    EventKind.HOST_JOINED: logging.INFO,
    EventKind.HOST_SET_ASIDE: logging.WARNING,
    EventKind.ATTEMPT_STARTED: logging.INFO,
}


@dataclass(frozen=True)
class Event:
    kind: EventKind
    rank: int | None  # None for a message, and for the output of MPI's own processes
    attempt: int
    status: int  # for RANK_ENDED and HOST_LOST
    host: str
    data: bytes  # a message, or output that may be cut anywhere
    pid: int | None = None  # for RANK_STARTED and RANK_ENDED: the rank's process, on its host

    @property
    def text(self) -> str:
        return text(self.data)


class Queue(Handle):
    def __init__(self) -> None:
        super().__init__(lib().mpiboot_queue_free)
        call(lib().mpiboot_queue_new, self.out)
        self.push = ctypes.cast(lib().mpiboot_queue_push, ctypes.c_void_p)
        self._progress = ""

    def listen_to(self, config: Handle) -> None:
        lib().mpiboot_config_set_listener(config, self.push, self)

    def events(self) -> Iterator[Event]:
        """Empties the queue, and logs the messages on the way."""
        while True:
            pointer = lib().mpiboot_queue_pop(self)
            if not pointer:
                return
            raw = pointer.contents
            rank = None if raw.rank < 0 else raw.rank
            data = ctypes.string_at(raw.text, raw.size)
            kind, host = EventKind(raw.kind), text(raw.host)
            event = Event(kind, rank, raw.attempt, raw.status, host, data, raw.pid or None)
            self._log(event)
            yield event

    def log(self) -> None:
        for _ in self.events():
            pass

    def _log(self, event: Event) -> None:
        if event.kind == EventKind.PROGRESS:
            if event.text == self._progress:  # repeated for a terminal, but a log keeps it
                return
            self._progress = event.text
        if event.kind in LEVELS:
            logger.log(LEVELS[event.kind], "%s", event.text)
