/*
 * A launch as data. A profile fills in its defaults, the user's options go on top, and a dialect
 * spells the result. Nothing here looks at the machine: the facts are handed in.
 */
#pragma once

#include "hosts/hosts.h"
#include "mpirun/settings.h"

struct launch {
    /* Given. */
    const mpiboot_config *config;
    const mpiboot_hosts *hosts;
    const struct strv *env; /* the leader's variables */
    const struct dialect *dialect;
    const char *mpirun;
    const char *interface; /* NULL where MPI or each host is left to choose */
    bool fabric;           /* there is something faster than TCP */
    bool single_copy;      /* ranks may read each other's memory */

    /* Worked out by launch_plan(). */
    int ranks;
    int64_t slots;
    struct settings settings;
};

struct profile {
    const char *name;
    void (*add_defaults)(struct launch *launch);
};

extern const struct profile profile_auto;

int launch_plan(struct launch *launch, mpiboot_error **err);
/* The most ranks that a host gets: its slots, and its part of any oversubscription. */
int launch_share(const struct launch *launch, const struct host *host);
/* Spells the launcher, its settings and `program`. */
void launch_spell(const struct launch *launch, char *const *program, struct strv *argv);
/*
 * Takes the variables out of the settings, for a supervisor to deliver: those that replace a
 * host's own, and those that apply only where a host has none.
 */
void launch_take_variables(struct launch *launch, struct strv *set, struct strv *defaults);
void launch_free(struct launch *launch);

/* Whether "NAME=VALUE" describes one host, so that it goes to others only if asked for by name. */
bool variable_is_per_host(const char *entry);

/* For profiles. */
void launch_add_hosts(struct launch *launch);
void launch_add_ssh_options(struct launch *launch);
