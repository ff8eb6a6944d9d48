/* What a rank gets in a job that stands in for torchrun: its own arguments, GPU and logs. */
#pragma once

#include "worker/environment.h"

/* Has the job use this host's own program, slots and logs, as each torchrun does. */
void torchrun_take_own_options(struct worker_job *job);

/*
 * Adapts the command. It then points to `own`, for torchrun_release() to free once the rank is
 * started. Returns whether a process will be copying the rank's output.
 */
bool torchrun_adapt(const struct worker_job *job, const struct rank_place *place,
                    struct rank_command *command, struct rank_template *own);
void torchrun_release(struct rank_template *own);
