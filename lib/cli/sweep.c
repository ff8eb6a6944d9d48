/* mpiboot sweep. */
#include "cli/cli.h"

static int sweep(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_sweep, invocation);
}

const struct command command_sweep = {
    .name = "sweep",
    .summary = "run a program in several environments, and compare them",
    .details = "",
    .uses = MPIBOOT_FOR_JOB | MPIBOOT_FOR_SWEEP,
    .program = NEEDS_PROGRAM,
    .takes_json = true,
    .run = sweep,
};
