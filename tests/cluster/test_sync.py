"""--sync, and the warning that a job without it gets for stale Python sources."""

import os
import random
import shutil
import signal

import pytest

from testbed import SECRET, Job, sh, wait_until

ONE_ENGINE = pytest.mark.engines("direct")
APP = "/opt/app"
LONG_AGO = (1e9, 1e9)
PROJECT = {"train.py": "import model.net; print(model.net.SIZE)", "model/net.py": "SIZE = 1"}


def put(host, files, folder=APP):
    for name, content in files.items():
        host.write(f"{folder}/{name}", content)
        os.utime(host.path(f"{folder}/{name}"), LONG_AGO)


def tree(host):
    root = host.path(APP)
    paths = [path for path in root.rglob("*") if path.is_symlink() or path.is_file()]
    return {
        str(path.relative_to(root)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
    }


def git(host, *args, folder=APP):
    user = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    host.run("git", *user, *args, cwd=folder)


def printed(job):
    return [line.split(" ", 1)[1] for line in job.expect().lines()]


@pytest.mark.sanitized
def test_an_edited_module_reaches_every_host(cluster):
    put(cluster[0], PROJECT)
    args = ["--sync", APP, "--wdir", APP, "--", "python3", "train.py"]
    job = cluster.run(*args)
    assert printed(job) == ["1"] * 3 and "--sync copied up to 2 files to 2 hosts" in job.leader.err

    untouched = cluster[1].path(f"{APP}/train.py").stat()
    put(cluster[0], {"model/net.py": "SIZE = 2"})  # the same size and time, as Python's cache sees
    shutil.rmtree(cluster[0].path(f"{APP}/model/__pycache__"))
    job = cluster.run(*args)
    assert printed(job) == ["2"] * 3 and "copied up to 1 file to 2 hosts" in job.leader.err
    assert cluster[1].path(f"{APP}/train.py").stat().st_ino == untouched.st_ino
    assert "copied" not in cluster.run(*args).expect().leader.err


@ONE_ENGINE
@pytest.mark.usefixtures("_root")
def test_a_relative_folder_is_the_leaders_if_pushed_and_each_hosts_own_if_joined(testbed):
    a, b = testbed.servers("a", "b")
    put(a, PROJECT)
    args = ["--sync", ".", "--", "python3", "train.py"]
    assert printed(Job([a, b], *args, pushed=True, cwd=APP)) == ["1", "1"]

    put(b, {"model/net.py": "SIZE = 0"}, "/opt/elsewhere")
    argv = ["mpiboot", "run", "--join", "-H", "a,b", *args]
    worker = b.start(*argv, cwd="/opt/elsewhere")
    assert sorted(a.run(*argv, cwd=APP).out.split()) == ["1", "1", "[a:0]", "[b:1]"]
    worker.expect()


@ONE_ENGINE
def test_any_file_arrives_as_it_is_and_nothing_is_deleted(testbed):
    a, b = testbed.add("a", "b")
    chance = random.Random(1)
    files = {f"d{n % 7}/f{n}": chance.randbytes(chance.choice([0, 1, 900])) for n in range(300)}
    files |= {"big": chance.randbytes(3_000_001), "a b\n'c\"é*": b"odd", "-x/...": b"dots"}
    put(a, files)
    a.write(f"{APP}/run", "#!/bin/sh\necho ran", 0o755)
    a.path(f"{APP}/link").symlink_to("/etc/hosts")
    os.mkfifo(a.path(f"{APP}/fifo"))
    put(b, {name: files[name] for name in chance.sample(sorted(files), 150)})
    put(b, {"own": "stays", "big": "old", "run": "#!/bin/sh\necho ran"})
    with b.path(f"{APP}/big").open() as reader:
        job = Job([a, b], "--sync", APP, f"{APP}/run")
        assert printed(job) == ["ran"] * 2 and "--sync replaced b's own big with" in job.leader.err
        assert reader.read() == "old"  # it was replaced, and not written over
    assert tree(b) == {**tree(a), "own": b"stays"}
    a.write(f"{APP}/big", "newer")
    assert "warning" not in Job([a, b], "--sync", APP, "true").expect().leader.err
    assert tree(b)["big"] == b"newer"


@ONE_ENGINE
def test_what_changes_while_the_leader_waits_is_neither_lost_nor_passed_over(testbed):
    a, b = testbed.add("a", "b")
    for host in (a, b):
        host.run("sh", "-c", f"mkdir -p {APP}/out && mount --bind /mnt/shared {APP}/out")
    put(a, {"code.py": "first", "out/notes": "first"})
    argv = ["mpiboot", "run", "--join", "-H", "a,b", "--sync", APP, "sleep", "999"]
    leader = a.start(*argv, env={"MPIBOOT_SECRET": SECRET}).wait_for("waiting for b")
    a.write(f"{APP}/code.py", "second")
    a.write(f"{APP}/out/notes", "second")
    worker = b.start(*argv, env={"MPIBOOT_SECRET": SECRET})
    end(leader.wait_for("the leader's code.py changed after the launch"), worker)
    assert (testbed.shared / "notes").read_text() == "second"


@ONE_ENGINE
def test_stale_code_that_it_cannot_replace_is_named(testbed):
    a, b = testbed.add("a", "b")
    put(a, PROJECT | {".gitignore": "data", "data/load.py": "new"})
    put(b, {"data/load.py": "old", "model/net/__init__.py": "SIZE = 0"})
    args = ["--sync", APP, "python3", f"{APP}/train.py"]
    Job([a, b], *args).expect(2, "b has a package model/net/, which Python would import in place")
    shutil.rmtree(b.path(f"{APP}/model"))
    assert f"another {APP}/data/load.py" in Job([a, b], *args).expect().leader.err


@ONE_ENGINE
@pytest.mark.usefixtures("_root")
def test_another_users_repository_is_not_guessed_at(testbed):
    a, b = testbed.add("a", "b")
    put(a, PROJECT)
    git(a, "init", "-q")
    a.run("chown", "-R", "1000", APP)
    job = Job([a, b], "--sync", APP, "true").expect(2, "--sync cannot have git list")
    assert "safe.directory" in job.leader.last_words


@ONE_ENGINE
def test_a_restarted_leader_brings_the_hosts_into_line(testbed):
    a, b = testbed.add("a", "b")
    options = ["--join", "-H", "a,b", "--rejoin-timeout", "60", "--grace", "0", "--sync", APP]
    script = f"echo runs $(cat {APP}/code.py); exec sleep 999"
    argv, env = ["mpiboot", "run", *options, *sh(script)], {"MPIBOOT_SECRET": SECRET}
    worker = b.start(*argv, env=env)
    for version in ("one", "two", "three"):
        a.write(f"{APP}/code.py", version)
        leader = a.start(*argv, env=env).wait_for(f"runs {version}", 2)
        if version == "three":
            a.run("mpiboot", "stop")
        else:
            leader.signal(signal.SIGTERM)
        leader.expect(143)
    worker.expect(143)


@ONE_ENGINE
@pytest.mark.parametrize("kind", ["repository", "plain folder", "ignored by its repository"])
def test_what_git_ignores_is_left_out(testbed, kind):
    a, b = testbed.add("a", "b")
    ignored = {"data/big": "", "x.log": "", "lib/y.tmp": "", "__pycache__/z.pyc": ""}
    kept = {".gitignore": "data/\r\n*.log\n", "new.py": "", "lib/.gitignore": "*.tmp", "lib/l": ""}
    put(a, ignored | kept)
    git(a, "init", "-q", folder=f"{APP}/lib")
    if kind == "repository":
        kept["forced.log"] = ""
        put(a, kept | {"deleted": ""})
        git(a, "init", "-q")
        git(a, "add", "-f", "forced.log", "deleted")
        a.path(f"{APP}/deleted").unlink()
    elif kind != "plain folder":
        a.write("/opt/.gitignore", "app")
        git(a, "init", "-q", folder="/opt")
    Job([a, b], "--sync", APP, "true").expect()
    assert set(tree(b)) == set(kept)


@ONE_ENGINE
def test_git_is_needed_only_for_a_gitignore(testbed):
    a, b = testbed.add("a", "b")
    a.run("mount", "--bind", "/dev/null", os.path.realpath(shutil.which("git")))
    put(a, PROJECT)
    Job([a, b], "--sync", APP, "true").expect()
    assert tree(a) == tree(b)
    put(a, {"model/.gitignore": "*.pt"})
    Job([a, b], "--sync", APP, "true").expect(2, "--sync needs git in order to obey")


@ONE_ENGINE
def test_nothing_is_written_through_a_link(testbed):
    a, b = testbed.add("a", "b")
    put(a, PROJECT)
    put(b, {"net.py": "outside", "victim": "outside"}, "/opt/outside")
    b.path(APP).mkdir()
    b.path(f"{APP}/train.py").symlink_to("../outside/victim")
    b.path(f"{APP}/model").symlink_to("../outside")
    job = Job([a, b], "--sync", APP, "true")
    job.expect(2, f"--sync cannot write {APP}/model/net.py on b")
    b.path(f"{APP}/model").unlink()
    Job([a, b], "--sync", APP, "true").expect()
    assert {path.read_text() for path in b.path("/opt/outside").iterdir()} == {"outside"}


@ONE_ENGINE
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (
            [APP, "--sync-limit", "1M"],
            f"--sync {APP} has 2.5M, which is over the limit of 1.0M; the largest files are "
            "weights.pt (2.0M), data/a.bin (512.0K), ",
        ),
        (["/opt/nowhere"], "--sync cannot open the folder /opt/nowhere: No such file"),
        ([f"{APP}/train.py"], f"--sync cannot open the folder {APP}/train.py: Not a directory"),
    ],
)
def test_refusals(testbed, options, reason):
    a, b = testbed.add("a", "b")
    put(a, {**PROJECT, "weights.pt": bytes(2 << 20), "data/a.bin": bytes(512 << 10)})
    Job([a, b], "--sync", *options, "true").expect(2, reason)
    assert not b.path(APP).exists()


