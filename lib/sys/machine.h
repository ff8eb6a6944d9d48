/* Facts about this machine that bear on how MPI should run. */
#pragma once

#include "base/common.h"

/* The CPUs that this process may run on. */
int machine_cpus(void);
/* Whether it has an RDMA device: InfiniBand, RoCE or EFA. */
bool machine_has_fabric(void);
/* Whether one rank may read another's memory, which containers often forbid. */
bool machine_allows_single_copy(void);
