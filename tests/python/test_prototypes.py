"""The package's copy of mpiboot.h is the same as the header."""

import ctypes
import importlib
import re
from ctypes import POINTER

import pytest

from images import ROOT

HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "include/mpiboot.h").read_text(), flags=re.DOTALL)
STRUCTS = dict(re.findall(r"typedef struct mpiboot_(\w+) \{(.*?)\}", HEADER, re.DOTALL))


@pytest.fixture
def package(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bindings/python")
    return importlib.import_module("mpiboot")


def parse(package, declaration):
    """The name and the ctypes type of a declaration such as `const char *name`."""
    base, *_, name = re.findall(r"\w+", declaration.replace("const ", ""))
    stars = declaration.count("*")
    if base == "char":
        kind, stars = ctypes.c_char_p, stars - 1
    elif base.removeprefix("mpiboot_") in STRUCTS:
        kind = getattr(package._ffi, base.removeprefix("mpiboot_").title())
    elif stars:
        kind, stars = ctypes.c_void_p, stars - 1
    else:
        kind = None if base == "void" else getattr(ctypes, f"c_{base}")
    return name, POINTER(kind) if stars else kind


def test_functions(package):
    declared = {}
    for head, parameters in re.findall(r"^MPIBOOT_API ([^(]*)\((.*?)\);", HEADER, re.M | re.S):
        name, result = parse(package, head)
        each = [] if parameters == "void" else parameters.split(",")
        declared[name] = (result, *(parse(package, parameter)[1] for parameter in each))
    assert declared == package._ffi.PROTOTYPES


@pytest.mark.parametrize("struct", STRUCTS)
def test_structs(package, struct):
    fields = dict(parse(package, member) for member in STRUCTS[struct].split(";")[:-1])
    if struct == "event":
        fields["text"] = POINTER(ctypes.c_char)
    assert tuple(fields.items()) == getattr(package._ffi, struct.title())._fields_


def test_constants(package):
    def constants(prefix):
        return {k: int(v) for k, v in re.findall(rf"MPIBOOT_{prefix}(\w+) = (-?\d+)", HEADER)}

    assert constants("E_") == {code.name: code for code in package.ErrorCode}
    assert constants("EVENT_") == {kind.name: kind for kind in package.EventKind}
    assert constants("")["PENDING"] == package._ffi.PENDING
    assert f'MPIBOOT_VERSION "{package.__version__}"' in HEADER
    parts = bytes(map(int, package.__version__.split(".")))
    assert f"MPIBOOT_VERSION_HEX 0x{parts.hex()} " in HEADER
