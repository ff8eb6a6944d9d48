#include "mpirun/host_plan.h"

#include "base/env.h"
#include "base/text.h"
#include "mpirun/meaning.h"
#include "sys/address.h"

#define INCLUDE "_if_include"
#define EXCLUDE "_if_exclude"

/* Adds a variable, after taking out what it overrules under another name. */
static struct setting *offer(struct settings *settings, const struct setting *like,
                             const char *prefix, const char *name, const char *value)
{
    settings_from(settings, like->origin, like->source);
    struct setting *added =
        add_variable(settings, "%s%.*s=%s", prefix, (int)strcspn(name, "="), name, value);
    if (!added)
        return NULL;
    added->misspelt = like->misspelt;
    for (struct setting *other = added; other-- > settings->items;) {
        if (other->origin <= ORIGIN_PROFILE && setting_yields_to(other, added)) {
            settings_remove(settings, other);
            added--;
        }
    }
    return added;
}

void add_interface_variable(const struct host_setup *setup, struct settings *settings,
                            const char *name, struct span interface)
{
    bool is_option = setup->interface_origin == ORIGIN_OPTION;
    settings_from(settings, setup->interface_origin, is_option ? "--interface" : NULL);
    add_variable(settings, "%s=%.*s", name, (int)interface.len, interface.data);
    settings_from(settings, ORIGIN_DEFAULT, NULL);
}

static struct span name_of(const char *entry)
{
    return (struct span){entry, strcspn(entry, "=")};
}

/* NCCL takes eth0 to mean eth0.7 as well, unless the list begins with '='. */
static bool begins_another_name(const struct host_info *info)
{
    for (const char *used = buf_str(&info->interfaces); *used; used += *used == ',') {
        size_t len = strcspn(used, ",");
        for (size_t i = 0; i < info->all_interfaces.count; i++) {
            const char *entry = info->all_interfaces.items[i];
            if (strncmp(entry, used, len) == 0 && entry[len] != '=')
                return true;
        }
        used += len;
    }
    return false;
}

static void add_defaults(struct settings *out, const struct launch *launch,
                         const struct host_info *info, int ranks)
{
    const struct circumstances *given = launch->given;
    const struct setting *binding = settings_find(&launch->settings, "bind-to");
    /* An exclusion chooses nothing, so the interface that the route then gives is a default. */
    const char *asked = config_text(given->config, OPT_INTERFACE);
    struct host_setup setup = {
        .info = info,
        .interface = info->interfaces.len ? buf_str(&info->interfaces) : NULL,
        .interface_origin = asked && *asked != '^' ? ORIGIN_OPTION : ORIGIN_DEFAULT,
        .alone = given->hosts->count == 1 && given->hosts->current,
        .uses_fabric = given->machine.fabric != FABRIC_NONE,
        .is_bound = binding && !streq(setting_value(binding), "none"),
        .crowded = ranks > info->cpus,
    };
    settings_from(out, ORIGIN_DEFAULT, NULL);
    given->dialect->add_host_defaults(&setup, out);
    add_variable(out, "PYTHONUNBUFFERED=1");
    add_variable(out, "TORCH_NCCL_ASYNC_ERROR_HANDLING=1"); /* as under torchrun */
    if (ranks > 1)
        add_variable(out, "OMP_NUM_THREADS=1");
    if (!setup.interface)
        return;

    /* The recipes name these two, so they have the strength of a named profile. */
    if (setup.interface_origin == ORIGIN_OPTION)
        settings_from(out, ORIGIN_OPTION, "--interface");
    else if (launch->origin == ORIGIN_NAMED_PROFILE)
        settings_from(out, ORIGIN_NAMED_PROFILE, launch->profile->name);
    add_variable(out, "NCCL_SOCKET_IFNAME=%s%s", begins_another_name(info) ? "=" : "",
                 setup.interface);
    add_variable(out, "GLOO_SOCKET_IFNAME=%s", setup.interface);
}

