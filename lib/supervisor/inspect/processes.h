/* Which process is which in a rank's process group, from /proc alone. */
#pragma once

#include "sys/procfs.h"

/* The thread that lib/rank/shim/sitecustomize.py starts, to give a Python process's stacks. */
#define STACK_THREAD "mpiboot-stacks"

/* `list` is the owner's to free. */
struct members {
    struct process *list;
    size_t count;
};

struct members members_of(pid_t group);
/* Also those that have made a group of their own, as timeout(1) does. */
struct members members_with_descendants(pid_t group);
/* NULL if the parent is not in the group. */
const struct process *members_parent_of(const struct members *members, const struct process *child);
bool members_is_loader(const struct members *members, const struct process *process);
/* If the process is a DataLoader's worker, the process that it loads for. Otherwise NULL. */
const struct process *members_trainer_of(const struct members *members,
                                         const struct process *process);
/* The process that does the work of a rank, which may itself be only a wrapper script. */
pid_t members_main(const struct members *members, pid_t rank);
/* A word for a state that /proc gives, such as "disk-sleep". */
const char *process_state_name(char state);
