#include "mpirun/launch.h"

#include "base/env.h"
#include "base/error.h"
#include "base/shell.h"
#include "mpirun/dialect.h"
#include "mpirun/recipe.h"

#include <stdio.h>

static const struct profile *const profiles[] = {&profile_auto, &profile_sagemaker, &profile_smddp,
                                                 &profile_horovod, &profile_batch};

static int add_words(struct launch *launch, struct strv *words, mpiboot_error **err)
{
    int rc = words->failed ? fail_nomem(err)
                           : settings_parse(&launch->settings, strv_items(words), true, err);
    strv_free(words);
    return rc;
}

static int add_options(struct launch *launch, const char *text, mpiboot_error **err)
{
    struct strv words = {0};
    if (!text || shell_split(&words, text))
        return add_words(launch, &words, err);
    strv_free(&words);
    return fail_invalid(err, "close every quote, as for a shell",
                        "the mpirun options from %s have an unbalanced quote",
                        launch->given->hosts->source->description);
}

/* Adds either the variables that were named, or those that a "PREFIX*" stands for. */
static int add_variables(struct launch *launch, bool by_prefix, mpiboot_error **err)
{
    const struct strv *wanted = &launch->given->config->values[OPT_ENV];
    const struct strv *env = launch->given->env;
    struct strv words = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        size_t len = strcspn(wanted->items[i], "=*");
        if ((wanted->items[i][len] == '*') != by_prefix)
            continue;
        if (!by_prefix)
            strv_add_all(&words, (char *[]){"-x", wanted->items[i], NULL});
        for (size_t j = 0; by_prefix && j < env->count; j++) {
            const char *entry = env->items[j];
            if (strncmp(entry, wanted->items[i], len) == 0 && !variable_is_per_host(entry)) {
                strv_add(&words, "-x");
                strv_addf(&words, "%.*s", (int)strcspn(entry, "="), entry);
            }
        }
    }
    return add_words(launch, &words, err);
}

/* The user's preload must not cost the ranks their host's name. */
static void keep_shim(struct launch *launch, bool wanted)
{
    struct setting *preload = settings_find_variable(&launch->settings, "LD_PRELOAD");
    if (!wanted || !preload || !preload->from_user)
        return;
    const char *given = strchr(setting_value(preload), '=');
    const char *value = given ? given + 1 : env_get(launch->given->env, "LD_PRELOAD");
    preload->from_user = false;
    add_variable(&launch->settings, "LD_PRELOAD=%s%s%s", value ? value : "",
                 is_blank(value) ? "" : ":", launch->given->shim);
}

static int add_settings(struct launch *launch, mpiboot_error **err)
{
    const mpiboot_config *config = launch->given->config;
    const struct profile *profile = launch->profile;
    profile->begin(launch);
    bool has_shim = settings_find_variable(&launch->settings, "LD_PRELOAD") != NULL;
    if (!launch->given->supervised &&
        (launch->given->hosts->count > 1 || !launch->given->hosts->current))
        recipe_add_ssh_options(launch);
    if (config_flag(config, OPT_OVERSUBSCRIBE))
        add_option(&launch->settings, "--oversubscribe", NULL);
    if (config_has(config, OPT_WDIR))
        add_option(&launch->settings, "-wdir", config_text(config, OPT_WDIR));

    /* The more pointedly it was asked for, the later it comes, and the later wins. */
    int rc = add_variables(launch, true, err);
    if (rc == MPIBOOT_OK)
        rc = add_options(launch, launch->given->hosts->facts[FACT_MPI_OPTIONS], err);
    if (rc == MPIBOOT_OK)
        rc = add_options(launch, config_text(config, OPT_MPI_OPTIONS), err);
    if (rc == MPIBOOT_OK && profile->after_options)
        profile->after_options(launch);
    if (rc == MPIBOOT_OK)
        rc = add_variables(launch, false, err);
    if (rc == MPIBOOT_OK && profile->finish)
        profile->finish(launch);
    keep_shim(launch, has_shim);
    if (rc == MPIBOOT_OK && (launch->settings.failed || launch->prefix.failed))
        rc = fail_nomem(err);
    return rc;
}

