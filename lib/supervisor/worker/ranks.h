/* This host's ranks in the present attempt, taken together. */
#pragma once

#include "worker/preflight.h"
#include "worker/rank.h"

struct ranks;

struct ranks_owner {
    loop_fn *on_started; /* after ranks_start(), the engine has been asked to start each rank */
    loop_fn *on_gone;    /* after ranks_stop() or ranks_kill(), no rank is left */
};

struct ranks *ranks_new(const struct worker_job *job, const struct engine_instance *engine,
                        const struct host_state *host, const struct ranks_owner *owner, void *arg);
void ranks_free(struct ranks *ranks);

/*
 * For an engine: adds a rank, and tells the leader that it is placed here. The engine must give the
 * three `fds` to the rank as its standard streams, and close them. Returns NULL with errno.
 */
struct rank *ranks_add(struct ranks *ranks, const struct rank_place *place, void *handle,
                       int fds[3]);

/* Keeps what a MSG_GO says, for ranks_start(). */
void ranks_take_go(struct ranks *ranks, const struct go *go);
/* Looks for a task's program first, and reports a fault if it is not here. */
void ranks_start(struct ranks *ranks);
/* What that search is waiting for, or NULL if it is over. */
const char *ranks_activity(struct ranks *ranks);
/* These two take NULL. The second visits each rank that is running. */
size_t ranks_count(const struct ranks *ranks);
void ranks_each_target(const struct ranks *ranks, target_fn *visit, void *arg);
/* For MSG_CREDIT, MSG_DATA and MSG_SIGNAL. */
void ranks_on_message(struct ranks *ranks, const struct message *message);

/* Lets the ranks print some more, so that a blocked reader does not block a checkpoint. */
void ranks_allow_output(struct ranks *ranks);
/* Sends the stop signal, unless there is no grace. */
void ranks_stop(struct ranks *ranks, int64_t grace_ms);
void ranks_kill(struct ranks *ranks);
/* Sends the last of the ranks' output, and forgets them. */
void ranks_clear(struct ranks *ranks);
