/* Choosing the source of the hosts, and completing what it gives. */
#include "hosts/source.h"

#include "base/env.h"
#include "sys/resolve.h"

/*
 * The first that is present is used. If it is broken, that is an error, not a reason to go on.
 * Job scripts set torchrun's variables under any scheduler, and several operators are built on
 * Indexed Jobs, so those two come last.
 */
static const struct source *const sources[] = {
    &source_list,        &source_hostfile,   &source_sagemaker, &source_aws_batch,
    &source_kubeflow,    &source_slurm,      &source_pbs,       &source_lsf,
    &source_grid_engine, &source_vertex,     &source_tf_config, &source_azure_batch,
    &source_torch,       &source_kubernetes, &source_local,
};

const struct source *source_named(const char *name)
{
    for (size_t i = 0; i < COUNT(sources); i++)
        if (same(sources[i]->name, name))
            return sources[i];
    return NULL;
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

static int choose(const struct source **source, const mpiboot_config *config, mpiboot_error **err)
{
    const char *forced = config_text(config, OPT_SOURCE);
    if (forced) {
        if (!(*source = source_named(forced)))
            return refuse_unknown(forced, err);
        if (!is_present(*source, config))
            return fail_invalid(err, "leave --source out to use what is present",
                                "--source %s needs %s, which is missing", forced,
                                (*source)->needs ? (*source)->needs : (*source)->signs[0]);
        return MPIBOOT_OK;
    }
    if (config_has(config, OPT_HOSTS) && config_has(config, OPT_HOSTFILE))
        return fail_invalid(err, "give one of them", "--hosts and --hostfile were both given");

    size_t first = 0;
    while (first + 1 < COUNT(sources) && !is_present(sources[first], config))
        first++;
    *source = sources[first];
    return MPIBOOT_OK;
}

static int find_current(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    const char *given = config_text(config, OPT_CURRENT_HOST);
    if (given && !(hosts->current = hosts_find(hosts, given)))
        return fail_invalid(err, "give a name that mpiboot hosts lists",
                            "--current-host %s is not one of the hosts", given);
    if (given)
        hosts->left_out = false;
    if (hosts->current || hosts->left_out)
        return MPIBOOT_OK;

    struct strv own = {0};
    local_names(&own);
    for (size_t i = 0; !hosts->current && i < own.count; i++)
        hosts->current = hosts_find(hosts, own.items[i]);
    /* A short host name fits several full ones, so it counts only if it fits just one. */
    struct host_name system = system_host_name();
    const struct host *similar = NULL;
    size_t matches = 0;
    for (size_t i = 0; !hosts->current && i < hosts->count; i++) {
        if (names_match(hosts->list[i]->name, system.text)) {
            similar = hosts->list[i];
            matches++;
        }
    }
    if (matches == 1)
        hosts->current = similar;

    int rc = own.failed ? fail_nomem(err) : MPIBOOT_OK;
    strv_free(&own);
    return rc;
}

static bool has_address_for_name(const mpiboot_hosts *hosts)
{
    union address numeric;
    for (size_t i = 0; i < hosts->count; i++)
        if (address_parse(&numeric, hosts->list[i]->name))
            return true;
    return false;
}

static int fill(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    hosts->joined = hosts->source->joined || config_flag(config, OPT_JOIN);
    int rc = hosts->source->read(hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_set_fact(hosts, FACT_JOB_ID, config_text(config, OPT_JOB_ID), err);
    if (rc == MPIBOOT_OK)
        rc = find_current(hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_exclude(hosts, config, err);
    if (rc < 0)
        return rc;

    if (hosts->joined && !hosts->leader)
        hosts->leader = hosts->list[0];
    hosts->renames = hosts->joined && hosts->source->renames && !has_address_for_name(hosts);
    return hosts_apply_slots(hosts, config, err);
}

int mpiboot_hosts_discover(mpiboot_hosts **out, const mpiboot_config *config, mpiboot_error **err)
{
    *out = NULL;
    const struct source *source;
    int rc = choose(&source, config, err);
    if (rc < 0)
        return rc;
    mpiboot_hosts *hosts = hosts_new(source);
    return hosts_deliver(out, hosts, hosts ? fill(hosts, config, err) : fail_nomem(err));
}
