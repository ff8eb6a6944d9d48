"""The job is told to stop."""

import json
import os
import signal

import pytest

from testbed import SECRET, Job, oldest_first, python, sh, wait_until

PATIENT = ["--grace", "1h"]


def checkpoints(testbed):
    return sorted(int(path.name.split("-")[1]) for path in testbed.shared.glob("checkpoint-*"))


@pytest.mark.parametrize(("signo", "where"), [("SIGTERM", 0), ("SIGINT", 1), ("SIGHUP", 2)])
def test_a_signal_on_any_host_stops_all(testbed, signo, where):
    hosts = testbed.add("a", "b", "c")
    args = [*PATIENT, "--max-restarts", "2", "--report", "/opt/r.json", "--slots", "2"]
    job = Job(hosts, *args, *python("trainer.py", "all:mpi")).wait_for("up", 6)
    job.commands[where].signal(signal.Signals[signo])
    job.expect(128 + signal.Signals[signo], f"stopped by {signo} on {hosts[where].name}")
    assert checkpoints(testbed) == list(range(6))
    assert job.leader.out.count("saved") == 6
    for host in hosts:
        report = json.loads(host.path("/opt/r.json").read_text())
        assert (report["outcome"], report["cause"]) == ("stopped", "signal")


@pytest.mark.sanitized
def test_a_signal_on_every_host_is_one_stop(cluster, testbed):
    job = cluster.run(*PATIENT, *python("trainer.py", "all:ignores")).wait_for("up", 3)
    for command in job.commands * 2:
        command.signal(signal.SIGTERM)
    job.wait_for("got SIGTERM", 3)
    (testbed.shared / "finish").touch()
    job.expect(143, "stopped by SIGTERM")
    assert job.leader.out.count("got SIGTERM") == 3


@pytest.mark.parametrize("order", ["parents first", "children first"])
def test_a_signal_to_every_process_is_one_stop(testbed, order):
    hosts = testbed.add("a", "b", "c")
    args = [*PATIENT, "--max-restarts", "2", "--slots", "2"]
    job = Job(hosts, *args, *python("trainer.py", "all:mpi", "all:slow")).wait_for("up", 6)
    pids = oldest_first(pid for host in hosts for pid in host.processes())
    for pid in pids if order == "parents first" else reversed(pids):
        os.kill(pid, signal.SIGTERM)
    job.wait_for("got SIGTERM", 6)
    (testbed.shared / "proceed").touch()
    job.expect(143, "stopped by SIGTERM")
    assert checkpoints(testbed) == list(range(6))


def test_as_pid_1(testbed):
    hosts = testbed.add("a", "b")
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    argv = [*container, "mpiboot", "run", "--join", "-H", "a,b", *PATIENT, *python("trainer.py")]
    commands = [host.start(*argv, env={"MPIBOOT_SECRET": SECRET}, forks=1) for host in hosts]
    commands[0].wait_for("up", 2)
    commands[1].signal(signal.SIGTERM)
    for command in commands:
        assert command.expect(143).last_words == "stopped by SIGTERM on b"
    assert checkpoints(testbed) == [0, 1]


@pytest.mark.parametrize("habit", ["exits", "aborts"])
def test_a_rank_that_leaves_at_once_costs_the_others_none_of_their_grace(testbed, habit):
    hosts = testbed.add("a", "b", "c")
    program = python("trainer.py", "all:mpi", "all:slow", f"2:{habit}")
    job = Job(hosts, "--slots", "2", "--grace", "1h", *program).wait_for("up", 6)
    job.leader.signal(signal.SIGINT)
    job.wait_for("got SIGTERM", 6)
    wait_until(lambda: len(hosts[1].find("python3")) == 1, "rank 2 to end")
    hosts[0].run("sleep", "2.5")  # mpirun's own abort would have killed them by now
    (testbed.shared / "proceed").touch()
    assert job.expect(130, "stopped by SIGINT on a").leader.out.count("saved") == 5


@pytest.mark.parametrize("script", ["{}; true", "trap true TERM; {} & wait; true"])
def test_a_wrapper_that_leaves_does_not_cost_its_child_the_grace(cluster, testbed, script):
    job = cluster.run(*PATIENT, *sh(script.format("python3 /mnt/programs/trainer.py all:slow")))
    job.wait_for("up", 3).leader.signal(signal.SIGTERM)
    job.wait_for("got SIGTERM", 3)
    wait_until(lambda: not any(host.find("sh") for host in cluster), "the wrappers to end")
    (testbed.shared / "proceed").touch()
    job.expect(143)
    assert checkpoints(testbed) == [0, 1, 2]


