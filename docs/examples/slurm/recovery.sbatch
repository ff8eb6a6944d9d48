#!/bin/bash
# Two nodes train and a third stands by.
#SBATCH --nodes=3
#SBATCH --gpus-per-node=2
#SBATCH --no-kill
exec mpiboot run --spares 1 --max-restarts 3 -- python3 train.py
