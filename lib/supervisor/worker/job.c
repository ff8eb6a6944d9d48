#include "worker/job.h"

#include "base/error.h"

#include <errno.h>

struct worker_job *worker_job_new(struct supervisor *sup, struct uplink *uplink, bool is_local,
                                  const struct job_spec *spec)
{
    mpiboot_config *config;
    if (config_unpack(&config, spec->options, NULL) != MPIBOOT_OK)
        return NULL;
    strv_unpack(&config->program, spec->program);
    config->purpose = (enum purpose)spec->purpose;

    struct worker_job *job = xmalloc(sizeof *job);
    *job = (struct worker_job){
        .sup = sup,
        .uplink = uplink,
        .is_local = is_local,
        .name = xstrdup(spec->name),
        .leader_name = xstrdup(spec->leader_name),
        .run_id = xstrdup(spec->run_id),
        .platform_interface = xstrdup(spec->interface),
        .slot_rule = xstrdup(spec->slot_rule),
        .config = config,
        .snapshot = {xstrdup(spec->snapshot.identity), spec->snapshot.manifest_size},
        .has_ranks = spec->has_ranks,
        .alone = spec->alone,
        .rename = spec->rename,
    };
    buf_add(&job->sources, spec->sources.data, spec->sources.len);
    strv_unpack(&job->variables, spec->variables);
    strv_unpack(&job->defaults, spec->defaults);
    return job;
}

void worker_job_take_settings(struct worker_job *job, const struct message *message)
{
    free(job->mpi_name);
    job->mpi_name = xstrdup(message->settings.mpi_name);
    deliveries_free(&job->settings);
    strv_unpack(&job->settings.daemon, message->settings.daemon);
    strv_unpack(&job->settings.ranks, message->settings.variables);
    strv_unpack(&job->settings.defaults, message->settings.defaults);
}

void worker_job_free(struct worker_job *job)
{
    free(job->name);
    free(job->mpi_name);
    free(job->leader_name);
    free(job->run_id);
    free(job->platform_interface);
    free(job->slot_rule);
    free(job->snapshot.identity);
    buf_free(&job->sources);
    mpiboot_config_free(job->config);
    strv_free(&job->variables);
    strv_free(&job->defaults);
    strv_free(&job->kept);
    deliveries_free(&job->settings);
    free(job);
}

bool worker_job_runs_ranks(const struct worker_job *job)
{
    return job->has_ranks && !config_flag(job->config, OPT_DRY_RUN);
}

void worker_job_out_of_files(const struct worker_job *job, struct watch *listener)
{
    uplink_fault(job->uplink, CAUSE_LAUNCHER, STATUS_FAULT,
                 "raise the limit on open files (ulimit -n): each rank needs five",
                 "%s cannot start another process: %s", job->name, strerror(errno));
    if (listener)
        watch_close(listener);
}
