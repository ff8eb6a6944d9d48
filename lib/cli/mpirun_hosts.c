/* Choosing the hosts, and counting their slots, as mpirun would. */
#include "cli/mpirun_line.h"

#include <stdlib.h>
#include <string.h>

/* What discovery makes of the line so far. */
struct census {
    size_t hosts;
    long slots;
    bool is_from_list, leader_is_later;
};

static int take_census(const struct mpirun_line *line, struct census *census)
{
    mpiboot_hosts *hosts = NULL;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, line->config, &error) < 0)
        return complain_of(error);
    const char *current = mpiboot_hosts_current(hosts);
    *census = (struct census){
        .hosts = mpiboot_hosts_count(hosts),
        .is_from_list =
            has_word("hosts hostfile leader slurm pbs lsf grid-engine kubeflow default-hostfile",
                     " ", mpiboot_hosts_source(hosts)),
        .leader_is_later = current && strcmp(current, mpiboot_hosts_name(hosts, 0)) != 0};
    for (size_t i = 0; i < census->hosts; i++)
        census->slots += mpiboot_hosts_slots(hosts, i);
    mpiboot_hosts_free(hosts);
    return 0;
}

/*
 * To mpirun, a bare name in a file is a slot for each core, unless it is repeated. Each bare line
 * adds one slot when --slots goes from 1 to 2, so more such slots than hosts show a repeat.
 */
static int set_slots_of_file(const struct mpirun_line *line)
{
    struct census once = {0};
    struct census twice = {0};
    if (set_default(line->config, "slots", "2") || take_census(line, &twice) ||
        set_default(line->config, "slots", "1") || take_census(line, &once))
        return STATUS_BAD_INPUT;
    return (size_t)(twice.slots - once.slots) > once.hosts
               ? 0
               : set_default(line->config, "slots", "cpu");
}

static int set_slots(const struct mpirun_line *line, bool has_list, const struct census *census)
{
    mpiboot_config *config = line->config;
    if (line->per_host > 0) {
        int status = set_option(config, "slots", "%ld", line->per_host);
        return status || line->has_count
                   ? status
                   : set_option(config, "np", "%zu", census->hosts * (size_t)line->per_host);
    }
    if (has_list)
        return set_default(config, "slots", "1");
    if (line->has_hostfile)
        return set_slots_of_file(line);
    return census->is_from_list || line->has_count ? 0 : set_default(config, "slots", "cpu");
}

/* With a hostfile too, the list picks from that, and so says all that matters if it has counts. */
static int set_list(const struct mpirun_line *line, const char *hosts)
{
    const char *at = hosts;
    for (int len; line->has_hostfile && (len = next_word(&at, ",")); at += len)
        if (!memchr(at, ':', (size_t)len))
            return complain(STATUS_BAD_INPUT, "give each host of -H its count, as in -H a:8",
                            "-H cannot take the slots of %.*s from a hostfile", len, at);
    mpiboot_config_set(line->config, "hostfile", NULL, NULL);
    return set_option(line->config, "hosts", "%s", hosts);
}

int mpirun_set_hosts(const struct mpirun_line *line, const char *hosts)
{
    struct census census = {0};
    if (line->per_part && !line->has_count)
        return complain(STATUS_BAD_INPUT, "add -np N", "mpiboot cannot count the ranks of %s",
                        line->per_part);
    if ((*hosts && set_list(line, hosts)) || take_census(line, &census))
        return STATUS_BAD_INPUT;
    /* With no list, mpirun knows only the hosts of a scheduler or of a default hostfile. */
    if (!census.is_from_list &&
        (set_default(line->config, "source", "local") || take_census(line, &census)))
        return STATUS_BAD_INPUT;
    if (line->has_rankfile && !census.is_from_list)
        return complain(STATUS_BAD_INPUT, "name them with -H too, or with --hostfile",
                        "mpiboot does not take the hosts from a rankfile");
    /* Left to map, Open MPI begins at its own host. Otherwise mpiboot keeps the list's order. */
    if (census.leader_is_later && !line->has_mapping && !getenv("MPIBOOT_ENGINE") &&
        !getenv("OMPI_MCA_rmaps_base_mapping_policy"))
        fputs(" --map-by slot", line->passed);
    return set_slots(line, *hosts, &census);
}
