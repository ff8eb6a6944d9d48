"""The package, from the programs that use it. Each runs on a test host, and asserts there."""

import json
import signal

import pytest

from images import PYTHON, check_training, example, with_package
from manual import blocks
from testbed import SECRET, Job, wait_until
from testbed import python as python_words

TRAINER = '["python3", "-u", "/mnt/programs/trainer.py"]'
FOREVER = '["sleep", "600"]'


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (0, ["[a:1] hello", "succeeded", "1 rank rank", "ZeroDivisionError"]),
        (1, ["stopped"]),
        (2, ["a [2, 2]", "'train.py']", "world: 2 ranks"]),
        (3, ["1 host passed", "\n["]),
    ],
)
def test_the_manuals_examples(python, index, expected):
    out = python(blocks("python.md", "python")[index]).expect(0).out
    assert [part for part in expected if part not in out] == [], out


@pytest.mark.usefixtures("_root")
def test_the_readmes_example(testbed):
    leader, _ = with_package(testbed.servers("n1", "n2"))
    (code,) = blocks("../README.md", "python")
    out = leader.run(*PYTHON, "-c", code).out
    assert "Host(name='n2', slots=2)" in out and "'train.py']" in out
    assert "world: 4 ranks on 2 hosts" in out


def test_keywords_are_the_commands_options(python):
    code = """import json, pathlib
print(json.dumps(mpiboot.argv(
    [pathlib.Path("run me"), "", 1e-7, b"x"], hosts=["a:2", "b"], np=4, oversubscribe=True,
    env={"A": "b c", "PATH": None, "B": 1e-7},
    mpi_options=["--mca", "x", "y z"], ssh_port=None, grace=0.5)))
assert {"ssh_port", "hosts"} <= {option.keyword for option in mpiboot.options()}"""
    flags = ["-H", "a:2,b", "-n", "4", "--oversubscribe", "-x", "A=b c", "-x", "PATH"]
    flags += ["-x", "B=1e-07", "--mpi-options", "--mca x 'y z'", "run me", "", "1e-07", "x"]
    command = python.host.run("mpiboot", "argv", "--json", *flags)
    assert json.loads(python(code).expect(0).out) == json.loads(command.out)


def test_errors_carry_code_message_and_hint(python):
    python("""import pickle
def raised(function, *args, **options):
    try:
        function(*args, **options)
    except Exception as error:
        return pickle.loads(pickle.dumps(error))

error = raised(mpiboot.run, ["true"], slot=2)
assert (error.code, error.status) == (mpiboot.ErrorCode.INVALID, 2)
assert "slot" in error.message and "slots" in error.hint and error.hint in str(error)
assert "no program" in raised(mpiboot.start, []).message
assert "NUL" in raised(mpiboot.run, ["echo", "a\\0b"]).message
assert isinstance(raised(mpiboot.run, "echo hi"), TypeError)
error = raised(mpiboot.wait_ready, hosts="10.77.9.9", timeout=0.2)
assert error.code == mpiboot.ErrorCode.TIMEOUT and "10.77.9.9" in error.message
error = raised(mpiboot.run, ["sh", "-c", "exit 7"], np=1)
assert error.status == error.outcome.report["status"] == 7
assert mpiboot.run(["no-such-program"], np=1, check=False).status == 127""").expect(0)


def test_a_wrong_library_is_not_replaced_by_another(python):
    result = python("mpiboot.hosts()", env={"MPIBOOT_LIBRARY": "/opt/none.so"}).expect(1)
    assert "/opt/none.so" in result.last_words and "MPIBOOT_LIBRARY" in result.last_words


def test_messages_go_to_logging_alone(python):
    code = 'mpiboot.run(["true"], np=2)'
    assert python(code).expect(0).err == ""
    logged = python(f"import logging; logging.basicConfig(level='INFO'); {code}").expect(0)
    assert "INFO:mpiboot:" in logged.err and "2 ranks" in logged.err


def test_output_is_captured_byte_for_byte(python):
    result = python("""events = []
write = "import sys; sys.stdout.buffer.write(bytes(range(256)) * 9000)"
mpiboot.run(["python3", "-c", write], np=2, capture=True, on_event=events.append)
for rank in (0, 1):
    data = [e.data for e in events if e.rank == rank and e.kind == mpiboot.EventKind.STDOUT]
    assert b"".join(data) == bytes(range(256)) * 9000""")
    assert result.expect(0).out == ""