/* Variables come last, since a rank's worker sets them over what mpirun delivers. */
static void add_launch_settings(struct settings *out, const struct launch *launch)
{
    const struct settings *settings = &launch->settings;
    for (size_t i = 0; launch->given->dialect->has_mca && i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        if (setting->kind != SETTING_PARAMETER)
            continue;
        const char *name = setting->words.items[1];
        bool by_host = launch_leaves_to_hosts(launch, setting);
        struct setting *added =
            offer(out, setting, by_host ? launch->given->dialect->runtime : MCA_PREFIX,
                  by_host ? strstr(name, "_if_") : name, setting_value(setting));
        if (added)
            added->on_command_line = !by_host && !launch->given->dialect->is_direct;
    }
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        const char *entry = setting_value(setting);
        if (setting->kind != SETTING_VARIABLE || !is_library_setting(entry))
            continue;
        const char *given = variable_value(setting);
        const char *value = given ? given : env_get(launch->given->env, entry);
        struct setting *added = value ? offer(out, setting, "", entry, value) : NULL;
        if (added)
            added->is_private = !given && setting->origin == ORIGIN_OPTION;
    }
}

/* Open MPI's mpirun passes its own on to every host, and all ranks need one port. */
static void add_leaders_settings(struct settings *out, const struct launch *launch)
{
    const struct strv *env = launch->given->env;
    for (size_t i = 0; i < env->count; i++) {
        const char *entry = env->items[i];
        if (starts_with(entry, "MASTER_PORT=") ||
            (is_mca_variable(entry) && dialect_reads(launch->given->dialect, entry) &&
             strchr(entry, '=')))
            offer(out, &(struct setting){.origin = ORIGIN_LEADER}, "", entry,
                  strchr(entry, '=') + 1);
    }
}

/* Where the word that tells an inclusion from an exclusion is in the entry, or NULL. */
static char *polarity_of(const char *entry)
{
    size_t len = strcspn(entry, "=");
    char *word = len > strlen(INCLUDE) ? (char *)entry + len - strlen(INCLUDE) : NULL;
    return word && is_mca_variable(entry) &&
                   (starts_with(word, INCLUDE) || starts_with(word, EXCLUDE))
               ? word
               : NULL;
}

static void add_opposite_name(struct buf *out, const char *entry)
{
    const char *word = polarity_of(entry);
    buf_printf(out, "%.*s%s", (int)(word - entry), entry,
               starts_with(word, INCLUDE) ? EXCLUDE : INCLUDE);
}

/* Whether a list of names and subnets takes in the interface, by any of its addresses. */
static bool is_listed(const struct host_info *info, struct span name, const struct strv *list)
{
    for (size_t i = 0; i < info->all_interfaces.count; i++) {
        const char *entry = info->all_interfaces.items[i];
        union address address;
        if (!span_equals(name_of(entry), name) || !address_parse(&address, entry + name.len + 1))
            continue;
        for (size_t j = 0; j < list->count; j++)
            if (span_equals(name, span_of(list->items[j])) ||
                address_is_within(&address, list->items[j]))
                return true;
    }
    return false;
}

/* Says the same the other way round: the host's other interfaces, under the opposite name. */
static void invert(struct setting *setting, const struct host_info *info)
{
    struct strv listed = {0};
    struct strv others = {0};
    strv_split(&listed, variable_value(setting), ",");
    for (size_t i = 0; i < info->all_interfaces.count; i++) {
        const char *entry = info->all_interfaces.items[i];
        char *name = strndup(entry, strcspn(entry, "="));
        if (name && (strv_has(&others, name) || is_listed(info, span_of(name), &listed)))
            free(name);
        else
            strv_adopt(&others, name);
    }
    struct buf entry = {.failed = listed.failed};
    add_opposite_name(&entry, setting_value(setting));
    buf_putc(&entry, '=');
    strv_join(&others, ",", &entry);
    strv_remove(&setting->words, 1);
    strv_adopt(&setting->words, buf_take(&entry));
    setting->on_command_line = false;
    setting->is_inverted = true;
    strv_free(&listed);
    strv_free(&others);
}

/*
 * Open MPI refuses to start with both an inclusion and an exclusion of interfaces, and a line in a
 * file can be replaced but not unset. So a setting that beats such a line takes that line's form.
 * PRRTE 3.0 crashes on a list of several, and carries none of the ranks' data, so its line stands.
 */
