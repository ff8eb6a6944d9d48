/* The one table of instance types. `auto` needs it only to know where device RDMA is safe. */
#include "mpirun/recipe.h"

/* The marks for the toolkit follow sagemaker-training 5.1.4. */
static const struct {
    const char *type;
    int efa;
} instances[] = {
    {"ml.g4dn.8xlarge", EFA_IN_TOOLKIT},
    {"ml.g4dn.12xlarge", EFA_IN_TOOLKIT},
    {"ml.g5.48xlarge", EFA_IN_TOOLKIT},
    {"ml.p3dn.24xlarge", EFA_IN_TOOLKIT},
    {"ml.p4d.24xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
    {"ml.p4de.24xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
    {"ml.p5.48xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
    {"ml.p5e.48xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
    {"ml.p6e-gb200.36xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
    {"ml.trn1.32xlarge", EFA_IN_TOOLKIT | EFA_RDMA},
};

int instance_efa(const char *type)
{
    for (size_t i = 0; i < COUNT(instances); i++)
        if (same(instances[i].type, type))
            return instances[i].efa;
    return 0;
}
