import task
import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
model = task.torch_model()
optimizer = torch.optim.SGD(model.parameters(), lr=task.RATE)
data = task.torch_dataset()
loader = torch.utils.data.DataLoader(data, batch_size=len(data) // accelerator.num_processes)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)

for _ in range(task.STEPS):
    for inputs, targets in loader:
        optimizer.zero_grad()
        accelerator.backward(torch.nn.functional.mse_loss(model(inputs), targets))
        optimizer.step()

weights = accelerator.unwrap_model(model).weight
task.report(accelerator.process_index, accelerator.num_processes, weights)
accelerator.end_training()
