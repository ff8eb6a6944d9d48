"""The script of the manual's guides: PyTorch's DDP, with a checkpoint. It knows nothing of mpiboot.

mpiboot run -n 2 -- python3 train.py
"""

import argparse
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist


def read_batch(device: torch.device) -> torch.Tensor:
    time.sleep(0.05)  # stands for reading real data
    return torch.randn(64, 3).to(device)


def save(path: Path, model: torch.nn.Module, step: int) -> None:
    """Renames the file into place, so that a crash cannot leave half a checkpoint."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".partial-{os.getpid()}")
    torch.save({"model": model.state_dict(), "step": step}, partial)
    partial.replace(path)


def resume(path: Path, model: torch.nn.Module) -> int:
    """Returns how many steps are done. Only rank 0 reads the file; DDP copies its weights."""
    done = [0]
    if dist.get_rank() == 0 and path.exists():
        checkpoint = torch.load(path)
        model.load_state_dict(checkpoint["model"])
        done = [checkpoint["step"]]
        print("resuming after step", done[0])
    dist.broadcast_object_list(done)
    return done[0]


def train(steps: int, path: Path, device: torch.device) -> None:
    signals = []
    signal.signal(signal.SIGTERM, lambda signo, _: signals.append(signo))
    torch.manual_seed(dist.get_rank())  # every rank has its own share of the data
    model = torch.nn.Linear(3, 1).to(device)
    done = resume(path, model)
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.005)

    for step in range(done + 1, steps + 1):
        x = read_batch(device)
        loss = torch.nn.functional.mse_loss(parallel(x), x.sum(dim=1, keepdim=True) - 1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        # The signal can reach ranks at different steps, so they agree on where to stop.
        stop = torch.tensor(len(signals), device=device)
        dist.all_reduce(stop, dist.ReduceOp.MAX)
        if dist.get_rank() == 0 and (stop or step % 20 == 0 or step == steps):
            save(path, model, step)
            print(f"step {step}: loss {loss.item():.3f}, saved")
        if stop:
            break


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    args = parser.parse_args()

    on_gpu = torch.cuda.is_available()
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if on_gpu else "gloo")
    train(args.steps, args.checkpoint, torch.device("cuda" if on_gpu else "cpu"))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
