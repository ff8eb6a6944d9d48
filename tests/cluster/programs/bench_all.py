"""Calls mpiboot_bench_run for every collective, type and reduction, within one life of MPI."""

import ctypes
import itertools
import sys

from mpi4py import MPI

COLLECTIVES = ["allreduce", "broadcast", "allgather", "reduce-scatter", "alltoall", "sendrecv"]
DATATYPES = ["int8", "uint8", "int32", "uint32", "int64", "uint64", "float", "double"]
OPS = ["sum", "prod", "min", "max"]

library = ctypes.CDLL(sys.argv[1])
config = ctypes.c_void_p()
assert library.mpiboot_config_new(ctypes.byref(config), None) == 0

passed = 0
for collective, datatype in itertools.product(COLLECTIVES, DATATYPES):
    for op in OPS if "reduce" in collective else OPS[:1]:
        options = {"collective": collective, "datatype": datatype, "op": op}
        if MPI.COMM_WORLD.rank == 0:  # whose options count
            for name, value in options.items():
                assert library.mpiboot_config_set(config, name.encode(), value.encode(), None) == 0
        assert library.mpiboot_bench_run(config, None) == 0, options
        passed += 1
print(passed, "passed")
