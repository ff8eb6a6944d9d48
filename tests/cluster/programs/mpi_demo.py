"""What a new user would try first."""

import socket

from mpi4py import MPI

world = MPI.COMM_WORLD
names = world.allgather(socket.gethostname())
print(
    f"rank {world.rank} of {world.size} on {names[world.rank]}: sum {world.allreduce(world.rank)}"
)
