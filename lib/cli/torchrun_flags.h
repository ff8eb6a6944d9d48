/* torchrun's flags, as of PyTorch 2.13, and reading them as its parser does. */
#pragma once

#include "cli/cli.h"

enum torchrun_flag_id {
    TR_NNODES,
    TR_NPROC_PER_NODE,
    TR_STANDALONE,
    TR_RDZV_BACKEND,
    TR_RDZV_ENDPOINT,
    TR_RDZV_ID,
    TR_RDZV_CONF,
    TR_NODE_RANK,
    TR_MASTER_ADDR,
    TR_MASTER_PORT,
    TR_LOCAL_ADDR,
    TR_MAX_RESTARTS,
    TR_MODULE,
    TR_NO_PYTHON,
    TR_RUN_PATH,
    TR_ROLE,
    TR_VIRTUAL_LOCAL_RANK,
    TR_NUMA_BINDING,
    TR_LOG_DIR,
    TR_REDIRECTS,
    TR_TEE,
    TR_LOCAL_RANKS_FILTER,
    TR_STDOUT_FILTERS,
    TR_STDERR_FILTERS,
    TR_SHUTDOWN_TIMEOUT,
    TR_SIGNALS_TO_HANDLE,
    TR_LOGS_SPECS,
    TR_EVENT_LOG_HANDLER,
    TR_MONITOR_INTERVAL,
    TR_START_METHOD,
    TORCHRUN_FLAGS
};

struct torchrun_flag {
    const char *name; /* with its dashes */
    const char *letter;
    const char *value_name; /* NULL for a switch; "a|b" for the only values that can be honoured */
    const char *help;
    const char *option; /* ours, if it takes the same value; otherwise NULL */
};

extern const struct torchrun_flag torchrun_flags[TORCHRUN_FLAGS];

struct torchrun_line {
    const char *values[TORCHRUN_FLAGS]; /* NULL if not given, or empty; "true" for a switch */
    char **script;                      /* with its arguments */
};

/* Reads the PET_* variables, and then the flags. Returns 0, or a status after complaining. */
int torchrun_read(struct torchrun_line *line, char **args, bool *wants_help);
bool torchrun_flag_at(size_t index, struct own_flag *out);
