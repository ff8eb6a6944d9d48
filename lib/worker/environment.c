/*
 * The variables of MPI's processes and of the ranks. A keeper inherits the former, with what MPI
 * adds, so a rank's are sent as changes: undo ours for MPI, add ours for ranks, then the job's.
 */
#include "worker/rank.h"

#include "base/env.h"
#include "sys/helpers.h"
#include "sys/machine.h"
#include "sys/resolve.h"

#include <inttypes.h>

#define HOSTNAME_VARIABLE "MPIBOOT_HOSTNAME" /* read by lib/shim/hostname.c */
#define NOTES_VARIABLE "_MPIBOOT_NOTES"      /* read by lib/shim/sitecustomize.py */

static struct host_setup setup_of(const struct worker *worker, int64_t ranks)
{
    return (struct host_setup){
        .interface = worker->interfaces.len ? buf_str(&worker->interfaces) : NULL,
        .memory_dir = worker->sup->scratch.memory_dir,
        .alone = worker->job.alone,
        .is_ipv6 = strchr(worker->address.text, ':') != NULL,
        .has_fabric = worker->machine.has_fabric,
        .crowded = ranks > machine_cpus(),
    };
}

static void prepend_helper(const struct worker *worker, struct strv *env, const char *name,
                           const char *helper)
{
    char *path = helper_path(worker->sup, helper);
    env_prepend(env, name, path);
    free(path);
}

void environment_for_mpi(const struct worker *worker, struct strv *env)
{
    const struct supervisor *sup = worker->sup;
    strv_add_all(env, sup->env.items);
    if (!env_get(env, "PATH"))
        env_set(env, "PATH", "/usr/local/bin:/usr/bin:/bin");
    env_prepend(env, "PATH", worker->job.mpi_dir); /* the same MPI as the leader's, if it is here */
    prepend_helper(worker, env, "PATH", "");
    env_set(env, "TMPDIR", "%s", sup->scratch.dir);
    env_set(env, SCRATCH_VARIABLE, "%s", sup->scratch.dir);

    /* MPI knows which host it is on by this name, and hosts that share one would be merged. */
    if (!same(worker->job.name, system_host_name().text)) {
        env_set(env, HOSTNAME_VARIABLE, "%s", worker->job.name);
        prepend_helper(worker, env, "LD_PRELOAD", HELPER_SHIM);
    }
    struct host_setup setup = setup_of(worker, 0);
    worker->job.dialect->set_daemon_variables(&setup, env);
}

static const char *jobs_variable(const struct worker *worker, const char *name)
{
    const char *value = env_get(&worker->go_variables, name);
    return value ? value : env_get(&worker->job.variables, name);
}

const char *ranks_variable(const struct worker *worker, const char *name)
{
    const char *value = jobs_variable(worker, name);
    if (!value)
        value = env_get(&worker->sup->env, name);
    return value ? value : env_get(&worker->job.defaults, name);
}

/* Makes `name` what it would be with no MPI in between. */
static void restore(const struct worker *worker, struct strv *changes, const char *entry)
{
    int len = (int)strcspn(entry, "=");
    const char *value = ranks_variable(worker, entry);
    strv_addf(changes, "%.*s%s%s", len, entry, value ? "=" : "", value ? value : "");
}

static void undo_mpi_variables(const struct worker *worker, struct strv *changes)
{
    const struct strv *env = &worker->mpi.env;
    for (size_t i = 0; i < env->count; i++)
        if (!strv_has(&worker->sup->env, env->items[i]))
            restore(worker, changes, env->items[i]);
    restore(worker, changes, "LD_LIBRARY_PATH"); /* which some builds of mpirun add to */
}

static void set_number(struct strv *env, const char *name, int64_t number)
{
    env_set(env, name, "%" PRId64, number);
}

