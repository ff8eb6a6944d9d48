"""Times the commands of one job, leaving out what it costs to get them onto the test hosts.

Each is parked on its host first, as a shell that reads a pipe. Closing the pipe releases them all.
"""

from __future__ import annotations

import os
import select
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from typing import IO

from cluster import clear
from figures import NoFigureError
from settings import LIMIT

from testbed import Host

PARK = "echo; read -r _; exec </dev/null >&2; "
SETTLE = 0.05  # seconds, for the last job's sshd sessions and the parked shells to fall quiet


@dataclass
class Command:
    host: Host
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    script: str = 'exec "$@"'  # what the parked shell does with argv
    timed: bool = True  # whether the job lasts until this has exited


@dataclass
class Run:
    seconds: float
    output: bytes  # of all commands, stdout and stderr


def park(command: Command, gate: int, ready: int, log: IO[bytes]) -> subprocess.Popen[bytes]:
    enter = command.host.enter("--net", "--uts", "--ipc", "--mount", "--pid")
    shell = ["env", "-C", "/mnt/shared", "sh", "-c", PARK + command.script, "-"]
    return subprocess.Popen(
        [*enter, *shell, *command.argv],
        env={**command.host.env, **command.env},
        stdin=gate,
        stdout=ready,
        stderr=log,
        start_new_session=True,
    )


def park_all(
    commands: list[Command], log: IO[bytes]
) -> tuple[list[subprocess.Popen[bytes]], IO[bytes]]:
    """Returns the processes, and the file to close to release them."""
    gate, latch = os.pipe()
    roll, ready = os.pipe()
    processes = [park(command, gate, ready, log) for command in commands]
    os.close(gate)
    os.close(ready)
    with open(roll, "rb") as answers:
        answers.read(len(commands))
    return processes, open(latch, "wb")


def exits_by(process: subprocess.Popen[bytes], deadline: float) -> bool:
    """Popen.wait would poll, and so round the time up."""
    if process.poll() is None:
        with open(os.pidfd_open(process.pid), "rb") as handle:
            waiter = select.poll()
            waiter.register(handle, select.POLLIN)
            waiter.poll(max(deadline - time.monotonic(), 0) * 1000)
    return process.poll() is not None


def run(hosts: list[Host], commands: list[Command]) -> Run:
    """Raises NoFigureError, and shows the end of the output, if a command fails or hangs."""
    limit = LIMIT + len(hosts) // 2
    with tempfile.TemporaryFile("a+b") as log:
        processes, latch = park_all(commands, log)
        timed = [process for process, command in zip(processes, commands) if command.timed]
        time.sleep(SETTLE)

        began = time.monotonic()
        latch.close()
        succeeded = all(exits_by(each, began + limit) and each.returncode == 0 for each in timed)
        seconds = time.monotonic() - began

        statuses = [process.poll() for process in timed]
        if not succeeded or not all(exits_by(each, began + limit) for each in processes):
            clear(hosts)
        for process in processes:
            process.kill()
            process.wait()
        log.seek(0)
        output = log.read()

    if succeeded:
        return Run(seconds, output)
    failed = next(filter(None, statuses), None)
    problem = f"exited {failed}" if failed else f"{statuses.count(None)} still ran after {limit} s"
    ending = output[-600:].decode(errors="replace")
    print(f"{commands[0].argv[0]} on {len(hosts)} hosts: {problem}\n{ending}", file=sys.stderr)
    raise NoFigureError(problem)
