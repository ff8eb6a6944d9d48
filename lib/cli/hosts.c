/* mpiboot hosts */
#include "cli/cli.h"

#include <string.h>

static void print_table(const mpiboot_hosts *hosts)
{
    const char *current = mpiboot_hosts_current(hosts);
    int width = (int)strlen("HOST");
    for (size_t i = 0; i < mpiboot_hosts_count(hosts); i++)
        if ((int)strlen(mpiboot_hosts_name(hosts, i)) > width)
            width = (int)strlen(mpiboot_hosts_name(hosts, i));

    printf("source: %s\nleader: %s\n\n%-*s  SLOTS\n", mpiboot_hosts_source(hosts),
           mpiboot_hosts_leader(hosts), width, "HOST");
    for (size_t i = 0; i < mpiboot_hosts_count(hosts); i++) {
        const char *name = mpiboot_hosts_name(hosts, i);
        printf("%-*s  %5d%s\n", width, name, mpiboot_hosts_slots(hosts, i),
               current && strcmp(name, current) == 0 ? "  this machine" : "");
    }
}

static int run(const struct invocation *invocation)
{
    mpiboot_hosts *hosts;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, invocation->config, &error) < 0)
        return complain_of(error);

    int status = 0;
    if (invocation->json)
        status = print_result(mpiboot_hosts_json(hosts));
    else
        print_table(hosts);
    mpiboot_hosts_free(hosts);
    return status;
}

const struct command command_hosts = {
    .name = "hosts",
    .summary = "show the hosts that discovery finds",
    .details = "Shows the hosts that mpiboot run would use, in rank order. It touches no network.",
    .uses = MPIBOOT_FOR_HOSTS,
    .takes_json = true,
    .run = run,
};
