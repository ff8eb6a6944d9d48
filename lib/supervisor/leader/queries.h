/* Answering mpiboot status, stacks and stop, whichever host they were run on. */
#pragma once

#include "leader/job.h"

/* All zeros but the job is one with nothing open. */
struct queries {
    struct job *job;
    struct open_query *first;
};

/* Takes a MSG_QUERY from a worker, or with NULL from a client of this supervisor. */
void queries_take(struct queries *queries, const struct member *from,
                  const struct message *message);
