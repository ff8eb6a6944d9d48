/* mpiboot doctor. */
#include "cli/cli.h"

static int doctor(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_doctor, invocation);
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "compare the hosts, try every pair, and name what is wrong",
    .example = "mpiboot doctor -H a,b,c -- python3 train.py",
    .usual = "--hosts --join --timeout",
    .details =
        "Compares the hosts, and PROGRAM on them without running it, and shows the odd one out "
        "with a fix. Then it checks that every pair of hosts can exchange data, and runs a real "
        "collective. This exercises MPI and the network, not NCCL. Every host exits 0 if the "
        "cluster passed, with warnings or without, and 1 if a check failed. Unless --timeout is "
        "given, it waits about 8 s for the hosts' sshd, and 5 minutes for hosts that join.",
    .uses = MPIBOOT_FOR_JOB,
    .program = MAY_HAVE_PROGRAM,
    .takes_json = true,
    .run = doctor,
};
