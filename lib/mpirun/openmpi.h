/* What the two generations of Open MPI share. */
#pragma once

#include "mpirun/dialect.h"

/* mpirun's remote shell can make its own group and exec before mpirun makes that group too. */
#define OPENMPI_NOISE "Warning: setpgid("

/* Adds a --host setting, in several parts if one argument could not hold it. */
void openmpi_spell_hosts(const struct setting *hosts, struct strv *argv);
/* The part of supervising that both need. */
void openmpi_supervise(struct launch *launch, const struct supervision *how);
/* `include` and `exclude` name the variables that choose interfaces. `interface` may be NULL. */
void openmpi_set_daemon_variables(struct strv *env, const char *interface, const char *include,
                                  const char *exclude);
void openmpi_set_rank_variables(const struct host_setup *setup, struct strv *defaults);
