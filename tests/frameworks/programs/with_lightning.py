import lightning
import task
import torch


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = task.torch_model()

    def training_step(self, batch):
        inputs, targets = batch
        return torch.nn.functional.mse_loss(self.model(inputs), targets)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=task.RATE)


module = Regression()
data = task.torch_dataset()
trainer = lightning.Trainer(
    accelerator="cpu", strategy="ddp", num_nodes=2, devices=2, max_epochs=task.STEPS
)
trainer.fit(module, torch.utils.data.DataLoader(data, batch_size=len(data)))
task.report(trainer.global_rank, trainer.world_size, module.model.weight)
