"""What to measure, and for how long, as the BENCH_* variables say."""

from __future__ import annotations

import os
import sys
from typing import Iterable

HOSTS = [int(word) for word in os.environ.get("BENCH_HOSTS", "3 16 64 250").split()]
REPEATS = int(os.environ.get("BENCH_REPEATS", "11"))
# Seconds. A figure gets no more runs once it has used this much.
BUDGET = float(os.environ.get("BENCH_BUDGET", "10"))
# Seconds. A job has hung if it takes this long, and half a second more for each host.
LIMIT = int(os.environ.get("BENCH_LIMIT", "50"))
# Seconds that the other hosts wait for a late one.
WAIT = float(os.environ.get("BENCH_WAIT", "20"))


def chosen(variable: str, known: Iterable[str]) -> list[str]:
    """The names that the variable lists, or else all that are known."""
    names = list(known)
    words = os.environ.get(variable, "").split()
    for word in words:
        if word not in names:
            sys.exit(f"{variable} has '{word}', which is none of: {' '.join(names)}")
    return words or names
