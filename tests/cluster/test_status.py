"""mpiboot status and mpiboot stop."""

import json
import os
import pty
import signal
from pathlib import Path

import pytest

from asking import host_states, status, stop
from fleet import Fleet
from testbed import SECRET, Job, python, read_terminal, sh, suspend, wait_until

UP = sh("echo up; exec sleep 9999")
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
ONE_ENGINE = pytest.mark.engines("direct")


def pid_on_host(pid):
    return int(
        Path(f"/proc/{pid}/status").read_text().split("NSpid:")[1].split("\n")[0].split()[-1]
    )


@pytest.mark.sanitized
def test_every_host_gives_the_same_job(cluster):
    code = """import os, time
kept = b"x" * 200_000_000 if os.environ["RANK"] == "2" else b""
print("up", os.environ["TORCHELASTIC_RUN_ID"])
while True:
    os.environ["RANK"] == "1" or time.sleep(9999)"""
    job = cluster.run(*python(code)).wait_for("up ", 3)
    for host in cluster:
        seen = status(host)
        assert (seen["state"], seen["attempt"], seen["leader"]) == ("running", 0, "a")
        assert f"up {seen['id']}" in job.leader.out and seen["awaited"] == []
        assert host_states(seen) == dict.fromkeys("abc", "running")
        ranks = seen["ranks"]
        assert [(r["rank"], r["host"]) for r in ranks] == list(enumerate("abc"))
        assert [r["pid"] for r in ranks] == [pid_on_host(each.ranks()[0]) for each in cluster]
        assert [r["state"] for r in ranks] == ["sleeping", "running", "sleeping"]
        assert ranks[0]["cpu_percent"] == 0 and ranks[2]["memory_bytes"] > 2e8
        assert ranks[0]["memory_bytes"] < 1e8 and ranks[0]["seconds_since_output"] > 0
    wait_until(lambda: status(cluster[0])["ranks"][1]["cpu_percent"] > 0, "a rank to get a CPU")
    stop(job, cluster[1])
    assert job.leader.last_words == "stopped by mpiboot stop on b"
    assert cluster[1].run("mpiboot", "status", "--json").out == '{"version": 1, "jobs": []}\n'


def test_stop_gives_the_grace_and_returns_once_the_job_has_ended(testbed):
    hosts = testbed.add("a", "b")
    script = "trap 'echo saving; until [ -e proceed ]; do sleep 0.01; done; exit' TERM; echo up"
    job = Job(hosts, "--max-restarts", "3", *sh(f"{script}; while :; do sleep 0.01; done"))
    job.wait_for("up\n", 2)
    stopping = hosts[1].start("mpiboot", "stop")
    job.wait_for("saving", 2)
    assert status(hosts[0])["state"] == "stopping" and not stopping.ended
    (testbed.shared / "proceed").touch()
    assert stopping.expect(0).err == "" and not hosts[1].find("sh")
    job.expect(143)


@pytest.mark.parametrize("where", "abc")
def test_stop_is_for_good_where_sigterm_is_not(testbed, where):
    fleet = Fleet(testbed, "abc", "--spares", "1", "--rejoin-timeout", "1h").begin()
    fleet.running(0)
    wait_until(lambda: host_states(status(fleet["a"]))["c"] == "spare", "the spare")
    fleet[where].run("mpiboot", "stop")
    assert fleet.expect(143, f"stopped by mpiboot stop on {where}")["outcome"] == "stopped"


@ONE_ENGINE
def test_who_is_awaited(testbed):
    testbed.env["MPIBOOT_SECRET"] = SECRET
    a, b, _ = testbed.add("a", "b", "c")
    argv = ["mpiboot", "run", "--join", "-H", "a,b,c", "--job-id", "mine", "true"]
    worker = b.start(*argv).wait_for("this is b")
    assert (status(b)["state"], host_states(status(b))) == ("waiting", {"a": "awaited"})
    assert "has not joined" in b.run("mpiboot", "stacks", status=125).last_words
    leader = a.start(*argv)
    worker.wait_for("joined a")
    wait_until(lambda: status(b)["awaited"] == ["c"], lambda: status(b))
    assert (status(b)["id"], status(b)["state"], status(b)["ranks"]) == ("mine", "waiting", [])
    assert "\n  c is awaited: never checked in\n" in b.run("mpiboot", "status").out
    assert "No rank is running" in b.run("mpiboot", "stacks").out
    b.run("mpiboot", "stop")
    leader.expect(143)
    worker.expect(143)


