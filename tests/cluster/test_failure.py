"""A rank fails. A grace longer than the tests' patience shows that nothing waits for it."""

import json
import os
import signal

import pytest

from testbed import Job, mpirun_only, python, sh, suspend, wait_until

PROMPT = ["--slots", "2", "--grace", "1h"]


def rank_3_does(action, imports="os, sys"):
    """The other ranks wait for it in a barrier."""
    return f"""import {imports}
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 3:
    {action}
MPI.COMM_WORLD.Barrier()"""


@pytest.mark.sanitized
def test_an_exception_is_the_reason_everywhere(testbed):
    hosts = testbed.sagemaker(3)
    hosts[1].write("/opt/ml/output/failure", "the program's own words\n")
    code = rank_3_does("print('noise ' * 1000, file=sys.stderr); raise ValueError('bad shard 17')")
    reason = "rank 3 on algo-2 exited 1: ValueError: bad shard 17"
    job = Job(hosts, *PROMPT, "--report", "/opt/report.json", *python(code)).expect(1, reason)

    assert "[algo-2:3] Traceback (most recent call last):" in job.leader.err
    for host in hosts:
        report = json.loads(host.path("/opt/report.json").read_text())
        assert (report["version"], report["outcome"], report["status"]) == (1, "failed", 1)
        assert (report["cause"], report["reason"]) == ("rank", reason)
    failures = [host.path("/opt/ml/output/failure").read_text() for host in hosts]
    assert failures == [f"{reason}\n", f"{reason}\nthe program's own words\n", f"{reason}\n"]


@pytest.mark.parametrize(
    ("action", "status", "how"),
    [
        ("os._exit(7)", 7, "exited 7"),
        ("print('no data', file=sys.stderr); sys.exit(9)", 9, "exited 9: no data"),
        ("raise SystemExit(3)", 3, "exited 3"),
        ("exit('no data')", 1, "exited 1: no data"),
        ("MPI.COMM_WORLD.Abort(42)", 42, "exited 42"),
        ("os.kill(os.getpid(), 11)", 139, "was killed by SIGSEGV"),
        ("os.kill(os.getpid(), 9)", 137, "was killed by SIGKILL"),
        ("os.kill(os.getpid(), 15)", 143, "was killed by SIGTERM"),
        ("os._exit(0)", 1, "exited 0 without finalizing MPI"),
        ("threading.Timer(9999, int).start(); 1 / 0", 1, "exited 1: ZeroDivisionError"),
        ("sys.excepthook = lambda *_: None; 1 / 0", 1, "exited 1: ZeroDivisionError"),
    ],
)
def test_every_way_to_fail(testbed, action, status, how):
    code = rank_3_does(action, "os, sys, threading")
    Job(testbed.add("a", "b", "c"), *PROMPT, *python(code)).expect(status, f"rank 3 on b {how}")


def test_a_failure_ends_a_job_on_either_link(cluster):
    code = rank_3_does("raise KeyError('x')")
    script = 'python3 -c "$0"; exit $?'
    cluster.run(*PROMPT, *sh(script), code).expect(1, "rank 3 on b exited 1: KeyError: 'x'")


def test_under_the_mpi4py_module(testbed):
    args = ["--", "python3", "-m", "mpi4py", "-c", rank_3_does("raise SystemExit(5)")]
    Job(testbed.add("a", "b"), *PROMPT, *args).expect(5, "rank 3 on b exited 5")


def test_what_a_program_recovers_from_is_no_failure(mpiboot):
    code = """if True:
        import _thread, multiprocessing, subprocess, sys, threading
        try:
            sys.exit(3)
        except SystemExit as error:
            kept = error
        _thread.start_new_thread(sys.exit, (1,))
        try:
            1 / 0
        except ZeroDivisionError:
            sys.excepthook(*sys.exc_info())
        for kind in threading.Thread, multiprocessing.Process:
            helper = kind(target=sys.exit, args=[4])
            helper.start()
            helper.join()
        subprocess.run([sys.executable, "-c", "1 / 0"])
        from mpi4py import MPI
        try:
            sys.exit(2)
        except SystemExit:
            sys.exit(0)"""
    assert "ZeroDivisionError" in mpiboot("run", *python(code)).err
    assert "recovered" in mpiboot("run", *sh("python3 -c 1/0 || echo recovered")).out


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@" && true', "-"]])
def test_the_first_failure_is_blamed_though_its_rank_exits_last(testbed, wrapper):
    code = """if True:
        import atexit, os, signal, socket
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        server = socket.create_server(("", 5000)) if world.rank == 2 else None
        world.Barrier()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if world.rank < 2:
            socket.create_connection(("c", 5000)).recv(1)
            open(f"gone-{world.rank}", "w")
            os._exit(9)
        peers = [server.accept()[0] for _ in range(2)]

        @atexit.register
        def slow_teardown():
            peers.clear()
            while not os.path.exists("gone-0") or not os.path.exists("gone-1"):
                pass
        raise RuntimeError("the real cause")"""
    job = Job(testbed.add("a", "b", "c"), *wrapper, *python(code)[1:])
    job.expect(1, "rank 2 on c exited 1: RuntimeError: the real cause")


