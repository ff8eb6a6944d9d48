#include "worker/torchrun.h"

#include "base/env.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"
#include "sys/helpers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define NO_LOGS "/dev/null"
#define USUAL_PREFIX "[${role_name}${local_rank}]:"

static bool has_own_line(const struct worker_job *job)
{
    return job->sup->config && config_flag(job->sup->config, OPT_AS_TORCHRUN);
}

static void replace(struct strv *list, const struct strv *with)
{
    strv_free(list);
    strv_add_all(list, xitems(with));
}

void torchrun_take_own_options(struct worker_job *job)
{
    const mpiboot_config *own = job->sup->config;
    if (!has_own_line(job))
        return;
    replace(&job->config->program, &own->program);
    for (int id = OPT_ROLE; id <= OPT_STDERR_FILTERS; id++)
        replace(&job->config->values[id], &own->values[id]);
    free(job->slot_rule);
    job->slot_rule = xstrdup(hosts_slot_rule(job->sup->hosts, own));
}

/* Replaces $NAME and ${NAME}, for each "NAME=VALUE", as Python's Template.safe_substitute() does.
 */
static char *substitute(const char *text, const struct strv *values)
{
    struct buf out = {0};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        bool has_braces = dollar[1] == '{';
        const char *end = dollar + 1 + has_braces;
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        char *name = xstrndup(dollar + 1 + has_braces, (size_t)(end - dollar - 1 - has_braces));
        const char *value = *name && (!has_braces || *end == '}') ? env_get(values, name) : NULL;
        buf_add(&out, text, (size_t)(dollar - text));
        buf_puts(&out, value ? value : "$");
        text = value ? end + has_braces : dollar + 1 + (dollar[1] == '$');
        free(name);
    }
    buf_puts(&out, text);
    return xcheck(buf_take(&out));
}

static void give_one_gpu(const struct worker_job *job, const struct rank_place *place,
                         struct rank_command *command)
{
    const char *visible = ranks_variable(job, command->shared, "CUDA_VISIBLE_DEVICES");
    struct strv gpus = {0};
    strv_split(&gpus, visible ? visible : "", ", ");
    env_set(&command->changes, "LOCAL_RANK", "0");
    if (!visible)
        env_set(&command->changes, "CUDA_VISIBLE_DEVICES", "%" PRId64, place->local_rank);
    else if ((size_t)place->local_rank < gpus.count)
        env_set(&command->changes, "CUDA_VISIBLE_DEVICES", "%s", gpus.items[place->local_rank]);
    else
        uplink_fault(job->uplink, CAUSE_INPUT, STATUS_BAD_INPUT, "start fewer ranks there",
                     "--virtual-local-rank has no GPU for local rank %" PRId64
                     " on %s, where CUDA_VISIBLE_DEVICES is '%s'",
                     place->local_rank, job->name, visible);
    strv_free(&gpus);
}

static bool has_stream(const mpiboot_config *config, enum option_id id, int64_t local_rank,
                       int stream)
{
    int64_t bits = 0;
    parse_streams(config_text(config, id), local_rank, &bits);
    return bits & stream;
}

static enum log_way way_of(const mpiboot_config *config, int64_t local_rank, int stream)
{
    bool is_shown = true;
    if (config_has(config, OPT_LOCAL_RANKS_FILTER))
        parse_ranges(config_text(config, OPT_LOCAL_RANKS_FILTER), local_rank, &is_shown);
    if (has_stream(config, OPT_TEE, local_rank, stream))
        return is_shown ? LOG_TO_BOTH : LOG_TO_FILE;
    if (has_stream(config, OPT_REDIRECTS, local_rank, stream))
        return LOG_TO_FILE;
    return is_shown ? LOG_SHOWN : LOG_HIDDEN;
}

static bool keeps_files(const mpiboot_config *config)
{
    return config_has(config, OPT_LOG_DIR) || !streq(config_text(config, OPT_TEE), "0") ||
           !streq(config_text(config, OPT_REDIRECTS), "0");
}

