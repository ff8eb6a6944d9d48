/* What `mpiboot status` and --metrics-file say of a job. */
#pragma once

#include "leader/inspection.h"
#include "leader/membership.h"

/* A job as it is now, for others to read. */
struct job_view {
    struct supervisor *sup;
    const struct membership *membership;
    struct inspections *inspections;
    const char *state;  /* one of JOB_STATE_NAMES */
    const char *engine; /* or NULL */
    int64_t attempt_id;
    struct rank_states ranks; /* none between attempts */
};

#define JOB_STATE_NAMES "waiting starting running stopping restarting ending"
#define HOST_STATE_NAMES "running spare ready preparing awaited silent set-aside leaving lost"

/* One of HOST_STATE_NAMES. */
const char *status_of_host(const struct job_view *view, const struct member *member,
                           bool is_silent);
/* docs/reference/json.md describes the result. */
json_t *status_of_job(const struct job_view *view, const struct inspection *inspection);
