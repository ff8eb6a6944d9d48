"""The regression that the programs learn, and how they tell the test what came of it."""

import json
import random

STEPS = 5
RATE = 0.1
SIZE = 4

_random = random.Random(0)


def _matrix(rows):
    return [[_random.uniform(-1, 1) for _ in range(SIZE)] for _ in range(rows)]


WEIGHTS, INPUTS, TARGETS = _matrix(SIZE), _matrix(24), _matrix(24)


def torch_model():
    import torch

    model = torch.nn.Linear(SIZE, SIZE, bias=False)
    model.load_state_dict({"weight": torch.tensor(WEIGHTS)})
    return model


def torch_dataset():
    import torch

    return torch.utils.data.TensorDataset(torch.tensor(INPUTS), torch.tensor(TARGETS))


def report(rank, world, weights, **more):
    with open(f"rank-{rank}.json", "x") as file:
        json.dump({"world": world, "weights": weights.flatten().tolist(), **more}, file)
