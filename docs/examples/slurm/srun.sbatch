#!/bin/bash
# srun starts mpiboot once on each node, and each mpiboot starts that node's four ranks.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
MPIBOOT_SECRET=$(openssl rand -hex 32)
export MPIBOOT_SECRET
srun mpiboot run -- python3 train.py
