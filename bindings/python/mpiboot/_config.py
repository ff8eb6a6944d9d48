"""Keywords into a configuration. The library checks them, and holds every default."""

from __future__ import annotations

import itertools
import os
import shlex
from ctypes import c_char_p
from dataclasses import dataclass
from typing import Any, Iterable, Mapping, Sequence, Union

from ._errors import Error, ErrorCode
from ._ffi import Handle, call, lib, text

Word = Union[str, bytes, "os.PathLike[str]", int, float]
Program = Sequence[Word]


@dataclass(frozen=True)
class Option:
    keyword: str
    value_name: str | None  # None for a switch
    default: str | None
    help: str


def options() -> list[Option]:
    """Every option that the library has."""
    rows = itertools.takewhile(bool, map(lib().mpiboot_option_at, itertools.count()))
    return [
        Option(
            text(row.name).replace("-", "_"),
            text(row.value_name) or None,
            text(row.fallback) or None,
            text(row.help),
        )
        for row in (pointer.contents for pointer in rows)
    ]


def spell(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def encode(word: str) -> bytes:
    if "\0" in word:  # C would stop reading there
        raise Error(ErrorCode.INVALID, "an option or an argument has a NUL in it", "remove it", 2)
    return os.fsencode(word)


def values_of(name: str, value: object) -> list[str]:
    """A keyword's value, as the command line would give it."""
    if value is None:
        return []
    if isinstance(value, bool):
        return ["true" if value else "false"]
    if isinstance(value, Mapping) and name == "variant":
        return [word for pair in value.items() for word in variant_words(*pair)]
    if isinstance(value, Mapping):
        between = "=" if name == "env" else ":"
        value = [k if v is None else f"{k}{between}{spell(v)}" for k, v in value.items()]
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        return [spell(value)]

    items = [spell(item) for item in value]
    if name in ("env", "variant"):
        return items
    if name == "mpi-options":
        return [" ".join(map(shlex.quote, items))]
    return [",".join(items)]


def variant_words(name: object, variables: object) -> list[str]:
    if not isinstance(name, str):  # as a number, 2.20 would become 2.2
        raise TypeError(f"a variant's name is a string, such as '2.20', and not {name!r}")
    if ":" in name:  # the library would take the rest for a variable
        raise Error(ErrorCode.INVALID, f"a variant cannot be named {name!r}", "leave out the :", 2)
    return [f"{name}:{variable}" for variable in values_of("env", variables)] or [name]


def words_of(program: Program) -> Any:
    if isinstance(program, (str, bytes)):
        raise TypeError("the program is a list of words, such as ['python3', 'train.py']")
    words = [encode(spell(word)) for word in program]
    return (c_char_p * (len(words) + 1))(*words, None)


def configure(keywords: Mapping[str, object], program: Program = ()) -> Handle:
    config = Handle(lib().mpiboot_config_free)
    call(lib().mpiboot_config_new, config.out)
    for keyword, given in keywords.items():
        name = keyword.replace("_", "-")
        for value in values_of(name, given):
            call(lib().mpiboot_config_set, config, encode(name), encode(value))
    call(lib().mpiboot_config_set_program, config, words_of(program))
    return config
