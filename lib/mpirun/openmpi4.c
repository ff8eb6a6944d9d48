/* Open MPI 4 and its runtime, ORTE. Settings are written in its words already. */
#include "mpirun/dialect.h"

#include "base/env.h"

#include <inttypes.h>

static bool is_named(const char *real_path)
{
    return same(basename(real_path), "orterun");
}

static bool is_version(const char *text)
{
    return strstr(text, "(Open MPI) 4.") || strstr(text, "(OpenRTE) 4.");
}

static void spell(const struct launch *launch, struct strv *argv)
{
    for (size_t i = 0; i < launch->settings.count; i++)
        strv_add_all(argv, launch->settings.items[i].words.items);
}

/* mpirun fills its own host first, wherever that is listed, unless it is told each rank's host. */
static void list_hosts(struct launch *launch, struct buf *out)
{
    const mpiboot_hosts *hosts = launch->hosts;
    const struct setting *mapping = settings_find(&launch->settings, "map-by");
    bool by_rank = hosts->current && hosts->current->index > 0 && !(mapping && mapping->from_user);
    if (by_rank)
        add_option(&launch->settings, "--map-by", "seq");

    int left = launch->ranks;
    for (size_t i = 0; i < hosts->count; i++) {
        const struct host *host = hosts->list[i];
        if (!by_rank)
            buf_printf(out, "%s slots=%d\n", host->name, host->slots);
        for (int n = by_rank ? launch_share(launch, host) : 0; n > 0 && left > 0; n--, left--)
            buf_printf(out, "%s\n", host->name);
    }
}

static void supervise(struct launch *launch, const struct supervision *how)
{
    struct settings *settings = &launch->settings;
    list_hosts(launch, how->host_list);
    add_option(settings, "--hostfile", how->hostfile);
    add_option(settings, "--noprefix", NULL);
    add_option(settings, "-wdir", "/");
    add_option(settings, "--stdin", "none");
    settings_remove(settings, "plm_rsh_args");

    /* Inside a scheduler's job, mpirun would otherwise use that scheduler's hosts and launcher. */
    add_parameter(settings, "plm", "rsh");
    add_parameter(settings, "ras", "^slurm,tm,lsf,gridengine,alps");
    add_parameter(settings, "plm_rsh_disable_qrsh", "1");
    add_parameter(settings, "plm_rsh_agent", "%s", how->remote_shell);
    add_parameter(settings, "plm_rsh_no_tree_spawn", "1");
    add_parameter(settings, "plm_rsh_num_concurrent", "%zu", launch->hosts->count);
    add_parameter(settings, "routed", "direct");

    /* Names are only labels here: they need not resolve, and must not be cut or compressed. */
    add_parameter(settings, "if_base_do_not_resolve", "1");
    add_parameter(settings, "orte_keep_fqdn_hostnames", "1");

    /* Each daemon stays a supervisor's child, and keeps its own host's variables. */
    add_parameter(settings, "orte_leave_session_attached", "1");
    add_parameter(settings, "plm_rsh_pass_environ_mca_params", "0");

    /*
     * On an abort, ORTE sends SIGCONT to the keepers, sleeps this long, and only then leaves. The
     * sleep gives the ranks their grace, since a rank that loses its daemon kills itself.
     */
    add_parameter(settings, "odls_base_sigkill_timeout", "%" PRId64, how->grace_ms / 1000 + 10);
    add_parameter(settings, "ess_base_forward_signals", "none");
}

static void set_daemon_variables(const struct host_setup *setup, struct strv *env)
{
    const char *interface = setup->alone ? "lo" : setup->interface;
    env_unset(env, "OMPI_MCA_orte_default_hostfile");
    if (interface) {
        env_unset(env, "OMPI_MCA_oob_tcp_if_exclude");
        env_set(env, "OMPI_MCA_oob_tcp_if_include", "%s", interface);
    }
}

static void set_rank_variables(const struct host_setup *setup, struct strv *defaults)
{
    if (setup->interface)
        env_set(defaults, "OMPI_MCA_btl_tcp_if_include|OMPI_MCA_btl_tcp_if_exclude", "%s",
                setup->interface);
    env_set(defaults, "OMPI_MCA_btl_vader_backing_directory", "%s", setup->memory_dir);
    env_set(defaults, "OMPI_MCA_osc_sm_backing_directory", "%s", setup->memory_dir);
    env_set(defaults, "OMPI_MCA_osc_rdma_backing_directory", "%s", setup->memory_dir);
    if (setup->crowded)
        env_set(defaults, "OMPI_MCA_mpi_yield_when_idle", "1");
}

const struct dialect dialect_openmpi4 = {
    .name = "openmpi-4",
    .daemon = "orted",
    .is_named = is_named,
    .is_version = is_version,
    .spell = spell,
    .supervise = supervise,
    .set_daemon_variables = set_daemon_variables,
    .set_rank_variables = set_rank_variables,
};
