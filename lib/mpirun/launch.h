/*
 * A launch as data. A profile fills in its defaults, the user's options go on top, and a dialect
 * spells the result. Only launch_survey() looks at the machine; the rest are pure functions.
 */
#pragma once

#include "hosts/hosts.h"
#include "mpirun/settings.h"
#include "sys/machine.h"

#include <limits.h>

/* What a launch is made from. */
struct circumstances {
    const mpiboot_config *config;
    const mpiboot_hosts *hosts;
    const struct strv *env; /* the leader's variables */
    const struct dialect *dialect;
    const char *mpirun;
    bool supervised;  /* each host's supervisor sees to its own interface and name */
    const char *shim; /* for gethostname(), or NULL */
    struct machine machine;
    bool has_smddprun, has_smddpmprun;
};

struct launch {
    const struct circumstances *given;
    const struct listener *listener; /* for warnings */
    const struct profile *profile;
    const char *interface;  /* NULL where MPI or each host is left to choose */
    char instance_type[80]; /* as SageMaker spells it, or "" */
    int ranks;
    int64_t slots;
    struct settings settings;
    struct strv prefix; /* words before the program */
};

/* Its steps come in this order, with the user's mpirun options and then variables between them. */
struct profile {
    const char *name;
    const char *interface; /* that its recipe assumes, or NULL */
    void (*begin)(struct launch *launch);
    void (*after_options)(struct launch *launch); /* may be NULL */
    void (*finish)(struct launch *launch);        /* may be NULL */
};

extern const struct profile profile_auto, profile_sagemaker, profile_smddp, profile_horovod,
    profile_batch;

/* survey.c. Fills in the dialect, the machine and the programs. */
int launch_survey(struct circumstances *given, mpiboot_error **err);

int launch_plan(struct launch *launch, const struct circumstances *given,
                const struct listener *listener, mpiboot_error **err);
/* Fails if there are more ranks than slots, and nothing allows that. */
int launch_check_fit(const struct launch *launch, mpiboot_error **err);
/* The most ranks that a host gets: its slots, and its part of any oversubscription. */
int launch_share(const struct launch *launch, const struct host *host);
/* Spells the launcher, its settings and `program`. */
void launch_spell(const struct launch *launch, char *const *program, struct strv *argv);
/*
 * Lists the variables, for a supervisor to deliver: those that replace a host's own, and those that
 * apply only where a host has none.
 */
void launch_list_variables(const struct launch *launch, struct strv *set, struct strv *defaults);
void launch_free(struct launch *launch);

/* per_host.c. Whether "NAME=VALUE" goes to other hosts only if it is asked for by name. */
bool variable_is_per_host(const char *entry);
