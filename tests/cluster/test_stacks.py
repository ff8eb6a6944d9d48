"""mpiboot stacks, Ctrl-\\, and whom a stall is blamed on. tests/torch has the same under Gloo."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from asking import (
    HANGS,
    add_py_spy,
    check_hang,
    group_of,
    hanging,
    settled_stacks,
    stacks,
    status,
    stop,
)
from testbed import BUILD, SECRET, TESTS, Job, need, python, sh, suspend, wait_until

ONE_ENGINE = pytest.mark.engines("direct")


def hide_gdb(hosts):
    for host in hosts if shutil.which("gdb") else []:
        host.run("mount", "--bind", "/dev/null", shutil.which("gdb"))


@pytest.mark.parametrize(("names", "slots", "how", "suspects"), HANGS)
def test_the_culprit_of_a_hang(testbed, names, slots, how, suspects):
    check_hang(testbed, "python3", "mpi", names, slots, how, suspects)


@ONE_ENGINE
@pytest.mark.parametrize("options", [[], ["--no-python-hook"]])
def test_py_spy_adds_native_frames_and_needs_no_hook(testbed, options):
    add_py_spy(testbed)
    hosts = testbed.add("a", "b")
    job = hanging(hosts, 2, "python3", "mpi", "sleep 1", *options)
    seen = settled_stacks(hosts[0])
    assert seen["suspects"] == [1] and [g["ranks"] for g in seen["groups"]] == [[1], [0, 2, 3]]
    assert {group["source"] for group in seen["groups"]} == {"py-spy"}
    assert any("libmpi" in frame for frame in group_of(seen, 0)["stack"])
    assert group_of(seen, 1)["own_frames"][0].endswith("in read_shard")
    stop(job)


@ONE_ENGINE
def test_hosts_with_and_without_py_spy_share_a_group(testbed):
    (without,) = testbed.add("a")
    add_py_spy(testbed)
    job = hanging([without, *testbed.add("b")], 2, "python3", "mpi", "sleep 0")
    assert [group["ranks"] for group in settled_stacks(without)["groups"]] == [[0], [1, 2, 3]]
    stop(job)


@ONE_ENGINE
def test_a_py_spy_that_is_not_allowed_leaves_the_hook(testbed):
    (host,) = testbed.add("a")
    host.write("/opt/bin/py-spy", "#!/bin/sh\necho Permission Denied; exit 1\n", 0o755)
    host.env["PATH"] += ":/opt/bin"
    job = hanging([host], 2, "python3", "mpi", "sleep 1")
    seen = settled_stacks(host)
    assert seen["suspects"] == [1] and group_of(seen, 1)["source"] == "python"
    stop(job)


@ONE_ENGINE
def test_a_rank_in_disk_sleep(testbed, dead_disk):
    hosts = testbed.add("a", "b")
    disk = dead_disk(hosts[1])
    job = hanging(hosts, 1, "python3", "mpi", "disk 1")
    disk.wait_for("asked")
    os.kill(hosts[1].ranks()[0], signal.SIGUSR1)  # FUSE sleeps for good only after a signal
    wait_until(lambda: status(hosts[0])["ranks"][1]["state"] == "disk-sleep", job.leader)
    seen = settled_stacks(hosts[0])
    assert seen["suspects"] == [1] and "It is in disk sleep, while rank 0 waits" in seen["verdict"]
    disk.popen.stdin.close()
    job.expect(138)


@ONE_ENGINE
def test_only_the_stopped_rank_of_a_sleeping_job_is_a_suspect(testbed):
    hosts = testbed.add("a", "b")
    job = Job(hosts, "--grace", "0", *python("import time; print('up'); time.sleep(9999)"))
    job.wait_for("up\n", 2)
    suspend(hosts[1].ranks()[0])
    seen = stacks(hosts[0])
    assert seen["suspects"] == [1] and seen["verdict"] == "Suspect: rank 1. It is stopped."
    assert group_of(seen, 0)["own_frames"] == ['File "<string>", line 1 in <module>']
    assert status(hosts[0])["ranks"][1]["state"] == "stopped"
    stop(job)


@ONE_ENGINE
def test_the_ranks_of_a_silent_host_are_the_suspects(testbed):
    hosts = testbed.add("a", "b", "c")
    job = hanging(hosts, 1, "python3", "mpi", "even")
    hosts[1].unplug()
    seen = settled_stacks(hosts[2])
    assert seen["suspects"] == [1] and group_of(seen, 1)["state"] == "silent"
    assert hosts[1].run("mpiboot", "stacks", status=125).last_words.startswith("the job's leader")
    hosts[1].plug_in()
    stop(job)


HOLDS_THE_GIL = """import ctypes, sys
from mpi4py import MPI
def deadlock():
    lock = ctypes.create_string_buffer(64)
    print("ready", flush=True)
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(lock)
deadlock() if MPI.COMM_WORLD.rank else print("ready", flush=True)
MPI.COMM_WORLD.Barrier()"""

IN_A_THREAD = """import threading, time
from mpi4py import MPI
def work():
    print("ready", flush=True)
    deadlock() if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.Barrier()