@pytest.mark.parametrize(
    ("cause", "effect", "status", "reason"),
    [
        ("atexit.register(os.mkdir, 'raised'); 1 / 0", "wait('raised'); exit(9)", 1, ": ZeroDiv"),
        ("wait('0-ended'); exit(3)", "exit('Connection closed by peer')", 3, ""),
    ],
    ids=["raised first", "ended last"],
)
def test_the_cause_is_blamed_though_its_host_is_heard_last(testbed, cause, effect, status, reason):
    code = f"""if True:
        import atexit, os, time
        def wait(name):
            while not os.path.exists(name):
                time.sleep(0.01)
        print("up")
        wait("proceed")
        if os.environ["RANK"] == "1":
            {cause}
        {effect}"""
    hosts = testbed.add("a", "b")
    job = Job(hosts, *python(code)).wait_for("up", 2)
    supervisor = hosts[1].find("mpiboot-supervisor")[-1]
    suspend(supervisor)
    (testbed.shared / "proceed").touch()
    for number, host in enumerate(hosts):
        wait_until(lambda host=host: not host.find("python3"), "the rank to end")
        (testbed.shared / f"{number}-ended").touch()
    os.kill(supervisor, signal.SIGCONT)
    job.expect(status, f"rank 1 on b exited {status}{reason}")


def test_a_killed_rank_is_blamed_and_not_the_peers_that_lose_it(testbed):
    code = """if True:
        import os, socket
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        server = socket.create_server(("", 5000)) if world.rank == 2 else None
        world.Barrier()
        if world.rank < 2:
            socket.create_connection(("c", 5000)).recv(1)
            os._exit(1)
        peers = [server.accept() for _ in range(2)]
        os.kill(os.getpid(), 9)"""
    job = Job(testbed.add("a", "b", "c"), *python(code))
    job.expect(137, "rank 2 on c was killed by SIGKILL")


def test_a_rank_that_raises_may_run_its_exit_handlers(mpiboot):
    code = "from atexit import register; import time\n"
    code += "register(print, 'flushed'); register(time.sleep, 1); 1 / 0"
    assert "flushed" in mpiboot("run", *python(code), status=1).out


def test_the_other_ranks_get_their_grace(cluster, testbed):
    script = """[ "$RANK" = 1 ] || exec python3 /mnt/programs/trainer.py all:slow
        until [ -e fail ]; do sleep 0.01; done; exit 5"""
    job = cluster.run("--grace", "1h", *sh(script)).wait_for("up", 2)
    (testbed.shared / "fail").touch()
    job.wait_for("got SIGTERM", 2)
    job.leader.signal(signal.SIGTERM)  # too late to be the cause
    (testbed.shared / "proceed").touch()
    job.expect(5, "rank 1 on b exited 5")
    assert job.leader.out.count("saved") == 2


@pytest.mark.parametrize("status", [0, 4])
def test_no_child_of_a_rank_is_left(cluster, status):
    script = f"trap '' TERM; sleep 9999 & setsid sleep 9999 & (setsid sleep 9999 &); exit {status}"
    cluster.run("--grace", "1h", *sh(script)).expect(status)


def test_a_small_dev_shm_is_suspected_after_sigbus(testbed):
    (host,) = testbed.add("a")
    host.run("mount", "-t", "tmpfs", "-o", "size=16m", "small", "/dev/shm")
    code = """if True:
        import mmap, tempfile
        file = tempfile.TemporaryFile(dir="/dev/shm")
        file.truncate(1 << 26)
        mmap.mmap(file.fileno(), 0).write(bytes(1 << 26))"""
    words = host.run("mpiboot", "run", *python(code), status=135).last_words
    assert words.startswith("rank 0 on a was killed by SIGBUS")
    assert "/dev/shm there holds 16 MB" in words and "--shm-size" in words


