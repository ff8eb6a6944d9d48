"""Paths that never answer, a stopped supervisor or guard, and costly patterns."""

import json
import os
import signal
import subprocess

import pytest

from testbed import Job, sh

UP = sh("echo up; exec sleep 9999")


def test_the_report_and_the_failure_file_do_not_hold_up_the_end(testbed, dead_disk):
    hosts = testbed.sagemaker(2)
    job = Job(hosts, "--report", "/mnt/dead/r.json", *UP).wait_for("up", 2)
    dead_disk(hosts[0])
    dead_disk(hosts[1], "/opt/ml/output")
    job.workers[0].signal(signal.SIGTERM)
    job.expect(143, "stopped by SIGTERM on algo-2")
    assert "cannot write /mnt/dead/r.json: it did not answer" in job.leader.err
    assert "cannot write /opt/ml/output/failure: it did not answer" in job.workers[0].err
    assert hosts[0].path("/opt/ml/output/failure").read_text().startswith("stopped by SIGTERM")


@pytest.mark.sanitized
def test_a_dead_output_folder_neither_pauses_the_ranks_nor_hides_their_status(testbed, dead_disk):
    (host,) = testbed.add("a")
    dead_disk(host)
    script = sh("head -c 3000000 /dev/zero; exit 3")
    result = host.run("mpiboot", "run", "-n1", "--output-dir", "/mnt/dead/out", *script, status=3)
    assert result.out.count("\0") == 3000000
    assert "/mnt/dead/out/rank-0.stdout did not answer" in result.err


def test_a_fifo_in_the_output_folder_loses_only_its_own_output(mpiboot, tmp_path):
    (tmp_path / "out").mkdir()
    os.mkfifo(tmp_path / "out/rank-0.stdout")
    result = mpiboot("run", "-n1", "--output-dir", "out", *sh("echo one; echo two >&2"))
    assert "cannot write to out/rank-0.stdout" in result.err and result.out.endswith("one\n")
    assert (tmp_path / "out/rank-0.stderr").read_text() == "two\n"


def test_a_time_limit_names_the_output_file_that_is_not_read(mpiboot, tmp_path):
    os.mkfifo(tmp_path / "rank-0.stdout")
    reader = os.open(tmp_path / "rank-0.stdout", os.O_RDONLY | os.O_NONBLOCK)
    args = ["-n1", "--output-dir", ".", "--time-limit", "2", "yes"]
    result = mpiboot("run", *args, status=124, stdout=subprocess.DEVNULL)
    os.close(reader)
    assert "./rank-0.stdout did not answer" in result.err


JOINED = ["run", "-H", "a,b", "--join"]
NEEDED = {
    "hostfile": ["run", "--hostfile", "PATH", "true"],
    "secret": [*JOINED, "--secret-file", "PATH", "true"],
    "key as secret": [*JOINED, "--ssh-key", "PATH", "true"],
    "key": ["run", "-H", "a,b", "--ssh-key", "PATH", "true"],
    "key to wait": ["wait", "-H", "b", "--ssh-key", "PATH"],
    "helpers": ["run", "--helper-dir", "PATH", "true"],
    "csv": ["sweep", "--variant", "one", "--csv", "PATH", "true"],
}


def command(name, path, *options):
    first, *rest = (path if word == "PATH" else word for word in NEEDED[name])
    return ["mpiboot", first, *options, *rest]


def test_a_needed_file_is_given_up_at_the_deadline(testbed, dead_disk):
    host, _ = testbed.add("a", "b")
    dead_disk(host)
    os.mkfifo(host.path("/mnt/fifo"))
    cases = [(name, path) for name in NEEDED for path in ("/mnt/dead/file", "/mnt/fifo")]
    cases.remove(("csv", "/mnt/fifo"))  # its reader need not be there until the end
    cases.remove(("helpers", "/mnt/fifo"))  # that is simply no folder
    started = [
        (path, host.start(*command(name, path, "--timeout", "2", *own_port(name, number))))
        for number, (name, path) in enumerate(cases)
    ]
    for path, process in started:
        assert f"{path} did not answer" in process.expect(124).last_words, process


def own_port(name, number):
    return ["--port", str(7000 + number)] if "--join" in NEEDED[name] else []


