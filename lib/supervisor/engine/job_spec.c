#include "engine/job_spec.h"

#include "mpirun/direct.h"
#include "mpirun/forward.h"
#include "sys/file.h"

#include <inttypes.h>
#include <stdio.h>

struct job_specs {
    const struct supervisor *sup;
    struct job_spec spec;
    struct buf options, prefix, program, variables, defaults, mpi_dir;
    struct buf pushed_variables, pushed_defaults;
};

static void pack_pair(struct buf *out, enum option_id id, const char *value)
{
    buf_printf(out, "%s%c%s%c", options[id].about.name, 0, value, 0);
}

static void pack_absolute(struct buf *out, const mpiboot_config *config, enum option_id id)
{
    struct buf directory = {0};
    working_directory(config_text(config, id), &directory);
    pack_pair(out, id, xspan(&directory).data);
    buf_free(&directory);
}

static void pack_options(const struct supervisor *sup, const struct launch *launch, struct buf *out)
{
    static const enum option_id passed_on[] = {
        OPT_INTERFACE,      OPT_WDIR,           OPT_SETUP,       OPT_SSH_PORT,
        OPT_PEER_TIMEOUT,   OPT_HOSTNAME_SHIM,  OPT_PYTHON_HOOK, OPT_MAX_RESTARTS,
        OPT_STOP_SIGNAL,    OPT_DRY_RUN,        OPT_SPARES,      OPT_MIN_HOSTS,
        OPT_REJOIN_TIMEOUT, OPT_HEALTH_CHECK,   OPT_TIMEOUT,     OPT_NUMA_BINDING,
        OPT_STDIN,          OPT_STDIN_RANK,     OPT_ROLE,        OPT_VIRTUAL_LOCAL_RANK,
        OPT_LOG_DIR,        OPT_REDIRECTS,      OPT_TEE,         OPT_LOCAL_RANKS_FILTER,
        OPT_STDOUT_FILTERS, OPT_STDERR_FILTERS, OPT_SYNC,
    };
    const mpiboot_config *config = sup->config;
    for (size_t i = 0; i < COUNT(passed_on); i++)
        config_pack_option(config, passed_on[i], out);

    char grace[32];
    snprintf(grace, sizeof grace, "%" PRId64 "ms", hosts_grace_ms(sup->hosts, config));
    pack_pair(out, OPT_GRACE, grace);
    const struct dialect *dialect = launch->given->dialect;
    pack_pair(out, OPT_ENGINE, dialect->is_direct ? ENGINE_DIRECT : ENGINE_MPIRUN);
    if (dialect->name)
        pack_pair(out, OPT_MPI, dialect->name);
    pack_pair(out, OPT_PROFILE, launch->profile->name);
    /* smddprun is closed source, and may use ssh between the hosts. */
    bool sshd = config_has(config, OPT_SSHD)
                    ? config_flag(config, OPT_SSHD)
                    : launch->profile == &profile_smddp && sup->hosts->count > 1;
    pack_pair(out, OPT_SSHD, sshd ? "true" : "false");
    /* A joined host was started in a directory of its own; a pushed one has only its home. */
    if (!sup->hosts->joined)
        pack_absolute(out, config, OPT_WDIR);
    if (!sup->hosts->joined && config_has(config, OPT_SYNC))
        pack_absolute(out, config, OPT_SYNC);
}

/* A login has none of what the user set up. srun passes it all on by itself. */
static void pack_pushed_variables(const struct supervisor *sup, struct job_specs *specs)
{
    bool forwards_all = config_flag(sup->config, OPT_FORWARD_ENV) && !sup->hosts->by_srun;
    for (size_t i = 0; i < sup->env.count; i++) {
        const char *entry = sup->env.items[i];
        enum forwarding how = strchr(entry, '=') ? forwarding_of(entry) : FORWARD_BY_NAME;
        if (how == FORWARD_ALWAYS)
            buf_add(&specs->pushed_variables, entry, strlen(entry) + 1);
        else if (forwards_all && (how == FORWARD_IF_UNSET || how == FORWARD_INTERFACE))
            buf_add(&specs->pushed_defaults, entry, strlen(entry) + 1);
    }
}

void job_specs_list_forwarded(const struct job_specs *specs, struct strv *out)
{
    strv_unpack(out, xspan(&specs->pushed_variables));
    strv_unpack(out, xspan(&specs->pushed_defaults));
}

struct span job_specs_prefix(const struct job_specs *specs)
{
    return xspan(&specs->prefix);
}

struct job_specs *job_specs_new(const struct supervisor *sup, const struct launch *launch,
                                const struct launcher *launcher)
{
    const mpiboot_hosts *hosts = sup->hosts;
    struct job_specs *specs = xcalloc(1, sizeof *specs);
    specs->sup = sup;
    struct strv variables = {0};
    struct strv defaults = {0};
    launch_list_variables(launch, &variables, &defaults);
    pack_options(sup, launch, &specs->options);
    xpack(&launch->prefix, &specs->prefix);
    if (sup->config->purpose == PURPOSE_RUN)
        xpack(&launch->prefix, &specs->program);
    if (!hosts->joined && (hosts->count > 1 || !hosts->current))
        pack_pushed_variables(sup, specs);

    const char *mpirun = launcher->path ? launcher->path : "";
    if (*mpirun)
        buf_add(&specs->mpi_dir, mpirun, (size_t)max(basename(mpirun) - mpirun - 1, 1));

    specs->spec = (struct job_spec){
        .run_id = hosts->platform_hints[PLATFORM_JOB_ID] ? hosts->platform_hints[PLATFORM_JOB_ID]
                                                         : sup->job_id,
        .leader_name = mpiboot_hosts_leader(hosts),
        .leader_token = sup->leader_token.text,
        .options = xspan(&specs->options),
        .program = xpack(&sup->config->program, &specs->program),
        .purpose = sup->config->purpose,
        .variables = xpack(&variables, &specs->variables),
        .defaults = xpack(&defaults, &specs->defaults),
        .mpi_dir = xspan(&specs->mpi_dir).data,
        .launcher_name = basename(mpirun),
        .mpi_fingerprint = launcher->fingerprint,
        .daemon_path = launcher->daemon,
        .interface = hosts->platform_hints[PLATFORM_INTERFACE],
        .slot_rule = hosts_slot_rule(hosts, sup->config),
        .rename = hosts->renames,
        .alone = hosts->count == 1 && hosts->current,
    };
    strv_free(&variables);
    strv_free(&defaults);
    return specs;
}

struct job_spec job_specs_for(struct job_specs *specs, const struct member *member)
{
    const struct supervisor *sup = specs->sup;
    struct job_spec spec = specs->spec;
    spec.name = member->name;
    spec.members = (int64_t)roster_size(member->roster);
    spec.has_ranks = member->host != NULL;
    spec.rename &= !streq(member->name, "localhost");
    if (!member->host || !member->host->mentions)
        spec.slot_rule = "1";
    if (member == roster_local(member->roster))
        return spec;

    spec.host_variables = xspan(&specs->pushed_variables);
    spec.host_defaults = xspan(&specs->pushed_defaults);
    /* Slurm has its own rules for limits, and a joined host was started with its own. */
    if (!sup->hosts->joined && !sup->hosts->by_srun) {
        spec.limits = limits_of_process();
        spec.limits.files = sup->file_limit;
    }
    return spec;
}