static void add_torchrun_variables(const struct worker *worker, const struct rank *rank,
                                   struct strv *env)
{
    const struct go *go = &worker->go;
    set_number(env, "RANK", rank->number);
    set_number(env, "WORLD_SIZE", go->ranks);
    set_number(env, "LOCAL_RANK", rank->local_rank);
    set_number(env, "LOCAL_WORLD_SIZE", rank->local_ranks);
    set_number(env, "GROUP_RANK", go->group_rank);
    set_number(env, "GROUP_WORLD_SIZE", go->groups);
    set_number(env, "ROLE_RANK", rank->number);
    set_number(env, "ROLE_WORLD_SIZE", go->ranks);
    env_set(env, "ROLE_NAME", "default");
    env_set(env, "MASTER_ADDR", "%s", worker->master_address.text);
    set_number(env, "MASTER_PORT", go->master_port);
    env_set(env, "TORCHELASTIC_RUN_ID", "%s", worker->job.run_id);
    env_set(env, "TORCHELASTIC_USE_AGENT_STORE", "False"); /* rank 0 must host the store */
    set_number(env, "TORCHELASTIC_MAX_RESTARTS",
               config_number(worker->job.config, OPT_MAX_RESTARTS));
    set_number(env, "TORCHELASTIC_RESTART_COUNT", go->attempt);
    set_number(env, "MPIBOOT_ATTEMPT", go->attempt);
}

/* Starts a change to `name` from the value that the rank would otherwise have. */
static void carry_over(const struct worker *worker, struct strv *changes, const char *name)
{
    const char *value = ranks_variable(worker, name);
    env_set(changes, name, "%s", value ? value : "");
}

static void add_preloads(const struct worker *worker, struct strv *changes)
{
    const char *own = env_get(&worker->sup->env, "LD_PRELOAD");
    const char *jobs = jobs_variable(worker, "LD_PRELOAD");
    if (own && jobs && !strstr(jobs, own))
        env_append(changes, "LD_PRELOAD", own);
    if (!worker->job.rename || same(worker->job.name, system_host_name().text))
        return;

    if (!jobs)
        carry_over(worker, changes, "LD_PRELOAD");
    char *ours = helper_path(worker->sup, HELPER_SHIM);
    const char *given = config_text(worker->job.config, OPT_HOSTNAME_SHIM);
    env_append(changes, "LD_PRELOAD", given ? given : ours);
    env_set(changes, HOSTNAME_VARIABLE, "%s", worker->job.name);
    free(ours);
}

static void add_python_hook(const struct worker *worker, const struct rank *rank,
                            struct strv *changes)
{
    char *notes = notes_path(rank);
    env_set(changes, NOTES_VARIABLE, "%s", notes);
    carry_over(worker, changes, "PYTHONPATH");
    prepend_helper(worker, changes, "PYTHONPATH", HELPER_PYTHON);
    free(notes);
}

void environment_for_rank(const struct worker *worker, const struct rank *rank,
                          struct strv *changes, struct strv *defaults)
{
    struct host_setup setup = setup_of(worker, rank->local_ranks);
    worker->job.dialect->set_rank_variables(&setup, defaults);
    if (setup.interface) {
        /* Asked for, by name or by a recipe, the interface beats the image's own. */
        const mpiboot_config *config = worker->job.config;
        bool asked_for =
            config_has(config, OPT_INTERFACE) || !same(config_text(config, OPT_PROFILE), "auto");
        struct strv *where = asked_for ? changes : defaults;
        env_set(where, "NCCL_SOCKET_IFNAME", "%s", setup.interface);
        env_set(where, "GLOO_SOCKET_IFNAME", "%s", setup.interface);
    }
    if (rank->local_ranks > 1)
        env_set(defaults, "OMP_NUM_THREADS", "1");
    strv_add_all(defaults, worker->job.defaults.items);
    strv_add(defaults, "PYTHONUNBUFFERED=1");

    undo_mpi_variables(worker, changes);
    env_set(changes, "PWD", "%s", buf_str(&worker->directory));
    env_set(changes, MPI_DIR_VARIABLE, "%s", worker->job.mpi_dir);
    env_set(changes, LISTED_NAME_VARIABLE, "%s", worker->job.name);
    add_torchrun_variables(worker, rank, changes);
    for (size_t i = 0; i < worker->job.variables.count; i++)
        env_put(changes, worker->job.variables.items[i]);
    for (size_t i = 0; i < worker->go_variables.count; i++)
        env_put(changes, worker->go_variables.items[i]);
    add_preloads(worker, changes);
    if (watch_is_open(&rank->notes))
        add_python_hook(worker, rank, changes);
}