@ONE_ENGINE
def test_a_dry_run_copies_nothing(testbed):
    a, b = testbed.add("a", "b")
    put(a, PROJECT)
    Job([a, b], "--dry-run", "--sync", APP, "python3", f"{APP}/train.py").expect()
    assert not b.path(APP).exists()


def start_recovering(host, folder, script):
    options = ["--leader", "a", "--max-hosts", "2", "--min-hosts", "1", "--last-call", "0"]
    argv = ["mpiboot", "run", *options, "--grace", "0", "--sync", folder, *sh(script)]
    return host.start(*argv, env={"MPIBOOT_SECRET": SECRET})


def end(leader, *workers):
    leader.signal(signal.SIGTERM)
    for command in (leader, *workers):
        command.expect(143)


@ONE_ENGINE
def test_a_late_host_gets_the_code_of_the_launch_and_keeps_what_the_job_wrote(testbed):
    a, b = testbed.add("a", "b")
    put(a, {"code.py": "first", "log.txt": "empty"})
    script = f"echo $WORLD_SIZE has $(cat {APP}/code.py) and $(cat {APP}/log.txt); exec sleep 999"
    leader = start_recovering(a, APP, script).wait_for("1 has first and empty")
    a.write(f"{APP}/code.py", "second")
    b.write(f"{APP}/log.txt", "results")
    worker = start_recovering(b, APP, script)
    leader.wait_for("2 has first and results").wait_for("b keeps its own log.txt")
    leader.wait_for("the leader's code.py changed after the launch")
    end(leader, worker)