def test_redirected_output_comes_in_whole_lines(python):
    python(r"""import contextlib, io
with contextlib.redirect_stdout(io.StringIO()) as out:
    mpiboot.run(["python3", "-c", "print('\\xe9' * 200000, end='\\nend')"], np=2)
lines = [f"[a:{rank}] {line}" for rank in (0, 1) for line in ("end", "\xe9" * 200000)]
assert sorted(out.getvalue().splitlines()) == lines""").expect(0)


def test_ctrl_c_stops_the_job_on_all_hosts(testbed):
    hosts = with_package(testbed.add("a", "b"))
    code = f"import mpiboot; mpiboot.run({TRAINER}, hosts='a,b', join=True, secret='{SECRET}')"
    leader, worker = (host.start(*PYTHON, "-c", code) for host in hosts)
    leader.wait_for("up", 2)
    worker.signal(signal.SIGINT)
    assert worker.wait() and worker.last_words == "KeyboardInterrupt"
    assert "JobFailed" in leader.expect(1).last_words and "SIGINT" in leader.last_words
    assert leader.out.count("saved") == 2


def test_a_second_ctrl_c_kills(python):
    caller = python(f"mpiboot.run({TRAINER} + ['all:ignores'], np=1, grace=600)").wait_for("up")
    caller.signal(signal.SIGINT)
    caller.wait_for("got SIGTERM").signal(signal.SIGINT)
    assert caller.wait() and caller.last_words == "KeyboardInterrupt"


@pytest.mark.parametrize(
    "wait",
    [
        "mpiboot.wait_ready(hosts='10.77.9.9')",
        f"mpiboot.run(['true'], hosts='a,10.77.9.9', join=True, secret='{SECRET}')",
        "mpiboot.run(['yes'], np=2, capture=True,"
        " on_event=lambda event: event.kind == 5 and print('waiting for the end'))",
    ],
    ids=["for SSH", "for hosts", "in a flood of events"],
)
def test_ctrl_c_ends_any_wait(python, wait):
    caller = python(f"import logging; logging.basicConfig(level='INFO'); {wait}")
    caller.wait_for("waiting for").signal(signal.SIGINT)
    assert caller.wait() and caller.last_words == "KeyboardInterrupt"


def test_a_handle_never_leaves_its_job_running(python):
    python(f"""import os
with mpiboot.start({FOREVER}, np=1) as job:
    assert job.wait(0) is None
    if os.fork() == 0:
        job.close()
        os._exit(0)
    os.wait()
    assert job.wait(0.1) is None
assert job.outcome.result == "stopped" and job.wait() is job.outcome
job.cancel(), job.close()

job = mpiboot.start({FOREVER}, np=1, on_event=lambda event: 1 / 0)
try:
    job.wait()
except ZeroDivisionError:
    print(job.outcome.result)
mpiboot.start({FOREVER}, np=1)""").expect(0).wait_for("stopped")


def test_the_job_ends_with_python(python):
    python(f"job = mpiboot.start({FOREVER}, np=1); job.wait(0.2)").expect(0)
    wait_until(lambda: not python.host.leftovers(), "the job to end")


def test_threads(python):
    python(f"""import threading
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    run = lambda status: mpiboot.run(["sh", "-c", f"exit {{status}}"], np=1, check=False).status
    assert list(pool.map(run, range(4))) == [0, 1, 2, 3]

    job = pool.submit(mpiboot.start, {FOREVER}, np=1).result()
    waits = [pool.submit(job.wait) for _ in range(2)]
    assert job.wait(0.1) is None
    job.cancel()
    assert [wait.result().status for wait in waits] == [143, 143]

    cancel = threading.Event()
    wait = pool.submit(mpiboot.wait_ready, hosts="10.77.9.9", cancel=cancel)
    cancel.set()
    assert wait.exception().code == mpiboot.ErrorCode.CANCELLED""").expect(0)


@pytest.mark.usefixtures("_root")
def test_readiness(testbed):
    a, _, _ = with_package(testbed.servers("a", "b", "c"))
    code = "import mpiboot; print([(p.host, p.stage) for p in mpiboot.wait_ready(hosts='b,c')])"
    assert a.run("python3", "-c", code).out == "[('b', 'login'), ('c', 'login')]\n"


