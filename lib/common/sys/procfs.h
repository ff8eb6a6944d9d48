/* What /proc says about processes. Where it cannot say, the answer is "no" or nothing. */
#pragma once

#include "base/buf.h"

#include <sys/types.h>

struct process {
    pid_t pid, parent;
    uint64_t caught; /* the signals that it has a handler for: bit N-1 for signal N */
    char name[16];
};

struct usage {
    char state;   /* of its main thread, as ps shows it; 0 if it cannot be told */
    bool is_fork; /* it has not run a program of its own */
    int64_t cpu_ms, memory_bytes;
};

static inline bool process_catches(const struct process *process, int signo)
{
    return process->caught >> (signo - 1) & 1;
}

/* The members of a process group, as an array for the caller to free. */
struct process *procfs_group(pid_t group, size_t *count);
struct process *procfs_session(pid_t session, size_t *count);
/* Whether the process has a file of this name open, in any folder. */
bool procfs_has_open(pid_t pid, const char *name);
/* Whether the name of the kernel's function in which a thread sleeps holds `function`. */
bool procfs_sleeps_in(pid_t pid, const char *function);
/* Whether one of the process's arguments holds `text`. */
bool procfs_command_has(pid_t pid, const char *text);
/* Whether the process is a shell, such as one that runs a script. */
bool procfs_is_shell(pid_t pid);
/* This process's children, as an array for the caller to free. */
pid_t *procfs_children(size_t *count);
/* Whether the process is already on its way out: exiting, dumping core, or a zombie. */
bool procfs_is_dying(pid_t pid);
/* Whether the process has a terminal, and another group has that in the foreground. */
bool procfs_is_in_background(pid_t pid);
/* Whether the process is stopped, as by SIGSTOP or a debugger. */
bool procfs_is_stopped(pid_t pid);
/* Whether a child of ours is in that group and does not ignore `signo`; true if unknown. */
bool procfs_group_heeds(pid_t group, int signo);
/* Whether the process has a handler for the signal. */
bool procfs_catches(pid_t pid, int signo);
/* The signals that were sent to the process and are blocked there: bit N-1 for signal N. */
uint64_t procfs_pending_signals(pid_t pid);
/* Whether the name of the program that the process runs holds `text`. */
bool procfs_program_has(pid_t pid, const char *text);
/* The id of the process's thread that has this name, or 0. */
pid_t procfs_thread_named(pid_t pid, const char *name);
/* Takes a thread's id too, and then gives that thread's state. */
struct usage procfs_usage(pid_t pid);
/* Adds what the process is doing, such as "sleeping in futex_wait". */
void procfs_describe(pid_t pid, struct buf *out);
/* How many processes the kernel has killed for want of memory. */
int64_t procfs_oom_kills(void);
/* Whether the process has that name, is hidden from us, or is in another namespace (pid 0). */
bool procfs_may_be_named(pid_t pid, const char *name);
