/* mpiboot hosts */
#include "cli/cli.h"

static int run(const struct invocation *invocation)
{
    mpiboot_hosts *hosts;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, invocation->config, &error) < 0)
        return complain_of(error);

    int status = 0;
    const char *text;
    if (invocation->json)
        status = print_result(mpiboot_hosts_json(hosts));
    else if (mpiboot_hosts_format(&text, hosts, invocation->config, &error) < 0)
        status = complain_of(error);
    else
        fputs(text, stdout);
    mpiboot_hosts_free(hosts);
    return status;
}

const struct command command_hosts = {
    .name = "hosts",
    .summary = "show the hosts that discovery finds",
    .example = "mpiboot hosts -H 'gpu[01-04]:8' --format openmpi",
    .usual = "--hosts --hostfile --format",
    .details = "Shows the hosts that mpiboot run would use, in rank order. It touches no network.",
    .uses = MPIBOOT_FOR_HOSTS,
    .takes_json = true,
    .run = run,
};
