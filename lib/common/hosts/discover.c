/* Choosing the source of the hosts, and completing what it gives. */
#include "hosts/source.h"

#include "base/env.h"
#include "sys/resolve.h"

/*
 * The first that is present is used. If it is broken, that is an error, not a reason to go on.
 * Azure ML has Azure Batch's variables too. Job scripts set torchrun's variables and a default
 * hostfile under any scheduler, so those follow the schedulers. They come before the last three,
 * on which operators build: Kubeflow Trainer's pods are an Indexed Job's, for one.
 */
static const struct source *const sources[] = {
    &source_list,
    &source_hostfile,
    &source_node_rank,
    &source_leader,
    &source_sagemaker,
    &source_aws_batch,
    &source_kubeflow,
    &source_slurm,
    &source_pbs,
    &source_lsf,
    &source_grid_engine,
    &source_vertex,
    &source_tf_config,
    &source_azure_ml,
    &source_azure_batch,
    &source_torch,
    &source_default_hostfile,
    &source_kubernetes,
    &source_leader_worker_set,
    &source_volcano,
    &source_local,
};

const struct source *source_named(const char *name)
{
    for (size_t i = 0; i < COUNT(sources); i++)
        if (streq(sources[i]->name, name))
            return sources[i];
    return NULL;
}

bool source_is_forced(const mpiboot_config *config)
{
    return config_has(config, OPT_SOURCE);
}

static bool is_present(const struct source *source, const mpiboot_config *config)
{
    for (size_t i = 0; i < COUNT(source->signs) && source->signs[i]; i++)
        if (getenv_nonblank(source->signs[i]))
            return true;
    return source->is_present && source->is_present(config);
}

static int refuse_unknown(const char *name, mpiboot_error **err)
{
    struct buf hint = {0};
    for (size_t i = 0; i < COUNT(sources); i++)
        buf_printf(&hint, "%s%s", i ? ", " : "give one of ", sources[i]->name);
    int rc = fail_invalid(err, buf_str(&hint), "--source cannot be '%s'", excerpt(name).text);
    buf_free(&hint);
    return rc;
}

static int find_current(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    const char *given = config_text(config, OPT_CURRENT_HOST);
    if (given && !(hosts->current = hosts_find(hosts, given)))
        return fail_invalid(err, "give a name that mpiboot hosts lists",
                            "--current-host %s is not one of the hosts", given);
    if (given)
        hosts->left_out = false;
    return hosts->current || hosts->left_out ? MPIBOOT_OK : hosts_recognise_own(hosts, err);
}

static bool has_address_for_name(const mpiboot_hosts *hosts)
{
    union address numeric;
    for (size_t i = 0; i < hosts->count; i++)
        if (address_parse(&numeric, hosts->list[i]->name))
            return true;
    return false;
}

/*
 * An image may set WORLD_SIZE=1, so torch's one host proves as little as local's. A scheduler's one
 * host is believed. A joined job wants a copy on each host, whoever started them.
 */
static int refuse_lone_copies(const mpiboot_hosts *hosts, mpiboot_error **err)
{
    bool alone =
        hosts->source == &source_local || (hosts->source == &source_torch && hosts->count == 1);
    int rc = alone ? refuse_unread_hosts(err) : MPIBOOT_OK;
    if (rc == MPIBOOT_OK && (alone || !hosts->joined))
        rc = refuse_other_launchers(
            hosts, "start mpiboot without that launcher, or your program without mpiboot" OTHERWISE,
            err);
    return rc;
}

static int fill(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    hosts->read_limit_ms = config_start_limit(config);
    hosts->joined = hosts->source->joined || config_flag(config, OPT_JOIN);
    int rc = hosts->source->read(hosts, config, err);
    if (rc == MPIBOOT_OK && !hosts->source->from_user && !source_is_forced(config))
        rc = refuse_lone_copies(hosts, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_set_platform_hint(hosts, PLATFORM_JOB_ID, config_text(config, OPT_JOB_ID), err);
    if (rc == MPIBOOT_OK)
        rc = find_current(hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_exclude(hosts, config, err);
    if (rc != MPIBOOT_OK)
        return rc;

    if (hosts->joined && !hosts->leader)
        hosts->leader = hosts->list[0];
    hosts->renames = hosts->joined && hosts->source->renames && !has_address_for_name(hosts);
    return hosts_apply_slots(hosts, config, err);
}

static int read_source(mpiboot_hosts **out, const struct source *source,
                       const mpiboot_config *config, mpiboot_error **err)
{
    mpiboot_hosts *hosts = hosts_new(source);
    int rc = hosts ? fill(hosts, config, err) : fail_nomem(err);
    if (rc != SOURCE_DECLINES)
        return hosts_deliver(out, hosts, rc);
    mpiboot_hosts_free(hosts);
    return rc;
}

static int read_forced(mpiboot_hosts **out, const mpiboot_config *config, mpiboot_error **err)
{
    const char *name = config_text(config, OPT_SOURCE);
    const struct source *source = source_named(name);
    if (!source)
        return refuse_unknown(name, err);
    if (!is_present(source, config))
        return fail_invalid(err, "leave --source out to use what is present",
                            "--source %s needs %s, which is missing", name,
                            source->needs ? source->needs : source->signs[0]);
    return read_source(out, source, config, err);
}

int mpiboot_hosts_discover(mpiboot_hosts **out, const mpiboot_config *config, mpiboot_error **err)
{
    *out = NULL;
    if (source_is_forced(config))
        return read_forced(out, config, err);
    if (config_has(config, OPT_HOSTS) && config_has(config, OPT_HOSTFILE))
        return fail_invalid(err, "give one of them", "--hosts and --hostfile were both given");
    if (config_has(config, OPT_LEADER) &&
        (config_has(config, OPT_HOSTS) || config_has(config, OPT_HOSTFILE)))
        return fail_invalid(err, "give one of them; with a list and --join, the first host leads",
                            "--leader and a list of hosts were both given");

    int rc = SOURCE_DECLINES; /* which the last source never does */
    for (size_t i = 0; rc == SOURCE_DECLINES && i < COUNT(sources); i++)
        if (is_present(sources[i], config))
            rc = read_source(out, sources[i], config, err);
    return rc;
}
