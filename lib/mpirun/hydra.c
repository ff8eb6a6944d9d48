/* Hydra, the launcher of MPICH and Intel MPI. It has no parameters, and maps by its host list. */
#include "mpirun/dialect.h"

#include "base/env.h"
#include "base/text.h"
#include "mpirun/recipe.h"

static bool is_named(const char *real_path)
{
    return same(basename(real_path), "mpiexec.hydra");
}

static bool is_version(const char *text)
{
    return strstr(text, "HYDRA") || strstr(text, "Intel(R) MPI");
}

static bool maps_by_node(const struct setting *mapping)
{
    return mapping && (same(setting_value(mapping), "node") || setting_is(mapping, "--bynode"));
}

/* Hydra goes round its list until every rank has a place, so a count of 1 each maps by node. */
static void list_hosts(const struct launch *launch, const char *separator, struct buf *out)
{
    const mpiboot_hosts *hosts = launch->given->hosts;
    bool by_node = maps_by_node(settings_find(&launch->settings, "map-by"));
    for (size_t i = 0; i < hosts->count; i++)
        buf_printf(out, "%s%s:%d", i ? separator : "", hosts->list[i]->name,
                   by_node ? 1 : launch_share(launch, hosts->list[i]));
}

static void spell_hosts(const struct launch *launch, struct strv *argv)
{
    struct buf list = {0};
    list_hosts(launch, ",", &list);
    strv_add(argv, "-hosts");
    strv_adopt(argv, buf_take(&list));
}

static void spell_parameter(const struct launch *launch, const struct setting *setting,
                            struct strv *argv)
{
    const char *value = setting_value(setting);
    bool one_interface =
        same(setting->words.items[1], "btl_tcp_if_include") && !strpbrk(value, ",/");
    if (one_interface)
        strv_add_all(argv, (char *[]){"-iface", (char *)value, NULL});
    else if (same(setting->meaning, "plm_rsh_args"))
        say(launch->listener, MPIBOOT_EVENT_WARNING,
            "MPICH takes ssh's options from a variable: set HYDRA_LAUNCHER_EXTRA_ARGS='%s'", value);
    else if (setting->from_user || same(setting->meaning, "btl_tcp_if_include"))
        dialect_cannot_express(launch, setting);
}

static void spell_option(const struct launch *launch, const struct setting *setting,
                         struct strv *argv)
{
    const char *name = setting->words.items[0] + strspn(setting->words.items[0], "-");
    const char *value = setting_value(setting);
    if (setting_is(setting, "--host") && !setting->from_user) {
        spell_hosts(launch, argv);
    } else if (same(name, "tag-output")) {
        strv_add(argv, "-prepend-rank");
    } else if (same(setting->meaning, "map-by") && !same(name, "ppn")) {
        if (!maps_by_node(setting) && !same(value, "slot") && !same(name, "byslot"))
            dialect_cannot_express(launch, setting);
    } else if (word_is_among(
                   name,
                   " display-map display-allocation report-bindings timestamp-output "
                   "output-filename rank-by merge-stderr-to-stdout use-hwthread-cpus prefix ")) {
        if (setting->from_user)
            dialect_cannot_express(launch, setting);
    } else if (!word_is_among(
                   name,
                   " allow-run-as-root noprefix oversubscribe ")) { /* which Hydra never needs */
        strv_addf(argv, "-%s", name);
        strv_add_all(argv, setting->words.items + 1);
    }
}

static void spell(const struct launch *launch, struct strv *argv)
{
    struct buf forwarded = {0};
    for (size_t i = 0; i < launch->settings.count; i++) {
        const struct setting *setting = &launch->settings.items[i];
        const char *equals = strchr(setting_value(setting), '=');
        if (setting->kind == SETTING_PARAMETER)
            spell_parameter(launch, setting, argv);
        else if (setting->kind == SETTING_OPTION)
            spell_option(launch, setting, argv);
        else if (equals)
            strv_add_all(argv, (char *[]){"-genv", setting->meaning, (char *)equals + 1, NULL});
        else if (env_get(launch->given->env, setting->meaning))
            buf_printf(&forwarded, "%s%s", forwarded.len ? "," : "", setting->meaning);
    }

    /* Left to itself, Hydra gives every host all of the leader's variables. */
    argv->failed |= forwarded.failed;
    if (!settings_find(&launch->settings, "genvlist"))
        strv_add_all(argv,
                     (char *[]){forwarded.len ? "-genvlist" : "-genvnone", forwarded.data, NULL});
    buf_free(&forwarded);
}

static void supervise(struct launch *launch, const struct supervision *how)
{
    struct settings *settings = &launch->settings;
    list_hosts(launch, "\n", how->host_list);
    buf_putc(how->host_list, '\n');
    add_option(settings, "-f", how->hostfile);
    recipe_add(launch, "-wdir / -rmk user -launcher ssh");
    add_option(settings, "-launcher-exec", how->remote_shell);
    add_option(settings, "-localhost", how->address); /* or proxies call back by name */
}

static void set_daemon_variables(const struct host_setup *setup, struct strv *env)
{
    (void)setup;
    env_unset(env, "HYDRA_HOST_FILE");
    env_unset(env, "HYDRA_LAUNCH_EXTRA_ARGS");
    env_unset(env, "HYDRA_LAUNCHER_EXTRA_ARGS");
    env_unset(env, "I_MPI_HYDRA_HOST_FILE");
    env_unset(env, "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS");
}

/* Which of these counts depends on how MPICH was built. */
static void set_rank_variables(const struct host_setup *setup, struct strv *defaults)
{
    if (!setup->interface)
        return;
    int first = (int)strcspn(setup->interface, ",");
    env_set(defaults, "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "%.*s", first, setup->interface);
    env_set(defaults, "FI_TCP_IFACE", "%.*s", first, setup->interface);
    env_set(defaults, "FI_SOCKETS_IFACE", "%.*s", first, setup->interface);
    if (!setup->has_fabric) /* it would rule the fabric out */
        env_set(defaults, "UCX_NET_DEVICES", "%s", setup->interface);
}

const struct dialect dialect_hydra = {
    .name = "mpich",
    .daemon = "hydra_pmi_proxy",
    .is_named = is_named,
    .is_version = is_version,
    .spell = spell,
    .supervise = supervise,
    .set_daemon_variables = set_daemon_variables,
    .set_rank_variables = set_rank_variables,
};
