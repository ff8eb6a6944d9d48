#include "sys/machine.h"

#include "sys/file.h"

#include <glob.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

int machine_cpus(void)
{
    cpu_set_t sets[8]; /* 8,192 CPUs */
    if (sched_getaffinity(0, sizeof sets, sets) < 0)
        return 1;
    return CPU_COUNT_S(sizeof sets, sets);
}

bool machine_has_fabric(void)
{
    /* Device nodes, since a container's sysfs also shows devices that it was not given. */
    glob_t found;
    if (glob("/dev/infiniband/uverbs*", GLOB_NOSORT, NULL, &found) != 0)
        return false;
    globfree(&found);
    return true;
}

bool machine_allows_single_copy(void)
{
    /* Reading our own memory shows a seccomp filter; Yama's stricter levels must be asked for. */
    char byte = 0;
    char copy;
    if (process_vm_readv(getpid(), &(struct iovec){&copy, 1}, 1, &(struct iovec){&byte, 1}, 1, 0) <
        0)
        return false;

    struct buf scope = {0};
    file_read("/proc/sys/kernel/yama/ptrace_scope", &scope, 16);
    bool allowed = *buf_str(&scope) < '2';
    buf_free(&scope);
    return allowed;
}
