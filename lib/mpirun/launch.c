#include "mpirun/launch.h"

#include "base/env.h"
#include "base/error.h"
#include "base/shell.h"
#include "base/text.h"
#include "mpirun/dialect.h"

static const struct profile *const profiles[] = {&profile_auto};

void launch_add_hosts(struct launch *launch)
{
    struct buf text = {0};
    for (size_t i = 0; i < launch->hosts->count; i++) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s:%d", launch->hosts->list[i]->name, launch->hosts->list[i]->slots);
    }
    add_option(&launch->settings, "--host", buf_str(&text));
    buf_truncate(&text, 0);
    buf_printf(&text, "%d", launch->ranks);
    add_option(&launch->settings, "-np", buf_str(&text));
    launch->settings.failed |= text.failed;
    buf_free(&text);
}

void launch_add_ssh_options(struct launch *launch)
{
    struct strv flags = {0};
    struct buf text = {0};
    config_ssh_flags(launch->config, &flags);
    strv_join(&flags, " ", &text);
    if (text.len)
        add_parameter(&launch->settings, "plm_rsh_args", "%s", buf_str(&text));
    launch->settings.failed |= text.failed;
    buf_free(&text);
    strv_free(&flags);
}

bool variable_is_per_host(const char *entry)
{
    /* A name that ends in '=' is whole, and any other is a prefix. */
    static const char *const own[] = {
        "MPIBOOT_SECRET=",
        "HOME=",
        "HOSTNAME=",
        "HOST=",
        "USER=",
        "LOGNAME=",
        "SHELL=",
        "PWD=",
        "OLDPWD=",
        "SHLVL=",
        "_=",
        "TMPDIR=",
        "DISPLAY=",
        "SSH_",
        "XDG_RUNTIME_DIR=",
        "XDG_SESSION_",
        "BASH_FUNC_",
        "SM_CURRENT_",
        "AWS_BATCH_JOB_NODE_INDEX=",
        "AWS_CONTAINER_",
        "JOB_COMPLETION_INDEX=",
        "SLURMD_NODENAME=",
        "SLURM_NODEID=",
        "SLURM_PROCID=",
        "SLURM_LOCALID=",
        "NEURON_RT_VISIBLE_CORES=",
    };
    struct span name = {entry, strcspn(entry, "=")};
    bool per_host = span_has(name, "_VISIBLE_DEVICES") || span_has(name, "_SOCKET_IFNAME");
    for (size_t i = 0; i < COUNT(own); i++)
        per_host |= starts_with(entry, own[i]);
    return per_host;
}

/* Adds "-x" and the variable, or each variable that "PREFIX*" stands for. */
static void add_variable_words(const struct launch *launch, const char *given, struct strv *words)
{
    size_t len = strcspn(given, "=*");
    if (given[len] != '*') {
        strv_add(words, "-x");
        strv_add(words, given);
        return;
    }
    for (size_t i = 0; i < launch->env->count; i++) {
        const char *entry = launch->env->items[i];
        if (strncmp(entry, given, len) == 0 && !variable_is_per_host(entry)) {
            strv_add(words, "-x");
            strv_addf(words, "%.*s", (int)strcspn(entry, "="), entry);
        }
    }
}

static int add_user_settings(struct launch *launch, mpiboot_error **err)
{
    const mpiboot_config *config = launch->config;
    struct strv words = {0};
    if (config_has(config, OPT_MPI_OPTIONS))
        shell_split(&words, config_text(config, OPT_MPI_OPTIONS));
    int rc =
        words.failed ? fail_nomem(err) : settings_parse(&launch->settings, strv_items(&words), err);
    strv_free(&words);

    for (size_t i = 0; i < config->values[OPT_ENV].count; i++)
        add_variable_words(launch, config->values[OPT_ENV].items[i], &words);
    if (rc == MPIBOOT_OK)
        rc = words.failed ? fail_nomem(err)
                          : settings_parse(&launch->settings, strv_items(&words), err);
    strv_free(&words);
    return rc;
}

int launch_plan(struct launch *launch, mpiboot_error **err)
{
    if ((launch->ranks = hosts_ranks(launch->hosts, launch->config, err)) < 0)
        return launch->ranks;
    for (size_t i = 0; i < launch->hosts->count; i++)
        launch->slots += launch->hosts->list[i]->slots;

    for (size_t i = 0; i < COUNT(profiles); i++)
        if (same(profiles[i]->name, config_text(launch->config, OPT_PROFILE)))
            profiles[i]->add_defaults(launch);
    if (config_flag(launch->config, OPT_OVERSUBSCRIBE))
        add_option(&launch->settings, "--oversubscribe", NULL);
    if (config_has(launch->config, OPT_WDIR))
        add_option(&launch->settings, "-wdir", config_text(launch->config, OPT_WDIR));
    return add_user_settings(launch, err);
}

int launch_share(const struct launch *launch, const struct host *host)
{
    size_t extra = (size_t)most(launch->ranks - launch->slots, 0);
    size_t count = launch->hosts->count;
    return host->slots + (int)(extra / count) + (host->index < extra % count);
}

void launch_spell(const struct launch *launch, char *const *program, struct strv *argv)
{
    argv->failed |= launch->settings.failed;
    strv_add(argv, launch->mpirun);
    launch->dialect->spell(launch, argv);
    strv_add_all(argv, program);
}

void launch_take_variables(struct launch *launch, struct strv *set, struct strv *defaults)
{
    struct settings *settings = &launch->settings;
    size_t kept = 0;
    for (size_t i = 0; i < settings->count; i++) {
        struct setting *setting = &settings->items[i];
        if (setting->kind != SETTING_VARIABLE) {
            settings->items[kept++] = *setting;
            continue;
        }
        const char *text = setting_value(setting);
        const char *inherited = env_get(launch->env, text);
        /* A joined host has its own PATH and the like, which a profile must not replace. */
        bool yields = launch->hosts->joined && !setting->from_user;
        if (strchr(text, '='))
            strv_add(set, text);
        else if (inherited)
            strv_addf(yields ? defaults : set, "%s=%s", text, inherited);
        setting_free(setting);
    }
    settings->count = kept;
}

void launch_free(struct launch *launch)
{
    settings_free(&launch->settings);
}
