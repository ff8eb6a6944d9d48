/* One rank on this host: its pipes, its signals, and its end. */
#pragma once

#include "inspect/observe.h"
#include "worker/engine.h"
#include "worker/pipe_reader.h"

struct rank;

/* What the ranks of a host share. worker/ranks.c owns it. */
struct rank_context {
    const struct worker_job *job;
    const struct engine_instance *engine;
    const struct host_info *info;
    struct rank_template shared;
    int64_t earlier_oom_kills;
    enum { RANKS_RUN, RANKS_STOP, RANKS_KILL } order; /* also for a rank that starts late */
    loop_fn *on_change;                               /* a rank may be gone now */
    void *arg;
};

/* An engine reports on its ranks with these. */
void rank_started(struct rank *rank, pid_t pid); /* which is also its process group */
void rank_not_run(struct rank *rank, int error);
void rank_ended(struct rank *rank, int wait_status, int64_t at_us);
/* The engine knows that the rank has failed, though its process may still be there. */
void rank_failed(struct rank *rank, int wait_status, int64_t at_us);
/* The engine may never learn of the rank's end, so the rank is gone once its process is. */
void rank_unwatched(struct rank *rank);
bool rank_has_ended(const struct rank *rank);
struct pipe_reader *rank_stdout(struct rank *rank);
struct pipe_reader *rank_stderr(struct rank *rank);

/* The rest is for worker/ranks.c. */

/* Puts the rank's own ends of its three pipes in `fds`. Returns NULL with errno on failure. */
struct rank *rank_new(const struct rank_context *context, const struct rank_place *place,
                      void *handle, int fds[3]);
void rank_start(struct rank *rank);
void rank_credit(struct rank *rank, int64_t stream, int64_t bytes);
void rank_feed(struct rank *rank, struct span bytes);
/* Passes a signal to the rank's own process. */
void rank_signal(struct rank *rank, int signo);
/* Gives the rank its share of `bytes` of output, beyond the leader's credit. */
void rank_allow_output(struct rank *rank, int64_t bytes);
/* These send the stop signal, or SIGKILL, to the rank's process group. */
void rank_stop(struct rank *rank);
void rank_kill(struct rank *rank);
bool rank_is_gone(struct rank *rank);
/* Once every rank is gone: tells the leader anything about this one that it still lacks. */
void rank_conclude(struct rank *rank);
/* Calls `visit` if the rank is running. The target lasts only for that call. */
typedef void target_fn(void *arg, const struct target *target);
void rank_as_target(const struct rank *rank, target_fn *visit, void *arg);
void rank_free(struct rank *rank);
