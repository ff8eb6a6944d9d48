"""mpiboot under SageMaker's own launchers.

`train` and `Runner` need the training toolkit, and `MPIBoot` needs the SageMaker SDK. Each is
imported when it is asked for, since few machines have both.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._sdk import MPIBoot
    from ._toolkit import Runner, train

__all__ = ["MPIBoot", "Runner", "train"]

_MODULES = {"MPIBoot": "._sdk", "Runner": "._toolkit", "train": "._toolkit"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