def test_a_filter_that_ignores_sigterm_passes_on_the_last_output(testbed):
    script = "python3 /mnt/programs/trainer.py 2>&1 | (trap '' TERM; exec tee log-$RANK)"
    job = Job(testbed.add("a", "b"), *PATIENT, *sh(script)).wait_for("] up", 2)
    job.leader.signal(signal.SIGTERM)
    assert job.expect(143).leader.out.count("saved") == 2
    assert checkpoints(testbed) == [0, 1]


def test_a_child_that_ignores_sigterm_is_not_waited_for(testbed):
    script = "(trap '' TERM; echo up; exec sleep 9999) & wait"
    job = Job(testbed.add("a", "b"), *PATIENT, *sh(script)).wait_for("up", 2)
    job.leader.signal(signal.SIGTERM)
    job.expect(143)


def test_after_the_grace_comes_sigkill(cluster, testbed):
    program = python("trainer.py", "1:ignores")
    job = cluster.run("--grace", "1", "--report", "r.json", *program).wait_for("up", 3)
    job.leader.signal(signal.SIGTERM)
    job.expect(143, "stopped by SIGTERM on a; rank 1 was killed by SIGKILL when the grace ran out")
    ranks = json.loads((testbed.shared / "r.json").read_text())["ranks"]
    assert ranks[1]["signal"] == "SIGKILL"


def wrapped(script, *habits):
    return sh(script.format(" ".join(["python3 /mnt/programs/trainer.py", *habits])))


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("script", "habit", "words"),
    [
        ("exec {}", "exits", "rank 1 on b exited 3"),
        ("exec {}", "raises", "rank 1 on b exited 1: OSError: the disk is full"),
        ("exec {}", "crashes", "rank 1 on b was killed by SIGSEGV"),
        ("{}; true", "raises", "a child of rank 1 on b exited 1: OSError: the disk is full"),
        ("{}; true", "crashes", "a child of rank 1 on b was killed by SIGSEGV"),
        ("trap true TERM; {}; true", "raises", "a child of rank 1 on b exited 1: OSError"),
    ],
)
def test_the_last_line_names_a_rank_that_fails_in_the_grace(testbed, script, habit, words):
    args = [*PATIENT, "--max-restarts", "2", "--report", "r.json"]
    job = Job(testbed.add("a", "b"), *args, *wrapped(script, f"1:{habit}")).wait_for("up", 2)
    job.leader.signal(signal.SIGTERM)
    job.expect(143, f"stopped by SIGTERM on a; during the grace, {words}")
    report = json.loads((testbed.shared / "r.json").read_text())
    assert (report["outcome"], report["cause"], report["rank"]) == ("stopped", "signal", None)
    assert checkpoints(testbed) == [0]


def test_the_last_line_counts_the_failed_and_the_killed(testbed):
    program = wrapped("{}; true", "0:ignores", "1:exits", "2:exits", "3:ignores")
    job = Job(testbed.add("a", "b"), "--slots", "2", "--grace", "3", *program).wait_for("up", 4)
    job.leader.signal(signal.SIGTERM)
    job.expect(
        143,
        "stopped by SIGTERM on a; child processes of ranks 0, 3 were killed by SIGKILL when the "
        "grace ran out; 2 ranks failed during the grace, and first a child of rank ",
    )


@pytest.mark.parametrize("trap", ["", "trap 'exit 143' TERM;"])
def test_a_rank_that_only_dies_of_the_signal_has_not_failed(testbed, trap):
    program = sh(trap + "sh -c 'echo up; exec sleep 9999' & wait")
    job = Job(testbed.add("a", "b"), *PATIENT, *program).wait_for("up", 2)
    job.leader.signal(signal.SIGTERM)
    assert job.expect(143).leader.last_words == "stopped by SIGTERM on a"


def test_a_failure_before_a_restart_is_not_held_against_the_stop(testbed):
    script = "[ $MPIBOOT_ATTEMPT = 1 ] || exit 3; exec {}"
    job = Job(testbed.add("a", "b"), *PATIENT, "--max-restarts", "1", *wrapped(script))
    job.wait_for("] up", 2).leader.signal(signal.SIGTERM)
    assert job.expect(143).leader.last_words == "stopped by SIGTERM on a"


