/*
 * PyTorch raises in the training process as soon as one of its DataLoader workers dies, so a stop
 * signal to the whole group would cost the checkpoint. The workers are found from /proc alone,
 * which needs no Python hook. lib/rank/shim/dataloader.py covers the signals that others send.
 */
#include "worker/group.h"

#include "core/xalloc.h"
#include "inspect/processes.h"

#include <unistd.h>

#define RESOURCE_TRACKER "from multiprocessing.resource_tracker import"

struct spared {
    pid_t pid; /* 0 once it has been signalled */
    pid_t trainer;
};

/* Returns, for each member, the training process that it is spared for, or 0. */
static pid_t *choose_spared(const struct members *members, int signo)
{
    pid_t *trainers = xcalloc(members->count + 1, sizeof *trainers);
    for (size_t i = 0; i < members->count; i++) {
        /* What a worker has started, such as a video decoder, is part of the loader. */
        const struct process *worker = &members->list[i];
        const struct process *trainer = NULL;
        for (size_t depth = 0; worker && depth < members->count; depth++) {
            if ((trainer = members_trainer_of(members, worker)))
                break;
            worker = members_parent_of(members, worker);
        }
        if (!trainer || !process_catches(trainer, signo))
            continue;
        trainers[i] = trainer->pid;
        if (worker->parent != trainer->pid) /* the workers would leave with their fork server */
            trainers[members_parent_of(members, worker) - members->list] = trainer->pid;
    }
    return trainers;
}

/* The tracker ends by itself after the last worker, once it has removed their semaphores. */
static bool is_tracker_of_spared(const struct group *group, const struct process *process)
{
    for (size_t i = 0; i < group->spared_count; i++)
        if (group->spared[i].trainer == process->parent)
            return procfs_command_has(process->pid, RESOURCE_TRACKER);
    return false;
}

/* A process whose wrapper has already died of a signal from outside is our own child. */
static bool is_wrapped(const struct group *group, const struct process *process)
{
    return process->pid != group->id && process_catches(process, group->signo) &&
           (process->parent == getpid() || procfs_is_shell(process->parent));
}

void group_stop(struct group *group, struct loop *loop, pid_t id, int signo, bool has_signal,
                void (*on_exit)(void *arg, int wait_status), void *arg)
{
    struct members members = members_of(id);
    pid_t *trainers = choose_spared(&members, signo);
    *group = (struct group){.id = id,
                            .signo = signo,
                            .spared = xcalloc(members.count + 1, sizeof *group->spared),
                            .wrapped = xcalloc(members.count + 1, sizeof *group->wrapped)};
    for (size_t i = 0; i < members.count; i++) {
        const struct process *process = &members.list[i];
        if (trainers[i])
            group->spared[group->spared_count++] = (struct spared){process->pid, trainers[i]};
        else if (is_wrapped(group, process))
            child_track(&group->wrapped[group->wrapped_count++], loop, process->pid, on_exit, arg);
    }

    /* Only a signal to the group as such is sure to reach a process that is being forked. */
    if (!has_signal && !group->spared_count)
        kill(-id, signo);
    for (size_t i = 0; !has_signal && group->spared_count && i < members.count; i++)
        if (!trainers[i] && !is_tracker_of_spared(group, &members.list[i]))
            kill(members.list[i].pid, signo);
    kill(-id, SIGCONT);
    free(trainers);
    free(members.list);
}

void group_check(struct group *group)
{
    for (size_t i = 0; i < group->spared_count; i++) {
        struct spared *spared = &group->spared[i];
        if (!spared->pid || kill(spared->trainer, 0) == 0)
            continue;
        if (getpgid(spared->pid) == group->id) /* or its pid is another's by now */
            kill(spared->pid, group->signo);
        spared->pid = 0;
    }
}

void group_free(struct group *group)
{
    for (size_t i = 0; i < group->wrapped_count; i++)
        child_forget(&group->wrapped[i]);
    free(group->wrapped);
    free(group->spared);
    *group = (struct group){0};
}
