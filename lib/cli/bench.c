/* mpiboot bench. */
#include "cli/cli.h"

static int bench(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_bench, invocation);
}

const struct command command_bench = {
    .name = "bench",
    .summary = "time a collective, or the links between all hosts",
    .details = "",
    .uses = MPIBOOT_FOR_JOB | MPIBOOT_FOR_BENCH,
    .takes_json = true,
    .run = bench,
};
