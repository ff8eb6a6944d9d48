/* --sync on a worker: fetch the manifest, compare, fetch what differs, and only then write it. */
#pragma once

#include "worker/job.h"

struct sync;

/* Calls `on_success`, or reports a fault. */
struct sync *sync_start(const struct worker_job *job, loop_fn *on_success, void *arg);
void sync_take(struct sync *sync, const struct message *piece);
/* Takes NULL too. */
void sync_free(struct sync *sync);
