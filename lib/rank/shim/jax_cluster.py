"""Answers a bare jax.distributed.initialize() from the rank's variables, under any MPI or none.

JAX asks the first ClusterEnv that is present for whatever the program's arguments and the JAX_*
variables leave open. That class is private to JAX, so ours is added only if it still fits.

This file is run by its path, by sitecustomize.py, when a rank imports JAX.
"""

from __future__ import annotations

import importlib
import inspect
import os

NUMBERS = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_PORT")
GPU_LISTS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
# JAX's own range, above Linux's ephemeral ports. MASTER_PORT itself is left for PyTorch.
FIRST_PORT = 61440
PORTS = 4096


class Answers:
    name = "mpiboot"

    @classmethod
    def is_env_present(cls) -> bool:
        has_numbers = all(os.environ.get(name, "").isdecimal() for name in NUMBERS)
        return has_numbers and bool(os.environ.get("MASTER_ADDR"))

    @classmethod
    def get_coordinator_address(
        cls, timeout_secs: int | None = None, override_coordinator_port: str | None = None
    ) -> str:
        host = os.environ["MASTER_ADDR"]
        port = override_coordinator_port or FIRST_PORT + int(os.environ["MASTER_PORT"]) % PORTS
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    @classmethod
    def get_process_count(cls) -> int:
        return int(os.environ["WORLD_SIZE"])

    @classmethod
    def get_process_id(cls) -> int:
        return int(os.environ["RANK"])

    @classmethod
    def get_local_process_id(cls) -> int | None:
        """JAX keeps a process to the GPU of this number, and with None lets it use all it sees."""
        is_alone = int(os.environ["LOCAL_WORLD_SIZE"]) == 1
        # A wrapper script may have chosen the rank's GPU, whose number is then 0.
        sees_one = any(os.environ.get(name) and "," not in os.environ[name] for name in GPU_LISTS)
        return None if is_alone or sees_one else int(os.environ["LOCAL_RANK"])


def questions(cluster: type) -> dict[str, set[str]]:
    """The methods that JAX calls on a cluster, each with the names of its parameters."""
    names = [name for name in dir(cluster) if name.startswith(("get_", "is_"))]
    return {name: set(inspect.signature(getattr(cluster, name)).parameters) for name in names}


def can_answer(base: type) -> bool:
    ours, theirs = questions(Answers), questions(base)
    return ours.keys() == theirs.keys() and all(theirs[name] <= ours[name] for name in ours)


def install() -> None:
    try:
        base = importlib.import_module("jax._src.clusters").ClusterEnv
        known = base._cluster_types
        if isinstance(known, list) and can_answer(base):
            ours = type("MpibootCluster", (Answers, base), {})
            # Subclassing put it last, behind Open MPI and Slurm, whose variables a rank also has.
            known.sort(key=lambda cluster: cluster is not ours)
    except Exception:  # this JAX then runs as it would without mpiboot
        pass
