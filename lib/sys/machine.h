/* Facts about this machine that bear on how MPI should run. No metadata service is asked. */
#pragma once

#include "base/common.h"

struct machine {
    bool has_fabric; /* InfiniBand, RoCE, EFA, Omni-Path or Slingshot */
    int efa_devices;
    bool allows_single_copy; /* one rank may read another's memory, which containers often forbid */
    char product[64];        /* on EC2, the instance type */
};

/* `root` goes before every path; it is "" outside tests. */
struct machine machine_survey(const char *root);
/* The CPUs that this process may run on. */
int machine_cpus(void);
