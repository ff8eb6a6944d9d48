/*
 * libmpiboot: find the hosts, wait for them, run a job on them, and end with it.
 *
 * Errors     A function that can fail returns a negative MPIBOOT_E_* code and, if `err` is not
 *            NULL, stores an error there for the caller to free. `*err` must start as NULL; an
 *            error already there is kept, since the first cause is the one that matters.
 * Ownership  Inputs are copied, and a config may be freed once it has been used. An object
 *            delivered through `out` is the caller's, and is NULL after a failure. A returned const
 *            pointer lives as long as its handle, except where noted. Every _free function accepts
 *            NULL; other functions need a handle.
 * Threads    Handles are independent. One thread uses a handle at a time, except where noted, and
 *            none while it is being freed. Variables are read, so do not setenv() meanwhile.
 * Manners    The library installs no signal handler, changes no signal mask, variable or
 *            directory, reaps only its own children, and logs only to a listener.
 * Growth     Later versions add options, error codes, kinds of event, causes and JSON keys, so
 *            allow for ones that you do not know. They append to structs, so only the library may
 *            make one.
 */
#ifndef MPIBOOT_H
#define MPIBOOT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPIBOOT_VERSION "0.2.0"
#define MPIBOOT_VERSION_HEX 0x000200 /* a byte for each part, for #if */

#define MPIBOOT_API __attribute__((visibility("default")))

/* The version of the library in use, which may be newer than MPIBOOT_VERSION. */
MPIBOOT_API const char *mpiboot_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

enum {
    MPIBOOT_OK = 0,
    MPIBOOT_PENDING = 1,      /* a wait returned before the end, maybe early; call it again */
    MPIBOOT_E_NOMEM = -1,     /* out of memory */
    MPIBOOT_E_INVALID = -2,   /* a bad option, file or variable */
    MPIBOOT_E_SYSTEM = -3,    /* the operating system refused, or the installation is damaged */
    MPIBOOT_E_NOT_FOUND = -4, /* a program that is needed is not installed */
    MPIBOOT_E_TIMEOUT = -5,   /* some hosts were not ready in time */
    MPIBOOT_E_CANCELLED = -6, /* the caller cancelled the wait */
    MPIBOOT_E_REFUSED = -7,   /* a host can never become ready, as when its key has changed */
    MPIBOOT_E_WRONG = -8      /* a collective gave a wrong result, or a link is far too slow */
};

typedef struct mpiboot_error mpiboot_error;

MPIBOOT_API int mpiboot_error_code(const mpiboot_error *error);
/* What went wrong. */
MPIBOOT_API const char *mpiboot_error_message(const mpiboot_error *error);
/* What to do about it, or "". */
MPIBOOT_API const char *mpiboot_error_hint(const mpiboot_error *error);
/* The exit status that the mpiboot command gives this error. */
MPIBOOT_API int mpiboot_error_status(const mpiboot_error *error);
MPIBOOT_API void mpiboot_error_free(mpiboot_error *error);

/* ---- Events ---------------------------------------------------------------------------------- */

enum {
    MPIBOOT_EVENT_PROGRESS = 1, /* what is being waited for; replaces the last such line */
    MPIBOOT_EVENT_DEBUG = 2,    /* detail, with the "verbose" option */
    MPIBOOT_EVENT_INFO = 3,
    MPIBOOT_EVENT_WARNING = 4,
    MPIBOOT_EVENT_RANK_STARTED = 5,
    MPIBOOT_EVENT_RANK_ENDED = 6,
    MPIBOOT_EVENT_STDOUT = 7, /* to a sink only */
    MPIBOOT_EVENT_STDERR = 8, /* to a sink only */
    MPIBOOT_EVENT_TABLE = 9,  /* whole lines of what a doctor, bench, sweep or dry run has found */
    /* These come only on the leader of a recovering job. Each has a message. */
    MPIBOOT_EVENT_HOST_LOST = 10,      /* the status is 128+N after signal N, or else 125 */
    MPIBOOT_EVENT_HOST_JOINED = 11,    /* a host has come, or come back, after the job began */
    MPIBOOT_EVENT_HOST_SET_ASIDE = 12, /* it is not used for a time, or was turned away */
    MPIBOOT_EVENT_ATTEMPT_STARTED = 13
};

