/* What an mpirun line has said so far. Both functions return 0, or a status after complaining. */
#pragma once

#include "cli/cli.h"

struct mpirun_line {
    mpiboot_config *config;
    FILE *passed; /* for mpirun, as a shell would split it */
    FILE *hosts;
    bool has_count, has_hostfile, has_mapping, has_rankfile;
    long per_host;        /* or 0 */
    const char *per_part; /* a flag that counts ranks by a part of a host, or NULL */
};

/* mpirun_ssh.c. Takes ssh's own options, as plm_rsh_args holds them. */
int mpirun_take_ssh_words(mpiboot_config *config, const char *text);
/* mpirun_hosts.c. Once the flags are read. `hosts` is the list of -H, or "". */
int mpirun_set_hosts(const struct mpirun_line *line, const char *hosts);
