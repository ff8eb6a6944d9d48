"""A PyTorch job with DataLoader workers is told to stop, and saves its checkpoint."""

import contextlib
import os
import shlex
import signal
from pathlib import Path

import pytest

from pytorch import allow_torch_files, saved_ranks, torch_program
from testbed import Job, oldest_first

PATIENT = ["--grace", "1h"]
METHODS = ["fork", "spawn", "forkserver"]
WRAPPERS = {
    "direct": None,
    "wrapped": "{}; echo the wrapper went on",
    # Python then loads no hook, so the supervisor must find the workers by itself.
    "unhooked": "export PYTHONPATH=/nowhere; {}; echo the wrapper went on",
}


@pytest.fixture(autouse=True)
def _torch_files(testbed):
    yield
    allow_torch_files(testbed)


def under(wrapper, words):
    script = WRAPPERS[wrapper]
    return ["--", "bash", "-c", script.format(shlex.join(words))] if script else ["--", *words]


def start_ddp(testbed, wrapper, *args, options=()):
    program = under(wrapper, torch_program(testbed, "ddp.py", *args))
    return Job(testbed.add("a", "b"), *PATIENT, *options, *program).wait_for("training as", 2)


def start_loader(testbed, wrapper, *args):
    program = under(wrapper, torch_program(testbed, "loader.py", *args))
    return Job(testbed.add("a"), *PATIENT, "-n", "1", *program)


def signal_every_process(hosts, signo):
    """The youngest first, so that workers have it before mpiboot knows of it."""
    for pid in reversed(oldest_first(pid for host in hosts for pid in host.processes())):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signo)


def expect_saved(job, status, reason):
    job.expect(status, reason)
    assert job.leader.out.count("saved") == len(job.hosts), job.leader
    assert "grace" not in job.leader.last_words and "Traceback" not in job.leader.err, job.leader


def let_it_save(testbed, job):
    job.wait_for("got SIGTERM")
    (testbed.shared / "proceed").touch()
    expect_saved(job, 143, "stopped by SIGTERM")


@pytest.mark.parametrize(
    ("method", "wrapper"),
    [
        *((method, wrapper) for method in METHODS for wrapper in ("direct", "wrapped")),
        ("fork", "unhooked"),
    ],
)
def test_sigterm_leaves_time_to_save(testbed, method, wrapper):
    job = start_ddp(testbed, wrapper, "--start-method", method)
    job.workers[0].signal(signal.SIGTERM)
    expect_saved(job, 143, "stopped by SIGTERM on b")
    assert saved_ranks(testbed) == [0, 1]
    assert "the wrapper went on" not in job.leader.out


@pytest.mark.parametrize("wrapper", ["direct", "wrapped"])
def test_the_time_limit_leaves_time_to_save(testbed, wrapper):
    job = start_ddp(testbed, wrapper, "--workers", "2", options=["--time-limit", "30"])
    expect_saved(job, 124, "stopped at the time limit")
    assert saved_ranks(testbed) == [0, 1]


@pytest.mark.parametrize(
    ("method", "wrapper"), [("fork", "wrapped"), ("spawn", "direct"), ("forkserver", "wrapped")]
)
def test_a_signal_to_every_process_leaves_time_to_save(testbed, method, wrapper):
    job = start_ddp(testbed, wrapper, "--start-method", method)
    signal_every_process(job.hosts, signal.SIGTERM)
    expect_saved(job, 143, "stopped by SIGTERM")
    assert saved_ranks(testbed) == [0, 1]


@pytest.mark.parametrize(("name", "wrapper"), [("SIGUSR1", "unhooked"), ("SIGINT", "direct")])
def test_another_stop_signal_leaves_time_to_save(testbed, name, wrapper):
    args = ["--start-method", "spawn", "--signal", name]
    job = start_ddp(testbed, wrapper, *args, options=["--stop-signal", name])
    job.leader.signal(signal.SIGTERM)
    expect_saved(job, 143, "stopped by SIGTERM on a")
    assert "resource_tracker" not in job.leader.err


@pytest.mark.parametrize(
    ("wrapper", "args"),
    [("direct", "forkserver"), ("unhooked", "forkserver"), ("unhooked", "fork unnamed")],
)
def test_only_the_loader_is_spared(testbed, wrapper, args):
    job = start_loader(testbed, wrapper, *args.split(), "helper").wait_for("loading")
    job.leader.signal(signal.SIGTERM)
    job.wait_for("the helper's exit code is -15")
    let_it_save(testbed, job)


def test_a_workers_child_is_spared_until_the_rank_has_ended(testbed):
    job = start_loader(testbed, "direct", "fork", "decoder").wait_for("loading")
    job.leader.signal(signal.SIGTERM)
    let_it_save(testbed, job)  # which waits for the decoder to end


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_worker_that_is_still_starting_is_spared(testbed, method):
    job = start_loader(testbed, "direct", method, "slow").wait_for("worker starting")
    job.leader.signal(signal.SIGTERM)
    let_it_save(testbed, job)


@pytest.mark.parametrize("wrapper", ["wrapped", "unhooked"])
def test_workers_that_the_rank_leaves_behind_get_the_signal(testbed, wrapper):
    job = start_loader(testbed, wrapper, "forkserver", "vanishes").wait_for("loading")
    job.leader.signal(signal.SIGTERM)
    let_it_save(testbed, job)


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_the_rank_itself_can_still_terminate_a_worker(testbed, method):
    start_loader(testbed, "direct", method, "stuck").expect(0)


def find_worker(host):
    (pid,) = (
        pid for pid in host.processes() if "pt_data_worker" in Path(f"/proc/{pid}/comm").read_text()
    )
    return pid


def test_a_handler_that_removes_itself_keeps_its_workers(testbed):
    job = start_loader(testbed, "direct", "fork", "deafens").wait_for("loading")
    job.leader.signal(signal.SIGTERM)
    os.kill(find_worker(job.wait_for("got SIGTERM").hosts[0]), signal.SIGTERM)
    let_it_save(testbed, job)


def test_the_workers_of_a_rank_with_no_handler_are_not_spared(testbed):
    job = start_loader(testbed, "direct", "fork", "unhandled").wait_for("loading")
    os.kill(find_worker(job.hosts[0]), signal.SIGTERM)
    assert "is killed by signal: Terminated" in job.expect(1, "rank 0").leader.last_words


def test_ddp_trains_and_saves_on_hosts_with_no_mpi(testbed):
    hosts = testbed.add("a", "b")
    for host in hosts:
        host.remove_mpi()
    job = Job(hosts, *PATIENT, "--", *torch_program(testbed, "ddp.py")).wait_for("training as", 2)
    job.leader.signal(signal.SIGTERM)
    expect_saved(job, 143, "stopped by SIGTERM")
    assert "the direct engine" in job.leader.err.splitlines()[0]
