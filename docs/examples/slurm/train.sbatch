#!/bin/bash
# Eight ranks: one for each GPU of two nodes.
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-gpu=2
#SBATCH --time=04:00:00
exec mpiboot run -- python3 train.py