/* The scratch folder's random name keeps apart the hosts and runs that share a disk. */
static char *folder_of_attempt(const struct worker_job *job, const struct rank_template *shared)
{
    const char *random = strrchr(job->sup->scratch.dir, '-') + 1;
    const char *given = config_text(job->config, OPT_LOG_DIR);
    const char *temporary = env_get(&job->sup->env, "TMPDIR");
    struct buf path = {0};
    if (!given)
        buf_printf(&path, "%s/torchelastic_%s", is_blank(temporary) ? "/tmp" : temporary, random);
    else if (*given == '/')
        buf_puts(&path, given);
    else
        buf_printf(&path, "%s/%s", buf_str(&shared->directory), given);
    buf_printf(&path, "/%s_%s/attempt_%" PRId64, job->run_id, random, shared->go.attempt);
    return xcheck(buf_take(&path));
}

static char *line_prefix(const struct worker_job *job, const struct rank_place *place)
{
    const char *template = env_get(&job->sup->env, "TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE");
    struct strv values = {0};
    strv_addf(&values, "role_name=%s", config_text(job->config, OPT_ROLE));
    strv_addf(&values, "rank=%" PRId64, place->rank);
    strv_addf(&values, "local_rank=%" PRId64, place->local_rank);
    char *prefix = substitute(is_blank(template) ? USUAL_PREFIX : template, &values);
    strv_free(&values);
    return prefix;
}

/* Puts lib/rank/logs.c before the program. Returns whether it will copy a stream. */
static bool add_logs(const struct worker_job *job, const struct rank_place *place,
                     struct rank_command *command, struct rank_template *own)
{
    const mpiboot_config *config = job->config;
    char *attempt = folder_of_attempt(job, own);
    char *folder = keeps_files(config) ? xformat("%s/%" PRId64, attempt, place->local_rank) : NULL;
    if (folder)
        env_set(&command->changes, ERROR_FILE_VARIABLE, "%s/error.json", folder);
    if (folder && !place->local_rank && !config_has(config, OPT_LOG_DIR))
        say(&job->sup->logger, MPIBOOT_EVENT_INFO, "this host's logs are in %s", attempt);

    strv_add_all(&own->argv, (char *[]){HELPER_LOGS, folder ? folder : "", attempt, NULL});
    strv_adopt(&own->argv, line_prefix(job, place));
    bool copies = false;
    for (int stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        enum log_way way = way_of(config, place->local_rank, stream);
        const char *filters =
            config_text(config, stream == STREAM_OUT ? OPT_STDOUT_FILTERS : OPT_STDERR_FILTERS);
        strv_addf(&own->argv, "%c", way);
        strv_add(&own->argv, filters ? filters : "");
        copies |= way == LOG_TO_BOTH;
    }
    strv_add(&own->argv, buf_str(&command->shared->path));
    buf_printf(&own->path, "%s/" HELPER_LOGS, job->sup->helpers);
    free(folder);
    free(attempt);
    return copies;
}

bool torchrun_adapt(const struct worker_job *job, const struct rank_place *place,
                    struct rank_command *command, struct rank_template *own)
{
    const mpiboot_config *config = job->config;
    const struct rank_template *shared = command->shared;
    *own = *shared;
    own->argv = (struct strv){0};
    own->path = (struct buf){0};
    if (config_flag(config, OPT_VIRTUAL_LOCAL_RANK))
        give_one_gpu(job, place, command);

    bool copies = false;
    bool has_no_logs =
        config_has(config, OPT_LOG_DIR) && streq(config_text(config, OPT_LOG_DIR), NO_LOGS);
    if (has_no_logs)
        env_set(&command->changes, ERROR_FILE_VARIABLE, "%s", "");
    if (!has_no_logs && (keeps_files(config) || config_has(config, OPT_LOCAL_RANKS_FILTER)))
        copies = add_logs(job, place, command, own);
    else
        buf_puts(&own->path, buf_str(&shared->path));

    struct strv macros = {0};
    strv_addf(&macros, "local_rank=%" PRId64, place->local_rank);
    for (size_t i = 0; i < shared->argv.count; i++)
        strv_adopt(&own->argv, i && has_own_line(job) ? substitute(shared->argv.items[i], &macros)
                                                      : xstrdup(shared->argv.items[i]));
    strv_free(&macros);
    xitems(&own->argv);
    xspan(&own->path);
    command->shared = own;
    return copies;
}

void torchrun_release(struct rank_template *own)
{
    strv_free(&own->argv);
    buf_free(&own->path);
}