/* Valid until the callback returns. */
typedef struct mpiboot_event {
    int kind;
    int rank;         /* -1 for a message, and for output of MPI's own processes */
    int attempt;      /* restarts and recoveries so far */
    int status;       /* RANK_ENDED: the exit status, or 128+N for signal N */
    const char *host; /* the rank's host, the host that a HOST_ event is about, or "" */
    const char *text; /* a message as a string; output as bytes, cut anywhere, with no NUL added */
    size_t size;      /* of text */
    int pid;          /* RANK_STARTED and RANK_ENDED: the rank's process, on its host; else 0 */
} mpiboot_event;

/* Runs inside a library call, on the caller's thread. It may cancel, but not wait or free. */
typedef void mpiboot_callback(const mpiboot_event *event, void *data);

/*
 * Keeps events for a caller that would rather fetch them than be called, as a binding to another
 * language would. Give mpiboot_queue_push as the callback, and the queue as its data.
 */
typedef struct mpiboot_queue mpiboot_queue;

MPIBOOT_API int mpiboot_queue_new(mpiboot_queue **out, mpiboot_error **err);
/* Adds a copy of one of the library's events. There is no limit, so pop after each wait. */
MPIBOOT_API void mpiboot_queue_push(const mpiboot_event *event, void *queue);
/*
 * Takes the oldest event, which is valid until the next pop; NULL if there is none. If memory ran
 * out and events were lost, a warning says so.
 */
MPIBOOT_API const mpiboot_event *mpiboot_queue_pop(mpiboot_queue *queue);
MPIBOOT_API void mpiboot_queue_free(mpiboot_queue *queue);

/* ---- Configuration --------------------------------------------------------------------------- */

/* The work that an option bears on. */
enum {
    MPIBOOT_FOR_HOSTS = 1,
    MPIBOOT_FOR_READINESS = 2,
    MPIBOOT_FOR_ARGV = 4,
    MPIBOOT_FOR_JOB = 8,
    MPIBOOT_FOR_BENCH = 16,   /* beside those for any job */
    MPIBOOT_FOR_SWEEP = 32,   /* likewise */
    MPIBOOT_FOR_TORCHRUN = 64 /* likewise, for a job that stands in for torchrun */
};

typedef struct mpiboot_option {
    const char *name;       /* "ssh-key": the flag is --ssh-key, the variable MPIBOOT_SSH_KEY */
    const char *aliases;    /* "n np": the flags -n and -np; or "" */
    const char *value_name; /* "FILE"; "a|b" for a choice; NULL for "true" or "false" */
    const char *fallback;   /* the default, or NULL where it is worked out at run time */
    const char *help;
    const char *section; /* a heading to list it under */
    int uses;            /* MPIBOOT_FOR_* bits */
    int secret;          /* non-zero: must not be offered as a flag, since anyone can read argv */
} mpiboot_option;

/* The option table, row by row; NULL past its end. */
MPIBOOT_API const mpiboot_option *mpiboot_option_at(size_t index);

typedef struct mpiboot_config mpiboot_config;

/* Starts from the defaults and the MPIBOOT_* variables, and fails if one of those is bad. */
MPIBOOT_API int mpiboot_config_new(mpiboot_config **out, mpiboot_error **err);
/*
 * Sets an option, beating its variable. "env" and "variant" add up; the others keep the last value.
 * A NULL value unsets it.
 */
MPIBOOT_API int mpiboot_config_set(mpiboot_config *config, const char *name, const char *value,
                                   mpiboot_error **err);
/* Sets what every rank runs. `argv` ends with NULL, and reaches the ranks byte for byte. */
MPIBOOT_API int mpiboot_config_set_program(mpiboot_config *config, const char *const *argv,
                                           mpiboot_error **err);
/*
 * Messages go to `listener`, and on the leader, rank events and tables too. Here and for a sink,
 * `data` must last as long as the handles that are started from this config.
 */