static const char *option_or_fact(const struct circumstances *given, enum option_id id,
                                  enum fact fact)
{
    return config_has(given->config, id) ? config_text(given->config, id)
                                         : given->hosts->facts[fact];
}

static void choose_instance_type(struct launch *launch)
{
    const char *type = option_or_fact(launch->given, OPT_INSTANCE_TYPE, FACT_INSTANCE_TYPE);
    if (!type)
        type = launch->given->machine.product;
    bool needs_prefix = strchr(type, '.') && !starts_with(type, "ml."); /* as EC2 spells it */
    snprintf(launch->instance_type, sizeof launch->instance_type, "%s%s", needs_prefix ? "ml." : "",
             type);
}

int launch_plan(struct launch *launch, const struct circumstances *given,
                const struct listener *listener, mpiboot_error **err)
{
    *launch = (struct launch){.given = given, .listener = listener, .profile = &profile_auto};
    const char *name = option_or_fact(given, OPT_PROFILE, FACT_PROFILE);
    for (size_t i = 0; name && i < COUNT(profiles); i++)
        if (same(profiles[i]->name, name))
            launch->profile = profiles[i];
    if (!given->supervised &&
        !(launch->interface = option_or_fact(given, OPT_INTERFACE, FACT_INTERFACE)))
        launch->interface = launch->profile->interface;
    choose_instance_type(launch);

    launch->slots = hosts_total_slots(given->hosts);
    launch->ranks = hosts_ranks(given->hosts, given->config, err);
    return launch->ranks < 0 ? launch->ranks : add_settings(launch, err);
}

int launch_check_fit(const struct launch *launch, mpiboot_error **err)
{
    const struct setting *mapping = settings_find(&launch->settings, "map-by");
    bool allowed = settings_find(&launch->settings, "oversubscribe") ||
                   (mapping && strcasestr(setting_value(mapping), ":oversubscribe"));
    return allowed ? MPIBOOT_OK : hosts_check_fit(launch->given->hosts, launch->ranks, err);
}

int launch_share(const struct launch *launch, const struct host *host)
{
    size_t extra = (size_t)most(launch->ranks - launch->slots, 0);
    size_t count = launch->given->hosts->count;
    return host->slots + (int)(extra / count) + (host->index < extra % count);
}

void launch_spell(const struct launch *launch, char *const *program, struct strv *argv)
{
    argv->failed |= launch->settings.failed;
    strv_add(argv, launch->given->mpirun);
    launch->given->dialect->spell(launch, argv);
    strv_add_all(argv, launch->prefix.items);
    strv_add_all(argv, program);
}

void launch_list_variables(const struct launch *launch, struct strv *set, struct strv *defaults)
{
    for (size_t i = 0; i < launch->settings.count; i++) {
        const struct setting *setting = &launch->settings.items[i];
        if (setting->kind != SETTING_VARIABLE)
            continue;
        const char *text = setting_value(setting);
        const char *inherited = env_get(launch->given->env, text);
        /* A joined host has its own PATH and the like, which a profile must not replace. */
        bool yields = launch->given->hosts->joined && !setting->from_user;
        if (strchr(text, '='))
            strv_add(set, text);
        else if (inherited)
            strv_addf(yields ? defaults : set, "%s=%s", text, inherited);
    }
}

void launch_spell_supervised(struct launch *launch, const struct supervision *how,
                             struct strv *argv)
{
    struct settings *settings = &launch->settings;
    size_t kept = 0;
    for (size_t i = 0; i < settings->count; i++) {
        if (settings->items[i].kind == SETTING_VARIABLE)
            setting_free(&settings->items[i]);
        else
            settings->items[kept++] = settings->items[i];
    }
    settings->count = kept;
    strv_free(&launch->prefix);
    launch->given->dialect->supervise(launch, how);
    launch_spell(launch, (char *[]){(char *)how->keeper, NULL}, argv);
}

void launch_free(struct launch *launch)
{
    settings_free(&launch->settings);
    strv_free(&launch->prefix);
}
