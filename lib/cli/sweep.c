/* mpiboot sweep. */
#include "cli/cli.h"

static int sweep(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_sweep, invocation);
}

const struct command command_sweep = {
    .name = "sweep",
    .summary = "run a program in several environments, and compare them",
    .example = "mpiboot sweep --variant base --variant tree:NCCL_ALGO=Tree -- ./bench",
    .usual = "--variant --hosts --repeats --csv",
    .details =
        "Runs PROGRAM under each --variant in turn, on one set of links, and prints the variants "
        "side by side with median, spread and ratio to the first. It compares bus bandwidth if "
        "PROGRAM prints an nccl-tests table, and otherwise wall time. {variant} in PROGRAM, its "
        "arguments and the variants' values stands for the variant's name. A variant that fails "
        "does not stop the rest; every host then exits 1.",
    .uses = MPIBOOT_FOR_JOB | MPIBOOT_FOR_SWEEP,
    .program = NEEDS_PROGRAM,
    .takes_json = true,
    .run = sweep,
};
