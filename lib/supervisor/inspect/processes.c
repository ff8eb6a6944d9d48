#include "inspect/processes.h"

#include "core/xalloc.h"

#include <signal.h>
#include <unistd.h>

#define FORK_SERVER "from multiprocessing.forkserver import"

struct members members_of(pid_t group)
{
    struct members members;
    members.list = procfs_group(group, &members.count);
    return members;
}

const struct process *members_parent_of(const struct members *members, const struct process *child)
{
    for (size_t i = 0; child && i < members->count; i++)
        if (members->list[i].pid == child->parent)
            return &members->list[i];
    return NULL;
}

struct members members_with_descendants(pid_t group)
{
    struct members session;
    session.list = procfs_session(getsid(group), &session.count);
    struct members members = {xcalloc(session.count + 1, sizeof *members.list)};
    for (size_t i = 0; i < session.count; i++) {
        const struct process *ancestor = &session.list[i];
        for (size_t depth = 0; ancestor && getpgid(ancestor->pid) != group; depth++)
            ancestor = depth < session.count ? members_parent_of(&session, ancestor) : NULL;
        if (ancestor)
            members.list[members.count++] = session.list[i];
    }
    free(session.list);
    return members;
}

/*
 * Current PyTorch names its workers. Older ones show only by their handlers, since other crash
 * handlers, such as faulthandler's and Open MPI's, also take SIGABRT.
 */
static bool is_loader_worker(const struct process *process, const struct process *parent)
{
    return parent && (streq(process->name, "pt_data_worker") ||
                      (process_catches(process, SIGTERM) && process_catches(process, SIGBUS) &&
                       process_catches(process, SIGSEGV) && process_catches(process, SIGFPE) &&
                       !process_catches(process, SIGABRT) && !process_catches(process, SIGILL) &&
                       !process_catches(parent, SIGFPE)));
}

bool members_is_loader(const struct members *members, const struct process *process)
{
    return is_loader_worker(process, members_parent_of(members, process));
}

const struct process *members_trainer_of(const struct members *members,
                                         const struct process *process)
{
    const struct process *parent = members_parent_of(members, process);
    if (!is_loader_worker(process, parent))
        return NULL;
    /* A fork server's children have its command line too. */
    bool by_server = procfs_command_has(parent->pid, FORK_SERVER) &&
                     !procfs_command_has(parent->parent, FORK_SERVER);
    return by_server ? members_parent_of(members, parent) : parent;
}

static bool waits_for_child(pid_t pid)
{
    return procfs_sleeps_in(pid, "do_wait");
}

/*
 * A Python process that has loaded a distributed library is it, unless it only waits for a child.
 * Otherwise the largest one is. A fork counts only if its parent waits for it.
 */
pid_t members_main(const struct members *members, pid_t rank)
{
    pid_t best = rank;
    int64_t best_score = -1;
    for (size_t i = 0; members->count > 1 && i < members->count; i++) {
        const struct process *process = &members->list[i];
        struct usage usage = procfs_usage(process->pid);
        if ((usage.is_fork && !waits_for_child(process->parent)) || usage.state == 'Z' ||
            members_is_loader(members, process) || procfs_is_shell(process->pid))
            continue;
        int64_t score = usage.memory_bytes;
        if ((usage.is_fork || procfs_thread_named(process->pid, STACK_THREAD)) &&
            !waits_for_child(process->pid))
            score += INT64_MAX / 2;
        if (score > best_score) {
            best = process->pid;
            best_score = score;
        }
    }
    return best;
}

const char *process_state_name(char state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'S':
    case 'I':
        return "sleeping";
    case 'D':
        return "disk-sleep";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
    case 'X':
        return "exited";
    default:
        return "unknown";
    }
}