def deadlock():
    time.sleep(9999)
threading.Thread(target=time.sleep, args=[9999], daemon=True).start()
threading.Thread(target=work).start()"""

IN_AN_ARGUMENT = """import time
from mpi4py import MPI
def deadlock():
    print("ready", flush=True)
    MPI.COMM_WORLD.allreduce(time.sleep(9999) if MPI.COMM_WORLD.rank else 0)
deadlock()"""  # mpi4py holds the GIL in its first allreduce, as in MPI_Init

ON_A_SOCKET = """import socket
from mpi4py import MPI
def deadlock():
    ours, theirs = socket.socketpair()
    ours.recv(1)
print("ready", flush=True)
deadlock() if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.recv(source=1)"""

IN_A_RETRY = """import time
from mpi4py import MPI
def deadlock(comm, wait):
    time.sleep(wait)
print("ready", flush=True)
deadlock(MPI.COMM_WORLD, 9999) if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.Barrier()"""

IN_A_FORK = """import multiprocessing, time
def work():
    from mpi4py import MPI
    print("ready", flush=True)
    deadlock() if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.Barrier()
def deadlock():
    time.sleep(9999)
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()"""

BEFORE_MPI_INIT = """import os, time
def deadlock():
    time.sleep(9999)
print("ready", flush=True)
if os.environ["RANK"] == "1":
    deadlock()
from mpi4py import MPI"""


@ONE_ENGINE
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(HOLDS_THE_GIL, id="with the GIL"),
        pytest.param(IN_A_THREAD, id="in a thread"),
        pytest.param(IN_AN_ARGUMENT, id="in an argument"),
        pytest.param(ON_A_SOCKET, id="on a socket"),
        pytest.param(IN_A_RETRY, id="in a retry"),
        pytest.param(IN_A_FORK, id="in a fork"),
        pytest.param(BEFORE_MPI_INIT, id="before MPI_Init"),
    ],
)
def test_a_rank_that_is_hard_to_see(testbed, code):
    hosts = testbed.add("a", "b")
    hide_gdb(hosts)
    wrapped = ["--", "sh", "-c", 'timeout 999 python3 -c "$0" | cat', code]
    job = Job(hosts, "--grace", "0", *wrapped).wait_for("ready\n", 2)
    seen = wait_until(lambda: (it := stacks(hosts[0]))["suspects"] and it, lambda: stacks(hosts[0]))
    assert seen["suspects"] == [1] and group_of(seen, 1)["own_frames"][0].endswith("in deadlock")
    stop(job)


WORKS = """
print("ready", flush=True)
while not os.path.exists("proceed"):
    time.sleep(0.01)
print("done")"""
GEVENT = "from gevent import monkey; monkey.patch_all()\n"
REUSES_FILES = """import ctypes
os.closerange(3, 256)
files = [open(f"out{i}", "w") for i in range(9)]
print("ready", flush=True)
while not os.path.exists("proceed"):
    ctypes.PyDLL(None).sleep(3)
