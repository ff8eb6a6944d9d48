/* The FIFO through which a rank's Python hook (lib/rank/shim/sitecustomize.py) reports. */
#pragma once

#include "core/supervisor.h"

/* An exception that is ending a Python process. */
struct raised {
    pid_t pid;
    int64_t at_us;
    bool is_held; /* threads may keep the process from exiting */
    struct span text;
};

/* How long a process that has raised may take to run its exit handlers. */
static inline int64_t exit_allowance_ms(bool is_held)
{
    return is_held ? 500 : 10000;
}

/* All zeros is a closed one, on which the functions do nothing. */
struct hook_pipe {
    char *path;
    char *stacks_path; /* a second FIFO, which only inspect/readers.c reads */
    struct watch fifo;
    void (*on_raised)(void *arg, const struct raised *raised);
    void *arg;
};

/* Stays closed if the FIFO cannot be made. Nothing is read until hook_pipe_read() is called. */
void hook_pipe_open(struct hook_pipe *hook, struct supervisor *sup, int64_t rank,
                    void (*on_raised)(void *arg, const struct raised *raised), void *arg);
/* Reads what is there now, and from then on whatever comes. */
void hook_pipe_read(struct hook_pipe *hook);
void hook_pipe_close(struct hook_pipe *hook);

/* Tells all hooks whether the job is stopping, so that they do not wait in MPI_Finalize. */
void hook_pipe_set_stopping(const struct supervisor *sup, bool stopping);
