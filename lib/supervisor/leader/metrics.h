/* --metrics-file: the job's figures, in Prometheus's text format. */
#pragma once

#include "leader/job.h"

/* NULL without the option, and the functions below then do nothing. */
struct metrics *metrics_new(struct supervisor *sup, struct job *job);
/* The job's state has changed. */
void metrics_update(struct metrics *metrics);
/* Writes the file for the last time. This blocks, for FILE_LIMIT_MS at most. */
void metrics_finish(struct metrics *metrics, const struct final *final);
