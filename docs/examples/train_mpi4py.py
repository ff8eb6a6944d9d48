"""Fits a line with the demo's collectives, and resumes where SIGTERM stopped it.

mpiboot run -n 4 -- python3 train_mpi4py.py --steps 200
"""

import argparse
import json
import random
import signal
from pathlib import Path

from mpi4py import MPI

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.json"))
args = parser.parse_args()

world = MPI.COMM_WORLD
stops = []
signal.signal(signal.SIGTERM, lambda signo, _: stops.append(signo))

generator = random.Random(world.rank)  # every rank has its own share of the data
xs = [generator.uniform(-1, 1) for _ in range(64)]
ys = [3 * x - 1 + generator.gauss(0, 0.1) for x in xs]

state = [0, generator.random(), generator.random()]
if world.rank == 0 and args.checkpoint.exists():
    state = json.loads(args.checkpoint.read_text())
    print("resuming from step", state[0])
step, slope, offset = world.bcast(state)

# All ranks must stop at the same step, or the others would wait for the first to leave.
while step < args.steps and not world.allreduce(len(stops)):
    errors = [slope * x + offset - y for x, y in zip(xs, ys)]
    count = len(xs) * world.size
    slope -= 0.1 * world.allreduce(sum(e * x for e, x in zip(errors, xs))) / count
    offset -= 0.1 * world.allreduce(sum(errors)) / count
    losses = world.gather(sum(e * e for e in errors))
    if world.rank == 0 and step % 20 == 0:
        print("step", step, "loss", sum(losses) / count, flush=True)
    step += 1

if world.rank == 0 and step < args.steps:
    args.checkpoint.write_text(json.dumps([step, slope, offset]))
    print("saved step", step)
print("weights", [slope, offset])
