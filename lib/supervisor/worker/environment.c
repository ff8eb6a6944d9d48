#include "worker/environment.h"

#include "base/env.h"
#include "sys/helpers.h"
#include "sys/resolve.h"

#include <inttypes.h>

/* lib/rank/shim/sitecustomize.py reads these. */
#define HOOK_PIPE_VARIABLE "_MPIBOOT_HOOK_PIPE"
#define INPUT_RANK_VARIABLE "_MPIBOOT_INPUT_RANK"

static void inherit_defaults(struct worker_job *job, struct span packed_defaults)
{
    struct strv defaults = {0};
    struct strv missing = {0};
    strv_unpack(&defaults, packed_defaults);
    for (size_t i = 0; i < defaults.count; i++) {
        const char *entry = defaults.items[i];
        const char *own = env_get(&job->sup->env, entry);
        int len = (int)strcspn(entry, "=");
        if (!own)
            strv_add(&missing, entry);
        else if (entry[len] && !streq(own, entry + len + 1) && !env_get(&job->variables, entry))
            strv_addf(&job->kept, "%.*s", len, entry);
    }
    strv_add_all(&job->sup->env, xitems(&missing));
    strv_free(&missing);
    strv_free(&defaults);
}

void environment_inherit(struct worker_job *job, const struct job_spec *spec)
{
    struct supervisor *sup = job->sup;
    struct strv variables = {0};
    strv_unpack(&variables, spec->host_variables);
    env_apply(&sup->env, &variables);
    strv_free(&variables);
    inherit_defaults(job, spec->host_defaults);

    limits_raise(&spec->limits);
    sup->file_limit = max(sup->file_limit, min(spec->limits.files, limits_of_process().files));
}

void environment_for_job(const struct worker_job *job, struct strv *env)
{
    strv_add_all(env, job->sup->env.items);
    env_apply(env, &job->variables);
}

void environment_prepend_helper(const struct worker_job *job, struct strv *env, const char *name,
                                const char *helper)
{
    char *path = helper_path(job->sup, helper);
    env_prepend(env, name, path);
    free(path);
}

static const char *jobs_variable(const struct worker_job *job, const struct rank_template *shared,
                                 const char *name)
{
    const char *value = shared ? env_get(&shared->variables, name) : NULL;
    return value ? value : env_get(&job->variables, name);
}

const char *ranks_variable(const struct worker_job *job, const struct rank_template *shared,
                           const char *name)
{
    const char *value = jobs_variable(job, shared, name);
    if (!value)
        value = env_get(&job->sup->env, name);
    return value ? value : env_get(&job->defaults, name);
}

static void set_number(struct strv *env, const char *name, int64_t number)
{
    env_set(env, name, "%" PRId64, number);
}

static void add_torchrun_variables(const struct worker_job *job, const struct rank_template *shared,
                                   const struct rank_place *place, struct strv *env)
{
    const struct go *go = &shared->go;
    set_number(env, "RANK", place->rank);
    set_number(env, "WORLD_SIZE", go->ranks);
    set_number(env, "LOCAL_RANK", place->local_rank);
    set_number(env, "LOCAL_WORLD_SIZE", place->local_ranks);
    set_number(env, "GROUP_RANK", go->group_rank);
    set_number(env, "GROUP_WORLD_SIZE", go->groups);
    set_number(env, "ROLE_RANK",
               go->role_ranks ? go->first_in_role + place->local_rank : place->rank);
    set_number(env, "ROLE_WORLD_SIZE", go->role_ranks ? go->role_ranks : go->ranks);
    env_set(env, "ROLE_NAME", "%s", config_text(job->config, OPT_ROLE));
    env_set(env, "MASTER_ADDR", "%s", shared->master_address.text);
    set_number(env, "MASTER_PORT", go->master_port);
    env_set(env, "TORCHELASTIC_RUN_ID", "%s", job->run_id);
    env_set(env, "TORCHELASTIC_USE_AGENT_STORE", "False"); /* rank 0 must host the store */
    set_number(env, "TORCHELASTIC_MAX_RESTARTS", config_number(job->config, OPT_MAX_RESTARTS));
    set_number(env, "TORCHELASTIC_RESTART_COUNT", go->attempt);
    set_number(env, "MPIBOOT_ATTEMPT", go->attempt);
}

/* Starts a change to `name` from the value that the rank would otherwise have. */
static void carry_over(const struct worker_job *job, struct rank_command *command, const char *name)
{
    const char *value = ranks_variable(job, command->shared, name);
    env_set(&command->changes, name, "%s", value ? value : "");
}

void environment_add_preload(const struct worker_job *job, struct rank_command *command,
                             const char *helper, const char *replacement)
{
    char *ours = helper_path(job->sup, helper);
    if (!env_get(&command->changes, "LD_PRELOAD"))
        carry_over(job, command, "LD_PRELOAD");
    env_append(&command->changes, "LD_PRELOAD", replacement ? replacement : ours);
    free(ours);
}

static void add_preloads(const struct worker_job *job, struct rank_command *command)
{
    const char *own = env_get(&job->sup->env, "LD_PRELOAD");
    const char *jobs = jobs_variable(job, command->shared, "LD_PRELOAD");
    if (own && jobs && !strstr(jobs, own))
        env_append(&command->changes, "LD_PRELOAD", own);
    if (job->rename && !streq(job->name, system_host_name().text)) {
        environment_add_preload(job, command, HELPER_SHIM,
                                config_text(job->config, OPT_HOSTNAME_SHIM));
        env_set(&command->changes, HOSTNAME_VARIABLE, "%s", job->name);
    }
}

void environment_for_rank(const struct worker_job *job, const struct rank_place *place,
                          const char *hook_pipe, struct rank_command *command)
{
    const struct rank_template *shared = command->shared;
    struct strv *changes = &command->changes;
    strv_add_all(&command->defaults, job->settings.defaults.items);
    strv_add_all(&command->defaults, job->defaults.items);
    strv_addf(&command->defaults, ERROR_FILE_VARIABLE "=%s/error-%" PRId64 "-%" PRId64 ".json",
              job->sup->scratch.dir, shared->go.attempt, place->rank);

    env_set(changes, "PWD", "%s", buf_str(&shared->directory));
    env_set(changes, LISTED_NAME_VARIABLE, "%s", job->name);
    add_torchrun_variables(job, shared, place, changes);
    env_apply(changes, &job->variables);
    strv_add_all(changes, job->settings.ranks.items);
    env_apply(changes, &shared->variables);
    add_preloads(job, command);
    if (hook_pipe) {
        env_set(changes, HOOK_PIPE_VARIABLE, "%s", hook_pipe);
        if (!command->has_input && config_has(job->config, OPT_STDIN_RANK) &&
            config_flag(job->config, OPT_STDIN))
            set_number(changes, INPUT_RANK_VARIABLE, config_number(job->config, OPT_STDIN_RANK));
        carry_over(job, command, "PYTHONPATH");
        environment_prepend_helper(job, changes, "PYTHONPATH", HELPER_PYTHON);
    }
}
