import task
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(task.torch_model())
optimizer = torch.optim.SGD(model.parameters(), lr=task.RATE)
data = task.torch_dataset()
loader = DataLoader(data, batch_size=len(data), sampler=DistributedSampler(data))

for _ in range(task.STEPS):
    for inputs, targets in loader:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()

task.report(dist.get_rank(), dist.get_world_size(), model.module.weight)
dist.destroy_process_group()
