/*
 * The ways to read another process's stack. They block, so they are for an offloaded child. Each
 * returns whether it has filled in the stack.
 */
#pragma once

#include "inspect/stack.h"

#include <sys/types.h>

/* What a rank's processes can be read with. An empty path is a tool that is not there. */
struct readers {
    int fifo; /* on which the Python hook answers, or -1 */
    const char *fifo_name;
    struct buf py_spy, gdb;
};

/* `fifo` may be NULL. py-spy is also looked for beside `program`, for an inactive environment. */
void readers_open(struct readers *readers, const char *fifo, const char *search_path,
                  const char *program);

/* Asks the Python hook. `thread` starts as 0, and is kept from one call to the next. */
bool read_by_hook(const struct readers *readers, pid_t pid, pid_t *thread, struct stack *stack);
/* Pauses the process, and gives native frames too. `thread` is as in `struct stack`. */
bool read_by_py_spy(const struct readers *readers, pid_t pid, uint64_t thread, struct stack *stack);
/* For a process that cannot be paused, or need not be. */
bool read_by_py_spy_unpaused(const struct readers *readers, pid_t pid, struct stack *stack);
bool read_by_gdb(const struct readers *readers, pid_t pid, struct stack *stack);
