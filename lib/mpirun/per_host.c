/* The variables that would be wrong on any other host, or that must not travel. */
#include "mpirun/launch.h"

#include "base/span.h"

bool variable_is_per_host(const char *entry)
{
    /* A name that ends in '=' is whole, and any other is a prefix. */
    static const char *const own[] = {
        "MPIBOOT_SECRET=",
        "HOME=",
        "HOSTNAME=",
        "HOST=",
        "USER=",
        "LOGNAME=",
        "SHELL=",
        "PWD=",
        "OLDPWD=",
        "SHLVL=",
        "_=",
        "TMPDIR=",
        "DISPLAY=",
        "SSH_",
        "XDG_RUNTIME_DIR=",
        "XDG_SESSION_",
        "BASH_FUNC_",
        "SM_CURRENT_",
        "AWS_BATCH_JOB_NODE_INDEX=",
        "AWS_CONTAINER_",
        "JOB_COMPLETION_INDEX=",
        "SLURMD_NODENAME=",
        "SLURM_NODEID=",
        "SLURM_PROCID=",
        "SLURM_LOCALID=",
        "NEURON_RT_VISIBLE_CORES=",
    };
    struct span name = {entry, strcspn(entry, "=")};
    bool per_host = span_has(name, "_VISIBLE_DEVICES") || span_has(name, "_SOCKET_IFNAME");
    for (size_t i = 0; i < COUNT(own); i++)
        per_host |= starts_with(entry, own[i]);
    return per_host;
}
