"""DistributedDataParallel, as written for torchrun. It knows nothing of MPI or mpiboot.

mpiboot run -n 4 -- python3 train_ddp.py
"""

import os

import torch
import torch.distributed as dist

on_gpu = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
dist.init_process_group("nccl" if on_gpu else "gloo")

torch.manual_seed(dist.get_rank())  # every rank has its own share of the data
x = torch.randn(64, 3).to(device)
y = x.sum(dim=1, keepdim=True) - 1

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
for step in range(100):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
    if dist.get_rank() == 0 and step % 20 == 0:
        print("step", step, "loss", loss.item())

print("weights", [weights.tolist() for weights in model.parameters()])
dist.destroy_process_group()
