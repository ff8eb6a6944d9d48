import task
import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("gloo")
mesh = dist.init_device_mesh("cpu", (dist.get_world_size(),))
model = fully_shard(task.torch_model(), mesh=mesh)
optimizer = torch.optim.SGD(model.parameters(), lr=task.RATE)
data = task.torch_dataset()
loader = DataLoader(data, batch_size=len(data), sampler=DistributedSampler(data))

for _ in range(task.STEPS):
    for inputs, targets in loader:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()

task.report(dist.get_rank(), dist.get_world_size(), model.weight.full_tensor())
dist.destroy_process_group()
