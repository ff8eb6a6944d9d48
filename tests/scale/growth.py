"""What a leader costs as its simulated workers multiply. Run it with `make bench-scale`."""

import contextlib
import os
import statistics
import tempfile
import threading
import time
from pathlib import Path

from scale.simulation import Simulation

from testbed import Testbed

REPEATS = int(os.environ.get("REPEATS", "5"))
WORKERS = [int(word) for word in os.environ.get("WORKERS", "256 1024 4096").split()]
SLOTS = [int(word) for word in os.environ.get("SLOTS", "1 8").split()]
IDLE_SECONDS = 5


class Meter(threading.Thread):
    """Follows a process to its end. Both figures only grow, so the last reading is the total."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self.pid = pid
        self.cpu = self.peak_mb = 0
        self.start()

    def run(self):
        clock = ~self.pid << 3 | 2  # as clock_getcpuclockid() makes it
        with contextlib.suppress(OSError, KeyError):
            while True:
                self.cpu = time.clock_gettime(clock)
                lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
                kb = {line.split(":")[0]: int(line.split()[1]) for line in lines if " kB" in line}
                self.peak_mb = (kb["VmHWM"] - kb["RssFile"]) / 1024
                time.sleep(0.002)


ENDS = {
    "success": Simulation.succeed,
    "a rank fails": Simulation.fail,
    "a stop": Simulation.stop,
    "all hosts die": Simulation.vanish,
}


def start(host, workers, slots):
    job = Simulation(host, workers, "--report", "/opt/report.json", slots=slots)
    return job, Meter(host.find("mpiboot-supervisor")[-1])


def whole_job(host, workers, slots, end):
    job, meter = start(host, workers, slots)
    job.until_up()
    start_up = time.monotonic() - job.leader.began
    descriptors = job.descriptors()
    cue = time.monotonic()
    end(job)
    meter.join()
    return start_up, job.leader.ended - cue, meter.cpu, meter.peak_mb, descriptors


def idle_share(host, workers):
    """The part of a core that heartbeats take."""
    job, meter = start(host, workers, 1)
    job.until_up()
    before = meter.cpu
    time.sleep(IDLE_SECONDS)
    share = (meter.cpu - before) / IDLE_SECONDS
    job.succeed()
    return share


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def report(host, name, end):
    head(
        f"Workers ({name})", "Ranks each", "Start-up", "End", "CPU", "Per worker", "Memory", "Files"
    )
    for slots in SLOTS:
        for workers in WORKERS:
            runs = [whole_job(host, workers, slots, end) for _ in range(REPEATS)]
            start_up, ending, cpu, memory, files = map(statistics.median, zip(*runs))
            times = [f"{seconds:.2f} s" for seconds in (start_up, ending, cpu)]
            each = f"{cpu / workers * 1000:.2f} ms"
            row(f"{workers:,}", slots, *times, each, f"{memory:.1f} MB", f"{files:,.0f}")


def main():
    with tempfile.TemporaryDirectory() as shared, Testbed(shared, None) as testbed:
        (host,) = testbed.add("a")
        for name, end in ENDS.items():
            report(host, name, end)
        head("Workers (idle)", "Of a core")
        for workers in WORKERS:
            row(f"{workers:,}", f"{idle_share(host, workers):.1%}")
        testbed.assert_clean()


if __name__ == "__main__":
    main()
