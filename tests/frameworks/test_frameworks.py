"""Training scripts that know nothing of mpiboot, each as four ranks on two hosts."""

import json
import runpy
import shutil

import pytest

from pytorch import allow_torch_files
from testbed import BUILD, PATH, TESTS, Job, need

PROGRAMS = TESTS / "frameworks/programs"
INSTALLED = BUILD / "frameworks"
RANKS = 4

pytestmark = [pytest.mark.engines("mpirun", "direct"), pytest.mark.timeout(900)]


@pytest.fixture
def hosts(testbed):
    need(not (INSTALLED / "installed").exists() and "run `make test-frameworks`")
    shutil.copytree(PROGRAMS, testbed.shared, dirs_exist_ok=True)
    testbed.env.update(PATH=f"{INSTALLED}/bin:{PATH}", HF_HUB_OFFLINE="1")
    yield testbed.add("a", "b")
    allow_torch_files(testbed)


def train(hosts, framework, *options):
    """Checks that the ranks were one world and agree, and returns what the first reported."""
    Job(hosts, "--slots", "2", *options, "--", "python", f"with_{framework}.py").expect()
    folder = hosts[0].testbed.shared
    first, *rest = (json.loads((folder / f"rank-{rank}.json").read_text()) for rank in range(RANKS))
    assert first["world"] == RANKS and rest == [first] * (RANKS - 1)
    return first


@pytest.fixture(scope="module")
def learned():
    """The weights that gradient descent on all the data gives. No rank's share alone does."""
    task = runpy.run_path(str(PROGRAMS / "task.py"))
    scale = 2 * task["RATE"] / (task["SIZE"] * len(task["INPUTS"]))
    weights = []
    for output, row in enumerate(task["WEIGHTS"]):
        for _ in range(task["STEPS"]):
            errors = [
                dot(row, inputs) - targets[output]
                for inputs, targets in zip(task["INPUTS"], task["TARGETS"])
            ]
            row = [w - scale * dot(errors, column) for w, column in zip(row, zip(*task["INPUTS"]))]
        weights += row
    expected = pytest.approx(weights, abs=1e-5)
    assert [w for row in task["WEIGHTS"] for w in row] != expected
    return expected


def dot(left, right):
    return sum(a * b for a, b in zip(left, right))


@pytest.mark.parametrize("framework", ["ddp", "fsdp", "lightning", "accelerate", "deepspeed"])
def test_pytorch(hosts, learned, framework):
    assert train(hosts, framework)["weights"] == learned


def test_the_trainer(hosts):
    seen = train(hosts, "trainer")
    assert seen["weights"] != pytest.approx(seen["before"], abs=1e-3)
    assert seen["steps"] == 64 // (4 * RANKS)  # so the ranks shared the samples out


def test_jax_under_each_mpi(hosts, learned, mpi):
    assert train(hosts, "jax", *mpi.option)["weights"] == learned


@pytest.mark.engines("direct")
def test_jax_with_no_mpi(hosts, learned):
    for host in hosts:
        host.remove_mpi()
    assert train(hosts, "jax")["weights"] == learned
