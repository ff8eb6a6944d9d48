import os
import subprocess

import pytest

from mpis.installations import LAUNCHERS, Installation
from testbed import BUILD, IS_ROOT, Job, Keys, Process, Testbed, need, wait_until, why_no_namespaces

FOR_MPIRUN = ("'--mpi-options'", "'--plain-ssh'", "'profile': 'batch'", "'profile': 'smddp'")


def pytest_generate_tests(metafunc):
    """Cluster tests run under both engines. ENGINES chooses for every test that has no mark."""
    if "engine" not in metafunc.fixturenames:
        return
    usual = "mpirun direct" if metafunc.definition.path.parent.name == "cluster" else "mpirun"
    mark = metafunc.definition.get_closest_marker("engines")
    metafunc.parametrize("engine", mark.args if mark else os.environ.get("ENGINES", usual).split())


def pytest_collection_modifyitems(items):
    """Leaves out a direct run whose own parameters ask for mpirun."""

    def is_contradictory(item):
        given = getattr(item, "callspec", None) and item.callspec.params
        is_direct = given and given.get("engine") == "direct"
        return is_direct and any(word in str(given) for word in FOR_MPIRUN)

    items[:] = [item for item in items if not is_contradictory(item)]


@pytest.fixture
def engine_variables(engine):
    """mpirun is left to be chosen by default."""
    return {"MPIBOOT_ENGINE": engine} if engine == "direct" else {}


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def _namespaces():
    problem = why_no_namespaces()
    need(problem and f"test hosts need root or user namespaces: {problem}")


@pytest.fixture
def _root():
    need(not IS_ROOT and "sshd and other users need real root; run the tests with sudo")


def leftovers_of_commands(testbed):
    """What came through sshd may end a moment after the leader, but must then end by itself.

    That is a worker that a failing leader had not yet heard from, or plain mpirun's daemon.
    """
    reached = [host for host in testbed.hosts if host.sshd]
    started = [host for host in testbed.hosts if not host.sshd]
    if reached:
        wait_until(lambda: not testbed.leftovers(reached), lambda: testbed.leftovers(reached))
    return started and testbed.leftovers(started)


@pytest.fixture
def testbed(_namespaces, tmp_path, keys, engine_variables):
    """Test hosts. Every test that uses them also checks that nothing is left on them."""
    with Testbed(tmp_path, keys) as made:
        made.env.update(engine_variables)
        if os.environ.get("SANITIZED"):
            made.env["ASAN_OPTIONS"] = "verify_asan_link_order=0:log_path=/mnt/shared/sanitizer"
            made.env["UBSAN_OPTIONS"] = "print_stacktrace=1:log_path=/mnt/shared/sanitizer"
        yield made
        for log in tmp_path.glob("sanitizer.*"):
            pytest.fail(log.read_text())
        if any(each.popen.returncode or "--plain-ssh" in each.argv for each in made.processes):
            assert not leftovers_of_commands(made)
        else:
            made.assert_clean()


@pytest.fixture(params=["joined", "pushed"])
def cluster(request, testbed):
    """Three hosts, a, b and c, for a test that must hold on both kinds of link."""
    pushed = request.param == "pushed"
    if pushed:
        request.getfixturevalue("_root")

    class Cluster(list):
        def run(self, *args, **options):
            return Job(self, *args, pushed=pushed, **options)

    hosts = Cluster((testbed.servers if pushed else testbed.add)("a", "b", "c"))
    hosts.pushed = pushed
    return hosts


@pytest.fixture
def dead_disk(testbed, _root):
    """Mounts one on a host. What is stuck in it is let go before the hosts are checked."""
    need(not os.path.exists("/dev/fuse") and "this kernel has no FUSE")
    disks = []

    def mount(host, folder="/mnt/dead"):
        disk = host.start("python3", "/mnt/programs/dead_disk.py", folder, stdin=subprocess.PIPE)
        disks.append(disk)
        return disk.wait_for("mounted")

    yield mount
    for disk in disks:
        disk.popen.stdin.close()
        disk.wait()
    wait_until(lambda: not testbed.leftovers(), "the stuck processes to end")


@pytest.fixture(scope="session", params=LAUNCHERS)
def mpi(request, tmp_path_factory):
    """Each MPI in turn."""
    return Installation(request.param, tmp_path_factory.mktemp("mpi"))


@pytest.fixture
def mpiboot(tmp_path, engine_variables):
    """Runs the command on this machine, for what needs no other host."""

    def run(*args, status=0, env=None, **options):
        variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(tmp_path),
            **engine_variables,
            **(env or {}),
        }
        argv = [BUILD / "bin/mpiboot", *args]
        return Process(argv, env=variables, cwd=tmp_path, **options).expect(status)

    return run