MPIBOOT_API void mpiboot_config_set_listener(mpiboot_config *config, mpiboot_callback *listener,
                                             void *data);
/*
 * The ranks' output goes to `sink`, untagged, and not to this process's stdout and stderr.
 * It is delivered on the leader. Ranks that print a lot are paused while nobody waits on the job.
 */
MPIBOOT_API void mpiboot_config_set_sink(mpiboot_config *config, mpiboot_callback *sink,
                                         void *data);
MPIBOOT_API void mpiboot_config_free(mpiboot_config *config);

/* ---- Host discovery -------------------------------------------------------------------------- */

typedef struct mpiboot_hosts mpiboot_hosts;

/* Takes the hosts from the options, else the platform, else this machine. Uses no network. */
MPIBOOT_API int mpiboot_hosts_discover(mpiboot_hosts **out, const mpiboot_config *config,
                                       mpiboot_error **err);
MPIBOOT_API size_t mpiboot_hosts_count(const mpiboot_hosts *hosts);
/*
 * Hosts are in rank order. Past the end, the name is NULL and the slots are 0. Where a host is to
 * count its own GPUs or CPUs, the slots are this machine's count, as an estimate.
 */
MPIBOOT_API const char *mpiboot_hosts_name(const mpiboot_hosts *hosts, size_t index);
MPIBOOT_API int mpiboot_hosts_slots(const mpiboot_hosts *hosts, size_t index);
/* One word for where the hosts came from, such as "sagemaker". */
MPIBOOT_API const char *mpiboot_hosts_source(const mpiboot_hosts *hosts);
/* The host that runs mpirun and shows the output. */
MPIBOOT_API const char *mpiboot_hosts_leader(const mpiboot_hosts *hosts);
/* This machine's name in the list, or NULL if it is not there. */
MPIBOOT_API const char *mpiboot_hosts_current(const mpiboot_hosts *hosts);
/* All of the above as JSON; NULL if memory ran out. */
MPIBOOT_API const char *mpiboot_hosts_json(mpiboot_hosts *hosts);
/*
 * The hosts as the "format" option asks: a table, or a machine file for Open MPI or Hydra. The
 * text belongs to `hosts`, and is valid until the next call of this function.
 */
MPIBOOT_API int mpiboot_hosts_format(const char **text, mpiboot_hosts *hosts,
                                     const mpiboot_config *config, mpiboot_error **err);
MPIBOOT_API void mpiboot_hosts_free(mpiboot_hosts *hosts);

/* ---- SSH readiness --------------------------------------------------------------------------- */

typedef struct mpiboot_readiness mpiboot_readiness;

typedef struct mpiboot_probe {
    const char *host;
    const char *stage; /* last passed: "none", "lookup", "port", "banner", "handshake", "login" */
    const char *error; /* why it got no further, or "" */
    double seconds;    /* until it was ready, or so far */
    int ready;
} mpiboot_probe;

/* Begins to poll sshd on all hosts at once, as far as "until" says and for "timeout" at most. */
MPIBOOT_API int mpiboot_readiness_start(mpiboot_readiness **out, const mpiboot_config *config,
                                        mpiboot_error **err);
/*
 * Does the polling for up to `timeout_ms` (no limit if negative). Returns MPIBOOT_OK once all are
 * ready, MPIBOOT_PENDING, or an error that names the hosts that are not.
 */
MPIBOOT_API int mpiboot_readiness_wait(mpiboot_readiness *readiness, int timeout_ms,
                                       mpiboot_error **err);
/* One host's state, valid until any next call on the handle; NULL past the last host. */
MPIBOOT_API const mpiboot_probe *mpiboot_readiness_probe(mpiboot_readiness *readiness,
                                                         size_t index);
/* Every host's state as JSON, valid likewise; NULL if memory ran out. */
MPIBOOT_API const char *mpiboot_readiness_json(mpiboot_readiness *readiness);
/* Ends the wait with MPIBOOT_E_CANCELLED. Safe from any thread and from a signal handler. */
MPIBOOT_API void mpiboot_readiness_cancel(mpiboot_readiness *readiness);
MPIBOOT_API void mpiboot_readiness_free(mpiboot_readiness *readiness);

