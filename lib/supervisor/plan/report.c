/* A plan as JSON. docs/reference/json.md describes it. */
#include "plan/plan.h"

#include "base/env.h"
#include "base/shell.h"
#include "core/xalloc.h"
#include "mpirun/direct.h"
#include "mpirun/forward.h"

static const char *const origin_names[] = {
    [ORIGIN_DEFAULT] = "default",       [ORIGIN_PROFILE] = "profile",
    [ORIGIN_SITE_FILE] = "file",        [ORIGIN_USER_FILE] = "file",
    [ORIGIN_LEADER] = "environment",    [ORIGIN_EXPORTED] = "environment",
    [ORIGIN_NAMED_PROFILE] = "profile", [ORIGIN_REQUIRED] = "required",
    [ORIGIN_OPTION] = "option",
};

static json_t *text_or_null(const char *text)
{
    return is_blank(text) ? json_null() : js_text(text);
}

/* Consumes `fields`, and adds where the setting came from. */
static void add_setting(json_t *list, const struct setting *setting, json_t *fields)
{
    struct buf from = {0};
    plan_add_origin(setting, &from);
    bool by_flag = setting->source && *setting->source == '-';
    json_object_set_new(fields, "origin",
                        json_string(origin_names[by_flag ? ORIGIN_OPTION : setting->origin]));
    json_object_set_new(fields, "from", js_text(buf_str(&from)));
    json_array_append_new(list, fields);
    buf_free(&from);
}

/* With no `value`, it is passed on by its name alone. */
static void add_entry(json_t *list, const struct setting *setting, const char *value)
{
    const char *entry = setting_value(setting);
    char *name = xstrndup(entry, strcspn(entry, "="));
    bool is_shown = value && !setting->is_private && !may_be_secret(name);
    add_setting(list, setting,
                json_pack("{so so}", "name", js_text(name), "value",
                          is_shown ? js_text(value) : json_null()));
    free(name);
}

static json_t *variables_of(const struct plan *plan, const struct host_plan *host)
{
    json_t *list = xcheck(json_array());
    const struct settings *common = &plan->launch->settings;
    for (size_t i = 0; i < common->count; i++) {
        const struct setting *setting = &common->items[i];
        if (setting->kind == SETTING_VARIABLE && !is_library_setting(setting_value(setting)) &&
            !is_rank_identity(setting->meaning) &&
            (variable_value(setting) || env_get(plan->launch->given->env, setting->meaning)))
            add_entry(list, setting, variable_value(setting));
    }
    for (size_t i = 0; i < host->settings.count; i++) {
        const struct setting *setting = &host->settings.items[i];
        const char *value = variable_value(setting);
        bool is_random = streq(value, buf_str(&host->info->memory_dir));
        if (!setting->on_command_line)
            add_entry(list, setting, is_random ? "(a private folder)" : value);
    }
    return list;
}

static json_t *bindings_of(const struct host_plan *host)
{
    json_t *list = xcheck(json_array());
    for (int rank = 0; host->info->gpu_cpus.count && rank < host->ranks; rank++)
        json_array_append_new(list, text_or_null(host_info_cpus_of(host->info, rank)));
    return list;
}

static json_t *report_of_host(const struct plan *plan, const struct host_plan *host)
{
    const struct host_info *info = host->info;
    return json_pack(
        "{so si si so so so so so so}", "name", js_text(host->name), "ranks", host->ranks, "gpus",
        info->gpus, "interface", text_or_null(buf_str(&info->interfaces)), "address",
        text_or_null(buf_str(&info->address)), "fabric",
        text_or_null(fabric_name(info->machine.fabric)), "transport",
        text_or_null(host->ranks ? plan_transport(plan, host) : NULL), "variables",
        host->ranks ? variables_of(plan, host) : json_array(), "cpus", bindings_of(host));
}

/* A dialect has warned already of what it leaves out. */
static json_t *launcher_options(const struct launch *launch)
{
    json_t *list = xcheck(json_array());
    struct launch quiet = *launch;
    quiet.logger = &(struct logger){0};
    for (size_t i = 0; i < launch->settings.count; i++) {
        struct strv words = {0};
        struct buf line = {0};
        launch_spell_setting(&quiet, &launch->settings.items[i], &words);
        shell_join(&line, xitems(&words));
        if (words.count)
            add_setting(list, &launch->settings.items[i],
                        json_pack("{so}", "words", js_text(buf_str(&line))));
        strv_free(&words);
        buf_free(&line);
    }
    return list;
}

static json_t *words_of(const struct strv *words, const char *stop)
{
    json_t *list = xcheck(json_array());
    for (size_t i = 0; i < words->count; i++) {
        char *word = xstrndup(words->items[i], strcspn(words->items[i], stop));
        json_array_append_new(list, js_text(word));
        free(word);
    }
    return list;
}

json_t *plan_report(const struct plan *plan, const struct strv *forwarded)
{
    const struct launch *launch = plan->launch;
    bool is_direct = launch->given->dialect->is_direct;
    json_t *hosts = json_array();
    for (size_t i = 0; i < plan->count; i++)
        js_push(&hosts, report_of_host(plan, &plan->hosts[i]));
    return xcheck(json_pack(
        "{si ss ss? so ss so so so so}", "ranks", launch->ranks, "engine",
        is_direct ? ENGINE_DIRECT : ENGINE_MPIRUN, "mpi", launch->given->dialect->name, "launcher",
        text_or_null(is_direct ? NULL : launch->given->mpirun), "profile", launch->profile->name,
        "prefix", words_of(&launch->prefix, ""), "hosts", hosts, "launcher_options",
        launcher_options(launch), "forwarded", words_of(forwarded, "=")));
}