def test_a_notebook_shows_output_in_the_cell_and_can_interrupt(python):
    cell = f"import mpiboot; mpiboot.run({TRAINER}, np=2)"
    python(f"""from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
shown = []
def show(message):
    text = message["content"].get("text", "")
    shown.extend(text.splitlines())
    if "up" in text and sum("up" in line for line in shown) == 2:
        manager.interrupt_kernel()
reply = client.execute_interactive({cell!r}, output_hook=show)
client.stop_channels()
manager.shutdown_kernel()
assert reply["content"]["ename"] == "KeyboardInterrupt", reply
assert {{"[a:0] up", "[a:1] up", "[a:0] saved", "[a:1] saved"}} <= set(shown), shown""").expect(0)


def test_the_demos_inside_ranks_that_use_mpi4py(testbed):
    code = """from mpi4py import MPI
import mpiboot
lines = mpiboot.collectives()
print(lines[:1], MPI.COMM_WORLD.allreduce(1))"""
    job = Job(with_package(testbed.add("a", "b")), *python_words(code)).expect()
    assert job.lines() == ["[a:0] ['world: 2 ranks on 2 hosts'] 2", "[b:1] [] 2"]


def test_mpi4py_trains_and_resumes_from_its_grace_period(testbed):
    hosts = testbed.add("a", "b", "c")
    script = ["python3", example(testbed, "train_mpi4py.py"), "--steps"]
    check_training(Job(hosts, *script, "100").expect().leader.out, ranks=3)

    stopped = Job(hosts, *script, "1000000000").wait_for("step 20 ")
    stopped.leader.signal(signal.SIGTERM)
    stopped.expect(143)
    step, *weights = json.loads((testbed.shared / "checkpoint.json").read_text())
    assert step > 20 and stopped.leader.out.count(f"weights {weights}") == 3

    resumed = Job(hosts, *script, str(step + 20)).expect().leader.out
    assert f"resuming from step {step}" in resumed and resumed.count("loss") == 1
    assert float(resumed.split("loss ")[1].split()[0]) < float(
        stopped.leader.out.split("loss ")[1].split()[0]
    )


def test_a_forked_child_does_not_take_the_outcome(python):
    python("""import os
job = mpiboot.start(["true"], np=1)
if os.fork() == 0:
    try:
        job.wait()
    except mpiboot.Error as error:
        os._exit(7 if "forked child" in str(error) else 1)
    os._exit(0)
assert os.WEXITSTATUS(os.wait()[1]) == 7
assert job.wait().status == 0""").expect(0)


def test_a_recovery_is_a_series_of_events(testbed):
    hosts = with_package(testbed.add("a", "b", "c"))
    code = """import mpiboot
def show(event):
    if event.kind >= mpiboot.EventKind.HOST_LOST:
        print(event.kind.name, event.attempt, event.status, event.host, flush=True)
program = ["sh", "-c", '[ "$MPIBOOT_ATTEMPT" = 1 ] || exec sleep 600']
outcome = mpiboot.run(program, hosts="a,b,c", join=True, spares=1, last_call="1h", peer_timeout=3,
                      no_restart_on="2,40-42", on_event=show)
print(outcome.report.get("attempt"))"""
    leader, _, spare = (h.start(*PYTHON, "-c", code, env={"MPIBOOT_SECRET": SECRET}) for h in hosts)
    leader.wait_for("ATTEMPT_STARTED")
    hosts[1].crash()
    events = ["ATTEMPT_STARTED 0 0 ", "HOST_LOST 0 125 b", "ATTEMPT_STARTED 1 0 ", "1"]
    assert leader.expect(0).out.splitlines() == events
    spare.expect(0)


def test_a_job_is_asked_by_its_handle_and_by_its_id(python):
    code = """import os, signal, threading
pids = {}
def note(event):
    if event.kind == mpiboot.EventKind.RANK_STARTED:
        pids[event.rank] = event.pid
with mpiboot.start(["sleep", "600"], np=2, on_event=note, job_id="mine") as job:
    while len(pids) < 2:
        job.wait(0.01)
    os.kill(pids[1], signal.SIGSTOP)
    (seen,) = job.status()["jobs"]
    assert {r["rank"]: r["pid"] for r in seen["ranks"]} == pids
    assert seen["ranks"][1]["state"] == "stopped"
    assert job.stacks()["suspects"] == mpiboot.stacks("mine", samples=1)["suspects"] == [1]
    assert str(mpiboot.status(os.getpid())).startswith("Job mine: running")
    mpiboot.stop()
    assert job.wait().status == 143 and mpiboot.status()["jobs"] == []
    try:
        job.stacks()
    except mpiboot.Error as error:
        print(error.message)"""
    assert python(code).expect(0).out == "the job has ended\n"