@pytest.mark.parametrize(
    ("name", "signo"),
    [("hostfile", signal.SIGTERM), ("secret", signal.SIGINT), ("key", signal.SIGTERM)],
)
def test_a_signal_ends_the_wait_for_a_needed_file(testbed, dead_disk, name, signo):
    host, _ = testbed.add("a", "b")
    disk = dead_disk(host)
    process = host.start(*command(name, "/mnt/dead/file", "--report", "r.json"))
    disk.wait_for("asked")
    if name == "key":
        process.wait_for("did not answer")
    process.signal(signo)
    assert "/mnt/dead/file did not answer" in process.expect(128 + signo).err
    assert json.loads((testbed.shared / "r.json").read_text())["cause"] == "signal"


@pytest.mark.usefixtures("_root")
def test_known_hosts_that_does_not_answer_is_named(testbed):
    host, _ = testbed.servers("a", "b")
    os.mkfifo(host.path("/root/.ssh/known_hosts"))
    result = host.run("mpiboot", "run", "-H", "a,b", "--timeout", "1", "true", status=124)
    assert "/root/.ssh/known_hosts did not answer" in result.last_words


def test_a_sweep_whose_disk_dies_says_so(testbed, dead_disk):
    (host,) = testbed.add("a")
    host.path("/mnt/dead").mkdir()
    args = ["-n1", "--variant", "one", "--svg", "/mnt/dead/s.svg", "--peer-timeout", "4"]
    script = sh("echo up; until [ -e proceed ]; do sleep 0.02; done")
    process = host.start("mpiboot", "sweep", *args, *script).wait_for("up\n")
    dead_disk(host)
    (testbed.shared / "proceed").touch()
    assert "cannot write /mnt/dead/s.svg: it did not answer" in process.expect(125).last_words


def test_a_hostfile_may_be_a_pipe_that_the_shell_made(testbed):
    (host,) = testbed.add("a")
    assert "x" in host.run("bash", "-c", "mpiboot hosts --hostfile <(echo x slots=2)").out


@pytest.mark.parametrize("stopped", ["guard", "supervisor", "guard supervisor"])
def test_a_stopped_process_of_ours_does_not_make_the_job_deaf(testbed, stopped):
    (host,) = testbed.add("a")
    process = host.start("mpiboot", "run", "-n1", *UP).wait_for("up")
    pids = dict(zip(["guard", "supervisor"], host.find("mpiboot-supervisor")))
    for name in stopped.split():
        os.kill(pids[name], signal.SIGSTOP)
    process.signal(signal.SIGTERM)
    process.expect(143)


def test_a_job_ends_though_its_guard_is_stopped(testbed):
    (host,) = testbed.add("a")
    script = sh("echo up; until [ -e proceed ]; do sleep 0.02; done; exit 3")
    process = host.start("mpiboot", "run", "-n1", *script).wait_for("up")
    os.kill(host.find("mpiboot-supervisor")[0], signal.SIGSTOP)
    (testbed.shared / "proceed").touch()
    process.expect(3)


def test_a_host_whose_supervisor_is_stopped_ends_too(testbed):
    hosts = testbed.add("a", "b")
    job = Job(hosts, "--peer-timeout", "2", *UP).wait_for("up", 2)
    os.kill(hosts[1].find("mpiboot-supervisor")[1], signal.SIGSTOP)
    assert job.leader.expect(125).last_words.startswith("lost b")
    assert "supervisor had been stopped" in job.workers[0].expect(125).err


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("(" * 50000 + "a" + ")" * 50000, "at most 1000 deep"),
        ("((a{1,999}){1,999}){1,999}", "too costly"),
        ("a{2,1}", "Invalid content"),
    ],
    ids=["nested", "vast", "wrong"],
)
def test_a_pattern_beyond_the_limits_is_refused(mpiboot, pattern, hint):
    result = mpiboot("run", "--stall-timeout", "1", "--progress-pattern", pattern, "true", status=2)
    assert hint in result.last_words and len(result.err) < 500


def test_a_pattern_that_never_finishes_a_line_is_abandoned(mpiboot):
    args = ["--stall-timeout", "3", "--progress-pattern", r"(a*)(a*)(a*)(a*)\1\2\3\4b"]
    script = sh("printf '%03000dcb\\n' 0 | tr 0 a; exec sleep 9999")
    result = mpiboot("run", "-n1", *args, *script, status=124)
    assert "--progress-pattern took too long" in result.err


def test_a_back_reference_still_finds_progress_in_a_flood(mpiboot):
    args = ["--stall-timeout", "2", "--progress-pattern", r"^step ([0-9]+) of \1$"]
    script = sh("for n in $(seq 10); do seq 50000; echo step $n of $n; sleep 0.3; done")
    assert "step 10 of 10" in mpiboot("run", "-n1", *args, *script).out
