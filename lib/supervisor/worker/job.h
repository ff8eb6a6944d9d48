/* The job, as the leader's job spec describes it. The worker's other modules only read it. */
#pragma once

#include "core/supervisor.h"
#include "mpirun/host_plan.h"
#include "worker/uplink.h"

#define HINT_PROCESSES                                                                      \
    "raise the limit on processes there: ulimit -u, docker run --pids-limit, or systemd's " \
    "TasksMax"

struct worker_job {
    struct supervisor *sup;
    struct uplink *uplink;
    bool is_local; /* this is the worker inside the leader's process */

    char *name;     /* of this host, as the job knows it */
    char *mpi_name; /* the same, as the launcher knows it; NULL until the settings have come */
    char *leader_name;
    char *run_id;
    char *platform_interface;
    char *slot_rule;
    mpiboot_config *config;
    struct strv variables, defaults;
    struct strv kept;           /* the host's own variables whose values are not the leader's */
    struct deliveries settings; /* resolved for this host */
    struct {
        char *identity;
        int64_t manifest_size;
    } snapshot;
    struct buf sources;
    bool has_ranks;
    bool alone;
    bool rename;
};

/* Returns NULL if the spec's options cannot be read. */
struct worker_job *worker_job_new(struct supervisor *sup, struct uplink *uplink, bool is_local,
                                  const struct job_spec *spec);
void worker_job_take_settings(struct worker_job *job, const struct message *message);
void worker_job_free(struct worker_job *job);

/* False in a dry run, and on a leader that is not among the hosts. */
bool worker_job_runs_ranks(const struct worker_job *job);
/* Reports the fault in errno, and closes any listener, which would otherwise stay readable. */
void worker_job_out_of_files(const struct worker_job *job, struct watch *listener);
