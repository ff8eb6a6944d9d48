"""mpiboot stacks on real PyTorch jobs, under Gloo."""

import json

import pytest

from asking import HANGS, add_py_spy, check_hang, group_of, hanging, settled_stacks, stacks, stop
from pytorch import allow_torch_files, torch_program
from testbed import Job

pytestmark = pytest.mark.engines("direct")


@pytest.fixture
def python(testbed):
    yield torch_program(testbed, "watched.py")[0]
    allow_torch_files(testbed)


@pytest.mark.parametrize(("names", "slots", "how", "suspects"), HANGS)
def test_the_culprit_of_a_hang(testbed, python, names, slots, how, suspects):
    seen = check_hang(testbed, python, "gloo", names, slots, how, suspects)
    if how.startswith("loader"):
        (stuck,) = (kind for kind in group_of(seen, 1)["loaders"] if not kind["is_idle"])
        assert [frame.split()[-1] for frame in stuck["own_frames"]] == ["read_shard", "__getitem__"]
        (idle,) = group_of(seen, 0)["loaders"]
        assert (idle["ranks"], idle["processes"], idle["is_idle"]) == ([0, 2], 4, True)


def test_py_spy_shows_where_gloo_waits(testbed, python):
    add_py_spy(testbed)
    seen = check_hang(testbed, python, "gloo", "ab", 1, "loader 1", [1])
    assert any(frame.startswith("c10d::") for frame in group_of(seen, 0)["stack"])


def test_ddp_waits_in_backward_and_spawned_loaders_are_seen(testbed, python):
    hosts = testbed.add("a", "b")
    program = torch_program(testbed, "watched.py", "--stuck", "1", "--start-method", "spawn")
    job = Job(hosts, "--grace", "0", *program).wait_for("stuck")
    seen = settled_stacks(hosts[0])
    assert seen["suspects"] == [1] and group_of(seen, 0)["waits_in"] == "backward", seen
    assert group_of(seen, 1)["loaders"][0]["is_idle"]
    stop(job)
    for host in hosts:  # which multiprocessing leaves when it is killed
        host.run("sh", "-c", "rm -f /dev/shm/sem.mp-*")


@pytest.mark.parametrize(("how", "suspects"), [("slow 2", [2]), ("even", [])])
def test_one_slow_rank_in_eight(testbed, python, how, suspects):
    hosts = testbed.add("a", "b")
    job = hanging(hosts, 4, python, "gloo", how)
    seen = stacks(hosts[0], "--samples", "20")
    assert seen["suspects"] == suspects, seen["waiting"]
    stop(job)


@pytest.mark.timeout(900)
def test_a_thousand_requests_change_nothing(testbed, python):
    """A second run of as many steps, which nobody asks, must reach the same weights."""
    (host,) = testbed.add("a")
    run = ["mpiboot", "run", "-n", "2", "--no-tag-output", *torch_program(testbed, "watched.py")]
    job = host.start(*run).wait_for("training", 2)
    for _ in range(20):
        script = "for n in $(seq 50); do mpiboot stacks --json || exit; done"
        for seen in map(json.loads, host.run("sh", "-c", script).out.splitlines()):
            assert all(group["source"] == "python" for group in seen["groups"]), seen
    (testbed.shared / "finish").touch()
    result = job.expect(0).out.splitlines()[-1]
    assert host.run(*run, "--steps", result.split()[0]).out.splitlines()[-1] == result
