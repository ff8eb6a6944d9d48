"""Trains with DDP, a data loader and a busy thread, until the file `finish` exists.

Rank 0 then prints the number of steps and a digest of the weights.
"""

import argparse
import hashlib
import os
import threading
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, TensorDataset


def recurse(depth):
    return depth and sum(map(recurse, [depth - 1]))


def churn():
    """Frames that come and go in another thread are what crashes a reader that lacks the GIL."""
    while True:
        recurse(50)
        time.sleep(0.001)


def batches(start_method):
    inputs = torch.randn(4096, 16, generator=torch.Generator().manual_seed(dist.get_rank()))
    data = TensorDataset(inputs, inputs.sum(dim=1, keepdim=True))
    loader = DataLoader(
        data, 32, num_workers=1, multiprocessing_context=start_method, persistent_workers=True
    )
    while True:
        yield from loader


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--stuck", type=int, help="a rank that never reaches its fourth backward")
    parser.add_argument("--start-method", default="fork")
    args = parser.parse_args()

    dist.init_process_group("gloo")
    torch.manual_seed(0)
    layers = [torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)]
    model = DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    threading.Thread(target=churn, daemon=True).start()

    for step, (inputs, targets) in enumerate(batches(args.start_method), 1):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        if step == 4 and dist.get_rank() == args.stuck:
            print("stuck")
            time.sleep(9999)
        loss.backward()
        optimizer.step()
        if step == 1:
            print("training")
        is_last = torch.tensor(step == args.steps if args.steps else os.path.exists("finish")).int()
        dist.broadcast(is_last, 0)
        if is_last:
            break

    weights = b"".join(bytes(p.detach().clone().untyped_storage()) for p in model.parameters())
    dist.barrier()
    if dist.get_rank() == 0:
        print(step, hashlib.sha256(weights).hexdigest(), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
