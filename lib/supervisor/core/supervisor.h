/*
 * What a supervisor process has, whichever role it plays: the loop, signals, the link to the
 * caller, and the private folder.
 */
#pragma once

#include "core/guard.h"
#include "core/xalloc.h"
#include "hosts/hosts.h"
#include "proto/control.h"
#include "proto/link.h"
#include "proto/outcome.h"

struct role {
    /* A signal that the job acts on, or SIGKILL for "at once". */
    void (*on_signal)(void *arg, int signo);
    /* The caller or the guard has died. `who` is the one that did. */
    void (*on_orphaned)(void *arg, const char *who);
    /* May be NULL. The caller has taken all that was sent. */
    void (*on_caller_drained)(void *arg);
    /* May be NULL. Takes a MSG_QUERY, to answer with clients_answer(). */
    void (*on_query)(void *arg, const struct message *query);
};

struct supervisor {
    struct loop loop;
    struct scratch scratch;
    char *helpers;      /* their real folder */
    struct strv env;    /* the host's own variables */
    int64_t file_limit; /* as it was before we raised it */
    int64_t began;
    char job_id[256]; /* as the ranks know it; a worker has the leader's once it has joined */
    struct token leader_token; /* likewise, and until then this supervisor's own */

    /* From the caller. A pushed worker has none, and these are NULL. */
    struct link *caller;
    mpiboot_config *config;
    mpiboot_hosts *hosts;
    int64_t reach_ms; /* for every host to connect, if that is less than the time-out; or 0 */
    bool has_sink;
    struct logger logger;

    /* How ranks are started: see leader/engine.h and worker/engine.h. */
    const struct planner *planner;
    const struct worker_engine *(*worker_engine_for)(const mpiboot_config *job);

    const struct role *role;
    void *role_arg;
    loop_fn *on_finish; /* the last chance to warn the caller of something; may be NULL */
    void *on_finish_arg;
    struct watch signals, caller_signals, caller_process, lifeline;
    struct timer caller_check;
    pid_t caller_pid;
    bool finished;
};

void supervisor_play(struct supervisor *sup, const struct role *role, void *arg);
void supervisor_name_job(struct supervisor *sup, const char *id, const char *leader_token);
/* Both pass the news to the role, unless it has finished. */
void supervisor_act_on(struct supervisor *sup, int signo);
void supervisor_orphan(struct supervisor *sup, const char *who);
/* Says where the hosts came from, and how many ranks there will be. `remark` ends the line. */
void supervisor_introduce(const struct supervisor *sup, const char *remark);

/*
 * Writes the report, which it consumes, and the platform's failure file; then keeps the outcome.
 * A file that does not answer takes FILE_LIMIT_MS, so tell the other hosts the end first.
 */
void supervisor_publish(struct supervisor *sup, struct outcome *outcome, json_t *report);
/* Tells the caller, and ends the process. */
void supervisor_finish(struct supervisor *sup, const struct outcome *outcome);
/* Both of those, for an end with nothing more to report. */
void supervisor_end(struct supervisor *sup, const struct final *final);

/* Paths for the caller to free. A helper's is fit for PATH and LD_PRELOAD; "" is its folder. */
char *scratch_path(const struct supervisor *sup, const char *name);
char *helper_path(const struct supervisor *sup, const char *name);