/* ---- The mpirun command ---------------------------------------------------------------------- */

typedef struct mpiboot_argv mpiboot_argv;

/* Builds a stand-alone mpirun command for the configured program and hosts. Starts no job. */
MPIBOOT_API int mpiboot_argv_build(mpiboot_argv **out, const mpiboot_config *config,
                                   mpiboot_error **err);
/* The words, ending with NULL. */
MPIBOOT_API const char *const *mpiboot_argv_words(const mpiboot_argv *argv);
/* The words quoted so that a shell reads them back unchanged. */
MPIBOOT_API const char *mpiboot_argv_shell(const mpiboot_argv *argv);
/* The words as a JSON array; NULL if one is not UTF-8, or if memory ran out. */
MPIBOOT_API const char *mpiboot_argv_json(const mpiboot_argv *argv);
MPIBOOT_API void mpiboot_argv_free(mpiboot_argv *argv);

/* ---- Jobs ------------------------------------------------------------------------------------ */

typedef struct mpiboot_job mpiboot_job;

/* How a job ended. Every host still in touch gets the same, but the leader's report has more. */
typedef struct mpiboot_outcome {
    int status;         /* what the mpiboot command exits with */
    const char *result; /* "succeeded", "failed" or "stopped" */
    const char *cause;  /* one word to branch on, such as "rank" or "timeout" */
    const char *reason; /* one line for people, most important part first */
    const char *hint;   /* what to do about it, or "" */
    const char *report; /* JSON, as the "report" option writes it */
} mpiboot_outcome;

/*
 * Starts this host's part in a job, and returns at once. A helper process supervises the job, so
 * it goes on between waits, and it ends on all hosts if the calling process dies. A start that
 * fails writes the report and the platform's failure file, as a job that fails does.
 */
MPIBOOT_API int mpiboot_job_start(mpiboot_job **out, const mpiboot_config *config,
                                  mpiboot_error **err);
/*
 * The same for the training job that SageMaker's folder describes, in place of the configured
 * program. The script gets the arguments and SM_* variables that the training toolkit would give
 * it, and the job writes the success or the failure file.
 */
MPIBOOT_API int mpiboot_job_start_training(mpiboot_job **out, const mpiboot_config *config,
                                           mpiboot_error **err);
/* The same for a job whose ranks call mpiboot_demo_run, in place of the configured program. */
MPIBOOT_API int mpiboot_job_start_demo(mpiboot_job **out, const mpiboot_config *config,
                                       mpiboot_error **err);
/*
 * The next three check a cluster, which passes if the status is 0. On the leader, the listener gets
 * the findings as TABLE events, and the report has them under "doctor", "bench" or "sweep".
 */
/* Compares the hosts, and the program on them if one is set; tries every pair; runs the demos. */
MPIBOOT_API int mpiboot_job_start_doctor(mpiboot_job **out, const mpiboot_config *config,
                                         mpiboot_error **err);
/* Times a collective over a range of sizes, or with "pairs", the links between all hosts. */
MPIBOOT_API int mpiboot_job_start_bench(mpiboot_job **out, const mpiboot_config *config,
                                        mpiboot_error **err);
/* Runs the configured program under each "variant", and compares the results. */
MPIBOOT_API int mpiboot_job_start_sweep(mpiboot_job **out, const mpiboot_config *config,
                                        mpiboot_error **err);
/*
 * Delivers events for up to `timeout_ms` (no limit if negative). Returns MPIBOOT_OK once the job
 * has ended, well or badly, and its processes on this host are gone. Otherwise returns
 * MPIBOOT_PENDING, which it does early if a signal handler ran. After an error, free the job.
 * In a forked child it fails with MPIBOOT_E_INVALID, and leaves the outcome to the parent.
 */
