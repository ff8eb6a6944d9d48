"""Takes steps under Gloo or MPI, and then hangs in the way that it is told to.

usage: hangs.py gloo|mpi HOW [RANK...]

Each rank prints "ready" just before the step that goes wrong. With HOW "slow" or "even" nothing
hangs, and with "slow" the RANKs take 30% longer over each step.
"""

import os
import sys
import time

backend, how, *odd = sys.argv[1:]
rank = int(os.environ["RANK"])
is_odd = str(rank) in odd

if backend == "gloo":
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")

    def average():
        dist.all_reduce(torch.ones(4))

    def synchronise():
        dist.barrier()
else:
    from mpi4py import MPI

    def average():
        return MPI.COMM_WORLD.allreduce(1)

    def synchronise():
        MPI.COMM_WORLD.Barrier()


def read_shard():
    time.sleep(9999)


def spin():
    while True:
        sum(range(1000))


class Shards:
    def __len__(self):
        return 100

    def __getitem__(self, index):
        if is_odd and index == 3:
            read_shard()
        return index


def start_loader():
    """Under MPI a pool stands in for PyTorch's loader."""
    if backend == "gloo":
        return iter(torch.utils.data.DataLoader(Shards(), num_workers=2))
    return __import__("multiprocessing").Pool(1).imap(Shards().__getitem__, range(100))


def train():
    batches = start_loader() if how == "loader" else None
    for step in range(10**9):
        if step == 3:
            print("ready", flush=True)
        goes_wrong = step == 3 and is_odd
        if batches:
            next(batches)
        if goes_wrong and how == "sleep":
            read_shard()
        if goes_wrong and how == "spin":
            spin()
        if goes_wrong and how == "mismatch":
            synchronise()
        if goes_wrong and how == "stop":
            os.kill(os.getpid(), 19)
        if goes_wrong and how == "disk":
            os.stat("/mnt/dead/shard")
        if how in ("slow", "even"):
            time.sleep(0.13 if is_odd else 0.1)
        average()


train()
