/*
 * Between the library and collectives-*.so, the only part that calls MPI. The module uses none of
 * the library's symbols, since a caller such as ctypes may have loaded those privately.
 */
#pragma once

#include <stdbool.h>

enum { MODULE_ABI = 1 };

struct demo_request {
    int ranks, hosts;                               /* what the launcher promised, or 0 */
    void (*on_passed)(void *arg, const char *line); /* on rank 0 */
    void *arg;
    char failure[256];
};

struct module {
    int abi;
    bool (*run_demos)(struct demo_request *request);
};

#define MODULE_SYMBOL "mpiboot_collectives"
