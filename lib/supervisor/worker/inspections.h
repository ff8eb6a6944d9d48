/* Answering the leader's MSG_INSPECT: the figures of this host's ranks, or their stacks. */
#pragma once

#include "worker/ranks.h"

/* All zeros but the first two is one with nothing open. */
struct inspections {
    struct loop *loop;
    struct uplink *uplink;
    struct inspection *first;
};

/* `ranks` is NULL before the job spec has come. It need not outlast the call. */
void inspections_take(struct inspections *inspections, const struct ranks *ranks,
                      const struct message *request);
/* Gives up all that are open, with no answer. */
void inspections_abandon(struct inspections *inspections);

/* What can be said of the ranks at once, which is all but their use of the CPU. */
json_t *inspections_glance(const struct ranks *ranks);