print("done" if not any(os.path.getsize(file.name) for file in files) else "written to")"""
PAUSES = """import signal
signal.signal(signal.SIGUSR1, lambda *_: None)
print("ready", flush=True)
signal.pause()
print("done" if os.path.exists("proceed") else "woken")"""


@ONE_ENGINE
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(GEVENT + "import mpi4py.MPI" + WORKS, id="gevent first"),
        pytest.param("import mpi4py.MPI\n" + GEVENT + WORKS, id="gevent later"),
        pytest.param("open('dis.py', 'w').write('print(1)')" + WORKS, id="its own dis.py"),
        pytest.param(REUSES_FILES, id="reuses our file number"),
        pytest.param(PAUSES, id="in pause()"),
    ],
)
def test_a_program_does_not_notice_being_asked(testbed, code):
    need("gevent" in code and not find_spec("gevent") and "gevent is not installed")
    (host,) = testbed.add("a")
    job = Job([host], "--no-tag-output", *python("import os, time\n" + code)).wait_for("ready\n")
    if code is PAUSES:
        wchan = Path(f"/proc/{host.ranks()[0]}/wchan")
        wait_until(lambda: "pause" in wchan.read_text(), "the rank to pause")
    seen = stacks(host)
    assert bool(group_of(seen, 0)["stack"]) == (WORKS in code)
    (testbed.shared / "proceed").touch()
    if code is PAUSES:
        os.kill(host.ranks()[0], signal.SIGUSR1)
    assert job.expect(0).leader.out == "ready\ndone\n"


@ONE_ENGINE
def test_a_c_program_is_read_by_gdb_or_else_from_proc(testbed):
    need(not shutil.which("gdb") and "gdb is not installed")
    source = TESTS / "cluster/programs/stuck.c"
    subprocess.run(["mpicc.openmpi", "-g", "-o", testbed.shared / "stuck", source], check=True)
    hosts = testbed.add("a", "b")
    job = Job(hosts, "--slots", "2", "--grace", "0", "./stuck").wait_for("ready\n", 4)
    seen = settled_stacks(hosts[0])
    assert seen["suspects"] == [1] and group_of(seen, 0)["ranks"] == [0, 2, 3]
    assert group_of(seen, 0)["waits_in"] == "MPI_Barrier"
    assert group_of(seen, 1)["own_frames"][0] == f'File "{source}", line 8 in read_shard'

    hide_gdb(hosts)
    seen = stacks(hosts[0])
    assert seen["suspects"] == [] and "Install py-spy for Python, or gdb" in seen["verdict"]
    assert group_of(seen, 1)["activity"].startswith("sleeping") and not group_of(seen, 1)["stack"]
    stop(job)


@ONE_ENGINE
@pytest.mark.parametrize(("how", "suspects"), [("slow 5", [5]), ("even", [])])
def test_a_slow_rank_stands_out(testbed, how, suspects):
    hosts = testbed.add("a", "b")
    job = hanging(hosts, 4, "python3", "mpi", how, "-x", "OMPI_MCA_mpi_yield_when_idle=1")
    seen = stacks(hosts[1], "--samples", "20")
    assert seen["suspects"] == suspects, seen["waiting"]
    assert [row["rank"] for row in seen["waiting"]] == list(range(8))
    assert stacks(hosts[1])["suspects"] in ([], suspects)
    stop(job)


@pytest.mark.sanitized
def test_the_text_fits_a_terminal_and_puts_the_users_frames_first(cluster):
    program = python("hangs.py", "mpi", "loader", "1")
    job = cluster.run("--grace", "0", *program).wait_for("ready\n", 3)
    settled_stacks(cluster[2])
    lines = cluster[2].run("mpiboot", "stacks").out.splitlines()
    assert lines[0].startswith("rank 1 on b: SUSPECT") and lines[1].endswith(" in train")
    assert "ranks 0,2 on a, c: waiting in allreduce" in lines
    assert lines[-2].startswith("Suspect: rank 1. It is outside any collective, while ranks 0,2")
    assert max(map(len, lines)) <= 80
    stop(job, cluster[2])


@ONE_ENGINE
@pytest.mark.parametrize("where", [0, 1])
def test_ctrl_backslash_prints_the_stacks_and_the_job_goes_on(testbed, where):
    testbed.env["MPIBOOT_SECRET"] = SECRET
    hosts = testbed.add("a", "b")
    ours, theirs = pty.openpty()
    code = "import os, time\nprint('up')\nwhile not os.path.exists('proceed'): time.sleep(0.01)"
    argv = ["mpiboot", "run", "--join", "-H", "a,b", *python(code)]
    commands = [
        host.start("setsid", "-cw", *argv, stdin=theirs) if i == where else host.start(*argv)
        for i, host in enumerate(hosts)
    ]
    commands[0].wait_for("up\n", 2)
    os.write(ours, b"\x1c")
    commands[where].wait_for("mpiboot: No suspect: no rank is waiting in a collective.")
    assert 'mpiboot:     File "<string>", line 3 in <module>' in commands[where].err
    (testbed.shared / "proceed").touch()
    for command in commands:
        command.expect(0)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("how", "rank", "reason"),
    [
        ("sleep 2 3", 2, "rank 2 on b stalled"),
        ("stop 1", 1, "rank 1 on a stalled"),
        ("sleep 0 1 2 3", None, "the job stalled: it printed nothing for 5 s; the stacks show no"),
    ],
)
def test_a_stall_is_judged_alike(testbed, how, rank, reason):
    options = ["--stall-timeout", "5", "--report", "r.json"]
    job = hanging(testbed.add("a", "b"), 2, "python3", "mpi", how, *options).expect(124, reason)
    report = json.loads((testbed.shared / "r.json").read_text())
    suspects = [each["rank"] for each in report["ranks"] if each.get("is_suspect")]
    assert report["rank"] == rank
    assert suspects == ([] if rank is None else [int(word) for word in how.split()[1:]])
    if rank == 2:
        assert "in read_shard; the suspects are ranks 2-3" in job.leader.last_words
        assert "mpiboot: ranks 0-1 on a: waiting in allreduce\n" in job.leader.err


@ONE_ENGINE
def test_a_job_that_nobody_asks_has_no_extra_thread(mpiboot):
    code = "import os; print(len(os.listdir('/proc/self/task')))"
    assert mpiboot("run", "--no-tag-output", *python(code)).out == "1\n"


@ONE_ENGINE
def test_samples_end_when_their_client_goes(testbed):
    hosts = testbed.add("a", "b")
    job = Job(hosts, "--grace", "0", *sh("echo up; exec sleep 9999")).wait_for("up\n", 2)
    hide_gdb(hosts)
    client = hosts[1].start("mpiboot", "stacks", "--samples", "2400")
    wait_until(lambda: len(hosts[0].find("supervisor")) == 3, "the rank to be watched")
    client.signal(signal.SIGINT)
    client.expect(130)
    wait_until(lambda: len(hosts[0].find("supervisor")) == 2, "the watching to end")
    stop(job)


@pytest.mark.parametrize("interpreter", [sys.executable, BUILD / "torch/bin/python"])
def test_the_hook_tells_which_call_is_being_made(interpreter):
    need(not os.path.exists(interpreter) and f"{interpreter} is missing")
    argv = [
        interpreter,
        TESTS / "cluster/programs/calls.py",
        BUILD / "lib/mpiboot/python/stacks.py",
    ]
    assert [" ".join(names) for names in json.loads(subprocess.check_output(argv))] == [
        "Barrier comm",
        "sum x",
        "allreduce comm",
        "allreduce comm",
        "allreduce comm",
        "bcast comm",
        "Send comm",
        "gather comm",
        "x",
        "sleep x",
        "x",
        "Wait comm",
    ]
