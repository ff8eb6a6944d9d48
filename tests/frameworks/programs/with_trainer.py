import task
import torch
import transformers

transformers.set_seed(0)
config = transformers.GPT2Config(
    vocab_size=32, n_positions=8, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
model = transformers.GPT2LMHeadModel(config)
before = torch.nn.utils.parameters_to_vector(model.parameters()).tolist()
data = [{"input_ids": row, "labels": row} for row in torch.randint(32, (64, 8))]
arguments = transformers.TrainingArguments(
    "out", use_cpu=True, per_device_train_batch_size=4, num_train_epochs=1, learning_rate=0.01
)
trainer = transformers.Trainer(model, arguments, train_dataset=data)
trainer.train()

weights = torch.nn.utils.parameters_to_vector(model.parameters())
steps = trainer.state.global_step
task.report(arguments.process_index, arguments.world_size, weights, before=before, steps=steps)