MPIBOOT_API int mpiboot_job_wait(mpiboot_job *job, int timeout_ms, mpiboot_error **err);
/* To poll in your own loop, not to read or close: readable whenever a wait has something to do. */
MPIBOOT_API int mpiboot_job_fd(const mpiboot_job *job);
/* NULL until a wait has returned MPIBOOT_OK. */
MPIBOOT_API const mpiboot_outcome *mpiboot_job_outcome(const mpiboot_job *job);
/*
 * Acts on all hosts as if the job got `signo`. SIGTERM, SIGINT and SIGHUP stop it gracefully,
 * SIGKILL at once, and SIGUSR1 and SIGUSR2 are passed to the ranks. SIGQUIT has the ranks' stacks
 * sent to the listener as messages, and the job goes on. Others are ignored.
 * Safe from any thread and from a signal handler.
 */
MPIBOOT_API void mpiboot_job_signal(mpiboot_job *job, int signo);
/* The same as mpiboot_job_signal(job, SIGTERM). */
MPIBOOT_API void mpiboot_job_cancel(mpiboot_job *job);
/* Kills the job if it still runs, and waits for that. In a forked child it only frees memory. */
MPIBOOT_API void mpiboot_job_free(mpiboot_job *job);

/* ---- Looking into a running job -------------------------------------------------------------- */

/* A job's status, or its ranks' stacks, at one time. */
typedef struct mpiboot_snapshot mpiboot_snapshot;

/*
 * These two ask about a job of this process, and block until all its hosts have answered or have
 * proved silent. Any thread may call them, also while another waits on the job. They fail with
 * MPIBOOT_E_INVALID once the job has ended.
 */
MPIBOOT_API int mpiboot_job_status(mpiboot_snapshot **out, const mpiboot_job *job,
                                   mpiboot_error **err);
/* With `samples` above 0, the ranks are watched for that many quarters of a second, at most 2400.
 */
MPIBOOT_API int mpiboot_job_stacks(mpiboot_snapshot **out, const mpiboot_job *job, int samples,
                                   mpiboot_error **err);

/*
 * The next three reach any job of this user that has a part on this host; for root, any user's.
 * `id` is a job's id, the start of one, or the pid that its status shows. With NULL, the status has
 * every job, and the other two need there to be just one.
 */
MPIBOOT_API int mpiboot_status(mpiboot_snapshot **out, const char *id, mpiboot_error **err);
MPIBOOT_API int mpiboot_stacks(mpiboot_snapshot **out, const char *id, int samples,
                               mpiboot_error **err);
/* Stops the job gracefully on all hosts, with status 143, and returns once it has ended here. */
MPIBOOT_API int mpiboot_stop(const char *id, mpiboot_error **err);

MPIBOOT_API const char *mpiboot_snapshot_json(const mpiboot_snapshot *snapshot);
/* The same for people, as whole lines that fit 80 columns. */
MPIBOOT_API const char *mpiboot_snapshot_text(const mpiboot_snapshot *snapshot);
/* How many jobs it describes. */
MPIBOOT_API size_t mpiboot_snapshot_jobs(const mpiboot_snapshot *snapshot);
MPIBOOT_API void mpiboot_snapshot_free(mpiboot_snapshot *snapshot);

/* ---- Inside a rank --------------------------------------------------------------------------- */

/*
 * Call on every rank of a job. Runs the demos over MPI_COMM_WORLD and checks their results; rank 0
 * tells `listener` (which may be NULL) of each. Only this call and the next load libmpi. Each
 * initialises and finalises MPI unless the caller has initialised it. After an error, exit.
 */
MPIBOOT_API int mpiboot_demo_run(mpiboot_callback *listener, void *data, mpiboot_error **err);
/*
 * Call on every rank of a job. Runs the benchmark that rank 0's MPIBOOT_FOR_BENCH options describe,
 * and sends the table to rank 0's listener as TABLE events. Every rank gets MPIBOOT_E_INVALID for a
 * size that does not fit, and MPIBOOT_E_WRONG for wrong results or a host or link that is too slow.
 */
MPIBOOT_API int mpiboot_bench_run(const mpiboot_config *config, mpiboot_error **err);

#ifdef __cplusplus
}
#endif

#endif