@ONE_ENGINE
def test_spares_and_lost_hosts(testbed):
    fleet = Fleet(testbed, "abcd", "--spares", "2", "--last-call", "1h").begin()
    fleet.running(0)
    fleet["b"].crash()
    fleet.running(1)
    seen = status(fleet["d"])
    assert host_states(seen) == {"a": "running", "b": "lost", "c": "running", "d": "spare"}
    assert seen["attempt"] == 1 and [rank["host"] for rank in seen["ranks"]] == ["a", "c"]
    line = "4 hosts: 2 running (a, c), 1 lost (b), 1 spare (d)\n"
    assert line in fleet["d"].run("mpiboot", "status").out
    fleet.finish()


@ONE_ENGINE
def test_a_silent_host_is_named_on_both_sides(testbed):
    hosts = testbed.add("a", "b", "c")
    job = Job(hosts, "--peer-timeout", "1h", "--grace", "0", *UP).wait_for("up\n", 3)
    hosts[1].unplug()
    for host in (hosts[0], hosts[2]):
        seen = wait_until(
            lambda h=host: (it := status(h))["ranks"][2]["state"] != "silent" and it, "c"
        )
        assert host_states(seen)["b"] == seen["ranks"][1]["state"] == "silent"
    assert "b is silent: nothing has been heard" in hosts[0].run("mpiboot", "status").out
    seen = status(hosts[1])
    assert host_states(seen) == {"a": "silent", "b": "running"}
    assert [(rank["rank"], rank["state"]) for rank in seen["ranks"]] == [(1, "sleeping")]

    assert "only this host's part" in hosts[1].run("mpiboot", "stop", status=125).last_words
    job.workers[0].expect(143)
    job.leader.signal(signal.SIGINT)
    job.leader.interrupt_again()
    job.expect(130, gone=job.workers[:1])


@ONE_ENGINE
def test_a_suspended_supervisor_is_listed(testbed):
    (host,) = testbed.add("a")
    job = host.start("mpiboot", "run", *UP).wait_for("up\n")
    supervisor = host.find("supervisor")[1]
    suspend(supervisor)
    assert (status(host)["state"], status(host)["pid"]) == ("unknown", pid_on_host(supervisor))
    os.kill(supervisor, signal.SIGCONT)
    host.run("mpiboot", "stop")
    job.expect(143)


@ONE_ENGINE
def test_choosing_among_jobs(testbed):
    (host,) = testbed.add("a")
    assert host.run("mpiboot", "status").out == "You have no job running on this host.\n"
    assert "you have no job running" in host.run("mpiboot", "stop", status=2).last_words
    ids = ["train", "train-2", "twin", "twin"]
    jobs = [host.start("mpiboot", "run", "--job-id", name, *UP).wait_for("up\n") for name in ids]
    rows = [line.split() for line in host.run("mpiboot", "status").out.splitlines()[1:5]]
    assert [row[:3] for row in rows] == [
        [name, str(pid_on_host(job.pid)), "running"] for name, job in zip(ids, jobs)
    ]
    assert "4 jobs are running here" in host.run("mpiboot", "stacks", status=2).last_words
    assert "2 jobs are running here" in host.run("mpiboot", "stop", "twin", status=2).last_words
    assert "no job other running" in host.run("mpiboot", "status", "other", status=2).last_words
    assert status(host, "train")["id"] == "train" and status(host, "train-")["id"] == "train-2"
    for job, name in zip(jobs, ["train", "tr", rows[2][1], "twin"]):
        assert not job.ended
        host.run("mpiboot", "stop", name)
        job.expect(143)


@ONE_ENGINE
def test_two_hosts_of_one_job_on_one_machine_are_one_job(testbed):
    testbed.env["MPIBOOT_SECRET"] = SECRET
    (host,) = testbed.add("a")
    argv = ["mpiboot", "run", "--leader", "a", "--max-hosts", "2"]
    commands = [host.start(*argv, "--current-host", name, *UP) for name in "ab"]
    commands[0].wait_for("up\n", 2)
    assert len(status(host)["ranks"]) == 2
    host.run("mpiboot", "stop")
    assert [command.wait() for command in commands] == [143, 143]


ASK_ANYWAY = """import re, socket
(name,) = set(re.findall(r" @(mpiboot/\\w+)", open("/proc/net/unix").read()))
client = socket.socket(socket.AF_UNIX)
client.connect("\\0" + name)
print(client.recv(100))"""


