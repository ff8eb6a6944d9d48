/* The one option table, which drives the flags, the MPIBOOT_* variables and the C API. */
#pragma once

#include "base/buf.h"
#include "mpiboot.h"

enum option_id {
    OPT_HOSTS,
    OPT_HOSTFILE,
    OPT_SOURCE,
    OPT_EXCLUDE,
    OPT_PODS,
    OPT_SUBDOMAIN,
    OPT_FORMAT,
    OPT_SLOTS,
    OPT_NP,
    OPT_OVERSUBSCRIBE,
    OPT_JOIN,
    OPT_LEADER,
    OPT_MAX_HOSTS,
    OPT_CURRENT_HOST,
    OPT_INTERFACE,

    OPT_ENV,
    OPT_FORWARD_ENV,
    OPT_WDIR,
    OPT_SYNC,
    OPT_SYNC_LIMIT,
    OPT_SETUP,
    OPT_STDIN,
    OPT_STDIN_RANK,
    OPT_ENGINE,
    OPT_NUMA_BINDING,
    OPT_PYTHON_HOOK,

    OPT_PROFILE,
    OPT_MPI_OPTIONS,
    OPT_MPIRUN,
    OPT_MPI,
    OPT_INSTANCE_TYPE,
    OPT_HOSTNAME_SHIM,

    OPT_PORT,
    OPT_SECRET,
    OPT_SECRET_FILE,
    OPT_JOB_ID,

    OPT_SSH_PORT,
    OPT_SSH_KEY,
    OPT_SSH_USER,
    OPT_SSHD,
    OPT_PLAIN_SSH,
    OPT_UNTIL,

    OPT_TIMEOUT,
    OPT_PEER_TIMEOUT,
    OPT_GRACE,
    OPT_STOP_SIGNAL,
    OPT_STALL_TIMEOUT,
    OPT_PROGRESS_PATTERN,
    OPT_TIME_LIMIT,
    OPT_MAX_RESTARTS,

    OPT_SPARES,
    OPT_MIN_HOSTS,
    OPT_HOST_STEP,
    OPT_REJOIN_TIMEOUT,
    OPT_LAST_CALL,
    OPT_RESTART_GRACE,
    OPT_NO_RESTART_ON,
    OPT_RESTART_WINDOW,
    OPT_HEALTH_CHECK,

    OPT_TAG_OUTPUT,
    OPT_TIMESTAMP_OUTPUT,
    OPT_SHOW_RANKS,
    OPT_OUTPUT_DIR,
    OPT_REPORT,
    OPT_METRICS_FILE,
    OPT_DRY_RUN,
    OPT_VERBOSE,

    OPT_COLLECTIVE,
    OPT_MINBYTES,
    OPT_MAXBYTES,
    OPT_STEPBYTES,
    OPT_STEPFACTOR,
    OPT_ITERS,
    OPT_WARMUP_ITERS,
    OPT_CHECK_ITERS,
    OPT_DATATYPE,
    OPT_OP,
    OPT_ROOT,
    OPT_AVERAGE,
    OPT_PAIRS,

    OPT_VARIANT,
    OPT_REPEATS,
    OPT_CSV,
    OPT_SVG,

    OPT_AS_TORCHRUN,
    OPT_NODE_RANK,
    OPT_ROLE, /* from here to the blank line, each host may have its own */
    OPT_VIRTUAL_LOCAL_RANK,
    OPT_LOG_DIR,
    OPT_REDIRECTS,
    OPT_TEE,
    OPT_LOCAL_RANKS_FILTER,
    OPT_STDOUT_FILTERS,
    OPT_STDERR_FILTERS,

    OPT_HELPER_DIR,
    OPT_COUNT
};

enum { MAX_HOSTS = 65536, MAX_RANKS = 1 << 20 };

enum option_type {
    TYPE_TEXT, /* not empty */
    TYPE_SWITCH,
    TYPE_NUMBER,   /* from min to max */
    TYPE_SLOTS,    /* a number, "gpu", "cpu" or "auto" */
    TYPE_DURATION, /* at least min milliseconds */
    TYPE_SIZE,     /* at least min bytes */
    TYPE_CHOICE,   /* one of the words in value_name */
    TYPE_WORDS,    /* as a shell would split them */
    TYPE_VARIABLE, /* NAME, NAME=VALUE or PREFIX*; repeats add up */
    TYPE_VARIANT,  /* NAME or NAME:VAR=VALUE; repeats add up */
    TYPE_RANGES,
    TYPE_STREAMS, /* as parse_streams() takes them */
    TYPE_PATTERN,
    TYPE_SIGNAL, /* one that a program can handle, by its name */
};

struct option {
    mpiboot_option about;
    enum option_type type;
    int64_t min, max;
};

extern const struct option options[OPT_COUNT];

/* Returns the option's id, or an error that names the closest option. */
int option_find(const char *name, mpiboot_error **err);
/* `label` is how the user spelt the option, for the message. */
int option_check(const struct option *option, const char *label, const char *value,
                 mpiboot_error **err);
