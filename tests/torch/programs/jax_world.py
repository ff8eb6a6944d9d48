"""Starts JAX with the arguments that are given as JSON, and gathers a number from every process."""

import json
import sys

import jax
from jax._src.distributed import global_state
from jax.experimental import multihost_utils

jax.distributed.initialize(**json.loads(sys.argv[1]))
seen = {
    "index": jax.process_index(),
    "gathered": multihost_utils.process_allgather(10 + jax.process_index()).tolist(),
    "coordinator": global_state.coordinator_address,
    "gpus": jax.config.values["jax_cuda_visible_devices"],
}
print(json.dumps(seen))