LISTENER = """
import signal, sys
wanted = {signal.SIGTERM, int(sys.argv[1])}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("up")
print("got", int(signal.sigwait(wanted)))
"""


@pytest.mark.parametrize(("name", "signo"), [("usr1", signal.SIGUSR1), ("RTMIN", signal.SIGRTMIN)])
def test_the_stop_signal_reaches_the_whole_group(cluster, name, signo):
    program = [*sh('python3 -c "$0" $1; true'), LISTENER, str(int(signo))]
    job = cluster.run(*PATIENT, "--stop-signal", name, *program).wait_for("] up", 3)
    job.leader.signal(signal.SIGTERM)
    assert job.expect(143).leader.last_words == "stopped by SIGTERM on a"
    assert job.leader.out.count(f"got {int(signo)}") == 3


def test_the_stop_signal_also_follows_a_failure(testbed):
    script = 'python3 -c "$0" $1; exit 3'
    program = [*sh(script), LISTENER, str(int(signal.SIGINT))]
    hosts = testbed.add("a", "b")
    job = Job(hosts, *PATIENT, "--stop-signal", "INT", *program).wait_for("] up", 2)
    os.kill(hosts[1].find("python3")[0], signal.SIGTERM)
    assert "[a:0] got 2" in job.expect(3, "rank 1 on b exited 3").lines()


def test_a_user_signal_stops_nothing_though_it_is_the_stop_signal(testbed):
    job = Job(testbed.add("a", "b"), "--stop-signal", "USR1", *python("trainer.py"))
    job.wait_for("up", 2).leader.signal(signal.SIGUSR1)
    job.wait_for("got SIGUSR1", 2)
    (testbed.shared / "finish").touch()
    job.expect(0)


@pytest.mark.parametrize("where", [0, 2])
def test_a_second_ctrl_c_kills_at_once(testbed, where):
    job = Job(testbed.add("a", "b", "c"), *PATIENT, *python("trainer.py", "all:ignores"))
    job.wait_for("up", 3).commands[where].signal(signal.SIGINT)
    job.wait_for("got SIGTERM", 3).commands[where].interrupt_again()
    job.expect(130, "stopped by SIGINT")
    assert "killed by SIGKILL when the grace was cut short" in job.leader.last_words


def test_user_signals_are_passed_on(cluster, testbed):
    job = cluster.run(*python("trainer.py")).wait_for("up", 3)
    for command in job.commands:  # which makes one signal, not one for each host
        command.signal(signal.SIGUSR1)
    job.wait_for("got SIGUSR1", 3).commands[-1].signal(signal.SIGUSR2)
    job.wait_for("got SIGUSR2", 3)
    (testbed.shared / "finish").touch()
    assert job.expect().leader.out.count("got") == 6


def test_nohup_is_respected(testbed):
    (host,) = testbed.add("a")
    command = host.start("nohup", "mpiboot", "run", *python("trainer.py")).wait_for("up")
    command.signal(signal.SIGHUP)
    command.signal(signal.SIGUSR1)
    command.wait_for("got SIGUSR1")
    (testbed.shared / "finish").touch()
    command.expect(0)


def test_a_stop_while_hosts_are_awaited(testbed):
    hosts = testbed.sagemaker(3)
    alone = hosts[2].start("mpiboot", "run", "true").wait_for("waiting for the leader")
    alone.signal(signal.SIGTERM)
    alone.expect(143)
    job = Job(hosts[:2], "true")
    job.workers[0].wait_for("joined").signal(signal.SIGTERM)
    job.expect(143, "stopped by SIGTERM on algo-2")


def test_the_time_limit_is_a_graceful_stop(cluster, testbed):
    args = ["--time-limit", "2.5", "--max-restarts", "2", "--report", "r.json"]
    cluster.run(*args, *python("trainer.py")).expect(124, "stopped at the time limit of 2.5 s")
    report = json.loads((testbed.shared / "r.json").read_text())
    assert (report["outcome"], report["cause"]) == ("stopped", "time-limit")
    assert checkpoints(testbed) == [0, 1, 2]


@pytest.mark.parametrize(("platform", "grace"), [("sagemaker", 110), ("none", 25)])
def test_the_default_grace_fits_the_platform(testbed, platform, grace):
    (host,) = testbed.sagemaker(1) if platform == "sagemaker" else testbed.add("a")
    command = host.start("mpiboot", "run", *python("trainer.py")).wait_for("up")
    command.signal(signal.SIGTERM)
    assert f"the ranks have {grace} s to finish" in command.expect(143).err