@ONE_ENGINE
def test_a_late_host_with_newer_code_is_refused(testbed):
    a, b = testbed.add("a", "b")
    put(a, {"code.py": "first"})
    leader = start_recovering(a, APP, "echo up; exec sleep 999").wait_for("up\n")
    b.write(f"{APP}/code.py", "newer")
    worker = start_recovering(b, APP, "echo up; exec sleep 999").expect(125)
    assert "b has another code.py than the job began with" in worker.last_words
    assert tree(b) == {"code.py": b"newer"} and not leader.ended
    end(leader)


@ONE_ENGINE
def test_a_shared_folder_is_left_alone(testbed):
    a, b = testbed.add("a", "b")
    put(a, {"code.py": "first", "gone": ""}, "/mnt/shared/app")
    script = "echo size $WORLD_SIZE; exec sleep 999"
    leader = start_recovering(a, "app", script).wait_for("size 1")
    put(a, {"code.py": "second"}, "/mnt/shared/app")
    (testbed.shared / "app/gone").unlink()
    worker = start_recovering(b, "app", script)
    leader.wait_for("size 2", 2)
    assert [path.read_text() for path in (testbed.shared / "app").iterdir()] == ["second"]
    end(leader, worker)
    assert "warning" not in leader.err


def test_a_spare_has_the_code(testbed):
    hosts = testbed.add("a", "b", "c")
    put(hosts[0], {"go.sh": "echo up $MPIBOOT_ATTEMPT; [ $MPIBOOT_ATTEMPT = 1 ] || exec sleep 999"})
    job = Job(hosts, "--spares", "1", "--sync", APP, "sh", f"{APP}/go.sh").wait_for("up 0", 2)
    hosts[1].crash()
    assert "[c:1] up 1" in job.expect(gone=job.workers[:1]).lines()


