"""The jobs that check a cluster.

Each prints its table, unless `capture` sends that to `on_event` instead. On the leader, the
outcome's report has the findings under the function's name. With `check`, a cluster that does not
pass raises JobFailed, which carries the outcome.
"""

from __future__ import annotations

from typing import Mapping

from ._config import Program, Word, configure
from ._job import Job, Listener, Outcome, finish


def doctor(
    program: Program = (),
    *,
    check: bool = True,
    on_event: Listener | None = None,
    capture: bool = False,
    **options: object,
) -> Outcome:
    """Compares the hosts and the program on them, and tries every pair and a collective."""
    with configure(options, program) as config:
        return finish(Job(config, options, on_event, capture, "mpiboot_job_start_doctor"), check)


def bench(
    *,
    check: bool = True,
    on_event: Listener | None = None,
    capture: bool = False,
    **options: object,
) -> Outcome:
    """Times a collective over a range of sizes, or with `pairs`, every two hosts."""
    with configure(options) as config:
        return finish(Job(config, options, on_event, capture, "mpiboot_job_start_bench"), check)


def sweep(
    program: Program,
    variants: Mapping[str, Mapping[str, Word]],
    *,
    check: bool = True,
    on_event: Listener | None = None,
    capture: bool = False,
    **options: object,
) -> Outcome:
    """Runs a program with each variant's variables, and compares the results.

    `variants` maps each name to its variables; the first is the base of the ratios. "{variant}" in
    the program's words and in the values stands for the name.
    """
    with configure({**options, "variant": variants}, program) as config:
        return finish(Job(config, options, on_event, capture, "mpiboot_job_start_sweep"), check)