def test_the_kernels_count_of_kills_shows_a_lack_of_memory(testbed):
    (host,) = testbed.add("a")
    host.write("/opt/vmstat", "pgfault 1\noom_kill 0\n")
    host.run("mount", "--bind", "/opt/vmstat", "/proc/vmstat")
    assert "did not send it" in host.run("mpiboot", "run", *sh("kill -9 $$"), status=137).last_words
    script = "printf 'pgfault 1\\noom_kill 1\\n' >/opt/vmstat; kill -9 $$"
    assert "want of memory" in host.run("mpiboot", "run", *sh(script), status=137).last_words


def test_the_kubernetes_termination_log(testbed):
    (host,) = testbed.add("a")
    host.write("/opt/log", "mine\n")
    host.run(
        *sh("""mkdir /opt/dev; mount --rbind /dev /opt/dev; mount -t tmpfs dev /dev
        ln -s /opt/dev/* /dev; : >/dev/termination-log
        mount --bind /opt/log /dev/termination-log""")[1:]
    )
    host.run("mpiboot", "run", *sh("echo no disk >&2; exit 3"), status=3)
    assert host.path("/opt/log").read_text() == "rank 0 on a exited 3: no disk\nmine\n"
    host.run("umount", "-l", "/dev")


def test_a_ranks_words_stay_text(mpiboot, tmp_path):
    script = r"""printf '\033[31m"},\\ \377\0\033]0;x\007 é\n\n' >&2; exit 1"""
    mpiboot("run", "--report", "r.json", *sh(script), status=1)
    reason = json.loads((tmp_path / "r.json").read_text())["reason"]
    assert reason.endswith('exited 1: "},\\ ???]0;x? é')


def test_a_report_that_cannot_be_written_changes_nothing(mpiboot):
    assert "cannot write /no/r.json" in mpiboot("run", "--report", "/no/r.json", "true").err
    result = mpiboot("run", "--report", "/no/r.json", *sh("exit 6"), status=6)
    assert result.last_words.endswith("exited 6")


def test_the_report_has_each_phase_and_each_ranks_end(cluster, testbed):
    script = (
        '[ "$RANK" = 2 ] && exec sleep 9999; echo hi; [ "$RANK" = 0 ] && exit; read x <gate; exit 3'
    )
    cluster[0].run("mkfifo", "gate")
    job = cluster.run("--report", "r.json", *sh(script)).wait_for("hi", 2)
    wait_until(lambda: not cluster[0].find("keeper"), "rank 0 to end")
    (testbed.shared / "gate").write_text("open\n")
    job.expect(3)
    report = json.loads((testbed.shared / "r.json").read_text())
    ends = [(rank["host"], rank["status"], rank["signal"]) for rank in report["ranks"]]
    assert ends == [("a", 0, None), ("b", 3, None), ("c", 143, "SIGTERM")]
    assert report["rank"] == 1
    assert list(report["phases"]) == ["wait", "launch", "run", "stop", "pause", "clean_up"]
    assert sum(report["phases"].values()) == pytest.approx(report["seconds"], abs=0.01)


@pytest.mark.parametrize(
    ("content", "mode", "status", "why"),
    [
        (None, 0, 127, "not found"),
        ("#!/bin/sh\n", 0o644, 126, "Permission denied"),
        ("no first line\n", 0o755, 126, "Exec format error"),
        ("#!/no/such/interpreter\n", 0o755, 127, "not found"),
    ],
)
def test_a_program_that_cannot_start_on_one_host(cluster, content, mode, status, why):
    for host in cluster[:2]:
        host.write("/opt/train", "#!/bin/sh\nexec sleep 9999\n", 0o755)
    if content:
        cluster[2].write("/opt/train", content, mode)
    job = cluster.run("--max-restarts", "3", "/opt/train")
    job.expect(status, f"cannot start /opt/train on c: {why}")
    assert "starting again" not in job.leader.err


def test_a_host_that_comes_just_after_a_mistake_is_told_of_it(testbed):
    a, b = testbed.sagemaker(2)
    b.write("/opt/train", "#!/bin/sh\n", 0o755)
    leader = a.start("mpiboot", "run", "/opt/train").wait_for("the job cannot start")
    worker = b.run("mpiboot", "run", "/opt/train", status=127)
    assert worker.last_words == leader.expect(127).last_words


@mpirun_only
def test_the_leaders_bad_input_ends_the_workers_too(testbed):
    job = Job(testbed.add("a", "b", "c"), "--mpi-options", "-np 2", "true")
    job.expect(2, "--mpi-options cannot hold -np")
