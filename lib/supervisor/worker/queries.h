/* Passing this host's queries on to the leader, and answering them if the leader does not. */
#pragma once

#include "worker/ranks.h"

/* The owner sets the first four fields, and zeroes the rest. */
struct forwarder {
    struct supervisor *sup;
    struct uplink *uplink;
    struct worker_job *const *job; /* which is NULL before the job spec has come */
    struct ranks *const *ranks;
    struct forwarded *first;
};

void forwarder_take_query(struct forwarder *forwarder, const struct message *query);
void forwarder_take_answer(struct forwarder *forwarder, const struct message *answer);
/* The link is gone, so no answer will come. */
void forwarder_give_up(struct forwarder *forwarder);
