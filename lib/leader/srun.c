/* Links through Slurm, with no SSH: one step on each other node, which runs its worker. */
#include "leader/internal.h"

#include "base/error.h"
#include "sys/command.h"
#include "sys/helpers.h"

#include <errno.h>

/* The whole node, beside any other step, with no buffering and no MPI of Slurm's. */
#define FLAGS                                                                                \
    "--nodes=1 --ntasks=1 --ntasks-per-node=1 --whole --overlap --cpu-bind=none --mpi=none " \
    "--unbuffered --quiet --export=ALL --job-name=mpiboot"

static bool start_step(struct member *member, const char *srun)
{
    struct supervisor *sup = member->leader->sup;
    struct strv argv = {0};
    strv_add(&argv, srun);
    strv_split(&argv, FLAGS, " ");
    strv_addf(&argv, "--nodelist=%s", member->name);
    strv_addf(&argv, "%s/" HELPER_SUPERVISOR, sup->helpers);
    strv_add(&argv, "--srun");
    struct stream *stream = stream_from_command(&sup->loop, must_items(&argv), true);
    if (stream)
        member_connect(member, stream);
    strv_free(&argv);
    return stream != NULL;
}

void srun_start(struct leader *leader)
{
    struct buf srun = {0};
    bool started = find_program("srun", getenv("PATH"), NULL, &srun) == 0;
    for (size_t i = 0; started && i < leader->member_count; i++)
        started =
            &leader->members[i] == leader->home || start_step(&leader->members[i], buf_str(&srun));
    if (!started)
        leader_fail(leader, CAUSE_LAUNCHER, STATUS_FAULT,
                    "put srun on PATH, or name the hosts with -H to use SSH",
                    "cannot start srun: %s", strerror(errno));
    buf_free(&srun);
}
