/* The default profile: what any job needs to start, and no tuning for a particular one. */
#include "mpirun/launch.h"

#include "base/env.h"

#include <stdio.h>

/* Our guess must not beat a parameter that the user exported. */
static void suggest(struct launch *launch, const char *name, const char *value)
{
    char variable[80];
    snprintf(variable, sizeof variable, "OMPI_MCA_%s", name);
    if (!env_get(launch->env, variable))
        add_parameter(&launch->settings, name, "%s", value);
}

static void add_interface(struct launch *launch)
{
    struct settings *settings = &launch->settings;
    bool excluding = *launch->interface == '^';
    const char *names = launch->interface + excluding;
    add_parameter(settings, excluding ? "btl_tcp_if_exclude" : "btl_tcp_if_include", "%s", names);
    add_parameter(settings, excluding ? "oob_tcp_if_exclude" : "oob_tcp_if_include", "%s", names);
    if (strchr(names, '/')) /* NCCL and Gloo take no subnets */
        return;
    add_variable(settings, "NCCL_SOCKET_IFNAME=%s", launch->interface);
    if (!excluding)
        add_variable(settings, "GLOO_SOCKET_IFNAME=%s", names);
}

static void add_defaults(struct launch *launch)
{
    struct settings *settings = &launch->settings;
    launch_add_hosts(launch);
    add_option(settings, "--allow-run-as-root", NULL);
    add_option(settings, "--noprefix", NULL); /* or mpirun's folder shadows a virtual environment */
    add_option(settings, "--tag-output", NULL);
    add_option(settings, "-bind-to", "none"); /* a rank's data loaders need more than one core */
    add_option(settings, "-map-by", "slot");

    if (launch->hosts->count > 1) {
        /* With a tree, hosts need keys to each other; without, too few at once hangs the launch. */
        add_parameter(settings, "plm_rsh_no_tree_spawn", "1");
        add_parameter(settings, "plm_rsh_num_concurrent", "%zu", launch->hosts->count);
        add_parameter(settings, "orte_keep_fqdn_hostnames", "1");
        launch_add_ssh_options(launch);
    }
    if (launch->interface)
        add_interface(launch);
    if (!launch->fabric) {
        /* Probing for hardware that is not there takes most of MPI_Init's time. */
        suggest(launch, "pml", "ob1");
        suggest(launch, "btl", "^openib,ofi,uct,usnic");
    }
    if (!launch->single_copy)
        suggest(launch, "btl_vader_single_copy_mechanism", "none");

    if (env_get(launch->env, "LD_LIBRARY_PATH"))
        add_variable(settings, "LD_LIBRARY_PATH");
    if (env_get(launch->env, "PATH"))
        add_variable(settings, "PATH");
    add_variable(settings, "PYTHONUNBUFFERED%s",
                 env_get(launch->env, "PYTHONUNBUFFERED") ? "" : "=1");
}

const struct profile profile_auto = {"auto", add_defaults};