@ONE_ENGINE
def test_a_folder_that_does_not_answer(testbed, dead_disk):
    hosts = testbed.add("a", "b")
    disk = dead_disk(hosts[0])
    job = Job(hosts, "--sync", "/mnt/dead/app", "--timeout", "2", "true")
    assert "a was still reading the folder /mnt/dead/app" in job.leader.expect(124).last_words
    job.workers[0].expect(124)
    disk.popen.stdin.close()
    wait_until(lambda: not testbed.leftovers(), testbed.leftovers)


@ONE_ENGINE
@pytest.mark.parametrize(
    ("program", "folder", "name"),
    [
        (["python3", "-u", f"{APP}/train.py"], "/", f"{APP}/model/net.py"),
        (["python3", "train.py"], APP, "model/net.py"),
        (["python3", "-m", "model.net"], APP, "model/net.py"),
        (["python3", "-mmodel.net"], "/", f"{APP}/model/net.py"),
        (["python3", "-Wignore", "-um", "model.net"], APP, "model/net.py"),
        (["env", "A=1", "python3", "train.py"], APP, "model/net.py"),
        (["nice", "-n1", "python3", "-m", "model.net"], "/", f"{APP}/model/net.py"),
    ],
)
def test_without_it_a_stale_module_is_named(testbed, program, folder, name):
    testbed.env["PYTHONPATH"] = APP
    hosts = testbed.add("a", "b", "c")
    for host in hosts:
        put(host, PROJECT | {f"only_{host.name}.py": "", "notes.txt": host.name})
    assert "warning" not in Job(hosts, "--wdir", folder, "--", *program).expect().leader.err
    put(hosts[2], {"model/net.py": "SIZE = 22"})
    warning = Job(hosts, "--wdir", folder, "--", *program).expect().leader.err
    assert f"warning: the hosts differ in Python sources: another {name} (checksum " in warning
    assert "on c, but the leader's on a, b" in warning and "--sync" in warning


@ONE_ENGINE
def test_a_stale_script_is_named_behind_a_wrapper(testbed):
    hosts = testbed.add("a", "b")
    for host in hosts:
        put(host, {"train.py": f"print({host.name!r})"})
    job = Job(hosts, "--wdir", APP, "--", "env", "A=1", "python3", "train.py").expect()
    assert "the hosts differ in Python sources: another train.py (checksum " in job.leader.err


@ONE_ENGINE
def test_a_set_up_that_updates_every_host_gets_no_warning(testbed):
    hosts = testbed.add("a", "b")
    for host in hosts:
        put(host, PROJECT)
    job = Job(hosts, "--wdir", APP, "--setup", "echo SIZE = 3 >model/net.py", "python3", "train.py")
    assert printed(job) == ["3", "3"] and "warning" not in job.leader.err
