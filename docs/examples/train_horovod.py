"""Horovod on PyTorch. Either command runs it:

mpiboot run -n 4 -- python3 train_horovod.py
mpiboot horovodrun -np 4 python3 train_horovod.py
"""

import horovod.torch as hvd
import torch

hvd.init()
torch.manual_seed(hvd.rank())  # every rank has its own share of the data
x = torch.randn(64, 3)
y = x.sum(dim=1, keepdim=True) - 1

model = torch.nn.Linear(3, 1)
hvd.broadcast_parameters(model.state_dict(), root_rank=0)
optimizer = hvd.DistributedOptimizer(
    torch.optim.SGD(model.parameters(), lr=0.02), named_parameters=model.named_parameters()
)
for step in range(100):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimizer.step()
    if hvd.rank() == 0 and step % 20 == 0:
        print("step", step, "loss", loss.item())

print("weights", [weights.tolist() for weights in model.parameters()])
