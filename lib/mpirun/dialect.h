/* All that differs between one MPI's launcher and another's. */
#pragma once

#include "mpirun/launch.h"

/* What a supervisor asks of the launcher. */
struct supervision {
    const char *remote_shell; /* the stand-in */
    const char *hostfile;     /* where `host_list` will be written */
    struct buf *host_list;    /* for the dialect to fill */
    const char *address;      /* where the other hosts reach this one */
    int64_t grace_ms;
    const char *keeper;
};

/* One host's circumstances, which the launcher's command line cannot carry. */
struct host_setup {
    const char *interface;  /* or NULL */
    const char *memory_dir; /* for shared-memory files */
    bool alone;             /* the job has no other host */
    bool is_ipv6;           /* the hosts reach each other by it */
    bool has_fabric;
    bool crowded; /* more ranks than CPUs */
};

struct dialect {
    const char *name;
    const char *daemon;   /* the program that the launcher starts on other hosts */
    int lost_peer_status; /* what MPI ends a rank with when a peer's socket closes, or 0 */
    const char *noise;    /* part of a line from the launcher that means nothing, or NULL */
    /* Recognise the launcher by its real file name, or else by what --version prints. */
    bool (*is_named)(const char *real_path);
    bool (*is_version)(const char *text);

    /* Adds the settings to `argv`. */
    void (*spell)(const struct launch *launch, struct strv *argv);
    /* Makes the launcher go through the stand-in, and leave the ranks to the supervisors. */
    void (*supervise)(struct launch *launch, const struct supervision *how);
    /* Variables for the launcher or daemon on a host, and defaults for that host's ranks. */
    void (*set_daemon_variables)(const struct host_setup *setup, struct strv *env);
    void (*set_rank_variables)(const struct host_setup *setup, struct strv *defaults);
};

extern const struct dialect dialect_openmpi4, dialect_openmpi5, dialect_hydra;

/* For dialects: warns that a setting is left out. */
void dialect_cannot_express(const struct launch *launch, const struct setting *setting);

/* Spells the launcher so that it starts keepers, which get the variables and the program. */
void launch_spell_supervised(struct launch *launch, const struct supervision *how,
                             struct strv *argv);

/* NULL if there is none of that name. */
const struct dialect *dialect_named(const char *name);
/* Puts the configured launcher's path in `path`. */
int launcher_find(const mpiboot_config *config, struct buf *path, mpiboot_error **err);
/* The configured dialect, or else that of the configured launcher. */
int dialect_choose(const struct dialect **out, const mpiboot_config *config, mpiboot_error **err);
