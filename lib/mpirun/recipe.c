#include "mpirun/recipe.h"

#include "base/env.h"

#include <stdio.h>

void recipe_add(struct launch *launch, const char *words)
{
    struct strv list = {0};
    strv_split(&list, words, " ");
    launch->settings.failed |= list.failed;
    if (!list.failed)
        settings_parse(&launch->settings, strv_items(&list), false, NULL);
    strv_free(&list);
}

void recipe_add_hosts(struct launch *launch, bool with_counts)
{
    const mpiboot_hosts *hosts = launch->given->hosts;
    struct buf text = {0};
    for (size_t i = 0; i < hosts->count; i++) {
        buf_separate(&text, ",");
        buf_puts(&text, hosts->list[i]->name);
        if (with_counts)
            buf_printf(&text, ":%d", hosts->list[i]->slots);
    }
    char ranks[16];
    snprintf(ranks, sizeof ranks, "%d", launch->ranks);
    add_option(&launch->settings, "--host", buf_str(&text));
    add_option(&launch->settings, "-np", ranks);
    launch->settings.failed |= text.failed;
    buf_free(&text);
}

void recipe_add_interface(struct launch *launch, const char *network)
{
    if (!launch->interface)
        return;
    bool excluding = *launch->interface == '^';
    char name[32];
    snprintf(name, sizeof name, "%s_tcp_if_%s", network, excluding ? "exclude" : "include");
    add_parameter(&launch->settings, name, "%s", launch->interface + excluding);
}

void recipe_add_interface_variable(struct launch *launch, const char *name)
{
    if (launch->interface && !strchr(launch->interface, '/')) /* these take no subnets */
        add_variable(&launch->settings, "%s=%s", name, launch->interface);
}

void recipe_forward(struct launch *launch, const char *name)
{
    if (env_get(launch->given->env, name))
        add_variable(&launch->settings, "%s", name);
}

void recipe_add_ssh_options(struct launch *launch)
{
    struct strv flags = {0};
    struct buf text = {0};
    config_ssh_flags(launch->given->config, &flags);
    strv_join(&flags, " ", &text);
    if (text.len)
        add_parameter(&launch->settings, "plm_rsh_args", "%s", buf_str(&text));
    launch->settings.failed |= text.failed;
    buf_free(&text);
    strv_free(&flags);
}