@ONE_ENGINE
@pytest.mark.usefixtures("_root")
def test_only_the_jobs_user_and_root_may_ask(testbed):
    (host,) = testbed.add("a")
    job = host.start("mpiboot", "run", *UP).wait_for("up\n")
    assert json.loads(host.run(*AS_NOBODY, "mpiboot", "status", "--json").out)["jobs"] == []
    host.run(*AS_NOBODY, "mpiboot", "stop", status(host)["id"], status=2)
    assert host.run(*AS_NOBODY, "python3", "-c", ASK_ANYWAY).out == "b''\n"
    host.run("mpiboot", "stop")
    job.expect(143)

    job = host.start(*AS_NOBODY, "mpiboot", "run", *UP, cwd="/tmp").wait_for("up\n")
    assert "running" in host.run(*AS_NOBODY, "mpiboot", "status").out
    host.run("mpiboot", "stop")
    job.expect(143)


@ONE_ENGINE
def test_no_port_is_opened_and_a_killed_job_is_gone_at_once(testbed):
    (host,) = testbed.add("a")
    host.remove_pmix_helper()
    job = host.start("mpiboot", "run", *UP, env={"TMPDIR": "/mnt/shared"}).wait_for("up\n")
    assert status(host)["state"] == "running" and host.run("ss", "-Hltun").out == ""
    for pid in [*host.find("supervisor"), job.pid]:
        os.kill(pid, signal.SIGKILL)
    job.wait()
    wait_until(lambda: not host.processes(), host.processes)
    assert "no job" in host.run("mpiboot", "status").out
    assert "mpiboot" not in host.run("cat", "/proc/net/unix").out
    host.run("sh", "-c", "rm -rf /dev/shm/mpiboot-*")


@ONE_ENGINE
def test_a_large_job_lists_only_the_odd_ranks(testbed):
    hosts = testbed.add("a", "b")
    script = "echo up; [ $RANK = 7 ] && exit; [ $RANK = 29 ] && kill -STOP $$; exec sleep 9999"
    job = Job(hosts, "--slots", "20", *sh(script)).wait_for("up\n", 40)
    counts = "40 ranks: 38 sleeping, 1 exited, 1 stopped"
    out = wait_until(
        lambda: counts in (it := hosts[1].run("mpiboot", "status").out) and it, "the ranks"
    )
    rows = [line.split() for line in out[out.index("RANK  HOST") :].splitlines()[1:]]
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("7", "a", "exited"),
        ("29", "b", "stopped"),
    ]
    assert len(status(hosts[1])["ranks"]) == 40
    stop(job)


@ONE_ENGINE
def test_watch_redraws_a_terminal_until_the_job_ends(testbed):
    (host,) = testbed.add("a")
    job = host.start("mpiboot", "run", *UP, "\x1b[31m" + "long " * 40).wait_for("up\n")
    ours, theirs = pty.openpty()
    watching = host.start("mpiboot", "status", "--watch", stdout=theirs, env={"TERM": "xterm"})
    screen = ""
    while screen.count("RANK") < 2:
        screen += os.read(ours, 65536).decode()
    host.run("mpiboot", "stop")
    job.expect(143)
    assert watching.expect(0).last_words == "the job has ended"
    views = (screen + read_terminal(ours, theirs)).split("\x1b[H\x1b[J")[1:]
    assert len(views) >= 2 and all(view.startswith("Job ") for view in views)
    assert all(len(line) <= 80 and "\x1b" not in line for line in "".join(views).splitlines())


@pytest.mark.engines("mpirun")
def test_plain_ssh_can_be_stopped_but_not_seen_into(testbed):
    (host,) = testbed.add("a")
    job = host.start("mpiboot", "run", "--plain-ssh", *UP).wait_for("up\n")
    assert status(host)["state"] == "running"
    assert "--plain-ssh" in host.run("mpiboot", "stacks", status=125).last_words
    host.run("mpiboot", "stop")
    job.expect(143)


@ONE_ENGINE
@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("stacks --samples", "--samples needs a value"),
        ("stacks --samples 0", "--samples cannot be '0'"),
        ("stacks --samples=2x", "--samples cannot be '2x'"),
        ("stacks --samples 2401", "there can be at most 2400 samples"),
        ("stop --json", "--json means nothing to mpiboot stop"),
        ("status -n 2", "-n means nothing to mpiboot status"),
        ("stop one two", "mpiboot stop takes one job, not also 'two'"),
    ],
)
def test_mistakes(testbed, args, words):
    (host,) = testbed.add("a")
    assert host.run("mpiboot", *args.split(), status=2).last_words.startswith(words)