static void match_files(struct settings *resolved, const struct host_info *info)
{
    for (size_t i = 0; i < info->user.list.count; i++) {
        const struct setting *line = &info->user.list.items[i];
        const char *form = line->origin < ORIGIN_LEADER ? polarity_of(setting_value(line)) : NULL;
        struct setting *winner = form ? settings_find_variable(resolved, line->meaning) : NULL;
        const char *ours = winner ? polarity_of(setting_value(winner)) : NULL;
        if (!ours || winner->origin < ORIGIN_LEADER || strncmp(ours, form, strlen(INCLUDE)) == 0)
            continue;
        if (!starts_with(setting_value(line), PRTE_PREFIX)) {
            invert(winner, info);
            resolved->failed |= winner->words.failed;
        } else if (winner->origin != ORIGIN_EXPORTED) {
            settings_remove(resolved, winner);
            offer(resolved, line, "", setting_value(line), variable_value(line));
        }
    }
}

void host_plan_resolve(struct settings *out, const struct launch *launch,
                       const struct host_info *info, int ranks)
{
    add_defaults(out, launch, info, ranks);
    add_launch_settings(out, launch);
    add_leaders_settings(out, launch);
    for (size_t i = 0; i < info->user.list.count; i++) {
        const struct setting *setting = &info->user.list.items[i];
        offer(out, setting, "", setting_value(setting), variable_value(setting));
    }
    match_files(out, info);
}

const char *host_plan_address(const struct settings *resolved, const struct host_info *info)
{
    const struct setting *choice =
        settings_find_variable(resolved, MCA_PREFIX "btl_tcp_if_include");
    struct strv subnets = {0};
    const char *found = NULL;
    if (choice && starts_with(polarity_of(setting_value(choice)), INCLUDE))
        strv_split(&subnets, variable_value(choice), ",");
    for (size_t i = 0; !found && i < subnets.count * info->all_interfaces.count; i++) {
        const char *text = strchr(info->all_interfaces.items[i / subnets.count], '=') + 1;
        union address address;
        if (address_parse(&address, text) &&
            address_is_within(&address, subnets.items[i % subnets.count]))
            found = text;
    }
    strv_free(&subnets);
    return found;
}

static void deliver(const struct setting *setting, bool to_daemon, struct deliveries *out)
{
    const char *entry = setting_value(setting);
    struct strv *forced = to_daemon ? &out->daemon : &out->ranks;
    struct buf opposite = {0};
    if (polarity_of(entry))
        add_opposite_name(&opposite, entry);
    out->ranks.failed |= opposite.failed;

    bool is_strong = setting->origin >= ORIGIN_EXPORTED || setting->is_inverted;
    if (is_strong && opposite.len)
        strv_add(forced, buf_str(&opposite));
    bool is_forced = is_strong || to_daemon;
    if (is_forced && !setting->on_command_line)
        strv_add(forced, entry);
    else if (!setting->on_command_line)
        strv_addf(&out->defaults, "%.*s%s%s%s", (int)name_of(entry).len, entry,
                  opposite.len ? "|" : "", buf_str(&opposite), entry + name_of(entry).len);
    buf_free(&opposite);
}

void host_plan_deliver(const struct settings *resolved, const struct dialect *dialect,
                       struct deliveries *out)
{
    for (size_t i = 0; i < resolved->count; i++) {
        const struct setting *setting = &resolved->items[i];
        /* mpirun would put the leader's parameter over one that the host exported. */
        bool is_exposed = setting->origin == ORIGIN_EXPORTED && is_mca_variable(setting->meaning);
        if (!setting_is_hosts_own(setting) || setting->misspelt || is_exposed)
            deliver(setting, dialect->is_for_daemon(setting), out);
        if (dialect->is_direct && setting->origin <= ORIGIN_NAMED_PROFILE &&
            streq(setting_value(setting), MCA_PREFIX "btl_vader_single_copy_mechanism=none"))
            strv_add(&out->defaults, MCA_PREFIX "smsc=^cma,knem,xpmem"); /* Open MPI 5's words */
    }
}

void deliveries_free(struct deliveries *deliveries)
{
    strv_free(&deliveries->daemon);
    strv_free(&deliveries->ranks);
    strv_free(&deliveries->defaults);
}
