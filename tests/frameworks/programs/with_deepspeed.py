import deepspeed
import task
import torch

deepspeed.init_distributed()
model = task.torch_model()
data = task.torch_dataset()
engine, _, loader, _ = deepspeed.initialize(
    model=model,
    optimizer=torch.optim.SGD(model.parameters(), lr=task.RATE),
    training_data=data,
    config={
        "train_batch_size": len(data),
        "gradient_clipping": 0,
        "zero_optimization": {"stage": 2},
        "zero_allow_untested_optimizer": True,
    },
)

for _ in range(task.STEPS):
    for inputs, targets in loader:
        engine.backward(torch.nn.functional.mse_loss(engine(inputs), targets))
        engine.step()

task.report(engine.global_rank, engine.world_size, model.weight)
torch.distributed.destroy_process_group()
