"""From a fault until the new ranks' processes have started, beside torchrun and ft_launcher."""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import signal
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from figures import Figure, NoFigureError, Target, interleave, row, table
from settings import LIMIT

from pytorch import PYTHON
from testbed import BUILD, SECRET, TESTS, Host, Keys, Testbed, oldest_first

PEER_TIMEOUT = 10  # the default of a recovering job
LARGE = 64
STEPPER = "/mnt/shared/stepper.py"
NVRX = BUILD / "nvrx"
FT_LAUNCHER = "nvidia_resiliency_ext.fault_tolerance.launcher --nproc-per-node 1"
RENDEZVOUS = "--nnodes 2:3 --max-restarts 3 --rdzv-backend c10d --rdzv-endpoint a:29400 --rdzv-id x"
TUNING = "--rdzv-conf last_call_timeout=3,keep_alive_interval=1"
ENV = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1", "GLOO_SOCKET_IFNAME": "eth0"}
OURS = f"mpiboot run -H a,b,c --join --max-restarts 3 {{}} -- {PYTHON} {STEPPER}"
LAUNCHERS = {
    "mpiboot, a spare": OURS.format("--spares 1"),
    "mpiboot, shrinking": OURS.format("--min-hosts 2"),
    "mpiboot, direct, a spare": OURS.format("--engine direct --spares 1"),
    "mpiboot, direct, shrinking": OURS.format("--engine direct --min-hosts 2"),
    "torchrun, tuned": f"{PYTHON} -m torch.distributed.run {RENDEZVOUS} {TUNING} {STEPPER}",
    "ft_launcher": f"env PYTHONPATH={NVRX} {PYTHON} -m {FT_LAUNCHER} {RENDEZVOUS} {STEPPER}",
}
# It costs the machine less than 64 Pythons would, and its output is timed as it arrives.
SLEEPER = ["--", "sh", "-c", 'echo "up in $MPIBOOT_ATTEMPT"; exec sleep 9999']


@contextlib.contextmanager
def fresh_hosts(*names: str) -> Iterator[list[Host]]:
    with tempfile.TemporaryDirectory() as shared, tempfile.TemporaryDirectory() as keys:
        with Testbed(shared, Keys(Path(keys))) as testbed:
            testbed.env.update(ENV, MPIBOOT_SECRET=SECRET)
            yield testbed.add(*names)


def kill_rank(host: Host, ending: str = f"python -u {STEPPER}|python {STEPPER}") -> None:
    """The rank is the youngest process that runs the program."""
    endings = tuple(ending.split("|"))
    pids = [pid for pid, line in host.processes().items() if line.endswith(endings)]
    os.kill(oldest_first(pids)[-1], signal.SIGKILL)


FAULTS: dict[str, Callable[[Host], None]] = {
    "a rank is killed": kill_rank,
    "a host is killed": lambda host: os.kill(host.pid, signal.SIGKILL),
    "a host falls silent": Host.unplug,
}


def await_ranks(starts: Path, after: float) -> list[list[str]]:
    """Each rank of the first whole attempt that began after that instant, and took a step."""
    while time.monotonic() < after + LIMIT:
        lines = [line.split() for line in starts.read_text().splitlines()]
        ranks = [line for line in lines if len(line) == 3 and float(line[0]) > after - 0.02]
        if ranks and len(ranks) >= int(ranks[0][1]):
            return ranks
        time.sleep(0.05)
    raise NoFigureError(f"still hung after {LIMIT} s")


def recover(command: str, strike: Callable[[Host], None]) -> float:
    if not PYTHON.exists() or (str(NVRX) in command and not NVRX.exists()):
        raise NoFigureError("not installed")
    with fresh_hosts("a", "b", "c") as hosts:
        shared = hosts[0].testbed.shared
        shutil.copy(TESTS / "bench/programs/stepper.py", shared)
        (shared / "starts").touch()
        began = time.monotonic()
        for host in hosts:
            host.start(*command.split())
        names = [name for _, _, name in await_ranks(shared / "starts", began)]
        time.sleep(1)  # for every launcher to fall quiet
        victim = next(host for host in hosts[1:] if host.name in names)
        struck_at = time.monotonic()
        strike(victim)
        return max(float(line[0]) for line in await_ranks(shared / "starts", struck_at)) - struck_at


def large_job(engine: str) -> dict[str, Figure]:
    """One job gives a figure for its start, and then one for each fault."""
    names = [f"n{number}" for number in range(LARGE + 1)]
    argv = f"mpiboot run -H {','.join(names)} --join --spares 1 --max-restarts 1".split()
    argv += ["--engine", engine]
    figures = {name: Figure() for name in ("a cold start", "a rank is killed", "a host is killed")}
    for _ in range(3):
        with fresh_hosts(*names) as hosts:
            gate = hosts[0].testbed.shared / "gate"
            os.mkfifo(gate)
            parked = ["sh", "-c", 'exec 3<gate; echo parked; read -r _ <&3; exec "$@" 3<&-', "-"]
            with open(gate, "r+b", buffering=0) as latch:
                commands = [host.start(*parked, *argv, *SLEEPER) for host in hosts]
                for command in commands:
                    command.wait_for("parked")
                steps = [latch.close, partial(kill_rank, hosts[1], "sleep 9999")]
                steps.append(partial(FAULTS["a host is killed"], hosts[2]))
                for attempt, (figure, step) in enumerate(zip(figures.values(), steps)):
                    time.sleep(1)
                    step()
                    began = time.monotonic()
                    commands[0].wait_for(f"up in {attempt}", LARGE)
                    figure.values.append(time.monotonic() - began)
    return figures


def against_peers(fault: str, figures: dict[str, Figure]) -> list[Target]:
    ours = {name: figure.median for name, figure in figures.items() if name.startswith("mpiboot")}
    if fault == "a host falls silent":
        return [Target(f"{fault}: {name}", ours[name], PEER_TIMEOUT + 2, " s") for name in ours]
    peers = [figure.median for name, figure in figures.items() if name not in ours]
    best = min((median for median in peers if not math.isnan(median)), default=math.nan)
    return [
        Target(
            f"{fault}: {name} / the best peer", ours[name] / best, 0.1 if "direct" in name else 0.2
        )
        for name in ours
    ]


def measure() -> list[Target]:
    targets = []
    table("From a fault until the new ranks' processes start, in seconds", "Fault", *LAUNCHERS)
    for fault, strike in FAULTS.items():
        runs = {name: partial(recover, command, strike) for name, command in LAUNCHERS.items()}
        figures = interleave(runs, least=1 if "silent" in fault else 3)
        row(fault, *(figure.show() for figure in figures.values()))
        targets += against_peers(fault, figures)

    large = {engine: large_job(engine) for engine in ("mpirun", "direct")}
    table(f"Until the ranks of {LARGE} joined hosts run, in seconds", "From", *large)
    for name in large["mpirun"]:
        row(name, *(figures[name].show() for figures in large.values()))
    for engine, figures in large.items():
        cold = figures.pop("a cold start").median
        for name, figure in figures.items():
            title = f"{name}, at {LARGE} hosts / a cold start: {engine}"
            targets.append(Target(title, figure.median / cold, 1))
    return targets
