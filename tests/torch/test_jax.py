"""jax.distributed.initialize() with no arguments. tests/frameworks runs it under every MPI."""

import json
import re

import pytest

from pytorch import torch_program
from testbed import BUILD, Job, python

# What JAX's ClusterEnv is to the hook. A test changes one part of it.
STAND_IN = """
class ClusterEnv:
    _cluster_types = []
    def __init_subclass__(cls): cls._cluster_types.append(cls)
    @classmethod
    def is_env_present(cls): ...
    @classmethod
    def get_coordinator_address(cls, timeout_secs, override_coordinator_port): ...
    @classmethod
    def get_process_count(cls): ...
    @classmethod
    def get_process_id(cls): ...
    @classmethod
    def get_local_process_id(cls): ...

class Theirs(ClusterEnv): ...
known = Theirs._cluster_types
"""


def run_jax(testbed, hosts, *options, **arguments):
    """What each rank saw, in mpiboot's order of ranks."""
    program = torch_program(testbed, "jax_world.py", json.dumps(arguments))
    job = Job(hosts, "-x", f"PYTHONPATH={BUILD}/jax", *options, "--", *program).expect()
    lines = re.findall(r"^\[\w+:(\d+)\] ({.*)", job.leader.out, re.MULTILINE)
    return [json.loads(text) for _, text in sorted(lines)]


@pytest.mark.engines("mpirun", "direct")
def test_a_bare_start_forms_the_world_and_a_lone_rank_keeps_all_gpus(testbed):
    hosts = testbed.add("a", "b")
    ranks = run_jax(testbed, hosts, "-H", "a:1,b:2", "-x", "MASTER_PORT=4099")
    assert [rank["index"] for rank in ranks] == [0, 1, 2]
    assert [rank["gathered"] for rank in ranks] == [[10, 11, 12]] * 3
    assert [rank["gpus"] for rank in ranks] == ["all", "0", "1"]
    assert {rank["coordinator"] for rank in ranks} == {f"{hosts[0].address}:61443"}


@pytest.mark.engines("direct")
def test_the_users_variables_win(testbed):
    hosts = testbed.add("a", "b")
    variables = ["-x", "JAX_COORDINATOR_PORT=7000", "-x", "JAX_LOCAL_DEVICE_IDS=2,3"]
    ranks = run_jax(testbed, hosts, *variables)
    seen = [(rank["coordinator"], rank["gpus"], rank["gathered"]) for rank in ranks]
    assert seen == [(f"{hosts[0].address}:7000", "2,3", [10, 11])] * 2


@pytest.mark.engines("direct")
def test_the_users_arguments_win(testbed):
    arguments = {"coordinator_address": "localhost:7000", "num_processes": 1, "process_id": 0}
    ranks = run_jax(testbed, testbed.add("a", "b"), **arguments)
    seen = [(rank["coordinator"], rank["gathered"]) for rank in ranks]
    assert seen == [("localhost:7000", [10])] * 2


@pytest.fixture
def ask(mpiboot, tmp_path):
    """Evaluates an expression in the second of two ranks, on a stand-in for JAX."""

    def run(expression, clusters=STAND_IN, **variables):
        (tmp_path / "jax/_src").mkdir(parents=True)
        (tmp_path / "jax/__init__.py").write_text("from jax import distributed")
        (tmp_path / "jax/distributed.py").write_text("")
        (tmp_path / "jax/_src/clusters.py").write_text(clusters)
        code = f"""import jax, os; from jax._src.clusters import known
os.environ.update({variables}); os.environ['RANK'] == '1' and print({expression})"""
        result = mpiboot("run", "-H", "localhost:2", *python(code))
        assert "Error" not in result.err
        return result.out.strip().split("] ", 1)[-1]

    return run


@pytest.mark.engines("direct")
@pytest.mark.parametrize(
    ("old", "new", "known"),
    [
        ("", "", "MpibootCluster Theirs"),
        (", timeout_secs, override_coordinator_port", "", "MpibootCluster Theirs"),
        ("timeout_secs", "deadline", "Theirs"),
        ("get_process_id", "get_task_id", "Theirs"),
        ("_cluster_types", "_registry", "Theirs"),
        ("ClusterEnv", "Cluster", "Theirs"),
        ("cls): cls._c", "cls): assert cls.__name__ == 'Theirs'; cls._c", "Theirs"),
    ],
)
def test_only_a_jax_that_fits_is_touched(ask, old, new, known):
    assert ask("*(each.__name__ for each in known)", STAND_IN.replace(old, new)) == known


@pytest.mark.engines("direct")
@pytest.mark.parametrize(
    ("question", "variables", "answer"),
    [
        ("get_coordinator_address", {"MASTER_ADDR": "::1", "MASTER_PORT": "4095"}, "[::1]:65535"),
        ("get_local_process_id", {"CUDA_VISIBLE_DEVICES": "4,5"}, "1"),
        ("get_local_process_id", {"CUDA_VISIBLE_DEVICES": "5"}, "None"),
        ("is_env_present", {}, "True"),
        ("is_env_present", {"MASTER_PORT": "none"}, "False"),
        ("is_env_present", {"MASTER_ADDR": ""}, "False"),
    ],
)
def test_answers(ask, question, variables, answer):
    assert ask(f"known[0].{question}()", **variables) == answer
