"""The library's errors, as exceptions."""

from __future__ import annotations

import enum


class ErrorCode(enum.IntEnum):
    """MPIBOOT_E_* in mpiboot.h."""

    NOMEM = -1
    INVALID = -2
    SYSTEM = -3
    NOT_FOUND = -4
    TIMEOUT = -5
    CANCELLED = -6
    REFUSED = -7
    WRONG = -8


class Error(Exception):
    """`message` says what went wrong, `hint` what to do, and `status` what to exit with."""

    def __init__(self, code: int, message: str, hint: str = "", status: int = 125) -> None:
        super().__init__(code, message, hint, status)
        self.code = code
        self.message = message
        self.hint = hint
        self.status = status

    def __str__(self) -> str:
        return f"{self.message} (hint: {self.hint})" if self.hint else self.message
