import jax
import numpy as np
import task
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.distributed.initialize()
rank, world = jax.process_index(), jax.process_count()
by_rows = NamedSharding(Mesh(jax.devices(), "data"), PartitionSpec("data"))
inputs, targets = (
    jax.make_array_from_process_local_data(by_rows, np.float32(rows[rank::world]))
    for rows in (task.INPUTS, task.TARGETS)
)


@jax.jit
def step(weights, inputs, targets):
    gradient = jax.grad(lambda weights: ((inputs @ weights.T - targets) ** 2).mean())(weights)
    return weights - task.RATE * gradient


weights = np.float32(task.WEIGHTS)
for _ in range(task.STEPS):
    weights = step(weights, inputs, targets)

task.report(rank, world, np.asarray(weights))
