#!/bin/sh
# Run this on n1, in the folder that holds train.py and hostfile. Its arguments go to train.py.
set -e

mpiboot doctor --hostfile hostfile -- python3 train.py

exec mpiboot run --hostfile hostfile \
    --spares 1 --max-restarts 3 --stall-timeout 10m \
    --output-dir logs --report report.json \
    -- python3 train.py "$@"
