/* mpiboot doctor. */
#include "cli/cli.h"

static int doctor(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_doctor, invocation);
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "compare the hosts, try every pair, and name what is wrong",
    .details = "",
    .uses = MPIBOOT_FOR_JOB,
    .program = MAY_HAVE_PROGRAM,
    .takes_json = true,
    .run = doctor,
};
