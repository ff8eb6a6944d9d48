/* mpiboot-supervisor: started by the library, or with --pushed by a leader over SSH. */
#include "base/error.h"
#include "leader/leader.h"
#include "supervisor/locate.h"
#include "worker/worker.h"

#include <stdio.h>

static void end_with(struct supervisor *sup, mpiboot_error *error)
{
    struct final final = final_of_error(error);
    if (!sup->caller)
        fprintf(stderr, "%s\n", final.reason);
    supervisor_end(sup, &final);
    mpiboot_error_free(error);
}

static void introduce(const struct supervisor *sup)
{
    const mpiboot_hosts *hosts = sup->hosts;
    int ranks = hosts_ranks(hosts, sup->config, NULL);
    if (hosts->source == &source_local)
        say(&sup->listener, MPIBOOT_EVENT_INFO,
            "%d rank%s on this machine, as no hosts were given or found", ranks, plural(ranks));
    else
        say(&sup->listener, MPIBOOT_EVENT_INFO, "%d rank%s on %zu host%s from %s; this is %s%s",
            ranks, plural(ranks), hosts->count, plural((int64_t)hosts->count),
            hosts->source->description, hosts->current ? hosts->current->name : hosts->outsider,
            hosts_is_leader(hosts) ? ", the leader" : "");
}

static void take_role(struct supervisor *sup)
{
    mpiboot_error *error = NULL;
    if ((hosts_is_leader(sup->hosts) ? leader_start(sup, &error) : worker_join(sup, &error)) < 0)
        end_with(sup, error);
    else
        introduce(sup);
}

int main(int argc, char **argv)
{
    static struct supervisor sup;
    bool pushed = argc > 1 && same(argv[1], "--pushed");
    mpiboot_error *error = NULL;
    if (supervisor_init(&sup, !pushed, &error) < 0)
        end_with(&sup, error);
    else if (pushed)
        worker_serve_stdio(&sup);
    else if (sup.hosts->current)
        take_role(&sup);
    else
        locate_self(&sup, take_role);
    supervisor_run(&sup);
}
