"""Asking a running job, and the table of hangs whose culprit `mpiboot stacks` must name."""

import json

import pytest

from testbed import BUILD, PATH, Job, need, wait_until

PY_SPY = BUILD / "py-spy/bin/py-spy"

# The hosts, the ranks on each, what programs/hangs.py is told, and the suspects.
HANGS = [
    pytest.param("ab", 1, "sleep 1", [1], id="one rank of two"),
    pytest.param("ab", 2, "sleep 2 3", [2, 3], id="a whole host"),
    pytest.param("abc", 1, "spin 0", [0], id="rank 0"),
    pytest.param("ab", 2, "sleep 0 1 3", [0, 1, 3], id="all but one"),
    pytest.param("abc", 1, "loader 1", [1], id="a data loader"),
    pytest.param("abc", 1, "mismatch 2", [2], id="a different collective"),
    pytest.param("abc", 1, "stop 1", [1], id="a stopped rank"),
    pytest.param("abc", 1, "sleep 0 1 2", [], id="all alike"),
]


def status(host, *args):
    (job,) = json.loads(host.run("mpiboot", "status", "--json", *args).out)["jobs"]
    return job


def stacks(host, *args):
    return json.loads(host.run("mpiboot", "stacks", "--json", *args).out)


def host_states(job):
    return {host["name"]: host["state"] for host in job["hosts"]}


def group_of(seen, rank):
    (group,) = (group for group in seen["groups"] if rank in group["ranks"])
    return group


def add_py_spy(testbed):
    need(not PY_SPY.exists() and f"{PY_SPY} is missing; run: make {PY_SPY.parent.parent}")
    testbed.env["PATH"] = f"{PATH}:{PY_SPY.parent}"


def hanging(hosts, slots, python, backend, how, *options):
    program = [python, "/mnt/programs/hangs.py", backend, *how.split()]
    job = Job(hosts, "--slots", str(slots), "--grace", "0", *options, "--", *program)
    return job.wait_for("ready\n", len(hosts) * slots)


def stop(job, host=None):
    (host or job.hosts[0]).run("mpiboot", "stop")
    return job.expect(143, "stopped by mpiboot stop")


def settled_stacks(host):
    """On a busy machine, a rank that has said "ready" may take a while to reach its collective."""

    def look():
        seen = stacks(host)
        return None if "passing through" in seen["verdict"] else seen

    return wait_until(look, "the ranks to stop moving")


def check_hang(testbed, python, backend, names, slots, how, suspects):
    hosts = testbed.add(*names)
    job = hanging(hosts, slots, python, backend, how)
    seen = settled_stacks(hosts[-1])
    everyone = list(range(len(hosts) * slots))
    assert seen["suspects"] == suspects, seen
    assert sorted(rank for group in seen["groups"] for rank in group["ranks"]) == everyone
    for group in seen["groups"]:
        assert group["is_suspect"] == (group["ranks"] == suspects), seen
        if suspects and not group["is_suspect"]:
            assert group["waits_in"] in ("allreduce", "all_reduce"), seen
            assert group["own_frames"][0].endswith(" in average")
    assert len(seen["groups"]) == (2 if suspects else 1), seen
    assert seen["verdict"].startswith("Suspect" if suspects else "No suspect")
    stop(job)
    return seen
